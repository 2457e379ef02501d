//! The code in which the latest rank spends its time beyond the mean.

use std::collections::{BTreeMap, HashMap, HashSet};

use omprun_cct::{Frame, FrameKind, Metric, NodeId, Owner, Place, Shared, Tree, ratio};

use super::context::Contexts;
use super::heaviest;
use crate::gain::Gains;

#[derive(Default)]
pub struct ExtraWork {
    /// The frame's.
    pub name: String,
    /// A region's own line, or the line of a function that has most.
    pub place: Place,
    pub contexts: Contexts,
    /// Of all the extra time.
    pub share: f64,
    /// The function below that runs most of it, if one does.
    pub mostly_in: Option<String>,
}

impl ExtraWork {
    /// Goes down from the roots for as long as one callee of the user's holds most of the extra time. It stops at a
    /// region, which is where work is handed out, and above a helper that several functions call.
    pub fn of(gains: &Gains, ranks: f64) -> Option<Self> {
        let tree = &gains.tree;
        let own = excess(gains, ranks)?;
        let (all, below) = (own.iter().sum::<f64>(), tree.inclusive(own.clone()));
        let mut children = vec![Vec::new(); tree.nodes().len()];
        tree.nodes()
            .filter_map(|node| Some((tree.parent(node)?, node)))
            .for_each(|it| children[it.0.index()].push(it.1));
        let helpers = helpers(tree);
        let mut chosen = None;
        let mut next = Vec::from_iter(tree.nodes().filter(|&node| tree.parent(node).is_none()));
        while let Some((frame, nodes, extra)) = heaviest_frame(tree, next, &below).filter(|it| it.2 > all / 2.0) {
            if chosen.is_some() && helpers.contains(frame) {
                break;
            }
            next = nodes.iter().flat_map(|node| children[node.index()].iter().copied()).collect();
            let is_code = frame.kind == FrameKind::Function || frame.kind.is_region();
            if is_code && gains.ownership[nodes[0].index()].owner == Owner::User {
                chosen = Some((frame, nodes, extra));
            }
            if frame.kind.is_region() {
                break;
            }
        }
        let (frame, nodes, extra) = chosen?;
        let (hottest, _) = heaviest(nodes.iter().map(|&node| (node, below[node.index()])))?;
        let region = gains.regions().find(|(_, stats)| {
            frame.kind.is_region() && gains.plain(&stats.contexts).keys().any(|&it| tree.location(it).frame == *frame)
        });
        let mut subtree = nodes.clone();
        let mut visited = 0;
        while let Some(&node) = subtree.get(visited) {
            subtree.extend(&children[node.index()]);
            visited += 1;
        }
        let leaf = heaviest_frame(tree, subtree, &own).filter(|(leaf, _, time)| *leaf != frame && *time > extra / 2.0);
        Some(Self {
            name: if frame.kind.is_region() { "this region".into() } else { frame.name.clone() },
            place: region.map_or_else(|| tree.location(hottest).place(), |(site, _)| site.place.clone()),
            contexts: nodes.iter().map(|&node| (node, below[node.index()])).filter(|it| it.1 > 0.0).collect(),
            share: ratio(extra, all).min(1.0),
            mostly_in: leaf.filter(|(leaf, ..)| leaf.kind.is_work()).map(|(leaf, ..)| leaf.name.clone()),
        })
    }
}

/// By node: the latest rank's wall time there, less the mean rank's. Waits count at the code that caused them.
fn excess(gains: &Gains, ranks: f64) -> Option<Vec<f64>> {
    let (tree, latest) = (&gains.tree, gains.measurement.mpi.latest.as_ref()?);
    let teams = gains.measurement.processes.iter().filter(|it| it.rank.is_some() && it.is_openmp());
    let threads = ratio(teams.clone().map(|it| it.usable_threads).sum(), teams.count() as f64);
    let [time, blame] = [Metric::Time, Metric::IdleBlame].map(|metric| tree.exclusive(metric));
    let mut excess = Vec::from_iter(time.iter().zip(blame).map(|(time, blame)| -ratio(time + blame, threads * ranks)));
    for (node, time) in &latest.thread_time {
        excess[gains.moved[node.index()].index()] += time / latest.threads;
    }
    let kind = |node| tree.location(node).frame.kind;
    for node in tree.nodes() {
        let is_unplaced = kind(node) == FrameKind::OffCpu && tree.parent(node).map(kind) == Some(FrameKind::Root);
        let is_blamed = matches!(kind(node), FrameKind::Idle | FrameKind::BarrierWait | FrameKind::TaskWait);
        if is_unplaced || is_blamed || gains.ownership[node.index()].in_mpi {
            excess[node.index()] = 0.0;
        }
    }
    Some(excess).filter(|excess| excess.iter().sum::<f64>() > 0.0)
}

fn heaviest_frame<'a>(
    tree: &'a Tree,
    nodes: Vec<NodeId>,
    costs: &[f64],
) -> Option<(&'a Shared<Frame>, Vec<NodeId>, f64)> {
    let mut frames = BTreeMap::<_, Vec<NodeId>>::new();
    nodes.into_iter().for_each(|node| frames.entry(&tree.location(node).frame).or_default().push(node));
    let weighed = frames.into_iter().map(|it| {
        let cost = it.1.iter().map(|node| costs[node.index()]).sum();
        (it, cost)
    });
    heaviest(weighed).map(|((frame, nodes), cost)| (frame, nodes, cost))
}

/// The functions that have several callers and open no region.
fn helpers(tree: &Tree) -> HashSet<&Shared<Frame>> {
    let frame = |node| &tree.location(node).frame;
    let mut callers = HashMap::new();
    let calls = tree.nodes().filter_map(|node| Some((frame(node), frame(tree.parent(node)?))));
    let shared = calls.filter(|&(callee, caller)| *callers.entry(callee).or_insert(caller) != caller);
    let drivers = super::serial::frames_above_regions(tree);
    shared.map(|(callee, _)| callee).filter(|callee| !drivers.contains(callee)).collect()
}
