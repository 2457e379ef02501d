//! The code that a team waited for at a barrier.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::construct::add_all;
use crate::{NodeId, Place, Site};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Culprit {
    /// Code that one thread runs at a time while its teammates wait, with its frame's name.
    Serial(Place, String),
    /// A worksharing loop, which is also a construct of its own.
    Worksharing(Site),
    /// A loop that several threads run, of which nothing says that OpenMP divides it.
    Loop(Place),
    /// The rest of the interval.
    Other,
}

/// Times are nanoseconds of thread time.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct CulpritStats {
    pub wait: f64,
    /// The time in the code itself.
    pub ran: f64,
    /// The part of `wait` that differences between the threads' totals explain, by the slowest's team index.
    pub steady_wait: BTreeMap<u32, f64>,
    /// The part of that for a thread which keeps up with its teammates in their other work.
    pub slow_only_here: f64,
    /// The part for a thread that is not seen to. Neither is known if there is little other work.
    pub slow_everywhere: f64,
    /// The part of `wait` that is due to code which the slowest thread ran and the others hardly did, by its name.
    pub extra_code: BTreeMap<String, f64>,
    /// Its nodes in the tree, with the wait for each.
    pub contexts: BTreeMap<NodeId, f64>,
}

impl CulpritStats {
    /// `moved` says where the nodes of the other's tree are in this one's.
    pub fn merge(&mut self, other: Self, moved: impl Fn(NodeId) -> NodeId) {
        self.wait += other.wait;
        self.ran += other.ran;
        self.slow_only_here += other.slow_only_here;
        self.slow_everywhere += other.slow_everywhere;
        add_all(&mut self.steady_wait, other.steady_wait);
        add_all(&mut self.extra_code, other.extra_code);
        add_all(&mut self.contexts, other.contexts.into_iter().map(|(node, wait)| (moved(node), wait)));
    }
}
