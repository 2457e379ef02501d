//! Locks, critical sections and their kin: the wait for them, and who is to blame for it.
//!
//! A quiet lock costs at most two readings of the clock and writes nothing shared. A lock is *watched* for the first few
//! acquisitions at each call, and again after anyone has had to wait for it. Then each thread announces its wait, and
//! on getting the lock charges the previous holder with all the waiting that has built up since that one got it.

use core::sync::atomic::{AtomicU64, Ordering::Relaxed};

use omprun_format::vocabulary::{Loss, MutexKind, NodeKind};
use omprun_unwind::Start;

use super::context::{Caller, Hint};
use super::{Local, State, sink};
use crate::clock;
use crate::containers::{Shared, mix};
use crate::os::memory::zeroed;
use crate::path::GLUE;
use crate::store::Tally;
use crate::store::journal::live;
use crate::store::tree::Node;

/// Getting a free lock takes less than this, even from another core's cache.
const WAITED_TICKS: u64 = 500;
const LONG_WAIT_TICKS: u64 = 100_000;
/// A lock is quiet after this many acquisitions without a wait.
const CALM: u64 = 64;
const WATCHES: usize = 256;
const SITES: usize = 32;
const COUNT_BITS: u32 = 12;

/// Shared by the locks whose addresses hash alike.
#[repr(align(64))]
struct Watch {
    /// The sum of the waiters' arrival times, then their number. Both change in one step.
    waiters: AtomicU64,
    /// The part of their waiting so far that has been charged.
    charged: AtomicU64,
    holder: Shared<live::MutexBlame>,
    /// The calm acquisitions that it takes for the lock to be quiet again.
    heat: AtomicU64,
}

impl Watch {
    #[inline(always)]
    fn is_quiet_at(&self, site: &live::LockSite) -> bool {
        site.acquisitions.get() >= CALM && self.heat.get() == 0
    }

    #[inline(always)]
    fn forget_holder(&self) {
        if self.holder.get().is_some() {
            self.holder.set(None);
        }
    }
}

pub struct Watches(&'static [Watch; WATCHES]);

impl Watches {
    pub fn new() -> Option<Self> {
        // SAFETY: zeros are numbers and `None`.
        unsafe { zeroed(1) }?.first().map(Self)
    }
}

#[derive(Clone, Copy)]
struct Attempt {
    since: u64,
    kind: MutexKind,
    watch: &'static Watch,
    site: &'static live::LockSite,
}

fn announcement(since: u64) -> u64 {
    since << COUNT_BITS | 1
}

pub struct QuietLock {
    watch: &'static Watch,
    site: &'static live::LockSite,
}

impl QuietLock {
    #[inline(always)]
    pub fn count_acquisition(self) {
        self.site.acquisitions.add(clock::one_unless_paused());
        self.watch.forget_holder();
    }
}

pub struct Locks {
    attempt: Option<Attempt>,
    /// If the attempt's lock is watched: the wait's context, and where blame on it goes.
    announced: Option<(&'static Node, &'static live::MutexBlame)>,
    /// By return address.
    sites: [(u64, &'static live::LockSite); SITES],
}

impl Locks {
    pub fn new() -> Self {
        Self { attempt: None, announced: None, sites: [(u64::MAX, sink()); SITES] }
    }

    pub fn forget_sites(&mut self) {
        self.sites.iter_mut().for_each(|site| site.0 = u64::MAX);
    }
}

impl Local {
    #[inline(always)]
    fn watch(&self, lock: u64) -> &'static Watch {
        &self.process.watches.0[mix(lock, 1) as usize % WATCHES]
    }

    /// If the lock is quiet. Whoever then finds it free has nothing to time.
    #[inline(always)]
    pub fn quiet_lock(&mut self, return_address: u64, lock: u64) -> Option<QuietLock> {
        self.forget_lock_wait();
        let (watch, site) = (self.watch(lock), self.lock_site(return_address, MutexKind::Lock));
        watch.is_quiet_at(site).then_some(QuietLock { watch, site })
    }

    /// A test that succeeded did not wait, but it makes a holder.
    #[inline(always)]
    pub fn took_lock_by_test(&mut self, caller: impl Fn() -> Caller<'static>, return_address: u64, lock: u64) {
        if let Some(quiet) = self.quiet_lock(return_address, lock) {
            return quiet.count_acquisition();
        }
        self.begin_lock_wait(&caller, return_address, MutexKind::Lock, lock);
        self.end_lock_wait(&caller);
    }

    /// `caller` is asked only for a watched lock.
    #[inline(always)]
    pub fn begin_lock_wait(
        &mut self,
        caller: impl FnOnce() -> Caller<'static>,
        return_address: u64,
        kind: MutexKind,
        lock: u64,
    ) {
        self.forget_lock_wait();
        let (watch, site) = (self.watch(lock), self.lock_site(return_address, kind));
        // A signal handler may have jumped out between an announcement and its attempt.
        self.locks.announced = None;
        let since = if watch.is_quiet_at(site) { clock::now() } else { self.announce(caller(), kind, watch) };
        self.thread.record.mutex_since.set(since);
        self.locks.attempt = Some(Attempt { watch, site, since, kind });
    }

    /// The walk comes before the lock is taken, so that it does not lengthen the critical section.
    #[cold]
    #[inline(never)]
    fn announce(&mut self, caller: Caller, kind: MutexKind, watch: &Watch) -> u64 {
        self.locks.announced = Some(self.lock_context(caller, kind));
        let since = clock::now();
        watch.waiters.fetch_add(announcement(since), Relaxed);
        since
    }

    #[inline(always)]
    pub fn end_lock_wait(&mut self, caller: impl FnOnce() -> Caller<'static>) {
        let now = clock::now();
        let Some(Attempt { watch, site, since, .. }) = self.locks.attempt else { return };
        self.thread.record.mutex_since.set(0);
        site.acquisitions.add(clock::one_unless_paused());
        if self.locks.announced.is_some() || now > since + WAITED_TICKS {
            self.settle_lock_wait(caller(), now);
        } else {
            self.locks.attempt = None;
            watch.forget_holder();
        }
    }

    /// For an attempt that ended without a word: a failed test, or a nest lock that the thread held already.
    #[inline(always)]
    pub fn forget_lock_wait(&mut self) {
        if let Some(Attempt { watch, since, .. }) = self.locks.attempt {
            self.locks.attempt = None;
            self.thread.record.mutex_since.set(0);
            if self.locks.announced.take().is_some() {
                watch.waiters.fetch_sub(announcement(since), Relaxed);
            }
        }
    }

    #[cold]
    #[inline(never)]
    fn settle_lock_wait(&mut self, caller: Caller, now: u64) {
        let (Some(attempt), announced) = (self.locks.attempt.take(), self.locks.announced.take()) else { return };
        let (watch, waited) = (attempt.watch, now.saturating_sub(attempt.since));
        let had_to_wait = waited > WAITED_TICKS;
        let (node, own_blame) = announced.unwrap_or_else(|| self.lock_context(caller, attempt.kind));
        let mut due = if had_to_wait { waited } else { 0 };
        if announced.is_some() {
            let waiters = watch.waiters.fetch_sub(announcement(attempt.since), Relaxed);
            let count = waiters % (1 << COUNT_BITS);
            let waiting = (count.wrapping_mul(now) << COUNT_BITS).wrapping_sub(waiters - count) as i64 >> COUNT_BITS;
            if had_to_wait || count > 1 {
                due = waiting.wrapping_sub(watch.charged.get() as i64).max(0) as u64;
            }
            watch.charged.set(waiting.wrapping_sub(waited as i64) as u64);
        }
        if due > 0 {
            if watch.holder.get().is_none() && due > LONG_WAIT_TICKS && attempt.site.acquisitions.get() > 1 {
                self.process.lose(Loss::HolderUnknown, 1);
            }
            watch.holder.get().unwrap_or(own_blame).time.fetch_add(due, Relaxed);
        }
        watch.holder.set(Some(own_blame));
        watch.heat.set(if had_to_wait { CALM } else { watch.heat.get().saturating_sub(1) });
        if had_to_wait {
            let (resume, account) = ((self.open, self.state), self.account(node));
            account.record.count.add(1);
            self.switch(attempt.since, account, State::AwaitingLock);
            self.interval.lock_wait += now.saturating_sub(self.since);
            self.switch(now, resume.0, resume.1);
        }
    }

    fn lock_context(&mut self, caller: Caller, kind: MutexKind) -> (&'static Node, &'static live::MutexBlame) {
        let node = self.site(caller, NodeKind::MutexWait, kind as u64, Hint::default()).node;
        (node, self.record(node, 0))
    }

    #[inline(always)]
    fn lock_site(&mut self, return_address: u64, kind: MutexKind) -> &'static live::LockSite {
        self.refresh();
        let slot = mix(return_address, 1) as usize % SITES;
        if self.locks.sites[slot].0 != return_address {
            self.locks.sites[slot] = (return_address, self.find_lock_site(return_address, kind));
        }
        self.locks.sites[slot].1
    }

    #[cold]
    #[inline(never)]
    fn find_lock_site(&mut self, return_address: u64, kind: MutexKind) -> &'static live::LockSite {
        let frame = self.walker.describe(return_address.saturating_sub(1));
        let site = self.cells.by_words::<live::LockSite>(frame.object, frame.address).unwrap_or_else(sink);
        site.kind.set(kind as u64);
        site
    }

    /// For a sample: the wait's context, if the thread is waiting for a lock that is taken.
    pub fn lock_wait_context(&mut self, start: Start, in_runtime: bool) -> Option<&'static Node> {
        let attempt = self.locks.attempt?;
        if !in_runtime && !crate::adapters::ompt::runtime_is_static() {
            // With the runtime further out, this is a signal handler of the program's, and the wait will go on.
            if self.steps.iter().all(|step| step.frame.traits & GLUE == 0) {
                self.forget_lock_wait();
            }
            return None;
        }
        let is_taken = attempt.watch.heat.get() > 0 || clock::now().saturating_sub(attempt.since) > LONG_WAIT_TICKS;
        is_taken.then(|| self.locks.announced.unwrap_or_else(|| self.lock_context(start.into(), attempt.kind)).0)
    }
}
