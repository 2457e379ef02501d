//! Registers, instructions and the system call convention.

use core::arch::x86_64::{__cpuid, _rdtsc};
use core::arch::{asm, naked_asm};

use omprun_unwind::arch::REGISTERS;

pub const SMALLEST_PAGE: usize = 4096;
/// How far below the stack pointer a function may keep data.
pub const RED_ZONE: u64 = 128;
/// Whether a thread's storage lies between its control block and the top of its stack's memory.
pub const STORAGE_IS_ABOVE_THREAD: bool = false;
/// The kernel's name for the clock source that [`cycle_counter`] reads.
pub const CYCLE_COUNTER_NAME: &[u8] = b"tsc";
pub const VDSO_CLOCK_NAME: &[u8] = b"__vdso_clock_gettime";
pub const VDSO_LOCATION_NAME: &[u8] = b"__vdso_getcpu";
/// Enough for a signal frame with AVX-512 state, for kernels that do not say.
pub const SIGNAL_FRAME_BYTES: usize = 3648;

/// Fills whole pages, whatever their size.
#[repr(align(4096))]
pub struct OwnPages<T>(pub T);

#[inline(always)]
pub fn page_bytes() -> usize {
    SMALLEST_PAGE
}

#[inline(always)]
pub fn cycle_counter() -> u64 {
    // SAFETY: every x86-64 processor has the instruction.
    unsafe { _rdtsc() }
}

/// Starts to take the value's first cache line away from other cores, so that a later store need not wait for it.
#[inline(always)]
pub fn prefetch_to_write<T>(value: &T) {
    // SAFETY: a hint, which the 64-bit processors that lack it take for a no-op.
    unsafe { asm!("prefetchw [{}]", in(reg) value, options(readonly, nostack, preserves_flags)) };
}

#[inline(always)]
pub fn prefetch_to_read<T>(value: &T) {
    // SAFETY: a prefetch has no effect that a program can see.
    unsafe { asm!("prefetcht0 [{}]", in(reg) value, options(nostack, preserves_flags, readonly)) };
}

#[allow(unused_unsafe, reason = "newer compilers make cpuid safe")]
fn cpuid(leaf: u32) -> [u32; 4] {
    // SAFETY: every x86-64 processor has the instruction.
    let answer = unsafe { __cpuid(leaf) };
    [answer.eax, answer.ebx, answer.ecx, answer.edx]
}

/// Says whether the counter is steady.
pub fn prepare_cycle_counter() -> bool {
    cpuid(0x8000_0007)[3] & 1 << 8 != 0
}

/// Padded with NULs or spaces.
pub fn cpu_model() -> [u8; 48] {
    let mut model = [0; 48];
    let bytes = (0x8000_0002..=0x8000_0004).flat_map(cpuid).flat_map(u32::to_le_bytes);
    model.iter_mut().zip(bytes).for_each(|(to, from)| *to = from);
    model
}

/// Returns a negated error number on failure.
#[inline(always)]
pub unsafe fn system_call(number: i64, [a, b, c, d, e, f]: [usize; 6]) -> isize {
    let result;
    // SAFETY: the kernel changes only the registers named here; the caller answers for the call's effects.
    unsafe {
        asm!(
            "syscall",
            inlateout("rax") number as isize => result,
            in("rdi") a, in("rsi") b, in("rdx") c, in("r10") d, in("r8") e, in("r9") f,
            lateout("rcx") _, lateout("r11") _,
            options(nostack),
        );
    }
    result
}

#[inline(always)]
pub fn stack_pointer() -> u64 {
    let pointer;
    // SAFETY: only reads a register.
    unsafe { asm!("mov {}, rsp", out(reg) pointer, options(nomem, nostack, preserves_flags)) };
    pointer
}

/// The word at a mapped address, whoever owns it and whether or not it was ever written.
#[inline(always)]
pub unsafe fn load(base: u64, offset: u64) -> u64 {
    let word;
    // SAFETY: the caller says that it is mapped, which is all that the instruction needs.
    unsafe {
        asm!("mov {}, [{} + {}]", lateout(reg) word, in(reg) base, in(reg) offset, options(pure, readonly, nostack, preserves_flags))
    };
    word
}

/// The instruction, stack and frame pointers of the calling function.
#[inline(always)]
pub fn frame_registers() -> [u64; 3] {
    let (instruction, stack, frame);
    // SAFETY: only reads registers.
    unsafe {
        asm!(
            "lea rax, [rip]; mov rcx, rsp; mov rdx, rbp",
            out("rax") instruction, out("rcx") stack, out("rdx") frame,
            options(preserves_flags),
        );
    }
    [instruction, stack, frame]
}

/// What the kernel gives a handler. The C library's `ucontext_t` is longer, and would overlap the signal's information.
#[repr(C)]
pub struct SignalContext {
    _flags_and_link: [u64; 2],
    _stack: libc::stack_t,
    machine: libc::mcontext_t,
    /// The signals that are blocked once the handler returns.
    pub mask: u64,
}

const _: () =
    assert!(core::mem::offset_of!(SignalContext, mask) == core::mem::offset_of!(libc::ucontext_t, uc_sigmask));

/// The interrupted registers in DWARF's order.
pub fn registers(context: &SignalContext) -> [u64; REGISTERS] {
    use libc::{
        REG_R8, REG_R9, REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15, REG_RAX, REG_RBP, REG_RBX, REG_RCX,
        REG_RDI, REG_RDX, REG_RIP, REG_RSI, REG_RSP,
    };
    [
        REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_R8, REG_R9, REG_R10, REG_R11,
        REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP,
    ]
    .map(|register| context.machine.gregs[register as usize] as u64)
}

pub fn flags(context: &SignalContext) -> u64 {
    context.machine.gregs[libc::REG_EFL as usize] as u64
}

/// Runs `work` on the stack that ends at `top`, which must be free, 16-byte aligned and large enough.
pub unsafe fn on_stack(top: usize, mut work: &mut dyn FnMut()) {
    extern "C" fn run(work: &mut &mut dyn FnMut()) {
        work();
    }
    #[unsafe(naked)]
    unsafe extern "C" fn switch(work: &mut &mut dyn FnMut(), top: usize) {
        naked_asm!(
            ".cfi_startproc",
            "push rbp",
            ".cfi_def_cfa_offset 16",
            ".cfi_offset rbp, -16",
            "mov rbp, rsp",
            ".cfi_def_cfa_register rbp",
            "mov rsp, rsi",
            "call {run}",
            "leave",
            ".cfi_def_cfa rsp, 8",
            "ret",
            ".cfi_endproc",
            run = sym run,
        )
    }
    // SAFETY: `switch` keeps the calling convention, and the caller vouches for the stack.
    unsafe { switch(&mut work, top) }
}

/// Whether the signal broke into a system call, going by the return address that `syscall` leaves in rcx.
pub fn interrupted_system_call(context: &SignalContext) -> bool {
    let register = |name: i32| context.machine.gregs[name as usize];
    matches!(register(libc::REG_RCX).wrapping_sub(register(libc::REG_RIP)), 0 | 2)
}

/// Whether the signal came as a page fault ended. The processor sets its resume flag for an instruction that it must run
/// again, which some processors also do for a string instruction that is interrupted.
pub fn interrupted_fault(context: &SignalContext, _is_in_kernel: Option<bool>) -> bool {
    const RESUME_FLAG: i64 = 1 << 16;
    context.machine.gregs[libc::REG_EFL as usize] & RESUME_FLAG != 0
}
