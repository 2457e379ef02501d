//! Weighs each loop's copies by their samples.

use rustc_hash::FxHashMap;

use super::bundles::Bundles;
use super::layout::Layout;
use super::time::Times;
use crate::{LoopFacts, Measurement, NodeId};

pub fn add(into: &mut Measurement, layout: &Layout, bundles: &Bundles, times: &Times) {
    // A bundle's nodes that are in a loop are all in the same one.
    let mut of_bundles = vec![None::<(NodeId, [f64; 2])>; bundles.all.len()];
    for ((slot, cost), &bundle) in layout.slots.iter().zip(&times.all).zip(&bundles.of_nodes) {
        if let Some((node, copy)) = slot.loop_copy {
            let (_, sum) = of_bundles[bundle as usize].get_or_insert((node, [0.0; 2]));
            let [packed, scalar] = LoopFacts::divided(copy, cost.cpu);
            *sum = [sum[0] + packed, sum[1] + scalar];
        }
    }
    let mut of_loops = FxHashMap::<_, LoopFacts>::default();
    for (node, sum) in of_bundles.into_iter().flatten().filter(|(_, sum)| *sum != [0.0; 2]) {
        of_loops.entry(&into.tree.location(node).frame).or_default().merge(LoopFacts::sampled(sum));
    }
    of_loops.into_iter().for_each(|(frame, facts)| into.loops.entry(frame.clone()).or_default().merge(facts));
}
