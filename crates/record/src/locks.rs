//! Locks, critical sections and their kin: the wait for them, and who is to blame for it.
//!
//! A quiet lock costs at most two readings of the clock and writes nothing shared. A lock is *watched* for the first few
//! acquisitions at each call, and again after anyone has had to wait for it. Then each thread announces its wait, and
//! on getting the lock charges the previous holder with all the waiting that has built up since that one got it.

use core::sync::atomic::{AtomicU64, Ordering::Relaxed};

use omprun_format::vocabulary::{Loss, MutexKind, NodeKind};
use omprun_sys::containers::{Shared, mix};
use omprun_sys::os::memory::defaults;
use omprun_sys::stack::Top;
use omprun_sys::words::{Tally, live};

use crate::host::{Clock, Host, Stack};
use crate::stack::{Caller, Hint, SampledStack};
use crate::store::sink;
use crate::store::tree::Node;
use crate::thread::Recorder;

/// Getting a free lock takes less than this, even from another core's cache.
const WAITED_TICKS: u64 = 500;
const LONG_WAIT_TICKS: u64 = 100_000;
/// A lock is quiet after this many acquisitions without a wait.
const QUIET_AFTER: u64 = 64;
const WATCHES: usize = 256;
const SITES: usize = 32;
const COUNT_BITS: u32 = 12;

/// Shared by the locks whose addresses hash alike.
#[derive(Default)]
#[repr(align(64))]
struct Watch {
    /// The sum of the waiters' arrival times, then their number. Both change in one step.
    waiters: AtomicU64,
    /// The part of their waiting so far that has been charged.
    charged: AtomicU64,
    holder: Shared<live::MutexBlame>,
    /// How many more acquisitions without a wait it takes for the lock to be quiet.
    until_quiet: AtomicU64,
}

impl Watch {
    #[inline(always)]
    fn is_quiet_at(&self, site: &live::LockSite) -> bool {
        site.acquisitions.get() >= QUIET_AFTER && self.until_quiet.get() == 0
    }

    #[inline(always)]
    fn forget_holder(&self) {
        if self.holder.get().is_some() {
            self.holder.set(None);
        }
    }
}

#[derive(Clone, Copy)]
pub struct Watches(&'static [Watch; WATCHES]);

impl Watches {
    pub fn new() -> Option<Self> {
        defaults(WATCHES)?.first_chunk().map(Self)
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
    pub fn count_acquisition(self, clock: &impl Clock) {
        self.count(clock.is_paused());
    }

    #[inline(always)]
    fn count(self, is_paused: bool) {
        self.site.acquisitions.add(u64::from(!is_paused));
        self.watch.forget_holder();
    }
}

/// One thread's dealings with locks.
pub struct Locks {
    watches: Watches,
    attempt: Option<Attempt>,
    /// If the attempt's lock is watched: the wait's context, and where blame on it goes.
    announced: Option<(&'static Node, &'static live::MutexBlame)>,
    /// By return address, in this generation of the code.
    sites: [(u64, &'static live::LockSite); SITES],
    code_generation: u64,
}

impl Locks {
    pub fn new(watches: Watches, stack: &impl Stack) -> Self {
        let (sites, code_generation) = ([(u64::MAX, sink()); SITES], stack.code_generation());
        Self { watches, attempt: None, announced: None, sites, code_generation }
    }

    #[inline(always)]
    fn watch(&self, lock: u64) -> &'static Watch {
        &self.watches.0[mix(lock, 1) as usize % WATCHES]
    }

    #[inline(always)]
    pub fn quiet_lock(
        &mut self,
        recorder: &mut Recorder<impl Host>,
        return_address: u64,
        lock: u64,
    ) -> Option<QuietLock> {
        self.forget_lock_wait(recorder);
        let (watch, site) = (self.watch(lock), self.lock_site(recorder, return_address, MutexKind::Lock));
        watch.is_quiet_at(site).then_some(QuietLock { watch, site })
    }

    #[inline(always)]
    pub fn took_lock_by_test(
        &mut self,
        recorder: &mut Recorder<impl Host>,
        caller: impl Fn() -> Caller<'static>,
        return_address: u64,
        lock: u64,
    ) {
        if let Some(quiet) = self.quiet_lock(recorder, return_address, lock) {
            return quiet.count(recorder.is_paused());
        }
        self.begin_lock_wait(recorder, &caller, return_address, MutexKind::Lock, lock);
        self.end_lock_wait(recorder, &caller);
    }

    #[inline(always)]
    pub fn begin_lock_wait(
        &mut self,
        recorder: &mut Recorder<impl Host>,
        caller: impl FnOnce() -> Caller<'static>,
        return_address: u64,
        kind: MutexKind,
        lock: u64,
    ) {
        self.forget_lock_wait(recorder);
        let (watch, site) = (self.watch(lock), self.lock_site(recorder, return_address, kind));
        // A signal handler may have jumped out between an announcement and its attempt.
        self.announced = None;
        let since =
            if watch.is_quiet_at(site) { recorder.now() } else { self.announce(recorder, caller(), kind, watch) };
        recorder.thread.mutex_since.set(since);
        self.attempt = Some(Attempt { watch, site, since, kind });
    }

    /// The walk comes before the lock is taken, so that it does not lengthen the critical section.
    #[cold]
    #[inline(never)]
    fn announce(&mut self, recorder: &mut Recorder<impl Host>, caller: Caller, kind: MutexKind, watch: &Watch) -> u64 {
        self.announced = Some(lock_context(recorder, caller, kind));
        let since = recorder.now();
        watch.waiters.fetch_add(announcement(since), Relaxed);
        since
    }

    #[inline(always)]
    pub fn end_lock_wait(&mut self, recorder: &mut Recorder<impl Host>, caller: impl FnOnce() -> Caller<'static>) {
        let now = recorder.now();
        let Some(Attempt { watch, site, since, .. }) = self.attempt else { return };
        recorder.thread.mutex_since.set(0);
        site.acquisitions.add(recorder.one_unless_paused());
        if self.announced.is_some() || now > since + WAITED_TICKS {
            self.settle_lock_wait(recorder, caller(), now);
        } else {
            self.attempt = None;
            watch.forget_holder();
        }
    }

    #[inline(always)]
    pub fn forget_lock_wait(&mut self, recorder: &Recorder<impl Host>) {
        if let Some(Attempt { watch, since, .. }) = self.attempt {
            self.attempt = None;
            recorder.thread.mutex_since.set(0);
            if self.announced.take().is_some() {
                watch.waiters.fetch_sub(announcement(since), Relaxed);
            }
        }
    }

    #[cold]
    #[inline(never)]
    fn settle_lock_wait(&mut self, recorder: &mut Recorder<impl Host>, caller: Caller, now: u64) {
        let (Some(attempt), announced) = (self.attempt.take(), self.announced.take()) else { return };
        let (watch, waited) = (attempt.watch, now.saturating_sub(attempt.since));
        let had_to_wait = waited > WAITED_TICKS;
        let (node, own_blame) = announced.unwrap_or_else(|| lock_context(recorder, caller, attempt.kind));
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
                recorder.store.lose(Loss::HolderUnknown, 1);
            }
            watch.holder.get().unwrap_or(own_blame).time.fetch_add(due, Relaxed);
        }
        watch.holder.set(Some(own_blame));
        watch.until_quiet.set(if had_to_wait { QUIET_AFTER } else { watch.until_quiet.get().saturating_sub(1) });
        if had_to_wait {
            recorder.insert_lock_wait(attempt.since, now, node);
        }
    }

    #[inline(always)]
    fn lock_site(
        &mut self,
        recorder: &mut Recorder<impl Host>,
        return_address: u64,
        kind: MutexKind,
    ) -> &'static live::LockSite {
        let slot = mix(return_address, 1) as usize % SITES;
        if self.sites[slot].0 != return_address || !recorder.contexts.stack().is_current(self.code_generation) {
            self.sites[slot] = (return_address, self.find_lock_site(recorder, return_address, kind));
        }
        self.sites[slot].1
    }

    #[cold]
    #[inline(never)]
    fn find_lock_site(
        &mut self,
        recorder: &mut Recorder<impl Host>,
        return_address: u64,
        kind: MutexKind,
    ) -> &'static live::LockSite {
        let stack = recorder.contexts.stack();
        if !stack.is_current(self.code_generation) {
            self.code_generation = stack.code_generation();
            self.sites.iter_mut().for_each(|site| site.0 = u64::MAX);
        }
        let site = recorder.record_of_call::<live::LockSite>(return_address);
        site.kind.set(kind as u64);
        site
    }

    /// For a sample: the wait's context, if the thread is waiting for a lock that is taken.
    pub fn sampled_wait(
        &mut self,
        recorder: &mut Recorder<impl Host>,
        top: Top,
        sampled: SampledStack,
    ) -> Option<&'static Node> {
        let attempt = self.attempt?;
        if !sampled.is_in_runtime && !recorder.contexts.stack().hides_runtime() {
            // With the runtime further out, this is a signal handler of the program's, and the wait will go on.
            if !recorder.contexts.sample_has_runtime_frames() {
                self.forget_lock_wait(recorder);
            }
            return None;
        }
        let is_taken =
            attempt.watch.until_quiet.get() > 0 || recorder.now().saturating_sub(attempt.since) > LONG_WAIT_TICKS;
        let caller = Caller { top, code_pointer: 0 };
        is_taken.then(|| self.announced.unwrap_or_else(|| lock_context(recorder, caller, attempt.kind)).0)
    }
}

#[inline(always)]
fn lock_context(
    recorder: &mut Recorder<impl Host>,
    caller: Caller,
    kind: MutexKind,
) -> (&'static Node, &'static live::MutexBlame) {
    let node = recorder.context(caller, NodeKind::MutexWait, kind as u64, Hint::default()).node;
    (node, recorder.record(node, 0))
}
