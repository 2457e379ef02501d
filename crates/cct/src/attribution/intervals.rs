//! Sorts a team's samples by the barrier that followed them, and sums those that have the same frames.

use std::collections::BTreeMap;

use omprun_format::read::Profile;
use omprun_format::record::{IntervalSamples, Samples};
use omprun_format::vocabulary::NodeKind;
use rustc_hash::FxHashMap;

use super::accounts::float;
use super::constructs::Teams;
use super::layout::{Layout, Slot};
use super::sites::Sites;
use super::time::{NodeCost, Times};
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
    #[inline(always)]
    fn add(&mut self, record: &Samples, wall_per_sample: f64, share: f64) {
        let [count, cpu, idle] =
            [record.count, record.cpu_ns + record.asleep_ns, record.idle_ns].map(|all| float(all) * share);
        self.count += count;
        self.cpu += cpu;
        self.wall += count * wall_per_sample;
        self.idle += idle;
        match self.loads.last_mut().filter(|load| load.thread == record.thread as u32) {
            Some(load) => (load.count, load.cpu) = (load.count + count, load.cpu + cpu),
            None => self.loads.push(Load { thread: record.thread as u32, count, cpu }),
        }
    }

    pub fn sole_thread(&self) -> Option<u32> {
        Some(self.loads[0].thread).filter(|&first| self.loads.iter().all(|load| load.thread == first))
    }
}

/// The recorded nodes of a region in one context, and of its barrier where that is known.
pub type IntervalId = (u32, Option<u32>);

pub type Intervals = BTreeMap<IntervalId, Vec<Sampled>>;

pub fn of(sites: &Sites, times: &Times) -> Intervals {
    let Sites { profile, layout, .. } = *sites;
    let (links, mut sums) = (Links::of(profile), Sums::new(sites));
    let route = |(slot, cost): (&Slot, &NodeCost)| Route {
        wall_per_sample: ratio(cost.time.total(), cost.samples),
        sum: None,
        is_teams: slot.region == Some(slot.account) && slot.activity != Activity::Profiler,
        has_links: false,
    };
    let mut routes = Vec::from_iter(layout.slots.iter().zip(&times.all).map(route));
    profile.interval_samples.iter().for_each(|link| routes[link.node as usize].has_links = true);
    for record in &profile.samples {
        let (node, route) = (record.node as usize, &mut routes[record.node as usize]);
        if !route.is_teams {
            continue;
        }
        if let Some(links) = route.has_links.then(|| links.of_record(record)).flatten() {
            let all: f64 = links.clone().map(|link| float(link.count)).sum();
            for link in links {
                let sum = sums.position(node, Some(layout.barrier_of(link.barrier as u32)));
                sums.all[sum as usize].1.add(record, route.wall_per_sample, ratio(float(link.count), all));
            }
        } else {
            let sum = *route.sum.get_or_insert_with(|| sums.position(node, None));
            sums.all[sum as usize].1.add(record, route.wall_per_sample, 1.0);
        }
    }
    let mut intervals = Intervals::new();
    sums.all.into_iter().for_each(|(interval, sampled)| intervals.entry(interval).or_default().push(sampled));
    intervals
}

/// What each record of samples needs to know of its node.
struct Route {
    wall_per_sample: f64,
    /// The position of the sum for records that have no links.
    sum: Option<u32>,
    /// In an implicit task.
    is_teams: bool,
    has_links: bool,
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
    /// In the order of their first records.
    all: Vec<(IntervalId, Sampled)>,
    /// By account, linked barrier and the first alike node.
    positions: FxHashMap<(u32, Option<u32>, NodeId), u32>,
}

impl<'a> Sums<'a> {
    fn new(sites: &'a Sites<'a>) -> Self {
        let Sites { profile, layout, .. } = *sites;
        let mut only_barriers = FxHashMap::<u32, Option<u32>>::default();
        for (barrier, region) in barriers(profile, layout).filter(|it| layout.barrier_of(it.0) == it.0) {
            only_barriers.entry(region).and_modify(|only| *only = None).or_insert(Some(barrier));
        }
        let positions = FxHashMap::with_capacity_and_hasher(profile.nodes.len() / 4, Default::default());
        Self { sites, only_barriers, all: Vec::new(), positions }
    }

    /// Of the sum that takes a recorded node's samples.
    fn position(&mut self, node: usize, barrier: Option<u32>) -> u32 {
        let Sites { profile, layout, alike, .. } = *self.sites;
        let slot = &layout.slots[node];
        *self.positions.entry((slot.account, barrier, alike.first(slot.leaf))).or_insert_with(|| {
            let region = layout.waiting_team(profile, slot.account);
            let interval = (region, barrier.or_else(|| *self.only_barriers.get(&region)?));
            let loads = Vec::with_capacity(16);
            self.all.push((interval, Sampled { leaf: slot.leaf, count: 0.0, cpu: 0.0, wall: 0.0, idle: 0.0, loads }));
            self.all.len() as u32 - 1
        })
    }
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
pub fn barriers<'a>(profile: &'a Profile, layout: &'a Layout) -> impl Iterator<Item = (u32, u32)> + 'a {
    let nodes = (0..).zip(&profile.nodes).filter(|(_, node)| node.kind == NodeKind::BarrierWait);
    nodes.filter_map(|(position, _)| Some((position, layout.slots[position as usize].region?)))
}
