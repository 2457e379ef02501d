//! Losses that are read off the tree, gathered by the user's line.

use std::collections::BTreeMap;

use omprun_cct::{ConstructStats, FrameKind, Metric, NodeId, Owner, Place, Site, ratio};

use super::context::Contexts;
use super::locks::uncrowded;
use super::{Candidate, heaviest};
use crate::gain::Gains;

/// One line's part of a loss.
#[derive(Default)]
pub struct Spot {
    /// Nanoseconds of thread time.
    pub time: f64,
    /// Teammates' waiting for that time.
    pub kept_waiting: f64,
    pub gain_s: f64,
    /// The user's nodes.
    pub contexts: Contexts,
    /// By the library's function that the user called.
    pub calls: BTreeMap<String, f64>,
}

impl Spot {
    pub fn main_call(&self) -> Option<&str> {
        heaviest(self.calls.iter().map(|(name, time)| (name.as_str(), *time))).map(|(name, _)| name)
    }

    pub fn locate(self, place: Place, candidate: Candidate) -> Candidate {
        Candidate { place, gain_s: self.gain_s, contexts: self.contexts, ..candidate }
    }
}

/// All by the nodes of [`Gains::tree`].
pub struct Spots<'a> {
    pub gains: &'a Gains<'a>,
    /// Exclusive.
    pub time: Vec<f64>,
    /// The innermost one.
    pub regions: Vec<Option<(&'a Site, &'a ConstructStats)>>,
    kept_waiting: Vec<f64>,
}

impl<'a> Spots<'a> {
    pub fn of(gains: &'a Gains<'a>) -> Self {
        let tree = &gains.tree;
        // A region has a node for each line of its body.
        let key = |node| (tree.parent(node), &tree.location(node).frame);
        let mut known = BTreeMap::new();
        for (site, stats) in gains.regions() {
            known.extend(gains.plain(&stats.contexts).into_keys().map(|node| (key(node), (site, stats))));
        }
        let mut regions = Vec::with_capacity(tree.nodes().len());
        for node in tree.nodes() {
            let own = tree.location(node).frame.kind.is_region().then(|| known.get(&key(node)).copied());
            regions.push(own.flatten().or_else(|| regions[tree.parent(node)?.index()]));
        }
        let blames = tree.exclusive(Metric::IdleBlame).into_iter().zip(tree.exclusive(Metric::SerialBlame));
        let kept_waiting = blames.map(|(all, serial)| (all - serial).max(0.0)).collect();
        Self { gains, time: tree.exclusive(Metric::Time), regions, kept_waiting }
    }

    /// The outermost function of a library's, if the node is in one.
    pub fn call(&self, node: NodeId) -> Option<NodeId> {
        let (tree, ownership) = (&self.gains.tree, &self.gains.ownership);
        let below_user = tree.ancestry(node).take_while(|it| ownership[it.index()].owner != Owner::User);
        below_user.filter(|&it| tree.location(it).frame.kind == FrameKind::Function).last()
    }

    /// `lost` gives the part of a node's own time that is lost.
    pub fn by_line(&self, lost: impl Fn(NodeId) -> f64) -> BTreeMap<Place, Spot> {
        let Self { gains, .. } = self;
        let mut spots = BTreeMap::<Place, Spot>::new();
        for (node, time) in gains.tree.nodes().map(|node| (node, lost(node))).filter(|(_, time)| *time > 0.0) {
            let user = gains.ownership[node.index()].user;
            let spot = spots.entry(gains.tree.location(user).place()).or_default();
            let kept_waiting = self.kept_waiting[node.index()] * ratio(time, self.time[node.index()]).min(1.0);
            let is_serial =
                || gains.tree.ancestry(node).any(|it| gains.tree.location(it).frame.name == "<program root>");
            spot.gain_s += match self.regions[node.index()].map(|(_, stats)| stats) {
                None if is_serial() => gains.wall(time, 1.0),
                region => gains.in_region((time + kept_waiting) * uncrowded(gains, region), region),
            };
            (spot.time, spot.kept_waiting) = (spot.time + time, spot.kept_waiting + kept_waiting);
            *spot.contexts.entry(user).or_default() += time;
            if let Some(call) = self.call(node) {
                *spot.calls.entry(plain_name(&gains.tree.location(call).frame.name).into()).or_default() += time;
            }
        }
        spots
    }

    /// The nodes in one of these functions of the C library's.
    pub fn in_libc(&self, names: &[&str]) -> Vec<bool> {
        let tree = &self.gains.tree;
        let mut inside = Vec::with_capacity(tree.nodes().len());
        for node in tree.nodes() {
            let frame = &tree.location(node).frame;
            let is_libc = ["libc.", "libc-", "libpthread"].iter().any(|name| frame.module.starts_with(name));
            let is_below = tree.parent(node).is_some_and(|parent| inside[parent.index()]);
            inside.push(is_below || (is_libc && names.contains(&plain_name(&frame.name))));
        }
        inside
    }
}

/// As the user calls it. The C library's debug file has names such as `__GI___libc_malloc`.
fn plain_name(name: &str) -> &str {
    let prefixes = ["__GI_", "__libc_", "_IO_new_", "_IO_"];
    prefixes.iter().fold(name, |name, prefix| name.strip_prefix(prefix).unwrap_or(name)).trim_start_matches('_')
}
