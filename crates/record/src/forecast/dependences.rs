//! `depend` clauses.
//!
//! No edges are kept. When a task begins, the runtime has let all its predecessors end and none of its successors, so it
//! is enough to know for each address when the tasks that have ended did so.

use omprun_sys::containers::mix;
use omprun_sys::os::memory::defaults;

use super::chain::Chain;
use super::pool::{Handle, Pool};

const ADDRESSES: usize = 1 << 14;
/// An address is in one of this many places of the table.
const WAYS: usize = 8;
const MOST_CLAUSES: usize = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    In,
    /// Also `inout` and `mutexinoutset`.
    Out,
    InOutSet,
}

#[derive(Clone, Copy, Debug)]
pub struct Dependence {
    pub address: u64,
    pub access: Access,
}

impl Dependence {
    /// `omp_all_memory` is written at this address, which every task with a dependence reads.
    pub const ALL_MEMORY: u64 = 0;
}

/// The first of a task's dependences.
pub type Clauses = Option<Handle>;

#[derive(Clone, Copy, Default)]
struct Address {
    /// Dependences hold only between the children of one task.
    key: Option<(Handle, u64)>,
    last_use: u64,
    /// By [`Access`].
    ends: [Chain; 3],
}

pub struct Dependences {
    clauses: Pool<(Dependence, Clauses)>,
    table: &'static mut [Address],
    uses: u64,
}

impl Dependences {
    pub fn new() -> Option<Self> {
        Some(Self { clauses: Pool::new(MOST_CLAUSES)?, table: &mut [], uses: 0 })
    }

    /// `None` if there was no room for all.
    pub fn add(&mut self, clauses: &mut Clauses, more: &mut dyn Iterator<Item = Dependence>) -> Option<()> {
        if self.table.is_empty() {
            self.table = defaults(ADDRESSES)?;
        }
        for dependence in more.chain([Dependence { address: Dependence::ALL_MEMORY, access: Access::In }]) {
            *clauses = Some(self.clauses.add((dependence, *clauses))?);
        }
        Some(())
    }

    /// Makes the chain wait for the children of `parent` that come before a task with these clauses.
    pub fn await_predecessors(&mut self, parent: Handle, mut clauses: Clauses, chain: &mut Chain) {
        while let Some(&mut (Dependence { address, access }, rest)) = clauses.and_then(|it| self.clauses.get(it)) {
            if let Some(known) = self.ways(address).iter().find(|it| it.key == Some((parent, address))) {
                let conflicts = |other: &usize| *other != access as usize || access == Access::Out;
                (0..known.ends.len()).filter(conflicts).for_each(|other| chain.join(&known.ends[other]));
            }
            clauses = rest;
        }
    }

    /// The task has ended with this chain. The address that has been unused for longest makes room.
    pub fn release(&mut self, parent: Handle, mut clauses: Clauses, chain: &Chain) {
        while let Some((Dependence { address, access }, rest)) = clauses.and_then(|it| self.clauses.remove(it)) {
            self.uses += 1;
            let (key, now) = (Some((parent, address)), self.uses);
            if let Some(known) = self.ways(address).iter_mut().min_by_key(|it| (it.key != key, it.last_use)) {
                if known.key != key {
                    *known = Address { key, ..Address::default() };
                }
                known.last_use = now;
                known.ends[access as usize].join(chain);
            }
            clauses = rest;
        }
    }

    pub fn discard(&mut self, mut clauses: Clauses) {
        while let Some((_, rest)) = clauses.and_then(|it| self.clauses.remove(it)) {
            clauses = rest;
        }
    }

    fn ways(&mut self, address: u64) -> &mut [Address] {
        let first = mix(address, 1) as usize % (ADDRESSES / WAYS) * WAYS;
        self.table.get_mut(first..first + WAYS).unwrap_or_default()
    }
}
