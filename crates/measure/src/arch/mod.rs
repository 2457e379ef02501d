//! Entry code and thread-local storage, which differ between processors. Each module has the same items.

#[cfg(target_arch = "x86_64")]
mod x86_64;
#[cfg(target_arch = "x86_64")]
pub use x86_64::*;

/// A thread-local value. It cannot be sent to another thread, so it cannot outlive its own.
pub struct OnThisThread<T>(*const T);

impl<T: bytemuck::Zeroable> OnThisThread<T> {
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
