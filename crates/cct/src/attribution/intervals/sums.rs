//! Adds up the records of samples by bundle and barrier, one thread after another.

use std::ops::Range;

use omprun_format::record::Samples;
use rustc_hash::FxHashMap;

use super::links::Links;
use super::{Intervals, Sampled, barriers};
use crate::attribution::accounts::float;
use crate::attribution::layout::Slot;
use crate::attribution::loads::{Load, Loads};
use crate::attribution::sites::Sites;
use crate::attribution::time::Times;
use crate::{Activity, ratio};

pub fn of(sites: &Sites, times: &Times) -> (Intervals, Loads) {
    let Sites { profile, bundles, .. } = *sites;
    let (links, mut sums) = (Links::of(profile), Sums::new(sites));
    let mut has_links = vec![false; bundles.all.len()];
    profile.interval_samples.iter().for_each(|link| has_links[bundles.of_nodes[link.node as usize] as usize] = true);
    for ((sum, bundle), _) in sums.all.iter_mut().zip(&bundles.all).zip(&has_links).filter(|it| !it.1) {
        (sum.wall, sum.idle) = (bundle.wall, bundle.idle_seen);
    }
    let mut by_thread = Vec::with_capacity(profile.threads.len());
    // The samples outside implicit tasks are summed too. That is quicker than a branch which cannot be predicted.
    for (thread, runs) in (0..).zip(&times.sample_runs) {
        for run in runs {
            for (at, record) in (run.start as u32..).zip(&profile.samples[run.clone()]) {
                let bundle = bundles.of_nodes[record.node as usize];
                match has_links[bundle as usize] {
                    true => sums.add_by_links(bundle, (at, record), &links, times),
                    false => sums.add_load(bundle, (at, record), 1.0),
                }
            }
        }
        by_thread.push(sums.end_thread(thread));
    }
    (sums.intervals(), Loads { sums: sums.all.len(), all: sums.loads, by_thread })
}

struct Sums<'a> {
    sites: &'a Sites<'a>,
    /// One for each bundle's samples that have no link, and then those of `linked`.
    all: Vec<Sum>,
    /// Positions in `all`, by bundle and barrier.
    linked: FxHashMap<(u32, u32), u32>,
    loads: Vec<Load>,
    /// By position: the current thread's part, which is not yet in `all`.
    open: Vec<Open>,
    /// The first `opened` are the positions at which it has one. There is room for one more than there are sums.
    positions: Vec<u32>,
    opened: usize,
}

#[derive(Clone, Copy)]
struct Open {
    first: u32,
    count: f64,
    cpu: f64,
}

impl Open {
    const EMPTY: Self = Self { first: u32::MAX, count: 0.0, cpu: 0.0 };
}

#[derive(Clone, Copy)]
struct Sum {
    barrier: Option<u32>,
    /// The position of the first record among the profile's.
    first: u32,
    sole_thread: Option<u32>,
    count: f64,
    cpu: f64,
    wall: f64,
    idle: f64,
}

impl Sum {
    const EMPTY: Self =
        Self { barrier: None, first: u32::MAX, sole_thread: None, count: 0.0, cpu: 0.0, wall: 0.0, idle: 0.0 };
}

impl<'a> Sums<'a> {
    fn new(sites: &'a Sites<'a>) -> Self {
        let (count, (linked, loads)) = (sites.bundles.all.len(), Default::default());
        let (all, open, positions) = (vec![Sum::EMPTY; count], vec![Open::EMPTY; count], vec![0; count + 1]);
        Self { sites, all, linked, loads, open, positions, opened: 0 }
    }

    fn add_by_links(&mut self, bundle: u32, (at, record): (u32, &Samples), links: &Links, times: &Times) {
        let (cost, layout) = (&times.all[record.node as usize], self.sites.layout);
        let wall = cost.time.total() * ratio(float(record.count), cost.samples);
        let mut add = |barrier: Option<u32>, share: f64| {
            let position = barrier.map_or(bundle, |barrier| self.linked_position(bundle, barrier));
            self.all[position as usize].wall += wall * share;
            self.all[position as usize].idle += float(record.idle_ns) * share;
            self.add_load(position, (at, record), share);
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
            self.all.push(Sum { barrier: Some(barrier), ..Sum::EMPTY });
            self.open.push(Open::EMPTY);
            self.positions.push(0);
            self.all.len() as u32 - 1
        })
    }

    #[inline(always)]
    fn add_load(&mut self, position: u32, (at, record): (u32, &Samples), share: f64) {
        let open = &mut self.open[position as usize];
        // Notes a new one without a branch, which could not be predicted.
        self.positions[self.opened] = position;
        self.opened += usize::from(open.first == Open::EMPTY.first);
        open.first = open.first.min(at);
        open.count += float(record.count) * share;
        open.cpu += float(record.cpu_ns + record.asleep_ns) * share;
    }

    /// Returns where its loads are.
    fn end_thread(&mut self, thread: u32) -> Range<usize> {
        let start = self.loads.len();
        self.loads.extend(self.positions[..std::mem::take(&mut self.opened)].iter().map(|&position| {
            let Open { first, count, cpu } = std::mem::replace(&mut self.open[position as usize], Open::EMPTY);
            let sum = &mut self.all[position as usize];
            sum.sole_thread = (sum.first == Sum::EMPTY.first).then_some(thread);
            (sum.first, sum.count, sum.cpu) = (sum.first.min(first), sum.count + count, sum.cpu + cpu);
            Load { sum: position, count, cpu }
        }));
        start..self.loads.len()
    }

    /// Each has its sums in the order of their first records.
    fn intervals(&self) -> Intervals {
        let Sites { profile, layout, .. } = *self.sites;
        // `None` for a region that has several.
        let mut only_barriers = FxHashMap::<u32, Option<u32>>::default();
        for (barrier, region) in barriers(profile, layout).filter(|it| layout.barrier_of(it.0) == it.0) {
            only_barriers.entry(region).and_modify(|only| *only = None).or_insert(Some(barrier));
        }
        let mut intervals = Intervals::new();
        let slot = |sum: &Sum| Some(&layout.slots[profile.samples.get(sum.first as usize)?.node as usize]);
        let in_implicit_task = |slot: &&Slot| slot.region == Some(slot.account) && slot.activity != Activity::Profiler;
        let sums =
            (0..).zip(&self.all).filter_map(|(at, sum)| Some((sum.first, at, slot(sum).filter(in_implicit_task)?)));
        let mut sums = Vec::from_iter(sums);
        sums.sort_unstable_by_key(|(first, ..)| *first);
        for (_, sum, &Slot { leaf, account, .. }) in sums {
            let Sum { barrier, sole_thread, count, cpu, wall, idle, .. } = self.all[sum as usize];
            let region = layout.waiting_team(profile, account);
            let interval = (region, barrier.or_else(|| *only_barriers.get(&region)?));
            intervals.entry(interval).or_default().push(Sampled { sum, leaf, sole_thread, count, cpu, wall, idle });
        }
        intervals
    }
}
