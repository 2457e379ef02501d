//! `serial`: code that keeps workers idle.

use std::collections::{BTreeMap, HashSet};

use omprun_cct::{ConstructStats, Frame, FrameKind, Location, Metric, NodeId, Owner, Ownership, Shared, Tree};

use super::{Candidate, FindingKind, heaviest};
use crate::gain::Gains;
use crate::preemption::preempted_share_outside_regions;
use crate::units::{counted, duration};

#[derive(Default)]
struct Culprit<'a> {
    lines: BTreeMap<&'a Location, f64>,
    contexts: BTreeMap<NodeId, f64>,
    /// More idle time, which is left out because the thread was waiting for a CPU.
    preempted: f64,
    /// The functions that the samples ended in, or through which they entered a library, and whether that is MPI.
    leaves: BTreeMap<(&'a Shared<Frame>, bool), f64>,
}

pub(super) fn candidates(gains: &Gains) -> Vec<Candidate> {
    let tree = &gains.tree;
    let asleep = 1.0 - preempted_share_outside_regions(gains.measurement);
    let mut culprits = BTreeMap::<&Shared<Frame>, Culprit>::new();
    let ownership = &gains.ownership;
    let reported = reported_at(tree, ownership);
    let is_mpis = super::mpi::charged_to_mpi(gains);
    let mut entries: Vec<Option<NodeId>> = Vec::with_capacity(tree.nodes().len());
    for ((node, blame), reported) in tree.nodes().zip(tree.exclusive(Metric::SerialBlame)).zip(reported) {
        let (frame, location) = (&tree.location(node).frame, tree.location(reported));
        let in_library = frame.kind == FrameKind::Function && ownership[node.index()].owner != Owner::User;
        let entry = tree.parent(node).and_then(|parent| entries[parent.index()]).or(in_library.then_some(node));
        let entry = entry.filter(|_| node != reported);
        entries.push(entry);
        let preempted = if frame.kind == FrameKind::OffCpu { blame * (1.0 - asleep) } else { 0.0 };
        let blame = match frame.kind {
            FrameKind::OffCpu => (blame * asleep).round(),
            kind if kind.is_work() => blame,
            _ => 0.0,
        };
        if blame > 0.0 && !is_mpis(node) {
            let culprit = culprits.entry(&location.frame).or_default();
            culprit.preempted += preempted;
            *culprit.lines.entry(location).or_default() += blame;
            *culprit.contexts.entry(reported).or_default() += blame;
            let leaf = entry.unwrap_or(node);
            *culprit.leaves.entry((&tree.location(leaf).frame, ownership[node.index()].in_mpi)).or_default() += blame;
        }
    }
    culprits.into_values().filter_map(|culprit| candidate(gains, culprit)).collect()
}

/// For each node, the node that its serial time is reported at: the outermost function of the user's that is wholly
/// serial. A library's function, or a helper that also runs in regions, is reported at the line that calls it.
pub(crate) fn reported_at(tree: &Tree, ownership: &[Ownership]) -> Vec<NodeId> {
    let (drivers, helpers) = (frames_above_regions(tree), frames_in_regions(tree));
    // Each with whether it is final for the nodes below.
    let mut places: Vec<(NodeId, bool)> = Vec::with_capacity(tree.nodes().len());
    for node in tree.nodes() {
        let frame = &tree.location(node).frame;
        let is_users = ownership[node.index()].owner == Owner::User;
        places.push(match tree.parent(node).map(|parent| places[parent.index()]) {
            None => (node, false),
            Some((place, true)) => (place, true),
            Some(_) if frame.kind.is_region() => (node, true),
            Some(above) if frame.kind != FrameKind::Function => above,
            Some(_) if drivers.contains(frame) => (node, false),
            Some((place, _)) if tree.location(place).frame.kind != FrameKind::Function => (node, true),
            Some((place, _)) => (if is_users && !helpers.contains(frame) { node } else { place }, true),
        });
    }
    places.into_iter().map(|(place, _)| place).collect()
}

pub(super) fn frames_above_regions(tree: &Tree) -> HashSet<&Shared<Frame>> {
    let is_region = |node| f64::from(u8::from(tree.location(node).frame.kind.is_region()));
    let regions_below = tree.inclusive(tree.nodes().map(is_region).collect());
    tree.nodes().filter(|node| regions_below[node.index()] > 0.0).map(|node| &tree.location(node).frame).collect()
}

fn frames_in_regions(tree: &Tree) -> HashSet<&Shared<Frame>> {
    let mut inside = Vec::with_capacity(tree.nodes().len());
    for node in tree.nodes() {
        inside
            .push(tree.location(node).frame.kind.is_region() || tree.parent(node).is_some_and(|it| inside[it.index()]));
    }
    tree.nodes().filter(|node| inside[node.index()]).map(|node| &tree.location(node).frame).collect()
}

fn candidate(gains: &Gains, culprit: Culprit) -> Option<Candidate> {
    let tree = &gains.tree;
    let idle: f64 = culprit.lines.values().sum();
    let (location, _) = heaviest(culprit.lines)?;
    let ((leaf, in_mpi), leaf_idle) = heaviest(culprit.leaves)?;
    let (frame, mut place) = (&location.frame, location.place());
    let mut written_at = None;
    let workers = (gains.threads - 1.0).max(1.0);
    let (alone, idlers) = (duration(gains.wall(idle, workers)), counted(workers, "worker"));
    let (evidence, remedy) = if frame.kind.is_region() {
        (place.file, place.line) = (frame.file.clone(), frame.line);
        let is_here = |stats: &ConstructStats| {
            gains.plain(&stats.contexts).keys().any(|&node| tree.location(node).frame == *frame)
        };
        let region = gains.regions().find(|(_, stats)| is_here(stats));
        if let Some((site, stats)) = region {
            (place, written_at) = (site.place.clone(), stats.written_at.clone());
        }
        let team = region.map_or(1.0, |(_, stats)| stats.usual_team());
        (
            format!("this region runs on {team:.0} of the {}", counted(gains.threads, "thread")),
            "check its if and num_threads clauses, and OMP_DYNAMIC",
        )
    } else if leaf.kind == FrameKind::OffCpu && frame.kind == FrameKind::Root {
        let delay = match culprit.preempted > 0.01 * idle {
            true => format!(", and waits about {} more for a CPU", duration(gains.wall(culprit.preempted, workers))),
            false => String::new(),
        };
        (
            format!("the main thread sleeps or does I/O for {alone} outside any region, with {idlers} idle{delay}"),
            "measure with `omprun -e realtime` to see where, then shorten it or overlap it with work",
        )
    } else {
        let mostly = match leaf.kind {
            _ if leaf == frame || leaf_idle < idle / 2.0 => String::new(),
            FrameKind::OffCpu => ", mostly asleep or in I/O".into(),
            _ => format!(", mostly in {}", leaf.name),
        };
        let remedy = match in_mpi && !mostly.is_empty() {
            true => "even out the ranks' work before this call, or overlap the communication with a region",
            false => "parallelize it, or make it shorter",
        };
        (format!("{} runs serially for {alone}{mostly}, with {idlers} idle", frame.name), remedy)
    };
    let gain_s = gains.wall(idle, gains.threads);
    Some(Candidate {
        place,
        written_at,
        gain_s,
        contexts: culprit.contexts,
        ..Candidate::new(FindingKind::Serial, evidence, remedy)
    })
}
