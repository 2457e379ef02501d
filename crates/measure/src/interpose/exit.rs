//! The ways out that run no exit handlers.

use core::ffi::c_int;

use omprun_sys::os::syscall;

use crate::process;

pub fn exit_now(status: c_int) -> ! {
    process::finish_abruptly(status);
    loop {
        // SAFETY: ends the process.
        let _ = unsafe { syscall!(SYS_exit_group, status) };
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn _exit(status: c_int) -> ! {
    process::finish_abruptly(status);
    // SAFETY: the program's own call, passed on.
    unsafe { crate::loader::real!(_exit: fn(c_int))(status) };
    exit_now(status)
}

#[unsafe(no_mangle)]
pub extern "C" fn _Exit(status: c_int) -> ! {
    _exit(status)
}
