//! Barriers, and who waited for whom.
//!
//! On arriving, a worker reports how it spent the interval since the last barrier. After the barrier the primary reads
//! all reports once. A worker has four, each a cache line, and uses them in turn. The primary is done with the next one
//! by then, so the worker can take that line back while it waits, and never stalls the team for it.
//!
//! Reading the reports takes longer than a tiny interval does. So once a barrier has ended many, only a random share of
//! its tiny intervals is compared, and each stands for those before it. The choice is made when the length is known, so a
//! long interval is never passed over.

use core::sync::atomic::AtomicU64;

use omprun_format::state::ThreadState;
use omprun_format::vocabulary::NodeKind;
use omprun_sys::arch;
use omprun_sys::containers::Shared;
use omprun_sys::words::{Tally, live};

use super::region::{Membership, Regions};
use super::task::back_to_wait;
use super::team::{EPOCH_BITS, Member};
use crate::host::Host;
use crate::stack::{Caller, Hint};
use crate::store::tree::Node;
use crate::thread::{Interval, Recorder};

/// A stamp is the epoch, the barriers passed, and a bit for whether tasks ran.
const EPOCH_SHIFT: u32 = u64::BITS - EPOCH_BITS;

/// In ticks.
const TINY_INTERVAL: u64 = 25_000;
/// On average, a compared interval stands for no more than this many, and for no more than one in so many of those so far.
const MOST_PER_COMPARISON: u64 = 32;
const LEAST_COMPARED: u64 = 2048;

fn stamp(membership: &Membership) -> u64 {
    (membership.epoch << EPOCH_SHIFT) | ((membership.barriers_passed << 1) % (1 << EPOCH_SHIFT))
}

#[derive(Default)]
#[repr(align(128))]
struct Report {
    stamp: AtomicU64,
    useful: AtomicU64,
    lock_wait: AtomicU64,
    /// The id of the node at which the worker waits.
    barrier: AtomicU64,
}

#[derive(Default)]
pub struct Reports([Report; 4]);

impl Reports {
    #[inline(always)]
    fn at(&self, epoch: u64, barriers_passed: u64) -> &Report {
        &self.0[epoch.wrapping_add(barriers_passed) as usize % self.0.len()]
    }

    /// Whether their worker has joined the instance that this primary leads.
    pub(super) fn are_from(&self, primary: &Membership) -> bool {
        // The latest one comes first, since the primary has just read it.
        let mut reports = (1..=4).map(|back| self.at(primary.epoch, primary.barriers_passed.wrapping_sub(back)));
        reports.any(|report| report.stamp.get() >> EPOCH_SHIFT == primary.epoch)
    }
}

impl Regions {
    #[inline(always)]
    pub fn begin_barrier(&mut self, recorder: &mut Recorder<impl Host>, caller: Caller) {
        let now = recorder.now();
        let node = recorder.context(caller, NodeKind::BarrierWait, 0, Hint::default()).node;
        recorder.begin_wait(now, node, ThreadState::AtBarrier);
        self.arrive(recorder, now);
    }

    /// The barrier's account has just been opened.
    #[inline(always)]
    pub(super) fn arrive(&mut self, recorder: &mut Recorder<impl Host>, now: u64) {
        self.end_loop_at(recorder, now);
        self.publish_interval(recorder);
        if !self.pending.is_empty() {
            self.assign_samples(recorder, recorder.open_node());
        }
    }

    #[inline(always)]
    pub fn publish_interval(&self, recorder: &Recorder<impl Host>) {
        if let Some(membership) = self.memberships.last().filter(|it| it.is_worker()) {
            let report = self.member.reports.at(membership.epoch, membership.barriers_passed);
            report.stamp.set(stamp(membership) | u64::from(recorder.interval().ran_tasks));
            report.useful.set(recorder.interval().useful);
            report.lock_wait.set(recorder.interval().lock_wait);
            report.barrier.set(recorder.open_node().id.into());
            arch::prefetch_to_write(self.member.reports.at(membership.epoch, membership.barriers_passed + 1));
        }
    }

    pub fn cancel_barrier(&mut self, recorder: &mut Recorder<impl Host>) {
        if recorder.state() == ThreadState::AtBarrier {
            recorder.cancel_wait();
        }
    }

    /// Gives the barrier that a team has passed, and the id of the interval's only loop or 0.
    #[inline(always)]
    pub fn end_barrier(&mut self, recorder: &mut Recorder<impl Host>) -> Option<(&'static Node, u64)> {
        let now = back_to_wait(recorder, ThreadState::AtBarrier)?;
        let barrier = recorder.open_node();
        recorder.end_wait(now);
        let membership = self.memberships.last_mut()?;
        if !membership.is_worker() {
            if membership.team.members().len() <= 1 {
                return None;
            }
            membership.was_compared = close_interval(recorder, membership, barrier, now);
        }
        recorder.set_interval(Interval::default());
        membership.barriers_passed += 1;
        membership.interval_start = recorder.since();
        Some((barrier, core::mem::take(&mut membership.loops).only_one()))
    }

    /// How many of the team wait at a barrier or for tasks, for each thread that works as this one does.
    ///
    /// In a large team, drawing teammates until one is working gives that ratio on average, and costs the team as a
    /// whole no more than one look at each member.
    pub fn waiting_per_worker(&self, recorder: &mut Recorder<impl Host>) -> f64 {
        const SMALL_TEAM: usize = 16;
        let mut teams = self.memberships.iter().rev().map(|membership| membership.team.members());
        let Some(members) = teams.find(|members| members.len() > 1) else { return 0.0 };
        let state = |member: &Shared<Member>| member.get()?.status.state();
        let is_working = |state: &Option<ThreadState>| *state == Some(ThreadState::Working);
        let is_waiting = |state: &Option<ThreadState>| state.is_some_and(ThreadState::awaits_teammates);
        if members.len() <= SMALL_TEAM {
            let states = members.iter().map(state);
            return states.clone().filter(is_waiting).count() as f64 / states.filter(is_working).count().max(1) as f64;
        }
        let draws = (0..4 * members.len())
            .map(|_| members.get(recorder.random_below(members.len() as u64) as usize).and_then(state));
        draws.take_while(|state| !is_working(state)).filter(is_waiting).count() as f64
    }
}

/// Says whether the threads were compared.
#[inline(always)]
fn close_interval(recorder: &mut Recorder<impl Host>, primary: &Membership, barrier: &Node, now: u64) -> bool {
    // Fetched now, this saves time at the next fork.
    arch::prefetch_to_write(primary.team);
    let record = recorder.record::<live::Barrier>(barrier, primary.loops.only_one());
    let length = now.saturating_sub(primary.interval_start);
    let one_in = (record.intervals.get() / LEAST_COMPARED + 1).min(MOST_PER_COMPARISON);
    let is_tiny = length < TINY_INTERVAL && !recorder.times_everything() && !recorder.is_paused();
    if is_tiny && recorder.random_below(one_in) != 0 {
        record.uncompared.add(1);
        record.pending.add(1);
        add_length(record, length, primary.team.members().len() as u64);
        record.intervals.add(1);
        return false;
    }
    let others = if is_tiny { record.pending.get() } else { 0 };
    record.pending.set(record.pending.get() - others);
    compare_threads(recorder, primary, (barrier, record), length, others);
    true
}

#[inline(always)]
fn add_length(record: &live::Barrier, length: u64, threads: u64) {
    record.time.add(length);
    record.squares.add_square(length);
    record.team_time.add(threads * length);
}

/// The interval also stands for this many `others`.
#[inline(never)]
fn compare_threads(
    recorder: &mut Recorder<impl Host>,
    primary: &Membership,
    (barrier, record): (&Node, &live::Barrier),
    primarys_length: u64,
    others: u64,
) {
    let workers = primary.team.members().iter().skip(1).filter_map(Shared::get).filter_map(|worker| {
        let report = worker.reports.at(primary.epoch, primary.barriers_passed);
        let [mark, useful, lock_wait] = [&report.stamp, &report.useful, &report.lock_wait].map(Tally::get);
        // After a cancellation, threads can disagree on which barrier this is.
        (mark & !1 == stamp(primary))
            .then(|| (Interval { useful, lock_wait, ran_tasks: mark & 1 != 0 }, report.barrier.get()))
    });
    let mut total = recorder.interval();
    let (mut threads, mut most_useful, mut last_arrival) = (1, total.useful, total.useful + total.lock_wait);
    for (worker, its_barrier) in workers {
        if its_barrier != u64::from(barrier.id) {
            recorder.record::<live::SameBarrier>(barrier, its_barrier);
        }
        threads += 1;
        total = Interval { ran_tasks: total.ran_tasks | worker.ran_tasks, ..total.plus(worker) };
        most_useful = worker.useful.max(most_useful);
        last_arrival = (worker.useful + worker.lock_wait).max(last_arrival);
    }
    // A worker may have left the last barrier before the primary did.
    let length = primarys_length.max(last_arrival);
    let caused_by_locks = (threads * (last_arrival - most_useful)).saturating_sub(total.lock_wait);
    let explained = total.useful + total.lock_wait + caused_by_locks;
    let imbalance = threads * most_useful - total.useful;
    // Such a head start can be long, when the primary was preempted. That says nothing of the others.
    let weight = 1 + if length < 2 * TINY_INTERVAL { others } else { 0 };
    record.pending.add(1 + others - weight);

    if weight > 1 {
        // The mean may be mostly that of long intervals.
        let usual = Some(record.imbalance.get() / record.intervals.get().max(1))
            .filter(|&it| it < threads * length)
            .unwrap_or(0);
        record.variance.add_square(others * imbalance.abs_diff(usual));
        record.time.add(others * (length - primarys_length));
        record.team_time.add(others * threads * (length - primarys_length));
    }
    record.intervals.add(recorder.was_measured(length).into());
    add_length(record, length, threads);
    record.imbalance.add(weight * imbalance);
    record.scheduling.add(weight * threads * (length - most_useful));
    record.caused_by_locks.add(weight * caused_by_locks);
    if total.ran_tasks {
        record.starved.add(weight * (threads * length).saturating_sub(explained));
    } else {
        record.uneven.add(weight * (threads * last_arrival).saturating_sub(explained));
    }
}
