//! Gathers one process's ideal intervals by construct, without the waiting loops that its stopwatches took for work.

use std::collections::BTreeMap;

use omprun_format::record::IdealInterval;
use omprun_format::vocabulary::process_flag;

use super::sites::Sites;
use crate::construct::add_all;
use crate::{Activity, Forecast, IdealCosts, IdealIntervals, Sweep, ratio};

/// A region is left as it is with less than this share of its CPU time in waiting loops, or fewer samples there.
const LEAST_SPINNING: f64 = 0.05;
const LEAST_SAMPLES: u64 = 8;

pub fn of(sites: &Sites) -> Forecast {
    let Sites { profile, layout, .. } = *sites;
    let sweep = profile.sweep.map(|it| Sweep { threads: it.threads, cpus: it.cpus });
    let mut forecast = Forecast { sweep, ..Forecast::default() };
    if profile.ideal_intervals.is_empty() {
        return forecast;
    }
    for opener in profile.ideal_serial.iter().filter(|it| it.teams > 0) {
        forecast.openers_time += opener.replaced as f64;
        forecast.serial += opener.work_ns as f64;
    }
    forecast.has_doacross = profile.has(process_flag::DOACROSS);

    let spinning = spinning_regions(sites);
    let left = |node| outermost(sites, node).and_then(|region| spinning.get(&region)).map_or([1.0; 2], |it| it.left);
    for record in &profile.ideal_intervals {
        let Some((construct, _)) = sites.construct(layout.barrier_of(record.node as u32)) else { continue };
        let mut intervals = intervals(record, left(record.node));
        let only_loop = record.worksharing.checked_sub(1).and_then(|node| sites.site(node as u32));
        intervals
            .loops
            .extend(only_loop.map(|site| (site, intervals.uneven + intervals.uneven_chunks + intervals.alone)));
        forecast.intervals.entry(construct).or_default().merge(intervals);
    }
    for record in &profile.ideal_costs {
        let Some((construct, _)) = sites.construct(record.node as u32) else { continue };
        let [of_work, of_losses] = left(record.node);
        let [work, on_chain] = [record.work_ns, record.on_chain_ns].map(|time| (time as f64 * of_work).round());
        let costs = IdealCosts {
            count: record.count as f64,
            work,
            on_chain,
            cost: (record.cost_ns as f64 * of_losses).round(),
        };
        let all = if record.is_lock == 0 { &mut forecast.tasks } else { &mut forecast.locks };
        all.entry(construct).or_default().merge(costs);
    }
    add_all(&mut forecast.spinning, spinning.iter().filter_map(|(&region, it)| Some((sites.site(region)?, it.cpu))));
    forecast
}

fn intervals(record: &IdealInterval, [of_work, of_losses]: [f64; 2]) -> IdealIntervals {
    let [work, with_tasks, even] =
        [record.work_ns, record.with_tasks_ns, record.even_ns].map(|it| (it as f64 * of_work).round());
    let [busy_threads, alone, uneven, uneven_chunks] =
        [record.busy_threads, record.alone_ns, record.uneven_ns, record.uneven_chunks_ns]
            .map(|it| (it as f64 * of_losses).round());
    IdealIntervals {
        count: record.intervals as f64,
        largest_team: record.largest_team,
        synchronization: record.synchronization_ns as f64,
        loops: BTreeMap::new(),
        work,
        with_tasks,
        busy_threads,
        even,
        alone,
        uneven,
        uneven_chunks,
    }
}

/// The outermost region with a team that a recorded node is in.
fn outermost(Sites { profile, layout, .. }: &Sites, node: u64) -> Option<u32> {
    let around = |&region: &u32| layout.slots[profile.nodes[region as usize].parent? as usize].region;
    // A region that never ended has no record.
    let has_team = |&region: &u32| {
        profile.regions.iter().filter(|it| it.node == u64::from(region)).map(|it| it.largest_team).max() != Some(1)
    };
    std::iter::successors(layout.slots[node as usize].region, around).filter(has_team).last()
}

struct Spinning {
    cpu: f64,
    /// The shares of the region's work, and of its losses, that are left without it.
    left: [f64; 2],
}

/// Only samples show spinning, and not in which interval. Such a region lasts as long as its busiest thread's other samples, or
/// as long as its locks are held.
fn spinning_regions(sites: &Sites) -> BTreeMap<u32, Spinning> {
    let Sites { profile, layout, .. } = *sites;
    let mut spinning = BTreeMap::<u32, (f64, u64)>::new();
    for samples in profile.samples.iter().filter(|it| layout.slots[it.node as usize].is_sampled_wait()) {
        let Some(region) = outermost(sites, samples.node) else { continue };
        let (cpu, count) = spinning.entry(region).or_default();
        (*cpu, *count) = (*cpu + samples.cpu_ns as f64, count.saturating_add(samples.count));
    }
    let without = |(region, (cpu, count)): (u32, (f64, u64))| {
        let is_here = |node| outermost(sites, node) == Some(region);
        let working = profile.samples.iter().filter(|it| layout.slots[it.node as usize].activity == Activity::Work);
        let mut loads = BTreeMap::new();
        add_all(&mut loads, working.filter(|it| is_here(it.node)).map(|it| (it.thread, it.cpu_ns as f64)));
        let of_work = 1.0 - ratio(cpu, cpu + loads.values().sum::<f64>());
        let intervals = || profile.ideal_intervals.iter().filter(|it| is_here(it.node));
        let costs = || profile.ideal_costs.iter().filter(|it| is_here(it.node));
        let even: f64 = intervals().map(|it| it.even_ns as f64 * of_work).sum();
        let held: f64 = costs().filter(|it| it.is_lock != 0).map(|it| it.work_ns as f64 * of_work).sum();
        let losses =
            intervals().map(|it| it.alone_ns + it.uneven_ns + it.uneven_chunks_ns).chain(costs().map(|it| it.cost_ns));
        let length = loads.into_values().fold(held, f64::max);
        let of_losses = ratio(length - even, losses.map(|loss| loss as f64).sum()).clamp(0.0, 1.0);
        let is_much = 1.0 - of_work >= LEAST_SPINNING && count >= LEAST_SAMPLES;
        is_much.then_some((region, Spinning { cpu, left: [of_work, of_losses] }))
    };
    spinning.into_iter().filter_map(without).collect()
}
