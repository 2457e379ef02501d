//! A POSIX timer that signals the thread that started it.

use omprun_sys::os::{self, syscall};

use super::Cause;
use crate::signals::SIGNAL;

/// Values that tell our timers from the program's.
const CPU_MARK: usize = usize::from_le_bytes(*b"omprunCP");
const WALL_MARK: usize = usize::from_le_bytes(*b"omprunWA");

pub struct Timer(i32);

pub fn cause(info: &libc::siginfo_t) -> Option<Cause> {
    // SAFETY: the structure is all initialised, and any bytes are a valid value.
    match unsafe { info.si_value() }.sival_ptr.addr() {
        CPU_MARK => Some(Cause::CpuTimer),
        WALL_MARK => Some(Cause::WallTimer),
        _ => None,
    }
}

impl Timer {
    /// With `early`, a CPU timer first fires at the next tick of the kernel.
    pub fn start(cause: Cause, period_ns: u64, early: bool) -> Option<Self> {
        const SOON_NS: u64 = 50_000;
        let (clock, mark, first_ns) = match cause {
            Cause::WallTimer => (libc::CLOCK_MONOTONIC, WALL_MARK, period_ns),
            _ => (libc::CLOCK_THREAD_CPUTIME_ID, CPU_MARK, if early { SOON_NS } else { period_ns }),
        };
        let schedule = libc::itimerspec { it_interval: os::timespec(period_ns), it_value: os::timespec(first_ns) };
        let mut id = 0;
        // SAFETY: a zeroed sigevent is valid, and the kernel reads it and the schedule, and writes the id.
        unsafe {
            let mut event: libc::sigevent = core::mem::zeroed();
            event.sigev_value.sival_ptr = core::ptr::without_provenance_mut(mark);
            (event.sigev_signo, event.sigev_notify) = (SIGNAL, libc::SIGEV_THREAD_ID);
            event.sigev_notify_thread_id = os::tid() as i32;
            syscall!(SYS_timer_create, clock, &raw const event, &raw mut id).ok()?;
            let timer = Self(id);
            syscall!(SYS_timer_settime, id, 0, &raw const schedule, 0).ok().map(|_| timer)
        }
    }
}

impl Drop for Timer {
    fn drop(&mut self) {
        // SAFETY: the timer is ours.
        let _ = unsafe { syscall!(SYS_timer_delete, self.0) };
    }
}
