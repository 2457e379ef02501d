//! Taking samples: each thread's timers and perf events raise one signal, whose handler records where the thread is.

mod backstop;
mod perf;
mod timer;

use omprun_format::event::{Sampled, Source};
use omprun_format::limits::MAX_EVENTS;
use omprun_format::vocabulary::Loss;
use omprun_record::{SampleLog, SamplePlace, Weights};
use omprun_sys::words::Tally;
use omprun_sys::{arch, clock, os};

use crate::host::ProcessClock;
use crate::process::{self, Process};
use crate::usage::Usage;
use backstop::Backstop;
use perf::Ring;
use timer::Timer;

/// What raised a signal of ours.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Cause {
    CpuTimer,
    WallTimer,
    Perf,
}

impl Cause {
    /// `None` for a signal that is meant for the program.
    pub fn of(info: &libc::siginfo_t) -> Option<Self> {
        const POLL_IN: i32 = 1;
        const POLL_HUP: i32 = 6;
        match info.si_code {
            libc::SI_TIMER => timer::cause(info),
            POLL_IN | POLL_HUP => Some(Self::Perf),
            _ => None,
        }
    }
}

#[derive(Default)]
enum Running {
    #[default]
    Nothing,
    Timer(#[expect(dead_code, reason = "it runs until it is dropped")] Timer),
    Perf(Ring),
}

pub struct Sampler {
    process: &'static Process,
    usage: &'static Usage,
    sources: [Running; MAX_EVENTS],
    backstop: Backstop,
    log: SampleLog,
    taken: u64,
    /// No sample is taken before this raw time, so the program gets at least half of the thread whatever the rate.
    rest_until: u64,
    /// The wall and CPU time at the last `realtime` sample, and the period.
    wall: (u64, u64, u64),
}

impl Sampler {
    pub fn new(process: &'static Process, usage: &'static Usage) -> Option<Self> {
        Some(Self {
            process,
            usage,
            sources: Default::default(),
            backstop: Backstop::default(),
            log: SampleLog::new(process.store, usage.records)?,
            taken: 0,
            rest_until: 0,
            wall: (0, 0, 0),
        })
    }

    /// Starts the sources for the calling thread.
    pub fn start(&mut self, is_new_thread: bool) {
        let process = self.process;
        self.taken = 0;
        // A thread may live for less than a period. A process that does need not leave a file.
        let timer = |cause, event: &Sampled| Timer::start(cause, event.period_ns(), is_new_thread).map(Running::Timer);
        let events = process.settings.events.iter().flatten();
        for (position, (source, event)) in self.sources.iter_mut().zip(events).enumerate() {
            let running = match event.event.source {
                Source::CpuTimer => {
                    self.backstop = Backstop::for_timer(event.period_ns());
                    self.backstop.start_if_needed(process);
                    timer(Cause::CpuTimer, event)
                }
                Source::WallTimer => {
                    self.wall = (
                        os::clock_ns(libc::CLOCK_MONOTONIC),
                        os::thread_cpu_ns(os::tid()).unwrap_or(0),
                        event.period_ns(),
                    );
                    timer(Cause::WallTimer, event)
                }
                Source::Perf(..) => Ring::open(process, event).map(Running::Perf).or_else(|| {
                    process.store.lose(Loss::ThreadWithoutPerfEvent, 1);
                    if position == process.settings.main_clock {
                        timer(Cause::CpuTimer, event)
                    } else {
                        Some(Running::Nothing)
                    }
                }),
            };
            *source = running.unwrap_or_else(|| {
                process.store.lose(Loss::ThreadWithoutTimer, 1);
                Running::Nothing
            });
        }
    }

    pub fn stop(&mut self) {
        (self.sources, self.backstop) = Default::default();
    }

    /// The signal handler's work. `place` gives `None` if the signal has interrupted the recording of an event.
    pub fn sample(
        &mut self,
        cause: Cause,
        context: &arch::SignalContext,
        place: impl FnOnce() -> Option<Option<SamplePlace>>,
    ) {
        let began = clock::raw();
        if began < self.rest_until {
            return;
        }
        if !process::is_measuring() {
            return self.stop();
        }
        let weights = self.weigh(cause, context);
        let has_weight = weights.is_clock || weights.events.iter().any(|event| event.count > 0);
        if !has_weight || clock::is_paused() || process::persist().is_none() {
            return;
        }
        let place = place().unwrap_or_else(|| self.log.place_in_profiler());
        if place.and_then(|place| self.log.add(place, &weights, &ProcessClock)).is_none() && process::is_measuring() {
            self.process.store.lose(Loss::NoRoom, 1);
        }
        let record = self.usage.records.thread;
        record.last_seen.set(clock::now());
        self.usage.note_location();
        self.taken += 1;
        if self.taken.is_power_of_two() || self.taken.is_multiple_of(128) {
            let (ticks, ns) = clock::span();
            record.span_ticks.set(ticks);
            record.span_ns.set(ns);
            self.usage.note_scheduling();
            // In case the process is killed. It matters only where threads are preempted.
            if self.taken >= 128 && record.preemptions.get() > self.taken / 8 {
                self.usage.settle_run_delay();
            }
        }
        // Capped, since the thread may have been descheduled meanwhile.
        const LONGEST_REST_TICKS: u64 = 2_000_000;
        let ended = clock::raw();
        self.rest_until = ended + ended.saturating_sub(began).min(LONGEST_REST_TICKS);
    }

    fn weigh(&mut self, cause: Cause, context: &arch::SignalContext) -> Weights {
        let settings = self.process.settings;
        let mut weights = Weights::default();
        // Two signals can become one, so every ring is looked at each time.
        for (source, overflows) in self.sources.iter_mut().zip(&mut weights.events) {
            if let Running::Perf(ring) = source {
                *overflows = ring.drain();
                if overflows.lost > 0 {
                    self.process.store.lose(Loss::PerfRecordLost, overflows.lost);
                }
            }
        }
        let mut carries_cpu =
            cause == Cause::CpuTimer || weights.events.get(settings.main_clock).is_some_and(|it| it.count > 0);
        carries_cpu |= self.backstop.is_due(|| self.usage.unsettled_cpu());
        if cause == Cause::WallTimer {
            let (last_wall, last_cpu, period) = self.wall;
            self.wall = (os::clock_ns(libc::CLOCK_MONOTONIC), os::thread_cpu_ns(os::tid()).unwrap_or(0), period);
            let (wall, cpu) = (self.wall.0.saturating_sub(last_wall), self.wall.1.saturating_sub(last_cpu));
            let is_asleep = arch::interrupted_system_call(context) && cpu < wall - wall / 10;
            // The CPU time before a sleep was not used where the thread sleeps. A late signal means preemption.
            weights.asleep_ns = if is_asleep {
                wall
            } else if wall > 2 * period {
                wall.saturating_sub(cpu)
            } else {
                0
            };
            let main_source = settings.events.get(settings.main_clock).copied().flatten().map(|it| it.event.source);
            carries_cpu |= !is_asleep && main_source == Some(Source::WallTimer);
            weights.is_clock = true;
        }
        if carries_cpu {
            (weights.is_clock, weights.cpu_ns) = (true, self.usage.settle_cpu());
            self.backstop.note_gap(self.process, weights.cpu_ns);
        }
        weights
    }
}
