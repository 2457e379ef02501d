//! Weighs each loop's copies by their samples.

use rustc_hash::FxHashMap;

use super::alike::Alike;
use super::layout::Layout;
use super::time::Times;
use crate::{LoopFacts, Measurement, NodeId};

pub fn add(into: &mut Measurement, layout: &Layout, alike: &Alike, times: &Times) {
    let mut sampled = FxHashMap::<NodeId, LoopFacts>::default();
    for (slot, cost) in layout.slots.iter().zip(&times.all).filter(|(_, cost)| cost.cpu > 0.0) {
        if let Some((node, copy)) = slot.loop_copy.filter(|(_, copy)| copy.packed + copy.scalar > 0) {
            sampled.entry(alike.first(node)).or_default().merge(LoopFacts::sampled(copy, cost.cpu));
        }
    }
    for (node, facts) in sampled {
        into.loops.entry(into.tree.location(node).frame.clone()).or_default().merge(facts);
    }
}
