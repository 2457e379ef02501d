//! Registers, instructions and the system call convention.

use core::arch::{asm, naked_asm};
use core::sync::atomic::{AtomicU32, AtomicUsize, Ordering::Relaxed};

use omprun_unwind::arch::{INSTRUCTION_POINTER, REGISTERS, next_access};

pub const SMALLEST_PAGE: usize = 4096;
/// How far below the stack pointer a function may keep data.
pub const RED_ZONE: u64 = 0;
/// Whether a thread's storage lies between its control block and the top of its stack's memory.
pub const STORAGE_IS_ABOVE_THREAD: bool = true;
/// The kernel's name for the clock source that [`cycle_counter`] reads.
pub const CYCLE_COUNTER_NAME: &[u8] = b"arch_sys_counter";
pub const VDSO_CLOCK_NAME: &[u8] = b"__kernel_clock_gettime";
/// No kernel has it yet.
pub const VDSO_LOCATION_NAME: &[u8] = b"__kernel_getcpu";
/// Enough for a signal frame with 512-bit SVE state, for kernels that do not say.
pub const SIGNAL_FRAME_BYTES: usize = 4720;

/// Fills whole pages, whatever their size.
#[repr(align(65536))]
pub struct OwnPages<T>(pub T);

/// The kernel is built for 4, 16 or 64 kB.
#[inline]
pub fn page_bytes() -> usize {
    static BYTES: AtomicUsize = AtomicUsize::new(0);
    if BYTES.load(Relaxed) == 0 {
        // SAFETY: every process has this key, so errno stays as it is.
        BYTES.store(unsafe { libc::getauxval(libc::AT_PAGESZ) } as usize, Relaxed);
    }
    BYTES.load(Relaxed).max(SMALLEST_PAGE)
}

static COUNTER_SHIFT: AtomicU32 = AtomicU32::new(0);

#[inline(always)]
pub fn cycle_counter() -> u64 {
    let count: u64;
    // SAFETY: Linux lets every program read the counter. Without the barrier, readings could pass each other.
    unsafe { asm!("isb", "mrs {}, cntvct_el0", out(reg) count, options(nostack, preserves_flags)) };
    count.wrapping_shl(COUNTER_SHIFT.load(Relaxed))
}

/// Says whether the counter is steady. It runs at anything from 24 MHz to over 1 GHz, so its steps are multiplied
/// until a tick is as long as the library's thresholds suppose.
pub fn prepare_cycle_counter() -> bool {
    let frequency: u64;
    // SAFETY: Linux lets every program read it.
    unsafe { asm!("mrs {}, cntfrq_el0", out(reg) frequency, options(nomem, nostack, preserves_flags)) };
    shift_for(frequency as u32).inspect(|&shift| COUNTER_SHIFT.store(shift, Relaxed)).is_some()
}

fn shift_for(frequency: u32) -> Option<u32> {
    const LEAST_TICKS_PER_SECOND: u64 = 1_500_000_000;
    (0..32).find(|shift| u64::from(frequency) << shift >= LEAST_TICKS_PER_SECOND)
}

/// Starts to take the value's first cache line away from other cores, so that a later store need not wait for it.
#[inline(always)]
pub fn prefetch_to_write<T>(value: &T) {
    // SAFETY: a prefetch has no effect that a program can see.
    unsafe { asm!("prfm pstl1keep, [{}]", in(reg) value, options(readonly, nostack, preserves_flags)) };
}

#[inline(always)]
pub fn prefetch_to_read<T>(value: &T) {
    // SAFETY: likewise.
    unsafe { asm!("prfm pldl1keep, [{}]", in(reg) value, options(readonly, nostack, preserves_flags)) };
}

/// Padded with NULs or spaces. The processor only has numbers for its maker and its part.
pub fn cpu_model() -> [u8; 48] {
    let mut identity = 0_u64;
    // SAFETY: every process has this key. With that bit, the kernel answers for the register.
    unsafe {
        if libc::getauxval(libc::AT_HWCAP) & libc::HWCAP_CPUID != 0 {
            asm!("mrs {}, midr_el1", out(reg) identity, options(nomem, nostack, preserves_flags));
        }
    }
    model_of(identity)
}

fn model_of(identity: u64) -> [u8; 48] {
    let number = (identity >> 24 & 0xff) << 12 | identity >> 4 & 0xfff;
    let mut unnamed = *b"aarch64, maker 0x##, part 0x###";
    for (place, digit) in unnamed.iter_mut().rev().filter(|byte| **byte == b'#').zip(0..) {
        *place = b"0123456789abcdef"[(number >> (4 * digit) & 15) as usize];
    }
    let name: &[u8] = match number {
        0x41d0c => b"Arm Neoverse N1",
        0x41d49 => b"Arm Neoverse N2",
        0x41d40 => b"Arm Neoverse V1",
        0x41d4f => b"Arm Neoverse V2",
        0x46001 => b"Fujitsu A64FX",
        _ => &unnamed,
    };
    core::array::from_fn(|position| name.get(position).copied().unwrap_or(0))
}

/// Returns a negated error number on failure.
#[inline(always)]
pub unsafe fn system_call(number: i64, [a, b, c, d, e, f]: [usize; 6]) -> isize {
    let result;
    // SAFETY: the kernel changes only the result's register; the caller answers for the call's effects.
    unsafe {
        asm!(
            "svc #0",
            in("x8") number,
            inlateout("x0") a => result,
            in("x1") b, in("x2") c, in("x3") d, in("x4") e, in("x5") f,
            options(nostack),
        );
    }
    result
}

#[inline(always)]
pub fn stack_pointer() -> u64 {
    let pointer;
    // SAFETY: only reads a register.
    unsafe { asm!("mov {}, sp", out(reg) pointer, options(nomem, nostack, preserves_flags)) };
    pointer
}

/// The word at a mapped address, whoever owns it and whether or not it was ever written.
#[inline(always)]
pub unsafe fn load(base: u64, offset: u64) -> u64 {
    let word;
    // SAFETY: the caller says that it is mapped, which is all that the instruction needs.
    unsafe {
        asm!("ldr {}, [{}, {}]", lateout(reg) word, in(reg) base, in(reg) offset, options(pure, readonly, nostack, preserves_flags))
    };
    word
}

/// The instruction, stack and frame pointers of the calling function.
#[inline(always)]
pub fn frame_registers() -> [u64; 3] {
    let (instruction, stack, frame);
    // SAFETY: only reads registers. Using the link register makes the function save its return address first.
    unsafe {
        asm!(
            "adr lr, . + 4; mov {}, sp; mov {}, x29",
            out(reg) stack, out(reg) frame, out("lr") instruction,
            options(preserves_flags),
        );
    }
    [instruction, stack, frame]
}

/// The start of what the kernel gives a handler.
#[repr(C)]
pub struct SignalContext {
    _flags_and_link: [u64; 2],
    _stack: libc::stack_t,
    /// The signals that are blocked once the handler returns.
    pub mask: u64,
    _padding: [u64; 16],
    _fault_address: u64,
    registers: [u64; REGISTERS],
    flags: u64,
}

const _: () = {
    use core::mem::offset_of;
    assert!(offset_of!(SignalContext, mask) == offset_of!(libc::ucontext_t, uc_sigmask));
    assert!(offset_of!(SignalContext, registers) == offset_of!(libc::ucontext_t, uc_mcontext.regs));
    assert!(offset_of!(SignalContext, flags) == offset_of!(libc::ucontext_t, uc_mcontext.pstate));
};

/// The interrupted registers in DWARF's order.
pub fn registers(context: &SignalContext) -> [u64; REGISTERS] {
    context.registers
}

pub fn flags(context: &SignalContext) -> u64 {
    context.flags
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
            "stp x29, x30, [sp, #-16]!",
            ".cfi_def_cfa_offset 16; .cfi_offset x29, -16; .cfi_offset x30, -8",
            "mov x29, sp",
            ".cfi_def_cfa_register x29",
            "mov sp, x1",
            "bl {run}",
            "mov sp, x29",
            "ldp x29, x30, [sp], #16",
            ".cfi_def_cfa sp, 0; .cfi_restore x29; .cfi_restore x30",
            "ret",
            ".cfi_endproc",
            run = sym run,
        )
    }
    // SAFETY: `switch` keeps the calling convention, and the caller vouches for the stack.
    unsafe { switch(&mut work, top) }
}

/// The instruction before the interrupted one, and that one.
fn code_at(context: &SignalContext) -> Option<[u32; 2]> {
    let start = context.registers[INSTRUCTION_POINTER].checked_sub(4).filter(|&start| start != 0)?;
    // SAFETY: the kernel reads these eight bytes before it refuses the operation, so nothing changes. They stay
    // readable for as long as the thread can go on running there.
    unsafe {
        let refusal = system_call(libc::SYS_rt_sigprocmask, [usize::MAX, start as usize, 0, 8, 0, 0]);
        (refusal == -libc::EINVAL as isize).then(|| load(start, 0)).map(|both| [both as u32, (both >> 32) as u32])
    }
}

const SYSTEM_CALL: u32 = 0xd400_0001;

/// Whether the signal broke into a system call, which has then just ended or is to be made again.
pub fn interrupted_system_call(context: &SignalContext) -> bool {
    code_at(context).is_some_and(|code| code.contains(&SYSTEM_CALL))
}

/// Whether the signal may have come as a page fault ended. That leaves no mark in the registers here, but the thread is
/// then about to repeat an access to memory. If it is not known whether it was in the kernel, this only finds the usual
/// fault: of code that goes through memory, and is at the edge of a page.
pub fn interrupted_fault(context: &SignalContext, is_in_kernel: Option<bool>) -> bool {
    const BEFORE: usize = 64;
    const AFTER: usize = 128;
    let access = || next_access(&code_at(context).filter(|code| code[0] != SYSTEM_CALL)?[1].to_le_bytes());
    let is_at_edge = |address: u64| (address as usize).wrapping_add(BEFORE) % page_bytes() < BEFORE + AFTER;
    match is_in_kernel {
        Some(is_in_kernel) => is_in_kernel && access().is_some(),
        None => access().and_then(|access| access.address.with(&context.registers)).is_some_and(is_at_edge),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_microsecond_has_thousands_of_ticks_at_any_frequency() {
        for megahertz in [24, 25, 100, 121, 1000, 1050, 2500] {
            assert!((1500..3000).contains(&(megahertz << shift_for(megahertz * 1_000_000).unwrap())));
        }
        assert_eq!(shift_for(0), None);
    }

    #[test]
    fn a_processor_has_its_name_or_its_numbers() {
        assert!(model_of(0x410f_d4f0).starts_with(b"Arm Neoverse V2\0"));
        assert!(model_of(0x431f_0af1).starts_with(b"aarch64, maker 0x43, part 0x0af\0"));
    }
}
