//! Samples of CPU time, which come from two sources that make up for each other.
//!
//! A CPU timer needs no permission and sees the kernel too, but fires only on the kernel's tick. A loop that is paced by
//! the clock can keep step with that, and on a busy machine a thread can miss many ticks in a row. A perf clock fires at
//! other moments, but not inside the kernel, and adds some microseconds to every switch between threads.
//!
//! So a thread has a perf clock while it switches seldom. That clock's samples stand for one period each. The periods in
//! which it did not fire were spent in the kernel, and go to the timer's samples that find the thread there.
//!
//! An old kernel fires the timer inside system calls too, which then fail with `EINTR` or do only a part of their work.
//! There a thread has the perf clock alone if it can get one, and its time in the kernel has no samples.

use omprun_format::event::{Event, PerfAttributes, Rate, Sampled, detuned};
use omprun_format::locked_memory::most_perf_clocks;
use omprun_format::vocabulary::{Loss, process_flag};
use omprun_record::Overflows;
use omprun_sys::arch::{self, SignalContext};
use omprun_sys::os::{self, syscall};

use super::Cause;
use super::perf::Ring;
use super::timer::Timer;
use crate::process::Process;
use crate::usage::Usage;

/// A faster clock would outrun every kernel's tick.
const SHORTEST_TICK_NS: u64 = 1_000_000;

pub struct CpuClock {
    timer: Option<Timer>,
    period_ns: u64,
    perf: Perf,
    /// The perf clock has a short period until its first sample.
    is_early: bool,
    switching: Switching,
    /// CPU time that no sample has been given.
    unsampled_ns: u64,
    since_tick_ns: u64,
    /// [`os::ticked_cpu_ns`] at the timer's last signal, if it was read then.
    ticked: Option<(u64, u64)>,
}

#[derive(Clone, Copy)]
pub struct CpuSample {
    pub ns: u64,
    /// `None` where that is not certain, as it never is without a perf clock.
    pub is_in_kernel: Option<bool>,
}

enum Perf {
    /// The user asked for it, and it is among the sampler's sources.
    Chosen,
    Open(Ring),
    Closed,
    Unavailable,
}

impl CpuClock {
    /// `has_perf` says whether the main clock is a perf event that is running. With `early`, the first sample comes
    /// after a millisecond or at the next tick.
    pub fn start(process: &'static Process, main: &Sampled, has_perf: bool, early: bool) -> Self {
        let period_ns = main.period_ns();
        let mut clock = Self {
            timer: None,
            period_ns: if has_perf { period_ns } else { period_ns.max(SHORTEST_TICK_NS) },
            perf: if has_perf { Perf::Chosen } else { Perf::Closed },
            is_early: false,
            switching: Switching::default(),
            unsampled_ns: 0,
            since_tick_ns: 0,
            ticked: None,
        };
        let avoids_timer = process.settings.avoids_timer;
        if avoids_timer && clock.open_as_only_source(process, early) {
            process.store.flag(process_flag::KERNEL_UNSAMPLED);
            return clock;
        }
        clock.timer = Timer::start(Cause::CpuTimer, period_ns.max(SHORTEST_TICK_NS), early && !has_perf);
        if clock.timer.is_some() && avoids_timer {
            process.store.flag(process_flag::TIMER_INTERRUPTS);
        }
        if clock.timer.is_none() && !clock.open_as_only_source(process, early) {
            process.store.lose(Loss::ThreadWithoutTimer, 1);
        }
        clock
    }

    /// Whether the thread now has a perf clock.
    fn open_as_only_source(&mut self, process: &'static Process, early: bool) -> bool {
        if matches!(self.perf, Perf::Closed) {
            self.is_early = early && self.period_ns > SHORTEST_TICK_NS;
            let clock = self.perf_clock(if self.is_early { SHORTEST_TICK_NS } else { self.period_ns });
            self.perf = clock.and_then(|clock| Ring::open(process, clock)).map_or(Perf::Unavailable, Perf::Open);
        }
        !matches!(self.perf, Perf::Unavailable)
    }

    /// The time between ticks, if each of them brings a sample.
    pub fn tick_ns(&self) -> u64 {
        if matches!(self.perf, Perf::Closed) { os::tick_ns() } else { 0 }
    }

    /// `None` if the thread should not ask for one.
    fn perf_clock(&self, period_ns: u64) -> Option<PerfAttributes> {
        // A sandbox may end a process that makes the call.
        // SAFETY: only asks a question.
        let is_allowed = unsafe { syscall!(SYS_prctl, libc::PR_GET_SECCOMP) } == Ok(0);
        // A prediction can allow for the tick's interruptions, since it sees them.
        let is_allowed = is_allowed && !(crate::settings::predicts() && self.timer.is_some());
        let event = Event::named("task-clock").filter(|_| is_allowed)?;
        Sampled { event, rate: Rate::Period(period_ns / 1000) }.perf_attributes()
    }

    /// As [`Ring::try_open`].
    fn try_open(&self, process: &'static Process) -> Option<Option<Ring>> {
        // Using up locked memory is the lesser harm beside a timer that interrupts calls, or no samples at all.
        let limit = if self.timer.is_some() { os::limit(libc::RLIMIT_MEMLOCK) } else { u64::MAX };
        let most = most_perf_clocks(limit, arch::page_bytes());
        self.perf_clock(self.period_ns).map_or(Some(None), |clock| Ring::try_open(process, clock, most))
    }

    /// `None` if this signal is no sample. `chosen` are the main clock's overflows.
    pub fn weigh(
        &mut self,
        (process, usage): (&'static Process, &Usage),
        cause: Cause,
        chosen: Overflows,
        context: &SignalContext,
    ) -> Option<CpuSample> {
        let overflows = match &mut self.perf {
            Perf::Chosen => Some(chosen),
            Perf::Open(ring) => Some(ring.drain()),
            Perf::Closed | Perf::Unavailable => None,
        };
        let fired = overflows.filter(|it| it.count > 0);
        if cause != Cause::CpuTimer && fired.is_none() {
            return None;
        }
        let ran_ns = usage.settle_cpu();
        self.unsampled_ns += ran_ns;
        self.since_tick_ns += ran_ns;
        let sample = match (fired, overflows) {
            (Some(fired), _) => Some(CpuSample { ns: self.in_user_code(fired), is_in_kernel: Some(false) }),
            (None, Some(_)) => self.in_kernel(context),
            (None, None) => Some(CpuSample { ns: self.unsampled_ns, is_in_kernel: None }),
        };
        // Time that stays unplaced for long is from somewhere else by then.
        let most_ns =
            if overflows.is_some_and(|it| it.lost > 0) { 0 } else { 8 * self.period_ns.max(4 * SHORTEST_TICK_NS) };
        self.unsampled_ns = (self.unsampled_ns - sample.map_or(0, |it| it.ns)).min(most_ns);
        self.follow_switching(process, ran_ns);
        if self.is_early
            && fired.is_some()
            && let Some(ring) = self.try_open(process)
        {
            self.is_early = false;
            ring.into_iter().for_each(|ring| self.perf = Perf::Open(ring));
        }
        sample
    }

    fn in_user_code(&mut self, fired: Overflows) -> u64 {
        // Whole periods only: the two clocks differ a little.
        let period_ns = detuned(self.period_ns);
        let missed = (self.unsampled_ns.saturating_sub(fired.total) + period_ns / 2) / period_ns;
        // With no time in the kernel to place, a tick's signal would be for nothing.
        if let Some(timer) = self.timer.as_ref().filter(|_| missed == 0 && self.period_ns >= SHORTEST_TICK_NS) {
            timer.fire_after(2 * self.period_ns);
            (self.since_tick_ns, self.ticked) = (0, None);
        }
        self.unsampled_ns.saturating_sub(missed * period_ns)
    }

    fn in_kernel(&mut self, context: &SignalContext) -> Option<CpuSample> {
        /// How much more than its own stretch a sample may take. The rest may be from somewhere else.
        const CATCH_UP: u64 = 4;
        let stretch_ns = core::mem::take(&mut self.since_tick_ns).max(self.period_ns);
        let period_ns = detuned(self.period_ns);
        let missed_ns = self.unsampled_ns.min(CATCH_UP * stretch_ns) / period_ns * period_ns;
        // Not every way into the kernel leaves a mark in the registers, but it counts where its ticks find the thread.
        let before = core::mem::replace(&mut self.ticked, (missed_ns > 0).then(os::ticked_cpu_ns));
        let (user, kernel) = before.zip(self.ticked).map_or((0, 0), |((user, kernel), (user_now, kernel_now))| {
            (user_now.saturating_sub(user), kernel_now.saturating_sub(kernel))
        });
        let is_marked = || arch::interrupted_system_call(context) || arch::interrupted_fault(context, None);
        let is_in_kernel = (kernel > 0 && user == 0).then_some(true);
        (missed_ns > 0 && (kernel > user || is_marked())).then_some(CpuSample { ns: missed_ns, is_in_kernel })
    }

    fn follow_switching(&mut self, process: &'static Process, ran_ns: u64) {
        if self.timer.is_none() || matches!(self.perf, Perf::Chosen | Perf::Unavailable) {
            return;
        }
        match (self.switching.is_seldom(ran_ns), &self.perf) {
            (Some(true), Perf::Closed) => {
                if let Some(ring) = self.try_open(process) {
                    self.perf = ring.map_or(Perf::Unavailable, Perf::Open);
                }
            }
            (Some(false), Perf::Open(_)) => {
                self.perf = Perf::Closed;
                self.switching.setbacks += 1;
                // It may be time in the kernel, which the next sample has nothing to do with.
                self.unsampled_ns = 0;
            }
            _ => {}
        }
    }
}

/// Judges how often the thread leaves its CPU.
#[derive(Default)]
struct Switching {
    /// At the last look, which was `ran_ns` of CPU time ago.
    switches: Option<u64>,
    ran_ns: u64,
    /// For how long they have been seldom.
    seldom_ns: u64,
    /// Each doubles the time that it takes to call them seldom again.
    setbacks: u32,
}

impl Switching {
    /// `None` if it is too early to say.
    fn is_seldom(&mut self, ran_ns: u64) -> Option<bool> {
        const LOOK_EVERY_NS: u64 = 6_000_000;
        /// With turns this long, a perf clock costs about 1%.
        const SHORTEST_TURN_NS: u64 = 400_000;
        /// By then `omprun` has got the kernel's perf events ready.
        const PROOF_NS: u64 = 12_000_000;
        self.ran_ns += ran_ns;
        if self.ran_ns < LOOK_EVERY_NS && self.switches.is_some() {
            return None;
        }
        let (now, ran_ns) = (os::switches(), core::mem::take(&mut self.ran_ns));
        let now = now.voluntary + now.preempted;
        if now.saturating_sub(self.switches.replace(now)?) * SHORTEST_TURN_NS > ran_ns {
            self.seldom_ns = 0;
            return Some(false);
        }
        self.seldom_ns += ran_ns;
        (self.seldom_ns >= PROOF_NS << self.setbacks.min(16)).then_some(true)
    }
}
