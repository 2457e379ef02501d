//! Barriers, and who waited for whom.
//!
//! On arriving, a worker reports how it spent the interval since the last barrier. After the barrier the primary reads
//! all reports once. A worker has four, each a cache line, and uses them in turn. The primary is done with the next one
//! by then, so the worker can take that line back while it waits, and never stalls the team for it.

use core::sync::atomic::AtomicU64;

use omprun_format::state::ThreadState;
use omprun_format::vocabulary::NodeKind;
use omprun_sys::arch;
use omprun_sys::containers::{Shared, mix};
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
        self.arrive(recorder, now, node);
    }

    #[inline(always)]
    pub(super) fn arrive(&mut self, recorder: &mut Recorder<impl Host>, now: u64, barrier: &'static Node) {
        self.end_loop_at(recorder, now);
        recorder.begin_wait(now, barrier, ThreadState::AtBarrier);
        self.publish_interval(recorder);
        if !self.pending.is_empty() {
            self.assign_samples(recorder, barrier);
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
    pub fn end_barrier(&mut self, recorder: &mut Recorder<impl Host>) -> Option<(&'static Node, u64)> {
        let now = back_to_wait(recorder, ThreadState::AtBarrier)?;
        let barrier = recorder.open_node();
        recorder.end_wait(now);
        let membership = self.memberships.last()?;
        if !membership.is_worker() {
            if membership.team.members().len() <= 1 {
                return None;
            }
            self.close_interval(recorder, barrier, now);
        }
        recorder.replace_interval(Interval::default());
        let membership = self.memberships.last_mut()?;
        membership.barriers_passed += 1;
        membership.interval_start = recorder.since();
        Some((barrier, core::mem::take(&mut membership.loops).only_one()))
    }

    #[inline(never)]
    fn close_interval(&mut self, recorder: &mut Recorder<impl Host>, barrier: &Node, now: u64) {
        let Some(membership) = self.memberships.last() else { return };
        // Fetched along with the reports, this costs no time now and saves some at the next fork.
        arch::prefetch_to_write(membership.team);
        let workers = membership.team.members().iter().skip(1).filter_map(Shared::get).filter_map(|worker| {
            let report = worker.reports.at(membership.epoch, membership.barriers_passed);
            let [mark, useful, lock_wait] = [&report.stamp, &report.useful, &report.lock_wait].map(Tally::get);
            // After a cancellation, threads can disagree on which barrier this is.
            (mark & !1 == stamp(membership))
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
        let length = now.saturating_sub(membership.interval_start).max(last_arrival);
        let caused_by_locks = (threads * (last_arrival - most_useful)).saturating_sub(total.lock_wait);
        let explained = total.useful + total.lock_wait + caused_by_locks;

        let record = recorder.record::<live::Barrier>(barrier, membership.loops.only_one());
        record.intervals.add(recorder.was_measured(length).into());
        record.time.add(length);
        record.squares.add_square(length);
        record.team_time.add(threads * length);
        record.imbalance.add(threads * most_useful - total.useful);
        record.scheduling.add(threads * (length - most_useful));
        record.caused_by_locks.add(caused_by_locks);
        if total.ran_tasks {
            record.starved.add((threads * length).saturating_sub(explained));
        } else {
            record.uneven.add((threads * last_arrival).saturating_sub(explained));
        }
    }

    /// How many of the team wait at a barrier or for tasks, for each thread that works as this one does.
    ///
    /// In a large team, drawing teammates until one is working gives that ratio on average, and costs the team as a
    /// whole no more than one look at each member.
    pub fn waiting_per_worker(&mut self, recorder: &Recorder<impl Host>) -> f64 {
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
        let draws = (0..4 * members.len()).map(|_| {
            self.random = mix(self.random, 1).wrapping_add(recorder.since());
            members.get(self.random as usize % members.len()).and_then(state)
        });
        draws.take_while(|state| !is_working(state)).filter(is_waiting).count() as f64
    }
}
