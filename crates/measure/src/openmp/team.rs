//! What a primary shares with its workers.

use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicBool, AtomicU16, AtomicU64, AtomicUsize, fence};

use crate::containers::{Apart, Shared};
use crate::os::memory::{keep, zeroed};
use crate::store::Tally;
use crate::store::tree::Node;
use crate::thread::Thread;

pub const MAX_TEAM: usize = 1 << 16;
pub const EPOCH_BITS: u32 = 47;

/// A region's current instance. Its primary writes it before the fork, and uses it again for the next instance.
///
/// Moving a cache line between cores takes longer than all else that an event does. So all that a worker needs in order
/// to leave one instance and join the next is in the first line. A worker's read can take that line away, so the primary
/// does not look at it again.
#[repr(C)]
pub struct Team {
    /// For an adapter that passes the team through the runtime in place of the body's data.
    pub carried: [AtomicUsize; 3],
    pub(super) node: Shared<Node>,
    pub(super) start: AtomicU64,
    /// Tells this instance from all others. The next one's is one more.
    pub(super) epoch: AtomicU64,
    previous_end: AtomicU64,
    pub runtime: AtomicU16,
    pub(super) is_nested: AtomicBool,
    /// Seldom written.
    seats: Apart<Shared<&'static [Shared<Thread>]>>,
    /// The rest is read by workers only when they take a sample.
    pub(super) outer: Shared<Team>,
    pub(super) size: AtomicUsize,
    pub(super) end: AtomicU64,
    /// The adapter's copy of what the primary needs of `carried` and `runtime`.
    pub carried_for_primary: [AtomicUsize; 3],
}

impl Team {
    pub(super) fn new() -> Option<&'static Self> {
        static TEAMS: AtomicU64 = AtomicU64::new(0);
        // SAFETY: zeros are numbers and `None`.
        let team = unsafe { zeroed::<Self>(1) }?.first()?;
        team.epoch.set(TEAMS.fetch_add(1, Relaxed) << 30);
        Some(team)
    }

    #[inline(always)]
    pub(super) fn begin_instance(&self, node: &'static Node, start: u64, outer: Option<&'static Self>) {
        let epoch = ((self.epoch.get() + 1) % (1 << EPOCH_BITS)).max(1);
        self.epoch.set(0);
        fence(Release);
        self.previous_end.set(self.end.get());
        self.node.set(Some(node));
        self.start.set(start);
        self.is_nested.store(outer.is_some(), Relaxed);
        self.epoch.store(epoch, Release);
        self.outer.set(outer);
        self.size.store(1, Relaxed);
    }

    /// When the instance with this epoch ended, if the current one is the next after it.
    #[inline(always)]
    pub(super) fn end_of(&self, epoch: u64) -> Option<u64> {
        let (before, end) = (self.epoch.load(Acquire), self.previous_end.get());
        fence(Acquire);
        (before == epoch + 1 && self.epoch.get() == before).then_some(end)
    }

    pub(super) fn seats(&self) -> &'static [Shared<Thread>] {
        self.seats.0.get().copied().unwrap_or_default()
    }

    pub(super) fn members(&self) -> &'static [Shared<Thread>] {
        let all = self.seats();
        all.get(..self.size.load(Relaxed)).unwrap_or(all)
    }

    pub(super) fn make_room(&self, threads: usize) -> Option<()> {
        if self.seats().len() < threads {
            // SAFETY: zeros are `None`.
            let seats: &'static [_] = unsafe { zeroed(threads.next_power_of_two().max(8)) }?;
            self.seats.0.set(Some(keep(seats)?));
        }
        Some(())
    }
}
