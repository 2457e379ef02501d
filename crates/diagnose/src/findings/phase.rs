//! The part of a run that repeats, and what comes before and after it. A test run is short, so its set-up looks large.
//!
//! That part is the costliest outermost loop around a region or a barrier that each process passed several times.

use std::collections::BTreeSet;

use omprun_cct::{ConstructKind, FrameKind, Metric, NodeId, Owner, Place};
use serde::Serialize;

use super::context::Contexts;
use crate::gain::Gains;

const LEAST_PASSES: f64 = 3.0;
/// A finding is in a phase if this much of its loss is.
const NEARLY_ALL: f64 = 0.9;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    Before,
    Repeating,
    After,
    /// Before or after; there are no lines to tell.
    Outside,
}

pub struct RepeatingPart {
    pub place: Place,
    /// The frame's name, as `--focus` takes it.
    pub name: String,
    pub elapsed_s: f64,
    /// By node of the tree without loops.
    is_inside: Vec<bool>,
    /// In that tree, from the root to the function that holds the loop, which is at the loop's line.
    path: Vec<NodeId>,
}

impl RepeatingPart {
    pub fn of(gains: &Gains) -> Option<Self> {
        let (measurement, tree) = (gains.measurement, &gains.measurement.tree);
        let frame = |node: NodeId| &tree.location(node).frame;
        let teams = measurement.processes.iter().filter(|process| process.is_openmp()).count().max(1) as f64;
        let repeated = measurement.constructs.iter().filter(|(construct, stats)| {
            (construct.site.kind.is_region() || construct.site.kind == ConstructKind::Barrier)
                && stats.durations.count >= LEAST_PASSES * teams
        });
        let outermost = |&node: &NodeId| tree.ancestry(node).filter(|&node| frame(node).kind == FrameKind::Loop).last();
        let loops: BTreeSet<_> =
            repeated.flat_map(|(_, stats)| stats.contexts.keys().filter_map(outermost)).map(frame).collect();
        let [time, idle] = [Metric::Time, Metric::SerialBlame].map(|metric| tree.inclusive(tree.exclusive(metric)));
        // A loop has a node for each of its lines.
        let mut nodes = loops.into_iter().map(|chosen| {
            let nodes =
                Vec::from_iter(tree.nodes().filter(|&node| frame(node) == chosen && outermost(&node) == Some(node)));
            let cost: f64 = nodes.iter().map(|node| time[node.index()] + idle[node.index()]).sum();
            (nodes, cost)
        });
        let (nodes, cost) = super::heaviest(&mut nodes)?;
        let main = super::heaviest(nodes.iter().map(|&node| (node, time[node.index()])))?.0;
        let mut in_loop = vec![false; tree.nodes().len()];
        nodes.iter().for_each(|node| in_loop[node.index()] = true);
        let mut is_inside = vec![false; gains.tree.nodes().len()];
        for node in tree.nodes() {
            in_loop[node.index()] |= tree.parent(node).is_some_and(|parent| in_loop[parent.index()]);
            is_inside[gains.moved[node.index()].index()] |= in_loop[node.index()];
        }
        let mut path = Vec::from_iter(gains.tree.ancestry(gains.moved[tree.parent(main)?.index()]));
        path.reverse();
        let (place, name) = (frame(main).place(), frame(main).name.clone());
        Some(Self { place, name, elapsed_s: gains.wall(cost, gains.threads), is_inside, path })
    }

    pub fn phase(&self, gains: &Gains, contexts: &Contexts) -> Option<Phase> {
        let phases = Vec::from_iter(contexts.iter().map(|(&node, &weight)| (self.phase_at(gains, node), weight)));
        let share = |is_wanted: &dyn Fn(Phase) -> bool| {
            let wanted: f64 = phases.iter().filter(|it| it.0.is_some_and(is_wanted)).map(|it| it.1).sum();
            omprun_cct::ratio(wanted, contexts.values().sum())
        };
        let once = [Phase::Before, Phase::After].into_iter().find(|&phase| share(&|it| it == phase) >= NEARLY_ALL);
        once.or((share(&|it| it != Phase::Repeating) >= NEARLY_ALL).then_some(Phase::Outside))
            .or((share(&|it| it == Phase::Repeating) > 0.5).then_some(Phase::Repeating))
    }

    fn phase_at(&self, gains: &Gains, node: NodeId) -> Option<Phase> {
        if self.is_inside[node.index()] {
            return Some(Phase::Repeating);
        }
        let mut path = Vec::from_iter(gains.tree.ancestry(node));
        path.reverse();
        let at = |node: &NodeId| gains.tree.location(*node);
        let shared = path.iter().zip(&self.path).take_while(|(own, loops)| at(own).frame == at(loops).frame);
        let mut shared = Vec::from_iter(shared.skip(1));
        // The loops of an interpreter or a library are not known, and may call both parts by turns.
        let parting = shared.iter().position(|(own, loops)| own != loops).map_or(shared.len(), |position| position + 1);
        shared.truncate(parting);
        let (own, loops) = shared
            .last()
            .filter(|_| shared.iter().all(|(own, _)| gains.ownership[own.index()].owner == Owner::User))?;
        let (own, loops) = (at(own), at(loops));
        Some(match own.line.cmp(&loops.line) {
            _ if own.line == 0 || loops.line == 0 || own.file != loops.file => Phase::Outside,
            std::cmp::Ordering::Less => Phase::Before,
            std::cmp::Ordering::Greater => Phase::After,
            // A region that holds the loop is at its pragma until it runs a line.
            std::cmp::Ordering::Equal => return None,
        })
        .filter(|_| !at(&node).frame.kind.is_construct() || !self.path.iter().any(|it| at(it).frame == at(&node).frame))
    }
}
