//! Taking samples: each thread's timers and perf events raise one signal, whose handler records where the thread is.

mod cpu;
mod faults;
mod interrupted;
mod perf;
mod timer;

use omprun_format::event::Source;
use omprun_format::limits::MAX_EVENTS;
use omprun_format::vocabulary::Loss;
use omprun_record::{FaultMeter, SampleLog, SamplePlace, Sharing, Weights};
use omprun_sys::words::Tally;
use omprun_sys::{arch, clock, os};

use crate::host::ProcessClock;
use crate::process::{self, Process};
use crate::usage::Usage;
use cpu::{CpuClock, CpuSample};
use interrupted::Interrupted;
use perf::Rings;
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
    Perf(Rings),
}

pub struct Sampler {
    process: &'static Process,
    usage: &'static Usage,
    sources: [Running; MAX_EVENTS],
    /// Unless the only clock is `realtime`.
    cpu: Option<CpuClock>,
    log: SampleLog,
    faults: FaultMeter,
    sharing: Sharing,
    pid: u32,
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
            cpu: None,
            log: SampleLog::new(process.store, usage.records)?,
            sharing: Sharing::new(process.store, &usage.records, process.cache_line_bytes)?,
            faults: FaultMeter::default(),
            pid: os::pid(),
            taken: 0,
            rest_until: 0,
            wall: (0, 0, 0),
        })
    }

    /// Starts the sources for the calling thread.
    pub fn start(&mut self, is_new_thread: bool) {
        let process = self.process;
        self.taken = 0;
        self.faults = faults::start();
        for (source, event) in self.sources.iter_mut().zip(process.settings.events.iter().flatten()) {
            let (running, loss) = match event.event.source {
                Source::CpuTimer => continue,
                Source::WallTimer => {
                    let cpu_ns = os::thread_cpu_ns(os::tid()).unwrap_or(0);
                    self.wall = (os::clock_ns(libc::CLOCK_MONOTONIC), cpu_ns, event.period_ns());
                    let timer = Timer::start(Cause::WallTimer, event.period_ns(), false);
                    (timer.map(Running::Timer), Loss::ThreadWithoutTimer)
                }
                Source::Perf(..) => (Rings::open(process, event).map(Running::Perf), Loss::ThreadWithoutPerfEvent),
            };
            *source = running.unwrap_or_else(|| {
                process.store.lose(loss, 1);
                Running::Nothing
            });
        }
        let main_clock = process.settings.main_clock;
        let main = process.settings.events.get(main_clock).and_then(Option::as_ref);
        let has_perf = matches!(self.sources.get(main_clock), Some(Running::Perf(_)));
        // A thread or a child may live for less than a period.
        let early = is_new_thread || process.settings.launched_pid != os::pid();
        self.cpu = main
            .filter(|main| main.event.source != Source::WallTimer)
            .map(|main| CpuClock::start(process, main, has_perf, early));
    }

    pub fn stop(&mut self) {
        let sources = (core::mem::take(&mut self.sources), self.cpu.take());
        // A child that was made without our fork handler has none of them, and may have others under their numbers.
        if self.pid != os::pid() {
            core::mem::forget(sources);
        }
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
        if !process::is_measuring() || self.process.follow_stretch() == clock::Phase::After {
            return self.stop();
        }
        let weights = self.weigh(cause, context);
        let has_weight = weights.is_clock || weights.events.iter().any(|event| event.count > 0);
        if !has_weight || clock::is_paused() {
            return;
        }
        if cause == Cause::CpuTimer && self.process.mapping.names().is_none() {
            self.process.record.tick_ns.set(self.cpu.as_ref().map_or(0, CpuClock::tick_ns));
        }
        if process::persist().is_none() {
            return;
        }
        let place = place().unwrap_or_else(|| self.log.place_in_profiler());
        let recorded = place.and_then(|place| {
            self.log.add(place, &weights, &ProcessClock)?;
            let interrupted = Interrupted(context, self.process.modules);
            if weights.cpu_ns > 0 { self.sharing.add(place.node, &interrupted, began) } else { Some(()) }
        });
        if recorded.is_none() && process::is_measuring() {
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
        process::refresh_copy(self.process);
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
        let chosen = weights.events.get(settings.main_clock).copied().unwrap_or_default();
        let mut cpu = self.cpu.as_mut().and_then(|cpu| cpu.weigh((self.process, self.usage), cause, chosen, context));
        if cause == Cause::WallTimer {
            let (last_wall, last_cpu, period) = self.wall;
            self.wall = (os::clock_ns(libc::CLOCK_MONOTONIC), os::thread_cpu_ns(os::tid()).unwrap_or(0), period);
            let (wall, ran) = (self.wall.0.saturating_sub(last_wall), self.wall.1.saturating_sub(last_cpu));
            let is_asleep = arch::interrupted_system_call(context) && ran < wall - wall / 10;
            // The CPU time before a sleep was not used where the thread sleeps. A late signal means preemption.
            weights.asleep_ns = if is_asleep {
                wall
            } else if wall > 2 * period {
                wall.saturating_sub(ran)
            } else {
                0
            };
            if !is_asleep && self.cpu.is_none() {
                cpu = Some(CpuSample { ns: self.usage.settle_cpu(), is_in_kernel: None });
            }
            weights.is_clock = true;
        }
        if let Some(cpu) = cpu {
            (weights.is_clock, weights.cpu_ns) = (true, cpu.ns);
            weights.faults = faults::weigh(&mut self.faults, context, cpu);
        }
        weights
    }
}
