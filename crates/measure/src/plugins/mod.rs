//! Libraries that the program opens and closes while it runs.

use core::ffi::{c_int, c_void};

use crate::adapters::thunks;
use crate::loader::unload;

#[unsafe(no_mangle)]
pub unsafe extern "C" fn dlclose(handle: *mut c_void) -> c_int {
    // SAFETY: the program's own call, passed on.
    let result = unsafe { unload::close(handle) };
    thunks::free_unloaded();
    result
}
