//! The part of the tree that the page needs.

use omprun_cct::views::{RowKey, row_key};
use omprun_cct::{FrameKind, NodeId, Shared, Tree};
use rustc_hash::FxHashMap;
use serde::Serialize;

use crate::numbering::Numbering;

/// Frames at their lines, as in [`Tree`]. Parents come first.
#[derive(Default, Serialize)]
pub struct Contexts {
    /// How many positions before it the parent is; 0 for a root.
    pub up: Vec<usize>,
    pub frame: Vec<usize>,
    pub file: Vec<Option<usize>>,
    /// 0 if unknown.
    pub line: Vec<u32>,
}

/// Contexts with the same frame are one row of a view. Waits at different lines are different frames.
#[derive(Default, Serialize)]
pub struct Frames<'a> {
    pub name: Vec<&'a str>,
    pub kind: Vec<Kind>,
    pub module: Vec<&'a str>,
    /// The function that holds a construct. Empty for other frames.
    pub holder: Vec<&'a str>,
}

#[derive(Clone, Copy, Serialize)]
#[serde(untagged)]
pub enum Kind {
    Measured(FrameKind),
    Pseudo(Pseudo),
}

/// The leaves that only the page has. They are the first frames, in this order.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Pseudo {
    /// Small costs at or below its parent, summed.
    Pruned,
    /// The time in a range of the timeline that has no context. It is the first context, and has no parent.
    NotSampled,
}

pub struct Table<'a> {
    pub tree: &'a Tree,
    /// By node.
    positions: Vec<Option<usize>>,
    leaves: FxHashMap<(usize, Pseudo), usize>,
    rows: FxHashMap<RowKey<'a>, usize>,
    files: Numbering<&'a Shared<String>>,
    frames: Frames<'a>,
    contexts: Contexts,
}

impl<'a> Table<'a> {
    pub fn new(tree: &'a Tree) -> Self {
        let frames = Frames {
            name: vec!["<pruned>", "<not sampled>"],
            kind: vec![Kind::Pseudo(Pseudo::Pruned), Kind::Pseudo(Pseudo::NotSampled)],
            module: vec!["", ""],
            holder: vec!["", ""],
        };
        let (leaves, rows, files, contexts) = Default::default();
        let mut table = Self { tree, positions: vec![None; tree.nodes().len()], leaves, rows, files, frames, contexts };
        table.push(None, Pseudo::NotSampled as usize, None, 0);
        table
    }

    /// The node's position. It is added, with its ancestors, when it is first asked for.
    pub fn context(&mut self, node: NodeId) -> usize {
        let tree = self.tree;
        let missing: Vec<_> = tree.ancestry(node).take_while(|it| self.positions[it.index()].is_none()).collect();
        for node in missing.into_iter().rev() {
            let at = tree.location(node);
            let frame = *self.rows.entry(row_key(at)).or_insert_with(|| {
                self.frames.name.push(&at.frame.name);
                self.frames.kind.push(Kind::Measured(at.frame.kind));
                self.frames.module.push(&at.frame.module);
                self.frames.holder.push(if at.frame.kind.is_construct() { &at.frame.function } else { "" });
                self.frames.name.len() - 1
            });
            let parent = tree.parent(node).and_then(|parent| self.positions[parent.index()]);
            let file = at.file.as_ref().map(|file| self.files.number(file));
            self.positions[node.index()] = Some(self.push(parent, frame, file, at.line));
        }
        self.positions[node.index()].expect("the node was just added")
    }

    pub fn leaf(&mut self, node: NodeId, pseudo: Pseudo) -> usize {
        let parent = self.context(node);
        if let Some(&known) = self.leaves.get(&(parent, pseudo)) {
            return known;
        }
        let leaf = self.push(Some(parent), pseudo as usize, None, 0);
        self.leaves.insert((parent, pseudo), leaf);
        leaf
    }

    /// A context with these names from the root down, with or without its loops, at this line if there is one.
    pub fn find(&mut self, names: &[String], line: u32) -> Option<usize> {
        let tree = self.tree;
        let frame = |node| &tree.location(node).frame;
        let has_names = |node, with_loops| {
            let frames = tree.ancestry(node).map(frame).filter(|it| with_loops || it.kind != FrameKind::Loop);
            frames.map(|it| &it.name).eq(names.iter().rev())
        };
        let matches = tree.nodes().filter(|&node| has_names(node, false) || has_names(node, true));
        let distance = |&node: &NodeId| (tree.location(node).line != line, frame(node).kind == FrameKind::Loop);
        matches.min_by_key(distance).map(|node| self.context(node))
    }

    fn push(&mut self, parent: Option<usize>, frame: usize, file: Option<usize>, line: u32) -> usize {
        let position = self.contexts.up.len();
        self.contexts.up.push(parent.map_or(0, |parent| position - parent));
        self.contexts.frame.push(frame);
        self.contexts.file.push(file);
        self.contexts.line.push(line);
        position
    }

    /// The tables, and the paths of the files that they refer to.
    pub fn finish(self) -> (Frames<'a>, Contexts, Vec<&'a Shared<String>>) {
        (self.frames, self.contexts, self.files.keys)
    }
}
