//! Entry code and thread-local storage, which differ between processors. Each module has the same items.

#[cfg(target_arch = "x86_64")]
mod x86_64;
#[cfg(target_arch = "x86_64")]
pub use x86_64::*;

/// # Safety
/// Zeros must be a valid value, and every field a `Cell`, so that no other thread can be given a part of it.
pub unsafe trait ThreadLocal {}

// SAFETY: as the trait says.
unsafe impl<T: bytemuck::Zeroable> ThreadLocal for core::cell::Cell<T> {}

/// A thread-local value. It cannot be sent to another thread, so it cannot outlive its own.
pub struct OnThisThread<T>(*const T);

impl<T: ThreadLocal> OnThisThread<T> {
    /// The address must be that of the calling thread's storage for a `T`, which began as zeros.
    #[inline(always)]
    pub unsafe fn new(address: *const T) -> Self {
        Self(address)
    }
}

impl<T> core::ops::Deref for OnThisThread<T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        // SAFETY: the storage holds a `T` for as long as this thread runs.
        unsafe { &*self.0 }
    }
}
