//! The thread's real signal mask, as the kernel's 64 bits.

use super::syscall;

pub const fn bit(signal: i32) -> u64 {
    1 << (signal - 1)
}

/// Changes the mask as `sigprocmask` does, and returns the old one. It must not let in a signal whose handler is running
/// on this thread and cannot be entered twice.
pub unsafe fn change_mask(how: i32, signals: u64) -> u64 {
    let mut old = 0u64;
    // SAFETY: the kernel reads one word and writes one.
    let _ = unsafe { syscall!(SYS_rt_sigprocmask, how, &raw const signals, &raw mut old, 8) };
    old
}

pub fn current_mask() -> u64 {
    // SAFETY: changes nothing.
    unsafe { change_mask(libc::SIG_BLOCK, 0) }
}

pub fn pending() -> u64 {
    let mut signals = 0u64;
    // SAFETY: the kernel writes one word.
    let _ = unsafe { syscall!(SYS_rt_sigpending, &raw mut signals, 8) };
    signals
}

pub fn discard_pending(signals: u64) {
    let at_once = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the kernel only reads the set and the time.
    let _ = unsafe { syscall!(SYS_rt_sigtimedwait, &raw const signals, 0, &raw const at_once, 8) };
}

/// Keeps signals blocked until it is dropped.
pub struct Blocked(u64, core::marker::PhantomData<*const ()>);

impl Blocked {
    pub fn all() -> Self {
        Self::these(!0)
    }

    pub fn these(signals: u64) -> Self {
        // SAFETY: lets nothing in.
        Self(unsafe { change_mask(libc::SIG_BLOCK, signals) }, core::marker::PhantomData)
    }
}

impl Drop for Blocked {
    fn drop(&mut self) {
        // SAFETY: lets in only what this thread's code could receive before.
        unsafe { change_mask(libc::SIG_SETMASK, self.0) };
    }
}
