//! A tree as it is stored and sent: each frame and each file name once.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::hash::Hash;

use rustc_hash::FxHashMap;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{NodeId, Tree};
use crate::{Frame, Location, Metric, Shared};

#[derive(Serialize, Deserialize)]
struct Stored<'a> {
    frames: Vec<Shared<Frame>>,
    files: Vec<Option<Shared<String>>>,
    nodes: Vec<Node>,
    costs: Cow<'a, BTreeMap<Metric, Vec<f64>>>,
}

#[derive(Serialize, Deserialize)]
struct Node {
    parent: Option<NodeId>,
    frame: usize,
    file: usize,
    line: u32,
    inlined: bool,
}

fn position<'a, T: Clone + Eq + Hash>(list: &mut Vec<T>, known: &mut FxHashMap<&'a T, usize>, value: &'a T) -> usize {
    *known.entry(value).or_insert_with(|| {
        list.push(value.clone());
        list.len() - 1
    })
}

impl Serialize for Tree {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let (mut frames, mut files, mut known_frames, mut known_files) = Default::default();
        let nodes = (self.nodes.iter())
            .map(|(parent, at)| Node {
                parent: *parent,
                frame: position(&mut frames, &mut known_frames, &at.frame),
                file: position(&mut files, &mut known_files, &at.file),
                line: at.line,
                inlined: at.inlined,
            })
            .collect();
        Stored { frames, files, nodes, costs: Cow::Borrowed(&self.costs) }.serialize(out)
    }
}

impl<'de> Deserialize<'de> for Tree {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        Stored::deserialize(input)?.into_tree().ok_or_else(|| D::Error::custom("not a tree"))
    }
}

impl Stored<'_> {
    fn into_tree(self) -> Option<Tree> {
        let mut tree = Tree { costs: self.costs.into_owned(), ..Tree::default() };
        for (position, Node { parent, frame, file, line, inlined }) in self.nodes.into_iter().enumerate() {
            let (frame, file) = (self.frames.get(frame)?.clone(), self.files.get(file)?.clone());
            if parent.is_some_and(|parent| parent.index() >= position)
                || tree.child(parent, Location { frame, file, line, inlined }).index() != position
            {
                return None;
            }
        }
        let is_sound = |column: &Vec<f64>| column.len() <= tree.nodes.len() && column.iter().all(|cost| *cost >= 0.0);
        tree.costs.values().all(is_sound).then_some(tree)
    }
}
