//! Puts costs on the tree and, if they are wanted, also keeps each thread's own.

use omprun_format::read::Profile;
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
    off_cpu_leaves: FxHashMap<NodeId, NodeId>,
    /// By thread, or empty.
    details: Vec<ThreadDetails>,
    /// Most metrics have an entry for most of these.
    recorded_nodes: usize,
}

impl<'a> Charges<'a> {
    pub fn new(tree: &'a mut Tree, profile: &Profile, by_thread_too: bool) -> Self {
        let details = vec![ThreadDetails::default(); if by_thread_too { profile.threads.len() } else { 0 }];
        let (costs, off_cpu_leaves) = Default::default();
        Self { tree, costs, off_cpu_leaves, details, recorded_nodes: profile.nodes.len() }
    }

    #[inline(always)]
    pub fn add(&mut self, whose: Whose, node: NodeId, metric: Metric, cost: f64) {
        self.add_each(metric, [(whose, node, cost)]);
    }

    /// Looks the metric up only once, which for an event is by its name.
    #[inline(always)]
    pub fn add_each(&mut self, metric: Metric, costs: impl IntoIterator<Item = (Whose, NodeId, f64)>) {
        let mut list = None;
        for (whose, node, cost) in costs.into_iter().filter(|(.., cost)| *cost > 0.0) {
            if let Whose::Thread(thread) | Whose::PartOfAll(thread) = whose
                && let Some(details) = self.details.get_mut(thread)
            {
                details.costs.push((metric, node, whole(cost)));
            }
            if !matches!(whose, Whose::PartOfAll(_)) {
                let list = *list.get_or_insert_with(|| self.list_of(metric));
                self.costs[list].1.push((node, whole(cost)));
            }
        }
    }

    #[inline(always)]
    fn list_of(&mut self, metric: Metric) -> usize {
        self.costs.iter().position(|(known, _)| *known == metric).unwrap_or_else(|| self.new_list(metric))
    }

    #[cold]
    fn new_list(&mut self, metric: Metric) -> usize {
        self.costs.push((metric, Vec::with_capacity(self.recorded_nodes)));
        self.costs.len() - 1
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
