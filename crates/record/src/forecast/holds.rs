//! How long each lock is held. One thread holds it at a time, so an interval lasts at least until the first can take it,
//! plus all the holding, plus the least that anyone has left to do after letting it go.

use omprun_sys::containers::mix;

use crate::store::tree::Node;

const LOCKS: usize = 64;
const WAYS: usize = 4;

/// One lock's use. Times are nanoseconds.
#[derive(Clone, Copy)]
pub struct Holds {
    lock: u64,
    pub count: u64,
    pub held: u64,
    first: u64,
    least_after: Option<u64>,
    /// The call at which it was held for most of that time, if there is such a one, and its lead over the others.
    pub call: &'static Node,
    lead: u64,
}

/// Of very many locks, those that have been held for longest stay.
pub struct HoldsByLock([Option<Holds>; LOCKS]);

impl Default for HoldsByLock {
    fn default() -> Self {
        Self([None; LOCKS])
    }
}

impl HoldsByLock {
    pub fn clear(&mut self) {
        self.0.fill(None);
    }

    pub fn add(&mut self, lock: u64, call: &'static Node, start: u64, held: u64) {
        let rank = |it: &&mut Option<Holds>| it.map_or((true, 0), |it| (it.lock != lock, it.held));
        let Some(place) = self.ways(lock).iter_mut().min_by_key(rank) else { return };
        place.take_if(|other| other.lock != lock);
        let holds =
            place.get_or_insert(Holds { lock, count: 0, held: 0, first: start, least_after: None, call, lead: 0 });
        (holds.count, holds.held, holds.first) = (holds.count + 1, holds.held + held, holds.first.min(start));
        holds.lead = if holds.call.id == call.id {
            holds.lead + held
        } else {
            holds.call = if held > holds.lead { call } else { holds.call };
            holds.lead.abs_diff(held)
        };
    }

    /// Someone has worked for this long since they last let the lock go, and will not take it again.
    pub fn note_rest(&mut self, lock: u64, work: u64) {
        if let Some(holds) = self.ways(lock).iter_mut().flatten().find(|it| it.lock == lock) {
            holds.least_after = Some(holds.least_after.map_or(work, |least| least.min(work)));
        }
    }

    pub fn all(&self) -> impl Iterator<Item = &Holds> {
        self.0.iter().flatten()
    }

    /// The latest end that any lock forces, and that lock's call.
    pub fn tightest(&self) -> Option<(u64, &'static Node)> {
        self.all().map(|it| (it.first + it.held + it.least_after.unwrap_or(0), it.call)).max_by_key(|it| it.0)
    }

    fn ways(&mut self, lock: u64) -> &mut [Option<Holds>] {
        let first = mix(lock, 1) as usize % (LOCKS / WAYS) * WAYS;
        &mut self.0[first..first + WAYS]
    }
}
