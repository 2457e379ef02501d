//! Tells caches of addresses when a library may have gone.

use core::ffi::{c_int, c_void};
use core::sync::atomic::{AtomicU64, Ordering};

use omprun_sys::containers::Apart;

use super::real;

const BEGUN: u64 = 1 << 24;

/// The calls of `dlclose` that have begun, then the number that are under way.
static UNLOADS: Apart<AtomicU64> = Apart(AtomicU64::new(0));

/// Addresses keep their meaning for as long as this stays the same. It is `None` while a library is being unloaded.
#[inline(always)]
pub fn generation() -> Option<u64> {
    Some(UNLOADS.0.load(Ordering::Acquire)).filter(|unloads| unloads % BEGUN == 0).map(|unloads| unloads / BEGUN)
}

/// The [`generation`] in the form that is quickest to check.
pub fn stamp() -> u64 {
    generation().map_or(u64::MAX, |generation| generation * BEGUN)
}

#[inline(always)]
pub fn is_current(stamp: u64) -> bool {
    UNLOADS.0.load(Ordering::Acquire) == stamp
}

/// The threads that were unloading do not exist in a forked child.
pub fn after_fork() {
    UNLOADS.0.store((UNLOADS.0.load(Ordering::Relaxed) / BEGUN + 1) * BEGUN, Ordering::Relaxed);
}

/// The call must be the program's own `dlclose`.
pub unsafe fn close(handle: *mut c_void) -> c_int {
    UNLOADS.0.fetch_add(BEGUN + 1, Ordering::AcqRel);
    // SAFETY: the program's own call, passed on.
    let result = unsafe { real!(dlclose: fn(*mut c_void) -> c_int)(handle) };
    let _ = UNLOADS
        .0
        .fetch_update(Ordering::AcqRel, Ordering::Acquire, |unloads| (unloads % BEGUN != 0).then(|| unloads - 1));
    result
}
