//! Libraries that the program opens and closes while it runs.
//!
//! One that is opened with `RTLD_DEEPBIND` or `dlmopen` does not see our exports, so its imports are led to us afterwards.

mod detours;
mod namespace;
mod opening;
mod rebind;

use core::ffi::{c_int, c_void};

use crate::adapters::{region_bodies, thunks};
use crate::loader::unload;

#[unsafe(no_mangle)]
pub unsafe extern "C" fn dlclose(handle: *mut c_void) -> c_int {
    // SAFETY: the program's own call, passed on.
    let result = unsafe { unload::close(handle) };
    region_bodies::forget();
    thunks::free_unloaded();
    result
}
