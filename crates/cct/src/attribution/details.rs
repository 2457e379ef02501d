//! Puts costs on the tree and, if they are wanted, also keeps each thread's own.

use rustc_hash::FxHashMap;

use super::accounts::whole;
use super::layout::{Layout, Slot};
use super::time::Times;
use crate::timeline::ThreadDetails;
use crate::{Costs, Metric, NodeId, Tree};

#[derive(Clone, Copy)]
pub enum Whose {
    /// Summed over the threads.
    All,
    Thread(usize),
    /// One thread's part of a cost that is also charged as a sum.
    PartOfAll(usize),
}

pub struct Charges<'a> {
    pub tree: &'a mut Tree,
    /// The process's, which are not yet on the tree.
    pub costs: Costs,
    /// By parent. Asking the tree copies a location that all threads share.
    pub off_cpu_leaves: FxHashMap<NodeId, NodeId>,
    /// By thread, or empty.
    pub details: Vec<ThreadDetails>,
}

impl Charges<'_> {
    #[inline]
    pub fn add(&mut self, whose: Whose, node: NodeId, metric: Metric, cost: f64) {
        if cost > 0.0 {
            self.keep(whose, node, metric, whole(cost));
        }
    }

    #[inline]
    fn keep(&mut self, whose: Whose, node: NodeId, metric: Metric, cost: f64) {
        if let Whose::Thread(thread) | Whose::PartOfAll(thread) = whose
            && let Some(details) = self.details.get_mut(thread)
        {
            details.costs.push((metric, node, cost));
        }
        if !matches!(whose, Whose::PartOfAll(_)) {
            match self.costs.iter_mut().find(|(known, _)| *known == metric) {
                Some((_, list)) => list.push((node, cost)),
                None => self.costs.push((metric, vec![(node, cost)])),
            }
        }
    }

    #[inline]
    pub fn add_off_cpu(&mut self, whose: Whose, slot: &Slot, metric: Metric, cost: f64) {
        if cost > 0.0 {
            let leaf = *self.off_cpu_leaves.entry(slot.cursor).or_insert_with(|| slot.off_cpu_leaf(self.tree));
            self.add(whose, leaf, metric, cost);
        }
    }

    /// Gives each thread its costs and its time in regions, if they were kept.
    pub fn hand_over(self, layout: &Layout, times: &mut Times) -> Costs {
        let mut details = self.details;
        for spent in if details.is_empty() { &[] } else { &times.spent[..] } {
            if let Some(region) = layout.slots[spent.node as usize].region {
                details[spent.thread].regions.push((layout.slots[region as usize].user, spent.time));
            }
        }
        times.threads.iter_mut().zip(details).for_each(|(thread, details)| thread.details = details);
        self.costs.iter().for_each(|(metric, list)| self.tree.charge(*metric, list.iter().copied()));
        self.costs
    }
}
