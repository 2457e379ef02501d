//! Contexts known by their frames' names alone, so that those of several measurements can be matched.

use std::collections::BTreeMap;

use crate::{Location, Tree};

/// Each distinct path has a number, from 0.
#[derive(Default)]
pub struct Paths {
    steps: Vec<(Option<usize>, String)>,
    numbers: BTreeMap<(Option<usize>, String), usize>,
}

impl Paths {
    /// The number of each node's path. `name` may return `None` to count a node as part of its parent.
    pub fn add(&mut self, tree: &Tree, name: impl Fn(&Location) -> Option<String>) -> Vec<usize> {
        let mut numbers: Vec<usize> = Vec::with_capacity(tree.nodes().len());
        for node in tree.nodes() {
            let parent = tree.parent(node).map(|parent| numbers[parent.index()]);
            numbers.push(match (parent, name(tree.location(node))) {
                (Some(parent), None) => parent,
                (_, name) => *self.numbers.entry((parent, name.unwrap_or_default())).or_insert_with_key(|step| {
                    self.steps.push(step.clone());
                    self.steps.len() - 1
                }),
            });
        }
        numbers
    }

    pub fn count(&self) -> usize {
        self.steps.len()
    }

    /// From the root down.
    pub fn names(&self, path: usize) -> Vec<&str> {
        let upward = std::iter::successors(Some(path), |&path| self.steps[path].0);
        let mut names: Vec<_> = upward.map(|path| self.steps[path].1.as_str()).collect();
        names.reverse();
        names
    }

    /// All paths, in the order of their names.
    pub fn sorted(&self) -> Vec<usize> {
        let children = |parent: Option<usize>| {
            let next = Some(parent.map_or(0, |parent| parent + 1));
            self.numbers.range((parent, String::new())..(next, String::new())).map(|(_, path)| *path).rev()
        };
        let (mut pending, mut sorted): (Vec<_>, _) = (children(None).collect(), Vec::new());
        while let Some(path) = pending.pop() {
            sorted.push(path);
            pending.extend(children(Some(path)));
        }
        sorted
    }
}
