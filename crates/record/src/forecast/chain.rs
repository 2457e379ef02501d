//! The longest chain of work that leads up to a point, with the constructs that it ran through.

use crate::store::tree::Node;

const CONSTRUCTS: usize = 6;

#[derive(Clone, Copy, Default)]
pub struct Chain {
    /// From the start of the barrier interval, in nanoseconds. It includes any waiting that is known by now.
    pub end: u64,
    shares: [Option<(&'static Node, u64)>; CONSTRUCTS],
}

impl Chain {
    /// One construct too many takes over the share of the least.
    pub fn extend(&mut self, construct: &'static Node, work: u64) {
        self.end += work;
        let rank = |share: &&mut Option<(&Node, u64)>| share.map_or((true, 0), |it| (it.0.id != construct.id, it.1));
        if let Some(share) = self.shares.iter_mut().min_by_key(rank) {
            *share = Some((construct, share.map_or(0, |it| it.1) + work));
        }
    }

    /// Makes this chain wait for the other.
    pub fn join(&mut self, other: &Self) {
        if other.end > self.end {
            *self = *other;
        }
    }

    pub fn shares(&self) -> impl Iterator<Item = (&'static Node, u64)> + Clone {
        self.shares.iter().flatten().copied()
    }
}
