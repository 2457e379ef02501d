//! Initial-exec thread-local storage. Rust's own goes through `__tls_get_addr`, which can call `malloc`.

// libgomp's primary writes into its workers' storage at every fork. Ours may lie next to that, but not in its cache line.
core::arch::global_asm!(".pushsection .tbss,\"awT\",@nobits", ".balign 64", ".popsection");

/// Defines a function that gives the calling thread's own value, which begins as zeros. The name must be
/// unique in the library.
macro_rules! per_thread {
    ($(#[$doc:meta])* $visibility:vis fn $name:ident() -> $type:ty;) => {
        core::arch::global_asm!(
            ".pushsection .tbss,\"awT\",@nobits",
            concat!(".globl omprun_", stringify!($name)),
            concat!(".hidden omprun_", stringify!($name)),
            ".balign {alignment}",
            concat!("omprun_", stringify!($name), ":"),
            ".zero {size}",
            ".popsection",
            alignment = const align_of::<$type>(),
            size = const size_of::<$type>(),
        );

        $(#[$doc])*
        #[inline(always)]
        $visibility fn $name() -> $crate::arch::OnThisThread<$type> {
            let address: *const $type;
            // SAFETY: this is the ABI's sequence for an initial-exec variable, which has the type's size, begins as
            // zeros and lasts as long as the thread.
            unsafe {
                core::arch::asm!(
                    "mov {0}, qword ptr fs:[0]",
                    concat!("add {0}, qword ptr [rip + omprun_", stringify!($name), "@GOTTPOFF]"),
                    out(reg) address,
                    options(nostack, pure, nomem),
                );
                $crate::arch::OnThisThread::new(address)
            }
        }
    };
}
pub(crate) use per_thread;
