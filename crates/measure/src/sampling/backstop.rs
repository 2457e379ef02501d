//! A second source for when the CPU timer falls behind.
//!
//! The kernel looks at CPU timers only on its tick. On a busy machine a thread can run for tens of milliseconds without
//! being on a CPU at one, and all that time would go to wherever the next sample lands. A perf clock has no such gaps.
//! It is not the default because it may be forbidden, misses time in the kernel, and takes milliseconds to start.

use core::sync::atomic::Ordering::Relaxed;

use omprun_format::event::{Event, MIN_CLOCK_PERIOD_US, Rate, Sampled};
use omprun_sys::os::syscall;

use super::perf::Ring;
use crate::process::Process;

/// The longest tick that kernels are built with.
const TICK_NS: u64 = 10_000_000;

#[derive(Default)]
pub struct Backstop {
    /// The CPU timer's; 0 if there is none.
    period_ns: u64,
    was_tried: bool,
    ring: Option<Ring>,
}

impl Backstop {
    pub fn for_timer(period_ns: u64) -> Self {
        Self { period_ns, was_tried: false, ring: None }
    }

    /// Takes the CPU time between two samples as a sign of how the timer is doing.
    pub fn note_gap(&mut self, process: &Process, cpu_ns: u64) {
        if self.period_ns != 0 && cpu_ns > self.period_ns + TICK_NS {
            process.is_crowded.store(true, Relaxed);
        }
        self.start_if_needed(process);
    }

    pub fn start_if_needed(&mut self, process: &Process) {
        if self.was_tried || self.period_ns == 0 || !process.is_crowded.load(Relaxed) {
            return;
        }
        // A sandbox may end a process that makes the call.
        // SAFETY: only asks a question.
        self.was_tried = unsafe { syscall!(SYS_prctl, libc::PR_GET_SECCOMP) } != Ok(0);
        if let Some(event) = Event::named("task-clock").filter(|_| !self.was_tried) {
            let rate = Rate::Period((self.period_ns / 2000).max(10 * MIN_CLOCK_PERIOD_US));
            if let Some(ring) = Ring::try_open(process, &Sampled { event, rate }) {
                (self.ring, self.was_tried) = (ring, true);
            }
        }
    }

    /// Whether it has fired, and the timer is overdue. Otherwise it stays out of the way, so as not to favour user code.
    pub fn is_due(&mut self, cpu_ns_since_sample: impl FnOnce() -> u64) -> bool {
        let has_fired = self.ring.as_mut().is_some_and(|ring| ring.drain().count > 0);
        has_fired && cpu_ns_since_sample() > self.period_ns + self.period_ns / 4
    }
}
