//! The merged tree.

mod stored;

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::{Location, Metric};

/// A position in a [`Tree`]. A parent's is below its children's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct NodeId(u32);

impl NodeId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// Some of a tree's exclusive costs. Entries for the same node add up.
pub type Costs = Vec<(Metric, Vec<(NodeId, f64)>)>;

/// Calling contexts with their exclusive costs, summed over threads and processes.
///
/// A node is a frame *at one line*, so a function that calls another from two lines is two nodes. [`crate::views`]
/// merges them. Paths can be tens of thousands of nodes long: walk the tree with loops, never by recursion.
#[derive(Clone, Debug, Default)]
pub struct Tree {
    nodes: Vec<(Option<NodeId>, Location)>,
    ids: FxHashMap<(Option<NodeId>, Location), NodeId>,
    /// A column ends at its last node with a cost.
    costs: BTreeMap<Metric, Vec<f64>>,
}

impl Tree {
    /// Parents come first.
    pub fn nodes(&self) -> impl DoubleEndedIterator<Item = NodeId> + ExactSizeIterator + use<> {
        (0..self.nodes.len() as u32).map(NodeId)
    }

    pub fn parent(&self, node: NodeId) -> Option<NodeId> {
        self.nodes[node.index()].0
    }

    pub fn location(&self, node: NodeId) -> &Location {
        &self.nodes[node.index()].1
    }

    /// From the node itself up to its root.
    pub fn ancestry(&self, node: NodeId) -> impl Iterator<Item = NodeId> {
        std::iter::successors(Some(node), |&node| self.parent(node))
    }

    /// The frames' names from the root down to the node.
    pub fn path(&self, node: NodeId) -> Vec<String> {
        let mut names: Vec<_> = self.ancestry(node).map(|node| self.location(node).frame.name.clone()).collect();
        names.reverse();
        names
    }

    pub fn metrics(&self) -> impl Iterator<Item = Metric> {
        self.costs.keys().copied()
    }

    pub fn total(&self, metric: Metric) -> f64 {
        self.costs.get(&metric).map_or(0.0, |column| column.iter().fold(0.0, |sum, cost| sum + cost))
    }

    /// Each node's own cost, by [`NodeId::index`].
    pub fn exclusive(&self, metric: Metric) -> Vec<f64> {
        let mut column = self.costs.get(&metric).cloned().unwrap_or_default();
        column.resize(self.nodes.len(), 0.0);
        column
    }

    /// Turns each node's own cost into its cost with its descendants'.
    pub fn inclusive(&self, mut costs: Vec<f64>) -> Vec<f64> {
        for node in self.nodes().rev() {
            if let Some(parent) = self.parent(node) {
                costs[parent.index()] += costs[node.index()];
            }
        }
        costs
    }

    pub(crate) fn child(&mut self, parent: Option<NodeId>, location: Location) -> NodeId {
        *self.ids.entry((parent, location)).or_insert_with_key(|key| {
            self.nodes.push(key.clone());
            NodeId(self.nodes.len() as u32 - 1)
        })
    }

    /// Makes the metric known, even if it never gets a cost.
    pub(crate) fn declare(&mut self, metric: Metric) -> &mut Vec<f64> {
        self.costs.entry(metric).or_default()
    }

    /// The costs are whole numbers.
    pub(crate) fn charge(&mut self, metric: Metric, costs: impl IntoIterator<Item = (NodeId, f64)>) {
        let column = self.declare(metric);
        for (node, cost) in costs.into_iter().filter(|(_, cost)| *cost > 0.0) {
            if column.len() <= node.index() {
                column.resize(node.index() + 1, 0.0);
            }
            column[node.index()] += cost;
        }
    }

    /// Adds another tree, and says where each of its nodes went.
    pub(crate) fn merge(&mut self, other: Self) -> Vec<NodeId> {
        let mut moved: Vec<NodeId> = Vec::with_capacity(other.nodes.len());
        for (parent, location) in other.nodes {
            moved.push(self.child(parent.map(|parent| moved[parent.index()]), location));
        }
        for (metric, column) in other.costs {
            self.charge(metric, moved.iter().copied().zip(column));
        }
        moved
    }
}
