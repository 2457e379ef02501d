//! Time that looks like work, but in which a thread was held up by another.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::construct::add_all;
use crate::{NodeId, Place, Site};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum StallKind {
    /// In a loop that waits for another thread. Unlike the others, this time is not counted as work.
    Spin,
    /// In an atomic operation on a word that other threads write too.
    Atomic,
    /// At a cache line of which other threads write other words.
    FalseSharing,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Stall {
    pub kind: StallKind,
    /// Of the loop, the operation or the costliest store, in the user's own code.
    pub place: Place,
    pub region: Site,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct StallStats {
    /// Nanoseconds of thread time.
    pub time: f64,
    /// The part of it at each static variable.
    pub variables: BTreeMap<String, f64>,
    /// The part of it at each node of the tree.
    pub contexts: BTreeMap<NodeId, f64>,
}

impl StallStats {
    /// `moved` says where the nodes of the other's tree are in this one's.
    pub(crate) fn merge(&mut self, other: Self, moved: impl Fn(NodeId) -> NodeId) {
        self.time += other.time;
        add_all(&mut self.variables, other.variables);
        add_all(&mut self.contexts, other.contexts.into_iter().map(|(node, time)| (moved(node), time)));
    }
}
