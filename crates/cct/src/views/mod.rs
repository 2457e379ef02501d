//! Ways to look at one metric of a tree. All of them add up to the same total, recursion included.

mod flat;
mod outline;
mod paths;

use std::cmp::Ordering;

pub use flat::{LineCost, Sum};
pub use outline::Limits;
pub use paths::Paths;
use rustc_hash::FxHashMap;

use crate::{Focus, Frame, Location, Metric, NodeId, Shared, Tree};

/// A frame with its cost.
#[derive(Clone, Debug, PartialEq)]
pub struct Row<'tree> {
    /// A function is at its costliest line.
    pub location: &'tree Location,
    /// 0 at the top. Rows come in depth-first order, the costliest first.
    pub depth: usize,
    pub inclusive: f64,
    pub exclusive: f64,
}

pub struct View<'tree> {
    tree: &'tree Tree,
    exclusive: Vec<f64>,
    inclusive: Vec<f64>,
    /// Only nodes with a cost.
    children: Vec<Vec<NodeId>>,
    /// The roots, or the outermost nodes in focus.
    tops: Vec<NodeId>,
    is_focused: bool,
}

impl<'tree> View<'tree> {
    pub fn new(tree: &'tree Tree, metric: Metric) -> Self {
        Self::of_costs(tree, tree.exclusive(metric))
    }

    /// A view of each node's own cost, by [`NodeId::index`].
    pub fn of_costs(tree: &'tree Tree, exclusive: Vec<f64>) -> Self {
        let inclusive = tree.inclusive(exclusive.clone());
        let (mut children, mut tops) = (vec![Vec::new(); exclusive.len()], Vec::new());
        for node in tree.nodes().filter(|node| inclusive[node.index()] > 0.0) {
            tree.parent(node).map_or(&mut tops, |parent| &mut children[parent.index()]).push(node);
        }
        Self { tree, exclusive, inclusive, children, tops, is_focused: false }
    }

    /// Keeps only what lies below frames of this name or, if there are none, with this text in their names.
    /// `None` if no frame matches.
    pub fn focus(mut self, text: &str) -> Option<Self> {
        let tree = self.tree;
        let focus = Focus::in_tree(tree, text)?;
        let matches = |node| focus.matches(&tree.location(node).frame);
        let mut pending = std::mem::take(&mut self.tops);
        while let Some(node) = pending.pop() {
            if matches(node) { self.tops.push(node) } else { pending.extend(&self.children[node.index()]) }
        }
        self.is_focused = true;
        Some(self)
    }

    pub fn total(&self) -> f64 {
        self.tops.iter().fold(0.0, |sum, node| sum + self.inclusive[node.index()])
    }
}

/// What makes nodes one row: the frame, and for a wait or an MPI call also its line.
pub type RowKey<'tree> = (&'tree Shared<Frame>, Option<&'tree Shared<String>>, u32);

pub fn row_key(location: &Location) -> RowKey<'_> {
    match location.frame.kind.is_wait() || location.frame.kind == crate::FrameKind::MpiCall {
        true => (&location.frame, location.file.as_ref(), location.line),
        false => (&location.frame, None, 0),
    }
}

/// The costliest of a frame's lines.
fn hottest<'tree>(costs: impl Iterator<Item = (&'tree Location, f64)>) -> Option<&'tree Location> {
    let mut sums = FxHashMap::<&Location, f64>::default();
    costs.for_each(|(location, cost)| *sums.entry(location).or_default() += cost);
    let known = |location: &Location| location.line > 0;
    let hottest =
        sums.into_iter().max_by(|a, b| known(a.0).cmp(&known(b.0)).then(a.1.total_cmp(&b.1)).then(b.0.cmp(a.0)));
    hottest.map(|(location, _)| location)
}

/// The costliest first, and ties in an order that does not depend on how the tree was built.
fn by_cost(a: (f64, &Location), b: (f64, &Location)) -> Ordering {
    b.0.total_cmp(&a.0).then_with(|| a.1.cmp(b.1))
}
