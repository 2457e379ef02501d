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

/// A metric that has been looked up.
#[derive(Clone, Copy)]
pub struct List(usize);

/// A [`Metric`], or its [`List`].
pub trait Target {
    fn list(self, charges: &mut Charges) -> List;
}

impl Target for Metric {
    fn list(self, charges: &mut Charges) -> List {
        charges.list(self)
    }
}

impl Target for List {
    fn list(self, _: &mut Charges) -> List {
        self
    }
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

    /// For a loop that adds many costs.
    pub fn list(&mut self, metric: Metric) -> List {
        List(self.costs.iter().position(|(known, _)| *known == metric).unwrap_or_else(|| {
            self.costs.push((metric, Vec::with_capacity(self.recorded_nodes)));
            self.costs.len() - 1
        }))
    }

    #[inline(always)]
    pub fn add(&mut self, whose: Whose, node: NodeId, to: impl Target, cost: f64) {
        if cost > 0.0 {
            let List(position) = to.list(self);
            let (metric, list) = &mut self.costs[position];
            if let Whose::Thread(thread) | Whose::PartOfAll(thread) = whose
                && let Some(details) = self.details.get_mut(thread)
            {
                details.costs.push((*metric, node, whole(cost)));
            }
            if !matches!(whose, Whose::PartOfAll(_)) {
                list.push((node, whole(cost)));
            }
        }
    }

    #[inline(always)]
    pub fn add_off_cpu(&mut self, whose: Whose, slot: &Slot, to: impl Target, cost: f64) {
        if cost > 0.0 {
            let leaf = self.off_cpu_leaf(slot);
            self.add(whose, leaf, to, cost);
        }
    }

    fn off_cpu_leaf(&mut self, slot: &Slot) -> NodeId {
        *self.off_cpu_leaves.entry(slot.cursor).or_insert_with(|| slot.off_cpu_leaf(self.tree))
    }

    /// Gives each thread its costs and its time in regions, if they were kept.
    pub fn hand_over(mut self, layout: &Layout, times: &mut Times) -> Costs {
        let mut details = self.details;
        for spent in if details.is_empty() { &[] } else { &times.spent[..] } {
            if let Some(region) = layout.slots[spent.node as usize].region {
                details[spent.thread].regions.push((layout.slots[region as usize].user, spent.time));
            }
        }
        times.threads.iter_mut().zip(details).for_each(|(thread, details)| thread.details = details);
        self.costs.retain(|(_, list)| !list.is_empty());
        self.costs.iter().for_each(|(metric, list)| self.tree.charge(*metric, list.iter().copied()));
        self.costs
    }
}
