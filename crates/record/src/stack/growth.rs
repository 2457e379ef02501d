//! Keeps the tree from growing with the run.
//!
//! A recursion that branches has no end of paths. They are kept whole until they have taken their share of nodes, and are
//! folded from then on. If the tree gets very large even so, samples lose their callers, which leaves room for constructs.

use core::sync::atomic::Ordering::Relaxed;

use omprun_format::vocabulary::{Break, Loss};

use super::walker::{self, Step};
use crate::store::Store;
use crate::store::tree::Node;

/// They take about a megabyte.
const MOST_RECURSIVE_NODES: u32 = 8192;
const MOST_NODES_FOR_SAMPLES: usize = 500_000;

pub fn hang_sample(store: &Store, task: &'static Node, broken: Option<Break>, steps: &[Step]) -> Option<&'static Node> {
    if store.tree.size() <= MOST_NODES_FOR_SAMPLES {
        return hang(store, walker::anchor(&store.tree, task, broken)?, steps);
    }
    store.lose(Loss::CallersDropped, 1);
    let anchor = walker::anchor(&store.tree, task, Some(Break::ContextLost))?;
    walker::hang(&store.tree, anchor, steps.get(..1).unwrap_or_default())
}

pub fn hang(store: &Store, anchor: &'static Node, steps: &[Step]) -> Option<&'static Node> {
    let (tree, before) = (&store.tree, store.tree.size());
    if tree.recursive_nodes.load(Relaxed) > MOST_RECURSIVE_NODES {
        return hang_folded(store, anchor, steps);
    }
    let node = walker::hang(tree, anchor, steps);
    // Other threads may be adding some too.
    let added = tree.size().saturating_sub(before).min(steps.len());
    if added > 0 && is_recursive(steps) {
        tree.recursive_nodes.fetch_add(added as u32, Relaxed);
    }
    node
}

fn is_recursive(steps: &[Step]) -> bool {
    let comes_up_in =
        |step: &Step, others: &[Step]| others.iter().any(|it| it.label().is_in_same_function(&step.label()));
    steps.iter().enumerate().any(|(position, step)| comes_up_in(step, &steps[..position]))
}

/// A function that comes up again takes the place of its earlier frame.
fn hang_folded(store: &Store, anchor: &'static Node, steps: &[Step]) -> Option<&'static Node> {
    let mut folded = false;
    let node = steps.iter().rev().try_fold(anchor, |parent, step| {
        let label = step.label();
        let mut segment = parent.lineage().take_while(|node| node.id != anchor.id);
        let earlier = segment.find(|node| node.label.is_in_same_function(&label)).and_then(|node| node.parent);
        folded |= earlier.is_some();
        store.tree.child(earlier.unwrap_or(parent), label)
    });
    if folded {
        store.lose(Loss::ContextFolded, 1);
    }
    node
}
