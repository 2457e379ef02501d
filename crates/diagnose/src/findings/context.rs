//! A finding's calling context.

use std::collections::BTreeMap;

use omprun_cct::{FrameKind, NodeId, Owner, Place};

use crate::gain::Gains;

/// Nodes of the tree without loops, each with its part of a loss.
pub type Contexts = BTreeMap<NodeId, f64>;

/// A node of the costliest path. Calls from several lines of one function are one path.
pub fn costliest(gains: &Gains, contexts: &Contexts) -> Option<NodeId> {
    let mut paths = BTreeMap::<Vec<String>, (f64, (f64, u32, NodeId))>::new();
    for (&node, &weight) in contexts {
        let own = (weight, gains.tree.location(node).line, node);
        let (sum, most) = paths.entry(gains.tree.path(node)).or_insert((0.0, own));
        (*sum, *most) = (*sum + weight, if own > *most { own } else { *most });
    }
    super::heaviest(paths.into_values().map(|(sum, (.., node))| (node, sum))).map(|(node, _)| node)
}

/// The path for people, without its root. `…` stands for libraries' frames, for a wrapper's between the user's line and
/// its construct, and for a function's calls to itself.
pub fn shortened(gains: &Gains, node: NodeId, site: &Place) -> Vec<String> {
    let mut path = Vec::from_iter(gains.tree.ancestry(node));
    path.reverse();
    let frame = |node: &NodeId| &gains.tree.location(*node).frame;
    let at_site = path.iter().rposition(|node| frame(node).function == site.function).unwrap_or(path.len());
    let wrapped_until = path.iter().rposition(|node| frame(node).kind.is_construct()).unwrap_or(0);
    let mut names = Vec::<String>::new();
    for (position, node) in path.iter().enumerate().filter(|(_, node)| frame(node).kind != FrameKind::Root) {
        let is_users =
            gains.ownership[node.index()].owner == Owner::User && !(at_site + 1..wrapped_until).contains(&position);
        let repeats = position > 0 && frame(&path[position - 1]) == frame(node);
        let name = if (is_users && !repeats) || position + 1 == path.len() { &frame(node).name } else { "…" };
        if names.last().is_none_or(|last| name != "…" || last != name) {
            names.push(name.to_owned());
        }
    }
    names
}
