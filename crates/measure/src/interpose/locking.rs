//! Locking the program's memory, without ours.

use core::ffi::c_int;

use omprun_sys::os::locking;

use crate::process;

unsafe extern "C" {
    /// The linker's names for this library's first and last address.
    static __ehdr_start: u8;
    static _end: u8;
}

#[unsafe(no_mangle)]
pub extern "C" fn mlockall(flags: c_int) -> c_int {
    // Afterwards, putting the journal's file in its place would count against the limit.
    process::persist();
    let (start, end) = ((&raw const __ehdr_start).addr(), (&raw const _end).addr());
    locking::note_ours(start, end - start);
    locking::lock_programs_memory(flags).map_or_else(super::fail, |()| 0)
}
