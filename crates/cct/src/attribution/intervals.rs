//! Sorts a team's samples by the barrier that followed them, and sums those that have the same frames.

use std::collections::BTreeMap;

use omprun_format::read::Profile;
use omprun_format::record::{IntervalSamples, Samples};
use omprun_format::vocabulary::NodeKind;
use rustc_hash::FxHashMap;

use super::accounts::float;
use super::by_node::ByNode;
use super::constructs::Teams;
use super::layout::Layout;
use super::sites::Sites;
use super::time::Times;
use crate::{Activity, ConstructStats, NodeId, ratio};

/// Some of one thread's samples.
#[derive(Clone, Copy)]
pub struct Load {
    pub thread: u32,
    pub count: f64,
    pub cpu: f64,
}

/// An interval's samples at the nodes that are alike.
pub struct Sampled {
    /// The first of those nodes to have a record.
    pub leaf: NodeId,
    pub count: f64,
    pub cpu: f64,
    pub wall: f64,
    /// Teammates' waiting that they saw.
    pub idle: f64,
    /// Never empty. Entries for the same thread add up.
    pub loads: Vec<Load>,
}

impl Sampled {
    pub fn sole_thread(&self) -> Option<u32> {
        Some(self.loads[0].thread).filter(|&first| self.loads.iter().all(|load| load.thread == first))
    }
}

/// The recorded nodes of a region in one context, and of its barrier where that is known.
pub type IntervalId = (u32, Option<u32>);

pub type Intervals = BTreeMap<IntervalId, Vec<Sampled>>;

/// The position of a sum that belongs to no interval. Adding to it is quicker than a branch that cannot be predicted.
const OUTSIDE: u32 = 0;
/// In place of a position: each of the node's records has its own.
const BY_LINKS: u32 = u32::MAX;

pub fn of(sites: &Sites, times: &Times) -> Intervals {
    let Sites { profile, layout, .. } = *sites;
    let (links, mut sums) = (Links::of(profile), Sums::new(sites));
    // By recorded node: the position of the sum that takes its samples.
    let mut routes = vec![OUTSIDE; profile.nodes.len()];
    profile.interval_samples.iter().for_each(|link| routes[link.node as usize] = BY_LINKS);
    for (node, ((slot, cost), route)) in layout.slots.iter().zip(&times.all).zip(&mut routes).enumerate() {
        if slot.region != Some(slot.account) || slot.activity == Activity::Profiler {
            *route = OUTSIDE;
        } else if *route != BY_LINKS {
            *route = sums.position(node, None);
            sums.all[*route as usize].wall += if cost.samples > 0.0 { cost.time.total() } else { 0.0 };
            sums.all[*route as usize].idle += cost.idle_seen;
        }
    }
    for record in &profile.samples {
        match routes[record.node as usize] {
            BY_LINKS => sums.add_by_links(record, &links, times),
            position => sums.add_load(position, record, 1.0),
        }
    }
    sums.into_intervals()
}

/// The records that say which barriers followed a thread's samples at a node, as a chain for each.
struct Links<'a> {
    records: &'a [IntervalSamples],
    /// By thread and node.
    last: FxHashMap<(u32, u32), u32>,
    earlier: Vec<Option<u32>>,
}

impl<'a> Links<'a> {
    fn of(profile: &'a Profile) -> Self {
        let records = &profile.interval_samples[..];
        let mut last = FxHashMap::with_capacity_and_hasher(records.len(), Default::default());
        let earlier = (0..).zip(records).map(|(position, it)| {
            let is_barrier = profile.nodes[it.barrier as usize].kind == NodeKind::BarrierWait;
            is_barrier.then(|| last.insert((it.thread as u32, it.node as u32), position)).flatten()
        });
        Self { records, earlier: earlier.collect(), last }
    }

    #[inline]
    fn of_record(&self, record: &Samples) -> Option<impl Iterator<Item = &'a IntervalSamples> + Clone> {
        let last = *self.last.get(&(record.thread as u32, record.node as u32))?;
        let positions = std::iter::successors(Some(last), |&position| self.earlier[position as usize]);
        Some(positions.map(|position| &self.records[position as usize]))
    }
}

struct Sums<'a> {
    sites: &'a Sites<'a>,
    /// By region. `None` for one that has several.
    only_barriers: FxHashMap<u32, Option<u32>>,
    /// By account, linked barrier and the first alike node.
    positions: FxHashMap<(u32, Option<u32>, NodeId), u32>,
    all: Vec<Sum>,
    /// The positions of those that have a load, in the order of their first records, each with that record's leaf.
    begun: Vec<(u32, NodeId)>,
}

#[derive(Default)]
struct Sum {
    interval: IntervalId,
    wall: f64,
    idle: f64,
    loads: Vec<Load>,
}

impl<'a> Sums<'a> {
    fn new(sites: &'a Sites<'a>) -> Self {
        let Sites { profile, layout, .. } = *sites;
        let mut only_barriers = FxHashMap::<u32, Option<u32>>::default();
        for (barrier, region) in barriers(profile, layout).filter(|it| layout.barrier_of(it.0) == it.0) {
            only_barriers.entry(region).and_modify(|only| *only = None).or_insert(Some(barrier));
        }
        let positions = FxHashMap::with_capacity_and_hasher(profile.nodes.len() / 4, Default::default());
        Self { sites, only_barriers, positions, all: vec![Sum::default()], begun: Vec::new() }
    }

    /// Of the sum that takes a recorded node's samples.
    #[inline]
    fn position(&mut self, node: usize, barrier: Option<u32>) -> u32 {
        let Sites { profile, layout, alike, .. } = *self.sites;
        let slot = &layout.slots[node];
        let key = (slot.account, barrier, alike.first(slot.leaf));
        if let Some(&position) = self.positions.get(&key) {
            return position;
        }
        let region = layout.waiting_team(profile, slot.account);
        let interval = (region, barrier.or_else(|| *self.only_barriers.get(&region)?));
        self.all.push(Sum { interval, ..Sum::default() });
        *self.positions.entry(key).or_insert(self.all.len() as u32 - 1)
    }

    fn add_by_links(&mut self, record: &Samples, links: &Links, times: &Times) {
        let (node, layout) = (record.node as usize, self.sites.layout);
        let wall = times.all[node].time.total() * ratio(float(record.count), times.all[node].samples);
        let mut add = |barrier, share: f64| {
            let position = self.position(node, barrier);
            self.all[position as usize].wall += wall * share;
            self.all[position as usize].idle += float(record.idle_ns) * share;
            self.add_load(position, record, share);
        };
        match links.of_record(record) {
            Some(links) => {
                let all: f64 = links.clone().map(|link| float(link.count)).sum();
                links.for_each(|link| add(Some(layout.barrier_of(link.barrier as u32)), ratio(float(link.count), all)));
            }
            None => add(None, 1.0),
        }
    }

    #[inline(always)]
    fn add_load(&mut self, position: u32, record: &Samples, share: f64) {
        let (thread, loads) = (record.thread as u32, &mut self.all[position as usize].loads);
        let [count, cpu] = [record.count, record.cpu_ns + record.asleep_ns].map(|all| float(all) * share);
        match loads.last_mut() {
            Some(load) if load.thread == thread => (load.count, load.cpu) = (load.count + count, load.cpu + cpu),
            Some(_) => loads.push(Load { thread, count, cpu }),
            None => {
                *loads = Vec::with_capacity(self.sites.profile.threads.len().clamp(4, 32));
                loads.push(Load { thread, count, cpu });
                self.begun.push((position, self.sites.layout.slots[record.node as usize].leaf));
            }
        }
    }

    fn into_intervals(mut self) -> Intervals {
        let mut intervals = Intervals::new();
        for (position, leaf) in self.begun.into_iter().filter(|(position, _)| *position != OUTSIDE) {
            let Sum { interval, wall, idle, loads } = std::mem::take(&mut self.all[position as usize]);
            let (count, cpu) = loads.iter().fold((0.0, 0.0), |(count, cpu), load| (count + load.count, cpu + load.cpu));
            intervals.entry(interval).or_default().push(Sampled { leaf, count, cpu, wall, idle, loads });
        }
        intervals
    }
}

/// Timestamps say how much work each barrier's intervals had, so samples only have to divide that among its pieces.
pub fn fit_to_timestamps(intervals: &mut Intervals, teams: &Teams, barriers: &ByNode<ConstructStats>) {
    let wall = |samples: &[Sampled]| samples.iter().map(|it| it.wall).sum::<f64>();
    for (&(region, barrier), samples) in intervals {
        let Some((team, barrier)) = teams.get(region).zip(barrier.and_then(|barrier| barriers.get(barrier))) else {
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
pub fn barriers<'a>(profile: &'a Profile, layout: &'a Layout) -> impl Iterator<Item = (u32, u32)> + 'a {
    let nodes = (0..).zip(&profile.nodes).filter(|(_, node)| node.kind == NodeKind::BarrierWait);
    nodes.filter_map(|(position, _)| Some((position, layout.slots[position as usize].region?)))
}
