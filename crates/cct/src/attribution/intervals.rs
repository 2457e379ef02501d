//! Sorts a team's samples by the barrier that followed them, and then by the piece of code that they fell into.
//!
//! Functions and loops that have a barrier inside belong to no one interval. A piece is the outermost loop below those,
//! or code that one thread runs alone.

use std::collections::BTreeMap;

use omprun_format::read::Profile;
use omprun_format::vocabulary::NodeKind;
use rustc_hash::{FxHashMap, FxHashSet};

use super::constructs::Teams;
use super::layout::Layout;
use super::time::Times;
use crate::{Activity, ConstructStats, Frame, FrameKind, NodeId, Shared, Tree, ratio};

/// Some of one thread's samples at one node.
#[derive(Clone, Copy)]
pub struct Sampled {
    pub thread: u32,
    pub leaf: NodeId,
    pub count: f64,
    pub cpu: f64,
    pub wall: f64,
    /// Teammates' waiting that they saw.
    pub idle: f64,
}

/// The samples of a region in one context, by the recorded node of their barrier where that is known.
pub type Intervals = BTreeMap<(u32, Option<u32>), Vec<Sampled>>;

pub fn of(profile: &Profile, layout: &Layout, times: &Times, teams: &Teams) -> Intervals {
    let mut links = FxHashMap::<(u64, u64), Vec<(u32, f64)>>::default();
    for it in
        profile.interval_samples.iter().filter(|it| profile.nodes[it.barrier as usize].kind == NodeKind::BarrierWait)
    {
        links.entry((it.thread, it.node)).or_default().push((layout.barrier_of(it.barrier as u32), it.count as f64));
    }
    let mut only_barriers = FxHashMap::<u32, Option<u32>>::default();
    for (barrier, region) in barriers(profile, layout).filter(|(barrier, _)| layout.barrier_of(*barrier) == *barrier) {
        only_barriers.entry(region).and_modify(|only| *only = None).or_insert(Some(barrier));
    }
    let mut intervals = Intervals::new();
    for record in &profile.samples {
        let (slot, cost) = (&layout.slots[record.node as usize], &times.all[record.node as usize]);
        let in_implicit_task = slot.region == Some(slot.account) && slot.activity != Activity::Profiler;
        let Some(region) = teams.get(&slot.account).filter(|_| in_implicit_task).map(|team| team.waiting_team) else {
            continue;
        };
        let (count, cpu) = (record.count as f64, (record.cpu_ns + record.asleep_ns) as f64);
        let wall = cost.time.total() * ratio(count, cost.samples);
        let mut add = |barrier, share: f64| {
            let [count, cpu, wall, idle] = [count, cpu, wall, record.idle_ns as f64].map(|all| all * share);
            let sampled = Sampled { thread: record.thread as u32, leaf: slot.leaf, count, cpu, wall, idle };
            intervals.entry((region, barrier)).or_default().push(sampled);
        };
        match links.get(&(record.thread, record.node)) {
            Some(links) => {
                let all: f64 = links.iter().map(|(_, count)| count).sum();
                links.iter().for_each(|&(barrier, count)| add(Some(barrier), ratio(count, all)));
            }
            None => add(only_barriers.get(&region).copied().flatten(), 1.0),
        }
    }
    intervals
}

/// Timestamps say how much work each barrier's intervals had, so samples only have to divide that among its pieces.
pub fn fit_to_timestamps(intervals: &mut Intervals, teams: &Teams, barriers: &BTreeMap<u32, ConstructStats>) {
    let wall = |samples: &[Sampled]| samples.iter().map(|it| it.wall).sum::<f64>();
    for (&(region, barrier), samples) in intervals {
        let Some((team, barrier)) = teams.get(&region).zip(barrier.and_then(|barrier| barriers.get(&barrier))) else {
            continue;
        };
        let losses = barrier.losses;
        let work = barrier.durations.sum * team.stats.team_size() - losses.imbalance - losses.scheduling;
        // The work in tasks and in nested teams has no samples here.
        if work > 0.0 && losses.starved == 0.0 && team.members_time() >= 0.9 * team.stats.team_time {
            let factor = ratio(work, wall(samples));
            samples.iter_mut().for_each(|it| it.wall *= factor);
        }
    }
}

/// Each with its region.
fn barriers<'a>(profile: &'a Profile, layout: &'a Layout) -> impl Iterator<Item = (u32, u32)> + 'a {
    let nodes = (0..).zip(&profile.nodes).filter(|(_, node)| node.kind == NodeKind::BarrierWait);
    nodes.filter_map(|(position, _)| Some((position, layout.slots[position as usize].region?)))
}

/// Samples that share a frame.
pub struct Piece {
    /// The outermost node that is serial, or the outermost loop, or `None` for the rest of the interval.
    pub node: Option<NodeId>,
    pub is_serial: bool,
    pub samples: Vec<Sampled>,
}

impl Piece {
    pub fn sum(&self, of: impl Fn(&Sampled) -> f64) -> f64 {
        self.samples.iter().map(of).sum()
    }
}

/// A barrier interval in all contexts of its region: the addresses of the region's body and of the barrier's call.
type CodeInterval = (u64, Option<u64>);

pub struct Pieces<'a> {
    profile: &'a Profile,
    tree: &'a Tree,
    layout: &'a Layout,
    /// By region: the frames that have one of its barriers inside.
    holders: FxHashMap<u32, FxHashSet<&'a Shared<Frame>>>,
    /// By region and leaf: see [`Self::down_to_a_loop`].
    paths: FxHashMap<(u32, NodeId), Vec<NodeId>>,
    /// For the frames of those paths. One context alone may have too few samples to judge by.
    company: FxHashMap<(CodeInterval, &'a Shared<Frame>), Company>,
}

/// Whether the threads that ran some code had working teammates.
struct Company {
    sole_thread: Option<u32>,
    samples: f64,
    /// The waiting that the samples saw, and what they would have seen if all teammates had waited.
    idle: f64,
    most_idle: f64,
}

/// Code that threads run by turns is serial if the teammates wait for this share of it. Half of that will do for code
/// that only one thread runs, since the others may have some work meanwhile.
const ALONE: f64 = 0.85;
/// Fewer samples than this may all be one thread's by chance.
const LEAST_SAMPLES: f64 = 4.0;

impl<'a> Pieces<'a> {
    pub fn new(profile: &'a Profile, layout: &'a Layout, tree: &'a Tree, intervals: &Intervals, teams: &Teams) -> Self {
        let (holders, paths, company) = Default::default();
        let mut new = Self { profile, tree, layout, holders, paths, company };
        for (barrier, region) in barriers(profile, layout) {
            // Under GCC, the call may seem to be in a function that was inlined just before it.
            let path = new.below(region, layout.slots[barrier as usize].user);
            let path = Vec::from_iter(path.skip_while(|&node| tree.location(node).inlined));
            new.holders.entry(region).or_default().extend(path.into_iter().map(|node| &tree.location(node).frame));
        }
        for (&(region, barrier), samples) in intervals {
            let (code, team) =
                (new.in_code(region, barrier), teams.get(&region).map_or(1.0, |it| it.stats.team_size()));
            for sampled in samples {
                if !new.paths.contains_key(&(region, sampled.leaf)) {
                    new.paths.insert((region, sampled.leaf), new.down_to_a_loop(region, sampled.leaf));
                }
                for &node in &new.paths[&(region, sampled.leaf)] {
                    let first = Company { sole_thread: Some(sampled.thread), samples: 0.0, idle: 0.0, most_idle: 0.0 };
                    let company = new.company.entry((code, &tree.location(node).frame)).or_insert(first);
                    company.sole_thread.take_if(|thread| *thread != sampled.thread);
                    company.samples += sampled.count;
                    company.idle += sampled.idle;
                    company.most_idle += sampled.cpu * (team - 1.0);
                }
            }
        }
        new
    }

    fn in_code(&self, region: u32, barrier: Option<u32>) -> CodeInterval {
        let node = |node: u32| &self.profile.nodes[node as usize];
        (node(region).address, barrier.and_then(|barrier| Some(node(node(barrier).parent?).address)))
    }

    /// From the node up to just below the region.
    pub fn below(&self, region: u32, node: NodeId) -> impl Iterator<Item = NodeId> + use<'a> {
        let (tree, region) = (self.tree, &self.tree.location(self.layout.slots[region as usize].user).frame);
        tree.ancestry(node).take_while(move |&node| tree.location(node).frame != *region)
    }

    /// `may_be_serial` is asked about a loop that only one thread was seen in, with that thread.
    pub fn of(
        &self,
        (region, barrier): (u32, Option<u32>),
        samples: &[Sampled],
        may_be_serial: impl Fn(NodeId, Option<u32>) -> bool,
    ) -> Vec<Piece> {
        let (frame, code) = (|node: NodeId| &self.tree.location(node).frame, self.in_code(region, barrier));
        let is_serial = |node: NodeId| {
            let Company { sole_thread, samples, idle, most_idle } = self.company[&(code, frame(node))];
            samples >= LEAST_SAMPLES
                && idle > 0.0
                && idle >= if sole_thread.is_some() { ALONE / 2.0 } else { ALONE } * most_idle
                && (frame(node).kind != FrameKind::Loop || may_be_serial(node, sole_thread))
        };
        let mut serial = FxHashMap::<&Shared<Frame>, bool>::default();
        let mut pieces = BTreeMap::<Option<&Shared<Frame>>, Piece>::new();
        for sampled in samples {
            let path = &self.paths[&(region, sampled.leaf)];
            let alone =
                path.iter().copied().find(|&node| *serial.entry(frame(node)).or_insert_with(|| is_serial(node)));
            let node = alone.or(path.last().copied().filter(|&node| frame(node).kind == FrameKind::Loop));
            let new = || Piece { node, is_serial: alone.is_some(), samples: Vec::new() };
            pieces.entry(node.map(frame)).or_insert_with(new).samples.push(*sampled);
        }
        pieces.into_values().collect()
    }

    /// The functions that hold no barrier, from the outermost on, and the first such loop.
    fn down_to_a_loop(&self, region: u32, leaf: NodeId) -> Vec<NodeId> {
        let frame = |node: &NodeId| &self.tree.location(*node).frame;
        let holds_barrier = |node: &NodeId| self.holders.get(&region).is_some_and(|all| all.contains(frame(node)));
        let mut path = Vec::from_iter(self.below(region, leaf).take_while(|node| !holds_barrier(node)));
        path.retain(|node| matches!(frame(node).kind, FrameKind::Function | FrameKind::Loop));
        path.reverse();
        path.truncate(path.iter().position(|node| frame(node).kind == FrameKind::Loop).map_or(path.len(), |at| at + 1));
        path
    }
}
