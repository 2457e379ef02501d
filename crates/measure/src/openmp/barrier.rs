//! Barriers, and who waited for whom.
//!
//! On arriving, a worker writes into its mailbox how it spent the interval since the last barrier. After the barrier
//! the primary reads all mailboxes once. A mailbox has two slots, used in turn: a worker cannot come round to the same
//! slot again before the primary has reached the next barrier.

use core::sync::atomic::{AtomicU64, Ordering::Relaxed};

use omprun_format::vocabulary::NodeKind;

use super::context::{Caller, Hint};
use super::region::Membership;
use super::{Local, State};
use crate::clock;
use crate::containers::{Shared, mix};
use crate::store::Tally;
use crate::store::journal::live;
use crate::store::tree::Node;
use crate::thread::Thread;

/// One thread's time since the last barrier.
#[derive(Clone, Copy, Default)]
pub struct Interval {
    pub useful: u64,
    pub lock_wait: u64,
    pub ran_tasks: bool,
}

impl Interval {
    pub fn all_useful(useful: u64) -> Self {
        Self { useful, ..Self::default() }
    }

    pub fn plus(self, inner: Self) -> Self {
        Self { useful: self.useful + inner.useful, lock_wait: self.lock_wait + inner.lock_wait, ..self }
    }
}

/// A stamp is the epoch, the barriers passed, and a bit for whether tasks ran.
const EPOCH_SHIFT: u32 = 17;

fn stamp(membership: &Membership) -> u64 {
    (membership.epoch << EPOCH_SHIFT) | ((membership.barriers_passed << 1) % (1 << EPOCH_SHIFT))
}

fn slot<'mailbox>(mailbox: &'mailbox live::Mailbox, membership: &Membership) -> [&'mailbox AtomicU64; 3] {
    if membership.barriers_passed.is_multiple_of(2) {
        [&mailbox.even_stamp, &mailbox.even_useful, &mailbox.even_mutex]
    } else {
        [&mailbox.odd_stamp, &mailbox.odd_useful, &mailbox.odd_mutex]
    }
}

/// The instance that the worker last joined.
pub fn epoch_of(mailbox: &live::Mailbox) -> u64 {
    mailbox.even_stamp.get() >> EPOCH_SHIFT
}

impl Local {
    pub fn begin_barrier(&mut self, caller: Caller) {
        let now = clock::now();
        let node = self.site(caller, NodeKind::BarrierWait, 0, Hint::default()).node;
        self.arrive(now, node);
    }

    pub(super) fn arrive(&mut self, now: u64, barrier: &'static Node) {
        self.end_loop_at(now);
        self.begin_wait(now, barrier, State::AtBarrier);
        self.publish_interval();
    }

    #[inline(always)]
    pub(super) fn publish_interval(&self) {
        if let Some(membership) = self.memberships.last().filter(|it| it.is_worker()) {
            let [mark, useful, lock_wait] = slot(self.thread.mailbox, membership);
            mark.set(stamp(membership) | u64::from(self.interval.ran_tasks));
            useful.set(self.interval.useful);
            lock_wait.set(self.interval.lock_wait);
        }
    }

    /// The thread turns out not to have been at a barrier.
    pub fn cancel_barrier(&mut self) {
        if self.state == State::AtBarrier {
            self.open.record.count.set(self.open.record.count.get().saturating_sub(clock::one_unless_paused()));
            self.end_wait(self.since);
        }
    }

    pub fn end_barrier(&mut self) {
        self.leave_if_released();
        let now = self.back_to_wait(State::AtBarrier);
        let Some(now) = now else { return };
        let barrier = self.open.node;
        self.end_wait(now);
        let Some(&membership) = self.memberships.last() else { return };
        if membership.team.members().len() > 1 || membership.is_worker() {
            if !membership.is_worker() {
                self.close_interval(&membership, barrier, now);
            }
            self.interval = Interval::default();
            if let Some(membership) = self.memberships.last_mut() {
                membership.barriers_passed += 1;
                (membership.interval_start, membership.loops) = (self.since, Default::default());
            }
        }
    }

    fn close_interval(&mut self, membership: &Membership, barrier: &Node, now: u64) {
        let workers = membership.team.members().iter().skip(1).filter_map(Shared::get).filter_map(|worker| {
            let [mark, useful, lock_wait] = slot(worker.mailbox, membership).map(Tally::get);
            // After a cancellation, threads can disagree on which barrier this is.
            (mark & !1 == stamp(membership)).then_some(Interval { useful, lock_wait, ran_tasks: mark & 1 != 0 })
        });
        let (mut threads, mut total, mut most_useful, mut last_arrival) = (0, Interval::default(), 0, 0);
        for member in workers.chain([self.interval]) {
            threads += 1;
            total = Interval { ran_tasks: total.ran_tasks | member.ran_tasks, ..total.plus(member) };
            most_useful = member.useful.max(most_useful);
            last_arrival = (member.useful + member.lock_wait).max(last_arrival);
        }
        // A worker may have left the last barrier before the primary did.
        let length = now.saturating_sub(membership.interval_start).max(last_arrival);
        let caused_by_locks = (threads * (last_arrival - most_useful)).saturating_sub(total.lock_wait);
        let explained = total.useful + total.lock_wait + caused_by_locks;

        let record = self.record::<live::Barrier>(barrier, membership.loops.only_one());
        record.intervals.add(clock::one_unless_paused());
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
    pub fn waiting_per_worker(&mut self) -> f64 {
        const SMALL_TEAM: usize = 16;
        let mut teams = self.memberships.iter().rev().map(|membership| membership.team.members());
        let Some(members) = teams.find(|members| members.len() > 1) else { return 0.0 };
        let state = |member: &Shared<Thread>| member.get().map(|thread| thread.live.state.load(Relaxed));
        let is_working = |state: &Option<u8>| *state == Some(State::Working as u8);
        let is_waiting = |state: &Option<u8>| {
            state.is_some_and(|it| it == State::AtBarrier as u8 || it == State::AwaitingTasks as u8)
        };
        if members.len() <= SMALL_TEAM {
            let states = members.iter().map(state);
            return states.clone().filter(is_waiting).count() as f64 / states.filter(is_working).count().max(1) as f64;
        }
        let draws = (0..4 * members.len()).map(|_| {
            self.random = mix(self.random, 1).wrapping_add(self.since);
            members.get(self.random as usize % members.len()).and_then(state)
        });
        draws.take_while(|state| !is_working(state)).filter(is_waiting).count() as f64
    }
}
