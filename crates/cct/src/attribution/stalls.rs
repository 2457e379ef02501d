//! Gathers one process's waiting loops, contended atomics and falsely shared cache lines.

use std::collections::BTreeMap;

use omprun_format::record::Meetings;
use omprun_format::vocabulary::access_flag;
use rustc_hash::{FxHashMap, FxHashSet};

use super::modules::ModuleKind;
use super::sites::Sites;
use super::time::Times;
use super::users_code;
use crate::{Activity, NodeId, Place, Site, Stall, StallKind, StallStats, ratio};

/// A line of source shares its data truly if more than this share of its meetings were at the same bytes. Some are by
/// chance, since words change hands between loops.
const TRULY_SHARED: f64 = 0.1;

pub fn of(sites: &Sites, times: &Times) -> Vec<(Stall, StallStats)> {
    let mut stalls = if times.sampled_waits > 0.0 { spins(sites, times) } else { Vec::new() };
    // Threads that take turns on one CPU share its cache.
    if !sites.profile.meetings.is_empty() && super::capacity::usable_threads(sites.profile, times) > 1.0 {
        stalls.extend(shared_lines(sites, times));
    }
    stalls
}

fn stats_at(context: NodeId, time: f64, variable: Option<String>) -> StallStats {
    StallStats {
        time,
        variables: variable.map(|name| (name, time)).into_iter().collect(),
        contexts: [(context, time)].into(),
    }
}

fn users_node(sites: &Sites, node: NodeId) -> NodeId {
    users_code::node(sites.tree, sites.modules, node)
}

fn spins(sites: &Sites, times: &Times) -> Vec<(Stall, StallStats)> {
    let slots = sites.layout.slots.iter().zip(&times.all);
    let spinning = slots.filter(|(slot, cost)| cost.time.on_cpu > 0.0 && slot.is_spinning);
    let stalls = spinning.filter_map(|(slot, cost)| {
        let users = users_node(sites, slot.user);
        let function = sites.tree.location(users).frame.function.clone();
        let place = Place { function, ..sites.tree.location(slot.leaf).place() };
        let stall = Stall { kind: StallKind::Spin, place, region: sites.site(slot.region?)? };
        Some((stall, stats_at(users, cost.time.on_cpu, None)))
    });
    stalls.collect()
}

/// The meetings at one line of source.
#[derive(Default)]
struct Met {
    same_bytes: f64,
    all: f64,
    /// [`access_flag`] bits.
    access: u64,
    stats: StallStats,
}

fn shared_lines(sites: &Sites, times: &Times) -> Vec<(Stall, StallStats)> {
    let mut stalls = Vec::new();
    // Padding cures all of a function's accesses to the line at once, so they count at its costliest store.
    let mut falsely = BTreeMap::<(Site, String), (Option<(f64, Place)>, StallStats)>::new();
    for ((region, place), met) in by_place(sites, times) {
        if met.same_bytes <= TRULY_SHARED * met.all {
            let (store, stats) = falsely.entry((region, place.function.clone())).or_default();
            if met.access & access_flag::WRITES != 0 && store.as_ref().is_none_or(|(time, _)| met.stats.time > *time) {
                *store = Some((met.stats.time, place));
            }
            stats.merge(met.stats, |node| node);
        } else if met.access & access_flag::ATOMIC != 0 {
            stalls.push((Stall { kind: StallKind::Atomic, place, region }, met.stats));
        }
    }
    stalls.extend(falsely.into_iter().filter_map(|((region, _), (store, stats))| {
        Some((Stall { kind: StallKind::FalseSharing, place: store?.1, region }, stats))
    }));
    stalls
}

fn by_place(sites: &Sites, times: &Times) -> BTreeMap<(Site, Place), Met> {
    let Sites { profile, layout, modules, .. } = *sites;
    let count = |record: &Meetings| record.same_bytes as f64 + record.other_bytes as f64;
    let mut at_node = FxHashMap::<u64, f64>::default();
    profile.meetings.iter().for_each(|record| *at_node.entry(record.node).or_default() += count(record));
    let mut places = BTreeMap::<_, Met>::new();
    for record in &profile.meetings {
        let (slot, cost) = (&layout.slots[record.node as usize], &times.all[record.node as usize]);
        let Some(key) = site_and_place(sites, record).filter(|_| slot.activity == Activity::Work) else { continue };
        // A thread's first samples on a line meet nobody, so an instruction whose samples mostly do counts whole.
        let met_here = at_node[&record.node];
        let samples = if 2.0 * met_here >= cost.samples { met_here } else { cost.samples };
        let time = (cost.time.on_cpu * ratio(count(record), samples)).round();
        let holder = modules.get(record.module.checked_sub(1).map(|position| position as u32));
        let variable = holder.and_then(|module| module.binary.variable(record.address));
        let met = places.entry(key).or_default();
        met.same_bytes += record.same_bytes as f64;
        met.all += count(record);
        met.access |= record.access;
        met.stats.merge(stats_at(users_node(sites, slot.user), time, variable), |node| node);
    }
    add_rest_of_lines(sites, times, &at_node, &mut places);
    places
}

/// A line that spends a quarter of its time in meetings counts whole, with the retries of a compare-and-swap, for one.
fn add_rest_of_lines(
    sites: &Sites,
    times: &Times,
    met: &FxHashMap<u64, f64>,
    places: &mut BTreeMap<(Site, Place), Met>,
) {
    let nodes = &sites.profile.nodes;
    let callers = FxHashSet::from_iter(met.keys().map(|&node| nodes[node as usize].parent));
    let mut rests = BTreeMap::<_, StallStats>::new();
    for (position, (slot, cost)) in sites.layout.slots.iter().zip(&times.all).enumerate() {
        let is_beside = callers.contains(&nodes[position].parent) && !met.contains_key(&(position as u64));
        if let Some(region) =
            slot.region.filter(|_| is_beside && slot.activity == Activity::Work).and_then(|it| sites.site(it))
        {
            let users = users_node(sites, slot.user);
            let rest = rests.entry((region, sites.tree.location(users).place())).or_default();
            rest.merge(stats_at(users, cost.time.on_cpu, None), |node| node);
        }
    }
    for (key, rest) in rests {
        if let Some(met) = places.get_mut(&key).filter(|met| 3.0 * met.stats.time >= rest.time) {
            met.stats.merge(rest, |node| node);
        }
    }
}

/// `None` in the C library, whose atomics are its locks.
fn site_and_place(sites: &Sites, record: &Meetings) -> Option<(Site, Place)> {
    let (node, slot) = (&sites.profile.nodes[record.node as usize], &sites.layout.slots[record.node as usize]);
    sites.modules.get(node.module).filter(|module| module.kind != ModuleKind::System)?;
    let instruction = (node.module, node.address.wrapping_sub(record.access & access_flag::DISTANCE));
    Some((sites.site(slot.region?)?, users_code::place(sites.tree, sites.modules, slot.user, instruction)))
}
