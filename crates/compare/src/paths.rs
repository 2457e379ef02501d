//! Knows a measurement's contexts by name alone.

use std::collections::{BTreeSet, HashMap};

use omprun_cct::{Frame, FrameKind, Location, Measurement, NodeId, base_name};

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

const SYSTEM_FOLDERS: [&str; 5] = ["/lib/", "/lib64/", "/usr/lib/", "/usr/lib64/", "/usr/include/"];

impl NamedPaths {
    pub fn of(measurement: &Measurement) -> Self {
        let is_system = |path: &str| SYSTEM_FOLDERS.iter().any(|folder| path.starts_with(folder));
        let libraries = measurement.modules.iter().filter(|(_, used)| !used.is_program && !used.has_constructs);
        let libraries: BTreeSet<_> =
            libraries.filter_map(|(id, _)| id.path.to_str()).filter(|path| is_system(path)).map(base_name).collect();
        let (tree, mut names, mut own) = (&measurement.tree, Self::default(), BTreeSet::new());
        for node in tree.nodes() {
            let Location { frame, .. } = tree.location(node);
            let Some(parent) = tree.parent(node) else {
                let path = names.step(None, &frame.name);
                names.nodes.push(NamedNode { path, own: node, region: None, in_mpi: false, root: Root::of(frame) });
                continue;
            };
            let mut named = names.nodes[parent.index()];
            if frame.kind.is_construct() {
                named = NamedNode { path: names.construct(named.path, frame), own: node, ..named };
                if frame.kind.is_region() {
                    named.region = Some(node);
                }
            } else if matches!(frame.kind, FrameKind::Function | FrameKind::Unknown) {
                let name = without_address(&frame.name);
                named.path = names.step(Some(named.path), &name);
                named.in_mpi |= frame.module.starts_with("libmpi");
                let in_header = frame.file.as_ref().is_some_and(|file| is_system(file));
                if in_header || libraries.contains(frame.module.as_str()) || name.ends_with("@plt") {
                    names.library.insert(name);
                } else {
                    named.own = node;
                    own.insert(name);
                }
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
