//! The moment before any code of the program's own has run. The doctor asks the OpenMP runtime here.

use core::ffi::{c_uint, c_void};
use core::sync::atomic::AtomicUsize;

use crate::arch::{Call, Next, intercepted};
use crate::{loader, settings, start};

unsafe extern "C" {
    /// Our own export, which finds the runtime. LLVM's and Intel's have this entry point too.
    fn GOMP_parallel(body: extern "C" fn(*mut c_void), data: *mut c_void, threads: c_uint, flags: c_uint);
}

/// By now the libraries are ready, and the program's own constructors have not run.
#[unsafe(no_mangle)]
#[unsafe(naked)]
pub unsafe extern "C" fn __libc_start_main() {
    unsafe extern "C" fn handle(_: &mut Call) -> Next {
        static REAL: AtomicUsize = AtomicUsize::new(0);
        extern "C" fn nothing(_: *mut c_void) {}
        start::ensure_started();
        start::note_program_begins();
        if settings::get().is_some_and(|settings| !settings.gpu_sources.is_empty()) {
            loader::offload::make_libomp_findable();
        }
        if settings::get().is_some_and(|settings| settings.is_probe) {
            loader::offload::start_runtime();
            // SAFETY: the body ignores its data.
            unsafe { GOMP_parallel(nothing, core::ptr::null_mut(), 2, 0) };
            super::exit::exit_now(0);
        }
        // SAFETY: the program's own call, passed on.
        unsafe { Next::jump(loader::next_definition("__libc_start_main", &REAL)) }
    }
    intercepted!(handle)
}
