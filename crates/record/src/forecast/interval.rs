//! One team's current barrier interval, as it would go with a CPU for each thread.
//!
//! It lasts as long as the tightest of its bounds: the longest chain, the work over the threads, the dealing out of chunks
//! and tasks, the widths of the task graph, and the busiest lock. A moment at which one task is left alone ends a *phase*,
//! whose bounds are settled there, so that serial code between batches of tasks is not hidden among them.

use omprun_format::ideal::barrier_ns;
use omprun_sys::containers::BoundedVec;
use omprun_sys::words::{Tally, live};

use super::chain::Chain;
use super::dealer::Dealer;
use super::holds::HoldsByLock;
use super::widths::Widths;
use crate::host::Host;
use crate::openmp::MAX_TEAM;
use crate::store::tree::Node;
use crate::thread::Recorder;

/// A thread has work if it has at least this part of the busiest one's.
const BUSY_PART: u64 = 8;
const PHASE: usize = 0;
const WHOLE: usize = 1;

/// Work in nanoseconds, by who could have done it.
#[derive(Clone, Copy, Default)]
pub struct Work {
    /// Only the thread that did it.
    pub fixed: u64,
    pub in_chunks: u64,
    pub in_tasks: u64,
}

pub struct IdealInterval {
    /// Counts on from one instance of a region to the next.
    pub number: u64,
    /// The instance's epoch.
    pub instance: u64,
    /// Only the outermost teams' intervals are recorded. An inner team's length is work of its primary's.
    pub is_outermost: bool,
    /// The instance's length before this interval.
    pub length_so_far: u64,
    pub work: Work,
    /// Each thread's fixed work.
    loads: BoundedVec<u64>,
    pub longest: Chain,
    /// The tasks that have been created and have not ended.
    pub open_tasks: u64,
    /// How much of the chains' length is waiting for locks, in the phases that have been settled.
    lock_wait: u64,
    pub phase: u64,
    phase_start: u64,
    last_task_end: u64,
    widths: Widths,
    pub dealer: Dealer,
    /// In this phase, and in the whole interval.
    holds: [HoldsByLock; 2],
    /// When the latest `ordered` section ends, and the latest work that such a section has held back.
    pub turn_end: u64,
    pub ordered_end: Option<(u64, &'static Node)>,
}

impl IdealInterval {
    pub fn new() -> Option<Self> {
        Some(Self {
            number: 0,
            instance: 0,
            is_outermost: false,
            length_so_far: 0,
            work: Work::default(),
            loads: BoundedVec::new(MAX_TEAM)?,
            longest: Chain::default(),
            open_tasks: 0,
            lock_wait: 0,
            phase: 0,
            phase_start: 0,
            last_task_end: 0,
            widths: Widths::default(),
            dealer: Dealer::new()?,
            holds: Default::default(),
            turn_end: 0,
            ordered_end: None,
        })
    }

    pub fn begin_instance(&mut self, instance: u64, is_outermost: bool) {
        (self.instance, self.is_outermost, self.length_so_far) = (instance, is_outermost, 0);
        self.begin_next();
    }

    pub fn set_size(&mut self, threads: usize) {
        self.loads.truncate(threads);
        while self.loads.len() < threads && !self.loads.is_full() {
            self.loads.push(0);
        }
    }

    fn begin_next(&mut self) {
        self.number += 1;
        (self.work, self.longest, self.open_tasks, self.lock_wait, self.turn_end, self.ordered_end) =
            Default::default();
        self.holds[WHOLE].clear();
        self.loads.fill(0);
        self.begin_phase(0);
    }

    fn begin_phase(&mut self, start: u64) {
        (self.phase, self.phase_start, self.last_task_end) = (self.phase + 1, start, start);
        self.widths.clear();
        self.dealer.clear();
        self.holds[PHASE].clear();
    }

    pub fn add_fixed(&mut self, index: usize, work: u64) {
        self.work.fixed += work;
        self.loads.get_mut(index).into_iter().for_each(|load| *load += work);
    }

    pub fn add_hold(&mut self, lock: u64, call: &'static Node, start: u64, held: u64) {
        self.holds.iter_mut().for_each(|holds| holds.add(lock, call, start, held));
    }

    /// As [`HoldsByLock::note_rest`].
    pub fn note_rest(&mut self, lock: u64, work: u64) {
        self.holds.iter_mut().for_each(|holds| holds.note_rest(lock, work));
    }

    /// Work that ran without a wait, from `start` to `end`. Any thread could have run a task's.
    pub fn add_run(&mut self, start: u64, end: u64, is_task: bool) {
        self.last_task_end = self.last_task_end.max(if is_task { end } else { 0 });
        let [start, end] = [start, end].map(|time| time.saturating_sub(self.phase_start));
        self.widths.add(start, end);
        if is_task && end > start {
            self.dealer.add(start, end - start);
        }
    }

    fn threads(&self) -> u64 {
        self.loads.len().max(1) as u64
    }

    /// The only task that is left goes on from this chain. If that has waited for all the phase's tasks, it waits for their turns
    /// on the CPUs too.
    pub fn settle_phase(&mut self, recorder: &mut Recorder<impl Host>, chain: &mut Chain) {
        if chain.end >= self.last_task_end && self.last_task_end > self.phase_start {
            self.loads.fill(0);
            let (end, _) = self.end_of_work(chain.end);
            chain.end = end + self.add_lock_wait(recorder, end, [self.holds[PHASE].tightest()]);
            self.begin_phase(chain.end);
        }
    }

    /// When the phase's work is done if no lock is in the way, and how many threads have any.
    fn end_of_work(&mut self, chain_end: u64) -> (u64, u64) {
        let (start, threads) = (self.phase_start, self.threads());
        if start > 0 {
            self.loads.fill(0);
        }
        let is_dealt = self.dealer.deal(&mut self.loads);
        let most = self.loads.iter().copied().max().unwrap_or(0);
        let busy = self.loads.iter().filter(|&&load| !is_dealt || load > most / BUSY_PART).count() as u64;
        let by_widths =
            if self.work.in_tasks > 0 { self.widths.time(chain_end.saturating_sub(start), threads) } else { 0 };
        (chain_end.max(start + most.max(by_widths)), busy)
    }

    /// By how much the tightest of these locks puts this end off.
    fn add_lock_wait<const LOCKS: usize>(
        &mut self,
        recorder: &mut Recorder<impl Host>,
        end: u64,
        least_ends: [Option<(u64, &'static Node)>; LOCKS],
    ) -> u64 {
        let Some((least_end, call)) = least_ends.into_iter().flatten().max_by_key(|it| it.0) else { return 0 };
        let wait = least_end.saturating_sub(end);
        if wait > 0 {
            self.record::<live::IdealCost>(recorder, call, 1).inspect(|record| record.cost_ns.add(wait));
        }
        self.lock_wait += wait;
        wait
    }

    pub fn record<R: omprun_sys::words::Live>(
        &self,
        recorder: &mut Recorder<impl Host>,
        node: &Node,
        detail: u64,
    ) -> Option<&'static R> {
        (self.is_outermost && !recorder.is_paused()).then(|| recorder.record(node, detail))
    }

    /// All threads have reached the barrier, and all tasks have ended. `worksharing` is as in a barrier's record.
    pub fn close(&mut self, recorder: &mut Recorder<impl Host>, barrier: &Node, worksharing: u64) {
        let (work, threads, settled_lock_wait) = (self.work, self.threads(), self.lock_wait);
        let all_work = work.fixed + work.in_chunks + work.in_tasks;
        let even = all_work / threads;
        let (end, busy) = self.end_of_work(self.longest.end.max(self.phase_start));
        let end = end.max(even + settled_lock_wait);
        let loss = end - even - settled_lock_wait;
        // The fork that begins an instance costs as much as a barrier.
        let synchronization = barrier_ns(threads) * if self.length_so_far == 0 { 2 } else { 1 };
        let least_ends = [self.holds[PHASE].tightest(), self.holds[WHOLE].tightest(), self.ordered_end];
        self.length_so_far += end + self.add_lock_wait(recorder, end, least_ends) + synchronization;
        for holds in self.holds[WHOLE].all().filter(|_| self.lock_wait > 0) {
            if let Some(record) = self.record::<live::IdealCost>(recorder, holds.call, 1) {
                record.count.add(holds.count);
                record.work_ns.add(holds.held);
            }
        }

        if let Some(record) = self.record::<live::IdealInterval>(recorder, barrier, worksharing) {
            record.intervals.add(1);
            record.largest_team.raise_to(threads);
            record.work_ns.add(all_work);
            record.even_ns.add(even);
            record.synchronization_ns.add(synchronization);
            let span = self.longest.shares().map(|(_, share)| share).sum::<u64>().max(1);
            if work.in_tasks > 0 {
                for (construct, share) in self.longest.shares() {
                    let record = recorder.record::<live::IdealCost>(construct, 0);
                    record.on_chain_ns.add(share);
                    record.cost_ns.add((u128::from(loss) * u128::from(share) / u128::from(span)) as u64);
                }
                record.with_tasks_ns.add(all_work);
            } else if busy <= 1 && work.in_chunks < work.fixed {
                record.alone_ns.add(loss);
            } else {
                if work.in_chunks < work.fixed { &record.uneven_ns } else { &record.uneven_chunks_ns }.add(loss);
                record.busy_threads.add(busy * loss);
            }
        }
        self.begin_next();
    }
}
