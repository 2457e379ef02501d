//! `serial`: code that keeps workers idle.

use std::collections::{BTreeMap, HashSet};

use omprun_cct::{Activity, Frame, FrameKind, Location, Measurement, Metric, NodeId, Role, Shared, Tree, ratio};

use super::{Candidate, FindingKind, heaviest};
use crate::gain::Gains;
use crate::units::{counted, duration};

#[derive(Default)]
struct Culprit<'a> {
    lines: BTreeMap<&'a Location, f64>,
    contexts: BTreeMap<NodeId, f64>,
    /// The functions that the samples ended in, or through which they entered a library.
    leaves: BTreeMap<&'a Shared<Frame>, f64>,
}

pub(super) fn candidates(gains: &Gains) -> Vec<Candidate> {
    let tree = &gains.measurement.tree;
    let asleep = 1.0 - preempted_share(gains.measurement);
    let mut culprits = BTreeMap::<&Shared<Frame>, Culprit>::new();
    let mut entries: Vec<Option<&Shared<Frame>>> = Vec::with_capacity(tree.nodes().len());
    for ((node, blame), owner) in tree.nodes().zip(tree.exclusive(Metric::SerialBlame)).zip(owners(gains.measurement)) {
        let (frame, location) = (&tree.location(node).frame, tree.location(owner));
        let in_library = frame.kind == FrameKind::Function && frame.module != location.frame.module;
        let entry = tree.parent(node).filter(|_| node != owner).and_then(|parent| entries[parent.index()]);
        let entry = entry.or(in_library.then_some(frame));
        entries.push(entry);
        let blame = match frame.kind {
            FrameKind::OffCpu => (blame * asleep).round(),
            kind if kind.is_work() => blame,
            _ => 0.0,
        };
        if blame > 0.0 {
            let culprit = culprits.entry(&location.frame).or_default();
            *culprit.lines.entry(location).or_default() += blame;
            *culprit.contexts.entry(owner).or_default() += blame;
            *culprit.leaves.entry(entry.unwrap_or(frame)).or_default() += blame;
        }
    }
    culprits.into_values().filter_map(|culprit| candidate(gains, culprit)).collect()
}

/// Of the main threads' time off the CPU. That part is the machine's doing, and not the code's.
fn preempted_share(measurement: &Measurement) -> f64 {
    let mains = || measurement.processes.iter().flat_map(|it| &it.threads).filter(|thread| thread.role == Role::Main);
    ratio(mains().map(|thread| thread.run_delay).sum(), mains().map(|it| it.time[Activity::OffCpu]).sum()).min(1.0)
}

/// For each node, the node that its serial time is reported at: the outermost function of the user's that is wholly
/// serial. A library's function, or a helper that also runs in regions, is reported at the line that calls it.
fn owners(measurement: &Measurement) -> Vec<NodeId> {
    let tree = &measurement.tree;
    let (drivers, helpers) = (frames_above_regions(tree), frames_in_regions(tree));
    let modules: HashSet<_> = drivers.iter().map(|frame| &frame.module).collect();
    let is_users = |location: &Location| {
        let in_system_header = location.file.as_ref().is_some_and(|file| file.contains("/include/c++/"));
        modules.contains(&location.frame.module) && !in_system_header
    };
    let mut owners: Vec<(NodeId, bool)> = Vec::with_capacity(tree.nodes().len());
    for node in tree.nodes() {
        let location = tree.location(node);
        let frame = &location.frame;
        owners.push(match tree.parent(node).map(|parent| owners[parent.index()]) {
            None => (node, false),
            Some((owner, true)) => (owner, true),
            Some(_) if frame.kind.is_region() => (node, true),
            Some(above) if frame.kind != FrameKind::Function => above,
            Some(_) if drivers.contains(frame) => (node, false),
            Some((owner, _)) if tree.location(owner).frame.kind != FrameKind::Function => (node, true),
            Some((owner, _)) => (if is_users(location) && !helpers.contains(frame) { node } else { owner }, true),
        });
    }
    owners.into_iter().map(|(owner, _)| owner).collect()
}

fn frames_above_regions(tree: &Tree) -> HashSet<&Shared<Frame>> {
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
    let tree = &gains.measurement.tree;
    let idle: f64 = culprit.lines.values().sum();
    let (location, _) = heaviest(culprit.lines)?;
    let (leaf, leaf_idle) = heaviest(culprit.leaves)?;
    let most = culprit.contexts.values().copied().fold(0.0, f64::max);
    let context = culprit.contexts.iter().filter(|it| *it.1 == most).map(|(&node, _)| tree.path(node)).min()?;
    let (frame, mut place) = (&location.frame, location.place());
    let workers = (gains.threads - 1.0).max(1.0);
    let (alone, idlers) = (duration(gains.wall(idle, workers)), counted(workers, "worker"));
    let (evidence, remedy) = if frame.kind.is_region() {
        (place.file, place.line) = (frame.file.clone(), frame.line);
        let team = gains.regions().find(|(site, _)| site.place == place).map_or(1.0, |(_, stats)| stats.team_size());
        (
            format!("this region runs on {team:.0} of the {}", counted(gains.threads, "thread")),
            "check its if and num_threads clauses, and OMP_DYNAMIC",
        )
    } else if leaf.kind == FrameKind::OffCpu && frame.kind == FrameKind::Root {
        (
            format!("the main thread sleeps or does I/O for {alone} outside any region, with {idlers} idle"),
            "measure with `omprun -e realtime` to see where, then shorten it or overlap it with work",
        )
    } else {
        let mostly = match leaf.kind {
            _ if leaf == frame || leaf_idle < idle / 2.0 => String::new(),
            FrameKind::OffCpu => ", mostly asleep or in I/O".into(),
            _ => format!(", mostly in {}", leaf.name),
        };
        let in_mpi = !mostly.is_empty() && leaf.name.to_lowercase().trim_start_matches('p').starts_with("mpi_");
        let remedy = match in_mpi {
            true => "even out the ranks' work before this call, or overlap the communication with a region",
            false => "parallelize it, or make it shorter",
        };
        (format!("{} runs serially for {alone}{mostly}, with {idlers} idle", frame.name), remedy)
    };
    let gain_s = gains.wall(idle, gains.threads);
    Some(Candidate { kind: FindingKind::Serial, place, gain_s, evidence, remedy: remedy.into(), context })
}
