//! Sorts a team's samples by the barrier that followed them, and sums those that have the same frames.

use std::collections::BTreeMap;

use omprun_format::read::Profile;
use omprun_format::record::{IntervalSamples, Samples};
use omprun_format::vocabulary::NodeKind;
use rustc_hash::FxHashMap;

use super::accounts::float;
use super::by_node::ByNode;
use super::constructs::Teams;
use super::layout::{Layout, Slot};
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

pub fn of(sites: &Sites, times: &Times) -> Intervals {
    let Sites { profile, bundles, .. } = *sites;
    let (links, mut sums) = (Links::of(profile), Sums::new(sites));
    let mut has_links = vec![false; bundles.all.len()];
    profile.interval_samples.iter().for_each(|link| has_links[bundles.of_nodes[link.node as usize] as usize] = true);
    for ((sum, bundle), _) in sums.all.iter_mut().zip(&bundles.all).zip(&has_links).filter(|it| !it.1) {
        (sum.wall, sum.idle) = (bundle.wall, bundle.idle_seen);
    }
    // The samples outside implicit tasks are summed too. That is quicker than a branch which cannot be predicted.
    for record in &profile.samples {
        let bundle = bundles.of_nodes[record.node as usize];
        match has_links[bundle as usize] {
            true => sums.add_by_links(bundle, record, &links, times),
            false => sums.add_load(bundle, record, 1.0),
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
    /// One for each bundle's samples that have no link, and then those of `linked`.
    all: Vec<Sum>,
    /// Positions in `all`, by bundle and barrier.
    linked: FxHashMap<(u32, u32), u32>,
    /// The positions of those that have a load, in the order of their first records, each with that record's node.
    begun: Vec<(u32, u32)>,
}

#[derive(Clone, Default)]
struct Sum {
    barrier: Option<u32>,
    wall: f64,
    idle: f64,
    loads: Vec<Load>,
}

impl<'a> Sums<'a> {
    fn new(sites: &'a Sites<'a>) -> Self {
        let bundles = sites.bundles.all.len();
        let (all, begun) = (vec![Sum::default(); bundles], Vec::with_capacity(bundles));
        Self { sites, all, linked: FxHashMap::default(), begun }
    }

    fn add_by_links(&mut self, bundle: u32, record: &Samples, links: &Links, times: &Times) {
        let (cost, layout) = (&times.all[record.node as usize], self.sites.layout);
        let wall = cost.time.total() * ratio(float(record.count), cost.samples);
        let mut add = |barrier: Option<u32>, share: f64| {
            let position = barrier.map_or(bundle, |barrier| self.linked_position(bundle, barrier));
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

    fn linked_position(&mut self, bundle: u32, barrier: u32) -> u32 {
        *self.linked.entry((bundle, barrier)).or_insert_with(|| {
            self.all.push(Sum { barrier: Some(barrier), ..Sum::default() });
            self.all.len() as u32 - 1
        })
    }

    #[inline(always)]
    fn add_load(&mut self, position: u32, record: &Samples, share: f64) {
        let (thread, loads) = (record.thread as u32, &mut self.all[position as usize].loads);
        let [count, cpu] = [record.count, record.cpu_ns + record.asleep_ns].map(|all| float(all) * share);
        match loads.last_mut() {
            Some(load) if load.thread == thread => (load.count, load.cpu) = (load.count + count, load.cpu + cpu),
            Some(_) => loads.push(Load { thread, count, cpu }),
            None => {
                *loads = Vec::with_capacity(self.sites.profile.threads.len().clamp(8, 32));
                loads.push(Load { thread, count, cpu });
                self.begun.push((position, record.node as u32));
            }
        }
    }

    fn into_intervals(mut self) -> Intervals {
        let Sites { profile, layout, .. } = *self.sites;
        // `None` for a region that has several.
        let mut only_barriers = FxHashMap::<u32, Option<u32>>::default();
        for (barrier, region) in barriers(profile, layout).filter(|it| layout.barrier_of(it.0) == it.0) {
            only_barriers.entry(region).and_modify(|only| *only = None).or_insert(Some(barrier));
        }
        let mut intervals = Intervals::new();
        for (position, node) in self.begun {
            let Slot { leaf, account, region, activity, .. } = layout.slots[node as usize];
            if region != Some(account) || activity == Activity::Profiler {
                continue;
            }
            let Sum { barrier, wall, idle, loads } = std::mem::take(&mut self.all[position as usize]);
            let region = layout.waiting_team(profile, account);
            let interval = (region, barrier.or_else(|| *only_barriers.get(&region)?));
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
