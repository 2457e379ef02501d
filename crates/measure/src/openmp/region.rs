//! Parallel regions, and leagues of teams.

use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use omprun_format::vocabulary::{Loss, NodeKind};

use super::barrier::Interval;
use super::context::{Caller, Hint};
use super::team::{MAX_TEAM, Team};
use super::worksharing::Loops;
use super::{Local, Scope, State};
use crate::containers::Shared;
use crate::path::Boundary;
use crate::store::Tally;
use crate::store::journal::live;
use crate::store::tree::{Label, Node};
use crate::thread::Thread;
use crate::{clock, interpose};

/// In a thread's record, while it is no region's worker.
pub const NO_INSTANCE: u64 = u64::MAX;

/// A thread's part in a team.
#[derive(Clone, Copy)]
pub struct Membership {
    pub(super) team: &'static Team,
    pub(super) epoch: u64,
    index: usize,
    node: &'static Node,
    /// The scopes around the implicit task's.
    height: usize,
    start: u64,
    pub(super) barriers_passed: u64,
    pub(super) interval_start: u64,
    pub(super) loops: Loops,
    /// The enclosing team's interval, put aside.
    outer_interval: Interval,
    outer_passed_over: usize,
    /// For the primary: the workers that it has counted as engaged and has yet to release.
    engaged: usize,
}

impl Membership {
    pub fn is_worker(&self) -> bool {
        self.index > 0
    }
}

impl Local {
    /// The primary meets the construct. `None` if the region is not followed, and no other call must be made for it.
    #[inline(always)]
    pub fn fork(&mut self, caller: Caller, kind: NodeKind, hint: Hint, most_threads: usize) -> Option<&'static Team> {
        if self.scope.is_full() || self.memberships.is_full() {
            self.process.lose(Loss::NestingTooDeep, 1);
            return None;
        }
        let site = Some(self.site(caller, kind, 0, hint)).filter(|site| site.is_the_users)?;
        while self.teams.len() <= self.memberships.len() {
            self.teams.push(Team::new()?);
        }
        let team = *self.teams.get(self.memberships.len())?;
        team.make_room(most_threads.clamp(1, MAX_TEAM))?;
        let now = clock::now();
        team.begin_instance(site.node, now, self.memberships.last().map(|membership| membership.team));
        self.enter(now, team, 0, site.boundary).map(|()| team)
    }

    /// Pushes the implicit task's scope, in the state of forking.
    fn enter(&mut self, now: u64, team: &'static Team, index: usize, boundary: Boundary) -> Option<()> {
        let node = team.node.get()?;
        let (home, forking) = (self.account(node), self.child_of_region(node, NodeKind::ForkWait));
        let scope = Scope { resume: (self.account(forking), State::Forking), ..Scope::new(home, boundary, 0) };
        let height = self.scope.outer().len();
        self.push_scope(now, scope);
        let outer_interval = core::mem::take(&mut self.interval);
        let (epoch, loops) = (team.epoch.get(), Loops::default());
        self.memberships.push(Membership {
            team,
            epoch,
            index,
            node,
            height,
            start: now,
            barriers_passed: 0,
            interval_start: now,
            loops,
            outer_interval,
            outer_passed_over: core::mem::take(&mut self.regions_passed_over),
            engaged: 0,
        });
        if let Some(seat) = team.seats().get(index).filter(|seat| !seat.holds(self.thread)) {
            seat.set(Some(self.thread));
        }
        interpose::masks::retry_held_signal();
        Some(())
    }

    #[inline(always)]
    pub(super) fn child_of_region(&mut self, region: &'static Node, kind: NodeKind) -> &'static Node {
        let hash = crate::containers::mix(u64::from(region.id) << 8 | kind as u64, 1 << 63);
        self.remembered(hash, |local| local.process.tree.child(region, Label::plain(kind, 0)))
    }

    /// Its part in the team that it was called into. Any teams inside that one are its own.
    #[inline(always)]
    pub(super) fn as_worker(&self) -> Option<&Membership> {
        self.memberships.first().filter(|it| it.is_worker())
    }

    pub fn leads(&self, team: &Team) -> bool {
        self.memberships.last().is_some_and(|it| core::ptr::eq(it.team, team) && !it.is_worker())
    }

    /// The same for all of the innermost team, and for no other team meanwhile.
    pub fn team_identity(&self) -> u64 {
        self.memberships.last().map_or(0, |it| core::ptr::from_ref(it.team).addr() as u64)
    }

    /// For a region that [`Self::fork`] did not take, if its end will come to [`Self::ending_team`].
    pub fn pass_over_region(&mut self) {
        self.regions_passed_over += 1;
    }

    /// The team of the innermost region that this thread opened and that is now ending, unless it was passed over.
    pub fn ending_team(&mut self) -> Option<&'static Team> {
        if self.regions_passed_over > 0 {
            self.regions_passed_over -= 1;
            return None;
        }
        self.memberships.last().filter(|it| !it.is_worker()).map(|it| it.team)
    }

    /// The primary begins its share, if this thread has just forked. `boundary` replaces the creator's, if the adapter knows better.
    pub fn begin_primary(&mut self, size: usize, boundary: Option<Boundary>) -> bool {
        let Some(membership) = self.memberships.last_mut().filter(|_| self.state == State::Forking) else {
            return false;
        };
        membership.engaged = size.clamp(1, MAX_TEAM) - 1;
        membership.team.size.store(membership.engaged + 1, Relaxed);
        if let workers @ 1.. = membership.engaged as u64 {
            let engaged = self.process.engaged_workers.0.fetch_add(workers, Relaxed) + workers;
            if engaged > self.process.record.peak_workers.get() {
                self.process.record.peak_workers.fetch_max(engaged, Relaxed);
            }
        }
        self.scope.boundary = boundary.unwrap_or(self.scope.boundary);
        self.end_wait(clock::now());
        true
    }

    pub fn begin_worker(&mut self, team: &'static Team, index: usize, boundary: Boundary) {
        let start = team.start.get();
        self.leave(self.release_time().unwrap_or(start));
        self.become_worker();
        if team.node.get().is_some_and(|node| self.process.tree.has(node))
            && self.enter(start, team, index, boundary).is_some()
        {
            self.thread.record.instance.set(team.epoch.get());
            self.publish_interval();
            self.end_wait(clock::now());
            if !team.is_nested.load(Relaxed) {
                self.thread.record.team_index.set(index as u64);
            }
        }
    }

    /// A worker's body has returned. It waits at the closing barrier until its primary releases it.
    pub fn end_worker(&mut self) {
        self.leave_if_released();
        if self.memberships.last().is_some_and(Membership::is_worker) && self.state != State::AtBarrier {
            self.begin_closing_barrier();
        }
    }

    /// A runtime tells a worker late or never that its region has ended, so the primary leaves it a note of when.
    #[inline(always)]
    pub fn leave_if_released(&mut self) {
        if let Some(released) = self.release_time() {
            self.leave(released);
        }
    }

    /// The team says so too while regions follow each other, and then the mailbox can stay in the primary's cache.
    #[inline(always)]
    fn release_time(&self) -> Option<u64> {
        let (membership, mailbox) = (self.as_worker()?, self.thread.mailbox.0);
        let from_mailbox = || (mailbox.instance.load(Acquire) == membership.epoch).then(|| mailbox.released.get());
        membership.team.end_of(membership.epoch).or_else(from_mailbox)
    }

    #[inline(always)]
    fn leave(&mut self, when: u64) {
        if let Some(&Membership { height, .. }) = self.as_worker() {
            self.memberships.truncate(0);
            self.regions_passed_over = 0;
            self.pop_scopes(when, height);
            self.thread.record.instance.set(NO_INSTANCE);
        }
    }

    /// The primary has passed the closing barrier. This must come before the runtime can give its workers to others.
    pub fn release_workers(&mut self) {
        let Some(membership) = self.memberships.last_mut().filter(|it| it.engaged > 0 && self.regions_passed_over == 0)
        else {
            return;
        };
        self.process.engaged_workers.0.fetch_sub(core::mem::take(&mut membership.engaged) as u64, Relaxed);
        let now = clock::now();
        let workers = membership.team.members().iter().skip(1).filter_map(Shared::get);
        let in_this_instance = |worker: &&Thread| worker.reports.are_from(membership);
        membership.team.end.set(now);
        for worker in workers.filter(in_this_instance) {
            worker.mailbox.0.released.set(now);
            worker.mailbox.0.instance.store(membership.epoch, Release);
        }
    }

    /// The primary goes on after the region.
    pub fn join(&mut self, team: &'static Team) {
        if !self.leads(team) {
            return;
        }
        self.release_workers();
        let Some(membership) = self.memberships.pop() else { return };
        self.regions_passed_over = membership.outer_passed_over;
        let now = clock::now();
        self.pop_scopes(now, membership.height);
        let (elapsed, size) = (now.saturating_sub(membership.start), team.size.load(Relaxed) as u64);
        // To the enclosing team, a thread that leads a team of its own is at work.
        let inner =
            if size == 1 && membership.barriers_passed == 0 { self.interval } else { Interval::all_useful(elapsed) };
        self.interval = membership.outer_interval.plus(inner);

        let region = self.record::<live::Region>(membership.node, 0);
        region.instances.add(clock::one_unless_paused());
        region.largest_team.raise_to(size);
        let mut enclosing = core::iter::successors(team.outer.get(), |team| team.outer.get());
        if !enclosing.any(|outer| outer.node.holds(membership.node)) {
            region.time.add(elapsed);
            region.squares.add_square(elapsed);
            region.longest.raise_to(elapsed);
            region.team_time.add(elapsed * size);
        }
    }

    /// Drops the scopes of tasks whose end was never reported, and waits at the region's own barrier.
    pub fn begin_closing_barrier(&mut self) {
        let Some(&Membership { node, height, .. }) = self.memberships.last() else { return };
        let now = clock::now();
        self.pop_scopes(now, height + 1);
        let barrier = self.child_of_region(node, NodeKind::BarrierWait);
        self.arrive(now, barrier);
    }
}
