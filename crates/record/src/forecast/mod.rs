//! Works out how long a run would take with a CPU for each thread, while it runs on fewer. `docs/scaling.md` has the model.
//!
//! Each thread times its work on its own CPU clock, and adds it to the *chain* of the task that it runs. Chains are
//! joined wherever OpenMP makes one task wait for another. The threads share all that under one lock, which does not
//! matter here: the time that our own code takes is no work.

mod chain;
mod dealer;
mod dependences;
mod graph;
mod holds;
mod interval;
mod lock_steps;
mod pool;
mod task_steps;
mod team_steps;
mod widths;

use omprun_format::vocabulary::{Loss, Role};
use omprun_sys::containers::BoundedVec;
use omprun_sys::lock::Lock;
use omprun_sys::os::memory::keep;
use omprun_sys::words::{Tally, live};

use self::chain::Chain;
pub use self::dependences::{Access, Dependence};
use self::graph::Graph;
use self::pool::Handle;
use crate::host::{Host, Stopwatch};
use crate::openmp::Regions;
use crate::store::tree::Node;
use crate::thread::{MAX_OUTER_SCOPES, Recorder};

const MOST_HELD_LOCKS: usize = 16;

/// What a process's threads share.
#[derive(Clone, Copy)]
pub struct Forecasts(&'static Lock<Graph>);

impl Forecasts {
    pub fn new() -> Option<Self> {
        Some(Self(keep(Lock::new(Graph::new()?))?))
    }
}

/// Names one instance of an explicit task, from its creation to its end.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Ticket(Handle);

impl Ticket {
    /// Odd and above 1, so that it can share a word with a pointer.
    pub fn to_word(self) -> u64 {
        u64::from(self.0.generation) << 32 | u64::from(self.0.position) << 2 | 3
    }

    pub fn from_word(word: u64) -> Option<Self> {
        (word & 3 == 3).then_some(Self(Handle { position: word as u32 >> 2, generation: (word >> 32) as u32 }))
    }
}

/// A task that the thread is inside. Teams of one have none, nor have their tasks: all that is work of the task around.
#[derive(Clone, Copy)]
struct Running {
    task: Handle,
    /// The number of scopes around its own.
    height: usize,
    /// As [`Regions::team_identity`].
    team: u64,
    /// For an implicit task.
    member: Option<Member>,
}

#[derive(Clone, Copy)]
struct Member {
    index: usize,
    instance: u64,
    /// Whether the current loop's chunks go to whichever thread asks.
    deals_chunks: bool,
    /// The chain of its fixed work, while it runs a chunk.
    put_aside: Option<Chain>,
}

#[derive(Clone, Copy)]
struct Held {
    lock: u64,
    call: &'static Node,
    /// The thread's [`Forecast::worked`] when it got the lock.
    since: u64,
}

/// One thread's part.
pub struct Forecast<H: Host> {
    shared: Forecasts,
    stopwatch: H::Stopwatch,
    /// Whether the stopwatch is timing work.
    is_working: bool,
    /// All its work so far, and the part that no task has been given yet.
    worked: u64,
    unplaced: u64,
    running: BoundedVec<Running>,
    /// The lock that it has asked for.
    wanted: Option<(u64, &'static Node)>,
    held: BoundedVec<Held>,
    /// Up to when its wall time has been replaced, in ticks.
    replaced_until: u64,
}

/// One event's hold on the forecast.
pub struct Step<'a, H: Host> {
    thread: &'a mut Forecast<H>,
    graph: &'a mut Graph,
    recorder: &'a mut Recorder<H>,
    regions: &'a Regions,
}

impl<H: Host> Forecast<H> {
    pub fn new(shared: Forecasts, stopwatch: H::Stopwatch) -> Option<Self> {
        let (running, held) = (BoundedVec::new(MAX_OUTER_SCOPES)?, BoundedVec::new(MOST_HELD_LOCKS)?);
        Some(Self {
            shared,
            stopwatch,
            is_working: false,
            worked: 0,
            unplaced: 0,
            running,
            wanted: None,
            held,
            replaced_until: 0,
        })
    }

    pub fn begin_life(&mut self, recorder: &mut Recorder<H>) {
        self.running.truncate(0);
        self.held.truncate(0);
        self.stopwatch.begin_life();
        // The main thread's begins with our own setting up.
        self.replaced_until = recorder.since();
        self.resume(recorder);
    }

    /// Outside teams, the stopwatch runs through all events but a fork.
    #[inline(always)]
    pub fn is_listening(&self) -> bool {
        !self.running.is_empty() || !self.is_working
    }

    /// Stops the stopwatch as an event comes in.
    #[cold]
    #[inline(never)]
    pub fn pause(&mut self, recorder: &mut Recorder<H>) {
        let work = if core::mem::take(&mut self.is_working) { self.stopwatch.stop() } else { 0 };
        self.unplaced += work;
        if recorder.role() != Role::Worker {
            let (serial, now) = (ideal_serial(recorder), recorder.now());
            serial.replaced.add(now.saturating_sub(core::mem::replace(&mut self.replaced_until, now)));
            serial.work_ns.add(if self.running.is_empty() && !recorder.is_paused() { work } else { 0 });
        }
    }

    /// The time since the last event was no work.
    pub fn discard_lap(&mut self, recorder: &mut Recorder<H>) {
        let before = self.unplaced;
        self.pause(recorder);
        self.unplaced = before;
    }

    pub fn holds(&self, lock: u64) -> bool {
        self.held.iter().any(|held| held.lock == lock)
    }

    /// Takes in the work since the last event, and then an event that the other models have had.
    #[cold]
    #[inline(never)]
    pub fn step<T>(
        &mut self,
        recorder: &mut Recorder<H>,
        regions: &Regions,
        event: impl FnOnce(&mut Step<H>) -> Option<T>,
    ) -> Option<T> {
        self.pause(recorder);
        let (Forecasts(shared), work) = (self.shared, core::mem::take(&mut self.unplaced));
        let outcome = shared.with(|graph| {
            let mut step = Step { thread: self, graph, recorder, regions };
            step.add_work(work);
            let outcome = event(&mut step);
            step.leave_tasks(step.height() + 1);
            outcome
        });
        if outcome.is_none() {
            recorder.store.lose(Loss::NotForeseen, 1);
        }
        outcome.flatten()
    }

    #[cold]
    #[inline(never)]
    pub fn resume(&mut self, recorder: &Recorder<H>) {
        self.is_working = recorder.state().is_useful();
        if self.is_working {
            self.stopwatch.start(self.running.is_empty());
        }
    }
}

fn ideal_serial(recorder: &mut Recorder<impl Host>) -> &'static live::IdealSerial {
    recorder.record(recorder.store.lost_context, 0)
}

impl<H: Host> Step<'_, H> {
    fn height(&self) -> usize {
        self.recorder.outer_scopes().len()
    }

    fn add_work(&mut self, work: u64) {
        self.thread.worked += work;
        if let Some(running) = self.thread.running.last().filter(|_| work > 0) {
            self.graph.add_work(running.task, work);
        }
    }

    /// Leaves those whose scopes have this many around them, or more.
    fn leave_tasks(&mut self, height: usize) {
        while let Some(&Running { task, member, .. }) = self.thread.running.last().filter(|it| it.height >= height) {
            self.thread.running.pop();
            self.graph.end_run(self.recorder, task);
            if member.is_some() {
                self.graph.remove(task, task);
            }
        }
    }

    /// The scope that the recorder has just entered is this task's.
    fn enter(&mut self, task: Handle, member: Option<Member>) {
        self.thread.running.push(Running { task, height: self.height(), team: self.regions.team_identity(), member });
    }

    /// The running task, unless the thread is in a team of one.
    fn current(&self) -> Option<Running> {
        self.thread.running.last().copied().filter(|running| running.team == self.regions.team_identity())
    }
}
