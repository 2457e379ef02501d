//! The tree of calling contexts that all threads share. A context has one node, whichever threads arrive at it.

use core::sync::atomic::{AtomicU32, Ordering::Relaxed};

use omprun_format::limits::{MAX_DEPTH, MAX_NODES};
use omprun_format::vocabulary::NodeKind;
use omprun_sys::containers::Trie;
use omprun_sys::words::live;

use super::journal::Journal;

/// What tells a node from its siblings.
#[derive(Clone, Copy)]
pub struct Label {
    pub kind: NodeKind,
    pub module: u32,
    pub address: u64,
    /// For a frame, the start of its function; otherwise `address`.
    pub function: u64,
}

impl Label {
    pub fn plain(kind: NodeKind, detail: u64) -> Self {
        Self { kind, module: 0, address: detail, function: detail }
    }

    #[inline(always)]
    fn key(&self) -> [u64; 2] {
        [u64::from(self.module) << 8 | self.kind as u64, self.address]
    }

    pub fn is_in_same_function(&self, other: &Self) -> bool {
        self.module != 0 && (self.kind, self.module, self.function) == (other.kind, other.module, other.function)
    }
}

pub struct Node {
    pub id: u32,
    depth: u32,
    pub label: Label,
    pub parent: Option<&'static Node>,
    /// For whoever reports events to keep a number in. It begins as 0.
    pub tag: AtomicU32,
    children: Trie<Node>,
}

impl Node {
    /// This node, then its parent, and so on.
    pub fn lineage(&'static self) -> impl Iterator<Item = &'static Node> {
        core::iter::successors(Some(self), |node| node.parent)
    }
}

pub struct Tree {
    journal: &'static Journal,
    roots: Trie<Node>,
    /// The ids before this are a parent process's.
    first_id: u32,
    last_id: AtomicU32,
    /// How many nodes were made for paths on which a function comes up twice.
    pub(crate) recursive_nodes: AtomicU32,
}

impl Tree {
    pub fn new(journal: &'static Journal, parent: Option<&Self>) -> Self {
        let last_id = parent.map_or(0, |parent| parent.last_id.load(Relaxed));
        Self { journal, roots: Trie::new(), first_id: last_id + 1, last_id: last_id.into(), recursive_nodes: 0.into() }
    }

    pub fn size(&self) -> usize {
        (self.last_id.load(Relaxed) + 1 - self.first_id) as usize
    }

    /// False for a node that was made before a `fork`, which this process's journal does not have.
    pub fn has(&self, node: &Node) -> bool {
        node.id >= self.first_id
    }

    pub fn root(&self, kind: NodeKind) -> Option<&'static Node> {
        self.node(None, Label::plain(kind, 0))
    }

    /// Most frames only ever call one other.
    #[inline(always)]
    pub fn child(&self, parent: &'static Node, label: Label) -> Option<&'static Node> {
        parent.children.first_if(label.key()).or_else(|| self.node(Some(parent), label))
    }

    #[inline(never)]
    fn node(&self, parent: Option<&'static Node>, label: Label) -> Option<&'static Node> {
        parent.map_or(&self.roots, |parent| &parent.children).get_or_add(label.key(), || {
            let depth = parent.map_or(0, |parent| parent.depth + 1);
            // The margins are for threads that race past this check, and for the nodes that a reader adds.
            if depth + 1 >= MAX_DEPTH || self.size() > MAX_NODES - MAX_NODES / 16 {
                return None;
            }
            let id = self.last_id.fetch_add(1, Relaxed) + 1;
            let parent_id = parent.map_or(0, |parent| parent.id);
            self.journal.add::<live::Node>(&[
                id.into(),
                parent_id.into(),
                label.kind as u64,
                label.module.into(),
                label.address,
            ])?;
            Some(Node { id, depth, label, parent, tag: AtomicU32::new(0), children: Trie::new() })
        })
    }
}
