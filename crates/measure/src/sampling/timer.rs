//! A POSIX timer that signals the thread that started it.

use core::sync::atomic::{AtomicU64, Ordering::Relaxed};

use omprun_sys::os::{self, syscall};

use super::Cause;
use crate::signals::SIGNAL;

/// Values that tell our timers from the program's.
const CPU_MARK: usize = usize::from_le_bytes(*b"omprunCP");
const WALL_MARK: usize = usize::from_le_bytes(*b"omprunWA");

static TIMERS: AtomicU64 = AtomicU64::new(0);

pub struct Timer {
    id: i32,
    period_ns: u64,
}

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
        // Timers and queued signals share one limit, for all of a user's processes. A low one is left to the program.
        const LEFT_TO_THE_PROGRAM: u64 = 1024;
        if TIMERS.load(Relaxed) >= os::limit(libc::RLIMIT_SIGPENDING).saturating_sub(LEFT_TO_THE_PROGRAM) / 2 {
            return None;
        }
        let mut id = 0;
        // SAFETY: a zeroed sigevent is valid, and the kernel reads it and writes the id.
        unsafe {
            let mut event: libc::sigevent = core::mem::zeroed();
            event.sigev_value.sival_ptr = core::ptr::without_provenance_mut(mark);
            (event.sigev_signo, event.sigev_notify) = (SIGNAL, libc::SIGEV_THREAD_ID);
            event.sigev_notify_thread_id = os::tid() as i32;
            syscall!(SYS_timer_create, clock, &raw const event, &raw mut id).ok()?;
        }
        TIMERS.fetch_add(1, Relaxed);
        let timer = Self { id, period_ns };
        timer.fire_after(first_ns).map(|()| timer)
    }

    /// And once a period from then on.
    pub fn fire_after(&self, first_ns: u64) -> Option<()> {
        let schedule = libc::itimerspec { it_interval: os::timespec(self.period_ns), it_value: os::timespec(first_ns) };
        // SAFETY: the timer is ours, and the kernel only reads the schedule.
        unsafe { syscall!(SYS_timer_settime, self.id, 0, &raw const schedule, 0) }.ok().map(drop)
    }
}

impl Drop for Timer {
    fn drop(&mut self) {
        TIMERS.fetch_sub(1, Relaxed);
        // SAFETY: the timer is ours.
        let _ = unsafe { syscall!(SYS_timer_delete, self.id) };
    }
}
