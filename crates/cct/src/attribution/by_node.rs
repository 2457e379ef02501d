//! A map from some of a process's recorded nodes, quick enough to be asked for each thread or for each node.

use std::collections::BTreeSet;

pub struct ByNode<T> {
    /// By recorded node: the position in `values` plus one, or 0.
    positions: Vec<u32>,
    nodes: BTreeSet<u32>,
    values: Vec<T>,
}

impl<T: Default> ByNode<T> {
    pub fn new(recorded_nodes: usize) -> Self {
        Self { positions: vec![0; recorded_nodes], nodes: BTreeSet::new(), values: Vec::new() }
    }

    #[inline]
    pub fn get(&self, node: u32) -> Option<&T> {
        self.values.get((self.positions[node as usize] as usize).wrapping_sub(1))
    }

    #[inline]
    pub fn get_mut(&mut self, node: u32) -> Option<&mut T> {
        self.values.get_mut((self.positions[node as usize] as usize).wrapping_sub(1))
    }

    #[inline]
    pub fn or_default(&mut self, node: u32) -> &mut T {
        if self.positions[node as usize] == 0 {
            self.insert(node);
        }
        &mut self.values[self.positions[node as usize] as usize - 1]
    }

    #[cold]
    fn insert(&mut self, node: u32) {
        self.values.push(T::default());
        self.nodes.insert(node);
        self.positions[node as usize] = self.values.len() as u32;
    }

    /// In the order of the nodes, so outer ones come first.
    pub fn iter(&self) -> impl Iterator<Item = (u32, &T)> {
        self.nodes.iter().map(|&node| (node, &self.values[self.positions[node as usize] as usize - 1]))
    }

    pub fn values(&self) -> impl Iterator<Item = &T> {
        self.iter().map(|(_, value)| value)
    }

    /// Likewise in order.
    pub fn into_entries(self) -> impl Iterator<Item = (u32, T)> {
        let Self { positions, nodes, mut values } = self;
        nodes.into_iter().map(move |node| (node, std::mem::take(&mut values[positions[node as usize] as usize - 1])))
    }
}
