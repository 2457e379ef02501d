//! Knows a measurement's contexts by name alone.

use std::collections::{BTreeSet, HashMap};

use omprun_cct::{Frame, FrameKind, Measurement, NodeId, Owner, Ownership};

use crate::runs::{PARALLEL, TARGET, TASK, TEAMS, is_construct};

/// Where a node of the tree belongs.
#[derive(Clone, Copy)]
pub struct NamedNode {
    pub path: usize,
    /// The nearest node of the user's own code.
    pub own: NodeId,
    /// The innermost one around it.
    pub region: Option<NodeId>,
    pub in_mpi: bool,
    pub root: Root,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Root {
    Program,
    /// Of a thread that is neither the main one nor a worker.
    Thread,
    /// Of a stack whose walk ended early.
    Partial,
    Idle,
}

impl Root {
    fn of(frame: &Frame) -> Self {
        match frame.name.as_str() {
            _ if frame.kind == FrameKind::Idle => Self::Idle,
            "<program root>" => Self::Program,
            "<thread root>" => Self::Thread,
            _ => Self::Partial,
        }
    }
}

/// The tree's paths without what changes from build to build: lines, addresses and the depth of recursion.
#[derive(Default)]
pub struct NamedPaths {
    /// By node.
    pub nodes: Vec<NamedNode>,
    pub paths: Vec<Vec<String>>,
    numbers: HashMap<Vec<String>, usize>,
    steps: HashMap<(Option<usize>, String), usize>,
    pub library: BTreeSet<String>,
}

impl NamedPaths {
    pub fn of(measurement: &Measurement) -> Self {
        let (tree, mut names, mut own) = (&measurement.tree, Self::default(), BTreeSet::new());
        for (node, Ownership { owner, user, in_mpi, .. }) in tree.nodes().zip(measurement.ownership()) {
            let frame = &tree.location(node).frame;
            let Some(parent) = tree.parent(node) else {
                let path = names.step(None, &frame.name);
                names.nodes.push(NamedNode { path, own: user, region: None, in_mpi, root: Root::of(frame) });
                continue;
            };
            let mut named = NamedNode { own: user, in_mpi, ..names.nodes[parent.index()] };
            if frame.kind.is_construct() {
                named.path = names.construct(named.path, frame);
                if frame.kind.is_region() {
                    named.region = Some(node);
                }
            } else if matches!(frame.kind, FrameKind::Function | FrameKind::Unknown) {
                let name = without_address(&frame.name);
                named.path = names.step(Some(named.path), &name);
                if owner == Owner::User { &mut own } else { &mut names.library }.insert(name);
            }
            names.nodes.push(named);
        }
        names.library.retain(|name| !own.contains(name));
        names
    }

    fn construct(&mut self, mut path: usize, frame: &Frame) -> usize {
        let function = without_address(&frame.function);
        if self.paths[path].iter().rfind(|step| !is_construct(step)) != Some(&function) {
            path = self.step(Some(path), &function);
        }
        let name = match frame.kind {
            FrameKind::Task => TASK,
            FrameKind::Teams => TEAMS,
            FrameKind::Target => TARGET,
            _ => PARALLEL,
        };
        self.step(Some(path), name)
    }

    fn step(&mut self, from: Option<usize>, name: &str) -> usize {
        *self.steps.entry((from, name.to_owned())).or_insert_with(|| {
            let before = from.iter().flat_map(|&from| &self.paths[from]).filter(|step| *step != name);
            let path: Vec<_> = before.cloned().chain([name.to_owned()]).collect();
            *self.numbers.entry(path).or_insert_with_key(|path| {
                self.paths.push(path.clone());
                self.paths.len() - 1
            })
        })
    }
}

/// `libfoo.so+0x1a40` is at another address in the next build.
pub fn without_address(name: &str) -> String {
    match name.rsplit_once("+0x") {
        Some((module, address)) if address.bytes().all(|it| it.is_ascii_hexdigit()) => format!("<code in {module}>"),
        _ => name.to_owned(),
    }
}
