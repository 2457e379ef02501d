//! What `std` would provide.

#[link(name = "c")]
unsafe extern "C" {}

/// No path is known to lead here. A thread cannot go on from the middle of a panic without unwinding.
#[panic_handler]
fn panic(panic: &core::panic::PanicInfo) -> ! {
    omprun_sys::os::say(format_args!("internal error, please report it: {panic}"));
    // SAFETY: abort has no preconditions.
    unsafe { libc::abort() }
}

// The precompiled `core` names a personality routine that is never called.
core::arch::global_asm!(".globl rust_eh_personality", ".hidden rust_eh_personality", ".set rust_eh_personality, 0");
