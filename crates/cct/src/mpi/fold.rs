//! The tree as people are shown it, with one frame for each MPI call.

use super::{MpiUse, UNKNOWN_CALL};
use crate::marks::MARKS;
use crate::{Frame, FrameKind, Location, NodeId, Owner, Ownership, Tree};

impl MpiUse {
    /// The new tree and where each node went, unless there is no call. A wait, sleep or callback stays, below its call.
    pub(crate) fn folded(&self, tree: &Tree, ownership: &[Ownership]) -> Option<(Tree, Vec<NodeId>)> {
        ownership.iter().find(|it| it.in_mpi)?;
        let (mut folded, mut moved) = (Tree::default(), Vec::<NodeId>::with_capacity(tree.nodes().len()));
        for node in tree.nodes() {
            let (at, parent) = (tree.location(node), tree.parent(node));
            let is_inside = ownership[node.index()].in_mpi
                && matches!(at.frame.kind, FrameKind::Function | FrameKind::Loop | FrameKind::Unknown);
            moved.push(match parent {
                Some(parent) if is_inside && ownership[parent.index()].in_mpi => moved[parent.index()],
                Some(parent) if is_inside => {
                    let user = tree.ancestry(parent).find(|it| ownership[it.index()].owner == Owner::User);
                    let user = tree.location(user.unwrap_or(parent));
                    let name = self.call(tree.location(parent), at).unwrap_or_else(|| {
                        if *user == MARKS.thread_root { "<mpi progress>" } else { UNKNOWN_CALL }.into()
                    });
                    let frame = Frame { module: "MPI".into(), ..Frame::named(FrameKind::MpiCall, &name) };
                    let call = Location { file: user.file.clone(), line: user.line, ..Location::of(frame) };
                    folded.child(Some(moved[parent.index()]), call)
                }
                _ => folded.child(parent.map(|parent| moved[parent.index()]), at.clone()),
            });
        }
        for metric in tree.metrics() {
            folded.charge(metric, moved.iter().copied().zip(tree.exclusive(metric)));
        }
        Some((folded, moved))
    }
}
