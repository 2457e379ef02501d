//! Registers by their DWARF numbers, and the calling convention.

pub(crate) use omprun_machine::aarch64::effects;
pub use omprun_machine::aarch64::{calls_ending, next_access, rules_out, suspects};

pub const REGISTERS: usize = 33;
pub const FRAME_POINTER: usize = 29;
pub const STACK_POINTER: usize = 31;
pub const INSTRUCTION_POINTER: usize = 32;
/// Where a call leaves the return address, unless it pushes it.
pub(crate) const LINK_REGISTER: Option<usize> = Some(30);
/// The number of words in an SVE vector, which the size of a frame may depend on.
pub(crate) const VECTOR_WORDS: Option<usize> = Some(46);
/// The stack pointer is a multiple of this at a call.
pub(crate) const CALL_ALIGNMENT: i32 = 16;
/// With the two after it, which tell the PLT's first entry from the others.
pub(crate) const INSTRUCTION_CONTEXT: u64 = 12;
pub(crate) const SMALLEST_PAGE: u64 = 4096;
pub(crate) const VENDOR: gimli::Vendor = gimli::Vendor::AArch64;
/// Rules are large here, and hand-written functions have few.
pub(crate) const INFERRED_RULES: usize = 48;

/// From the CFA to a saved register. GCC saves them below the local variables, however large those are.
pub(crate) type Offset = i32;

pub(crate) fn is_kept_by_calls(register: usize) -> bool {
    matches!(register, 19..=FRAME_POINTER | STACK_POINTER)
}

/// A saved return address may have a signature in its upper bits. How many depends on the kernel.
#[inline(always)]
#[allow(unsafe_code)]
pub fn without_signature(mut address: u64) -> u64 {
    // SAFETY: this is `xpaclri`, which changes only that register, and does nothing where addresses cannot be signed.
    unsafe { core::arch::asm!("hint #7", inout("lr") address, options(pure, nomem, nostack, preserves_flags)) };
    address
}

/// Where a plain frame has its return address, in words from the CFA; then whether the frame pointer is just below it.
#[derive(Clone, Copy, Default)]
pub(crate) struct Saved(i16);

impl Saved {
    pub fn new(return_address: Offset, frame_pointer: Option<Offset>) -> Option<Self> {
        let packed = i16::try_from(return_address / 4 + i32::from(frame_pointer.is_some())).ok()?;
        (return_address % 8 == 0 && frame_pointer.is_none_or(|at| at == return_address - 8)).then_some(Self(packed))
    }

    #[inline(always)]
    pub fn return_address(self) -> i64 {
        i64::from(self.0 >> 1) * 8
    }

    #[inline(always)]
    pub fn frame_pointer(self) -> Option<i64> {
        (self.0 & 1 != 0).then(|| self.return_address() - 8)
    }
}

/// If a signal handler returns to `pc`, where the registers are from the stack pointer. That code has no unwind entry, or
/// one that leaves out most of them, so it is known by its instructions.
pub(crate) fn signal_return(pc: u64, mut read: impl FnMut(u64, &mut [u8]) -> bool) -> Option<Offset> {
    /// `mov x8, #__NR_rt_sigreturn; svc #0`
    const CODE: [u8; 8] = [0x68, 0x11, 0x80, 0xd2, 0x01, 0x00, 0x00, 0xd4];
    /// After the signal's information, the start of its context, and the address of a fault.
    const FIRST_REGISTER: Offset = 128 + 176 + 8;
    let (mut bytes, start) = ([0; CODE.len()], pc.checked_next_multiple_of(4)?);
    let mut starts = [start, pc.wrapping_sub(4)].into_iter().filter(|start| start % 4 == 0);
    starts.find(|&start| read(start, &mut bytes) && bytes == CODE).map(|_| FIRST_REGISTER)
}
