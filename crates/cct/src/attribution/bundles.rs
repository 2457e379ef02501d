//! A process's recorded nodes, bundled where they are in one account and differ only in their lines.

use rustc_hash::FxHashMap;

use super::alike::Alike;
use super::layout::{Layout, Slot};
use super::time::Times;

pub struct Bundles {
    pub all: Vec<Bundle>,
    /// By recorded node: a position in `all`.
    pub of_nodes: Vec<u32>,
}

/// Its costs are summed over all threads.
pub struct Bundle {
    /// Of its first node.
    pub slot: Slot,
    pub cpu: f64,
    /// Of the nodes that have samples.
    pub wall: f64,
    pub idle_seen: f64,
}

impl Bundles {
    pub fn of(layout: &Layout, alike: &Alike, times: &Times) -> Self {
        let mut positions = FxHashMap::with_capacity_and_hasher(layout.slots.len(), Default::default());
        let mut all = Vec::with_capacity(layout.slots.len() / 4);
        let of_nodes = layout.slots.iter().zip(&times.all).map(|(slot, cost)| {
            let position = *positions.entry((slot.account, alike.first(slot.leaf))).or_insert_with(|| {
                all.push(Bundle { slot: *slot, cpu: 0.0, wall: 0.0, idle_seen: 0.0 });
                all.len() as u32 - 1
            });
            let bundle = &mut all[position as usize];
            bundle.cpu += cost.cpu;
            bundle.wall += if cost.samples > 0.0 { cost.time.total() } else { 0.0 };
            bundle.idle_seen += cost.idle_seen;
            position
        });
        Self { of_nodes: of_nodes.collect(), all }
    }
}
