//! A lock whose waiters sleep. Only runs that predict and the timelines of devices use one, and never in the signal handler.

use core::cell::UnsafeCell;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicBool, AtomicU32};

use crate::os::{self, Errno, syscall};

const FREE: u32 = 0;
const HELD: u32 = 1;
const AWAITED: u32 = 2;
/// A holder that takes this long has been jumped out of by a signal handler of the program's.
const PATIENCE_NS: u64 = 5_000_000_000;

pub struct Lock<T> {
    state: AtomicU32,
    is_abandoned: AtomicBool,
    value: UnsafeCell<T>,
}

// SAFETY: the value is reached only by the thread that has moved the state away from `FREE`.
unsafe impl<T: Send> Sync for Lock<T> {}

impl<T> Lock<T> {
    pub fn new(value: T) -> Self {
        Self { state: FREE.into(), is_abandoned: false.into(), value: value.into() }
    }

    /// `None` once anyone has waited too long, so that the program goes on whatever happens.
    pub fn with<R>(&self, work: impl FnOnce(&mut T) -> R) -> Option<R> {
        if self.state.compare_exchange(FREE, HELD, Acquire, Relaxed).is_err() {
            self.wait()?;
        }
        // SAFETY: this thread has just taken the lock.
        let result = work(unsafe { &mut *self.value.get() });
        if self.state.swap(FREE, Release) == AWAITED {
            // SAFETY: the word is ours, and waking reads no memory.
            let _ = unsafe { syscall!(SYS_futex, self.state.as_ptr(), libc::FUTEX_WAKE | libc::FUTEX_PRIVATE_FLAG, 1) };
        }
        Some(result)
    }

    #[cold]
    fn wait(&self) -> Option<()> {
        // Short sleeps are counted, since one long one would run out while the process is stopped.
        const SLEEPS: u64 = 10;
        let (sleep, mut slept) = (os::timespec(PATIENCE_NS / SLEEPS), 0);
        while self.state.swap(AWAITED, Acquire) != FREE {
            if slept == SLEEPS || self.is_abandoned.load(Relaxed) {
                self.is_abandoned.store(true, Relaxed);
                return None;
            }
            let wait = libc::FUTEX_WAIT | libc::FUTEX_PRIVATE_FLAG;
            // SAFETY: the kernel only reads the word and the time.
            let outcome = unsafe { syscall!(SYS_futex, self.state.as_ptr(), wait, AWAITED, &raw const sleep) };
            slept += u64::from(outcome == Err(Errno(libc::ETIMEDOUT)));
        }
        Some(())
    }
}
