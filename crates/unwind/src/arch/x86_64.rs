//! Registers by their DWARF numbers, and the calling convention.

pub(crate) use omprun_machine::x86_64::effects;
pub use omprun_machine::x86_64::{calls_ending, rules_out, suspects};

pub const REGISTERS: usize = 17;
pub const FRAME_POINTER: usize = 6;
pub const STACK_POINTER: usize = 7;
/// The return address's column, which is the caller's instruction pointer.
pub const INSTRUCTION_POINTER: usize = 16;
/// Where a call leaves the return address, unless it pushes it.
pub(crate) const LINK_REGISTER: Option<usize> = None;
/// No frame's size depends on the processor's vectors.
pub(crate) const VECTOR_WORDS: Option<usize> = None;
/// The stack pointer is a multiple of this at a call.
pub(crate) const CALL_ALIGNMENT: i32 = 16;
/// The longest instruction.
pub(crate) const INSTRUCTION_CONTEXT: u64 = 15;
pub(crate) const SMALLEST_PAGE: u64 = 4096;
pub(crate) const VENDOR: gimli::Vendor = gimli::Vendor::Default;
pub(crate) const INFERRED_RULES: usize = 128;

/// From the CFA to a saved register.
pub(crate) type Offset = i16;

pub(crate) fn is_kept_by_calls(register: usize) -> bool {
    matches!(register, 3 | FRAME_POINTER | STACK_POINTER | 12..=15)
}

/// Return addresses are not signed.
#[inline(always)]
pub fn without_signature(address: u64) -> u64 {
    address
}

/// Where a plain frame has the frame pointer, from the CFA, or 0. Its return address is where the call has pushed it.
#[derive(Clone, Copy, Default)]
pub(crate) struct Saved(i16);

impl Saved {
    pub fn new(return_address: Offset, frame_pointer: Option<Offset>) -> Option<Self> {
        (return_address == -8 && frame_pointer != Some(0)).then_some(Self(frame_pointer.unwrap_or(0)))
    }

    #[inline(always)]
    pub fn return_address(self) -> i64 {
        -8
    }

    #[inline(always)]
    pub fn frame_pointer(self) -> Option<i64> {
        (self.0 != 0).then_some(self.0.into())
    }
}

/// The code that a signal handler returns to has a true unwind entry.
pub(crate) fn signal_return(_pc: u64, _read: impl FnMut(u64, &mut [u8]) -> bool) -> Option<Offset> {
    None
}
