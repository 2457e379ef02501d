//! Initial-exec thread-local storage. Rust's own goes through `__tls_get_addr`, which can call `malloc`.

use core::arch::{asm, global_asm};

use crate::thread::Slots;

global_asm!(
    ".section .tbss,\"awT\",@nobits",
    ".globl omprun_slots",
    ".hidden omprun_slots",
    ".p2align 4",
    "omprun_slots:",
    ".zero {size}",
    ".text",
    size = const size_of::<Slots>(),
);

/// The calling thread's slots. They are not `Sync`, so the reference stays on this thread.
#[inline(always)]
pub fn slots() -> &'static Slots {
    let address: *const Slots;
    // SAFETY: this is the ABI's sequence for an initial-exec variable. The storage has the type's size, all zero
    // bytes are a valid `Slots`, and it lasts as long as the thread.
    unsafe {
        asm!(
            "mov {0}, qword ptr fs:[0]",
            "add {0}, qword ptr [rip + omprun_slots@GOTTPOFF]",
            out(reg) address,
            options(nostack, pure, nomem),
        );
        &*address
    }
}
