//! Which nodes of the tree have the same frames from the root down, and differ only in their lines.
//!
//! Most nodes are one more line of a function or loop. What depends only on frames is worked out for one of them.

use rustc_hash::FxHashMap;

use crate::spread::{FrameKey, frame_key};
use crate::{Costs, NodeId, Tree};

#[derive(Default)]
pub struct Alike {
    /// By node.
    firsts: Vec<NodeId>,
    /// By the parent's first and the node's own frame.
    below: FxHashMap<(Option<NodeId>, FrameKey), NodeId>,
    /// By node. All 0 between calls.
    sums: Vec<f64>,
}

impl Alike {
    /// Takes in the tree's new nodes.
    pub fn follow(&mut self, tree: &Tree) {
        for node in tree.nodes().skip(self.firsts.len()) {
            let path = (tree.parent(node).map(|parent| self.first(parent)), frame_key(tree.location(node)));
            self.firsts.push(*self.below.entry(path).or_insert(node));
        }
        self.sums.resize(self.firsts.len(), 0.0);
    }

    /// The one that stands for all that are like the node.
    pub fn first(&self, node: NodeId) -> NodeId {
        self.firsts[node.index()]
    }

    /// The same costs for each row of any view, in fewer entries.
    pub fn summed(&mut self, costs: &Costs) -> Costs {
        let mut summed = |list: &[(NodeId, f64)]| {
            let (mut firsts, mut count) = (Vec::from_iter(list.iter().map(|(node, _)| self.first(*node))), 0);
            for (position, &(_, cost)) in list.iter().enumerate() {
                // Keeps the new ones without a branch, which could not be predicted.
                let first = firsts[position];
                firsts[count] = first;
                count += usize::from(self.sums[first.index()] == 0.0);
                self.sums[first.index()] += cost;
            }
            firsts[..count].iter().map(|&first| (first, std::mem::take(&mut self.sums[first.index()]))).collect()
        };
        costs.iter().map(|(metric, list)| (*metric, summed(list))).collect()
    }
}
