//! Lists of exclusive costs, pruned in a way that keeps their totals.

use std::collections::BTreeMap;

use omprun_cct::Detail;
use omprun_cct::{Measurement, Metric, NodeId, ProcessSummary};
use omprun_diagnose::units::count;
use serde::Serialize;

use super::budget::fair_share;
use super::contexts::{Pseudo, Table};
use super::{Budget, Member};
use crate::rounding::Rounding;

/// For each metric, pairs of a context and its own cost. A context is given as its distance from the previous pair's.
#[derive(Serialize)]
pub struct Costs(Vec<Vec<u64>>);

/// One metric's costs, with each node once.
type List = Vec<(NodeId, f64)>;

/// With fewer costs than this, a list would say no more than its total.
const SHORTEST_LIST: usize = 4;

pub fn of_all(table: &mut Table, budget: Budget, pruned: &mut Vec<String>) -> Costs {
    let tree = table.tree;
    let list = |metric| tree.nodes().zip(tree.exclusive(metric)).filter(|(_, cost)| *cost > 0.0).collect();
    let lists: Vec<List> = tree.metrics().map(list).collect();
    if lists.iter().any(|list| list.len() > budget.contexts) {
        pruned.push(format!("Of {} contexts, {}", count(tree.nodes().len() as f64), summed(budget.contexts, "the")));
    }
    encode(table, lists, budget.contexts)
}

pub fn of_ranks(
    table: &mut Table,
    measurement: &Measurement,
    budget: Budget,
    pruned: &mut Vec<String>,
) -> Vec<(u32, Costs)> {
    let mut ranks = BTreeMap::<u32, Vec<&ProcessSummary>>::new();
    measurement.processes.iter().for_each(|process| ranks.entry(process.rank.unwrap_or(0)).or_default().push(process));
    if ranks.len() < 2 {
        return Vec::new();
    }
    if measurement.detail == Detail::Totals {
        pruned.push("There are too many ranks for the rank filter. `ompanalyze html --rank` takes fewer.".into());
        return Vec::new();
    }
    let lists = |processes: &Vec<&ProcessSummary>| {
        let by_metric = processes.iter().flat_map(|process| &process.costs);
        lists_of(table, by_metric.flat_map(|(metric, list)| list.iter().map(|&(node, cost)| (*metric, node, cost))))
    };
    let groups: Vec<_> = ranks.values().map(lists).collect();
    let most = fair_share(groups.iter().flatten().map(Vec::len), budget.rank_costs).max(SHORTEST_LIST);
    if most < usize::MAX {
        pruned.push(format!("With the rank filter, {}", summed(most, "a rank's")));
    }
    ranks.into_keys().zip(groups).map(|(rank, lists)| (rank, encode(table, lists, most))).collect()
}

pub fn of_threads(
    table: &mut Table,
    threads: &[Member],
    detail: Detail,
    budget: Budget,
    pruned: &mut Vec<String>,
) -> Vec<Option<Costs>> {
    let groups: Vec<_> =
        threads.iter().map(|(_, thread)| lists_of(table, thread.details.costs.iter().copied())).collect();
    let most = if detail < Detail::Threads {
        0
    } else {
        fair_share(groups.iter().flatten().map(Vec::len), budget.thread_costs)
    };
    if most < SHORTEST_LIST {
        pruned.push("There are too many threads for the thread filter. `ompanalyze html --rank` takes fewer.".into());
    } else if most < usize::MAX {
        pruned.push(format!("With the thread filter, {}", summed(most, "a thread's")));
    }
    groups.into_iter().map(|lists| (most >= SHORTEST_LIST).then(|| encode(table, lists, most))).collect()
}

fn summed(most: usize, whose: &str) -> String {
    format!("costs under 1/{} of {whose} total may be summed as <pruned> in a caller.", count(most as f64))
}

fn lists_of(table: &Table, costs: impl Iterator<Item = (Metric, NodeId, f64)>) -> Vec<List> {
    let mut sums = BTreeMap::<Metric, BTreeMap<NodeId, f64>>::new();
    for (metric, node, cost) in costs {
        *sums.entry(metric).or_default().entry(node).or_default() += cost;
    }
    table.tree.metrics().map(|metric| sums.remove(&metric).into_iter().flatten().collect()).collect()
}

fn encode(table: &mut Table, lists: Vec<List>, most: usize) -> Costs {
    let metrics = table.tree.metrics();
    let one = |(metric, list): (Metric, List)| {
        let mut costs = prune(table, list, most);
        costs.sort_unstable_by_key(|(context, _)| *context);
        let (mut rounding, mut previous, mut numbers) = (Rounding::of(metric), 0, Vec::new());
        for (context, cost) in costs {
            if let whole @ 1.. = rounding.whole(cost) {
                numbers.extend([(context - std::mem::replace(&mut previous, context)) as u64, whole]);
            }
        }
        numbers
    };
    Costs(metrics.zip(lists).map(one).collect())
}

/// Small costs travel towards the root until together they are large enough. At most `most` remain, and the roots'.
fn prune(table: &mut Table, list: List, most: usize) -> Vec<(usize, f64)> {
    let least = if list.len() > most { list.iter().map(|(_, cost)| cost).sum::<f64>() / most as f64 } else { 0.0 };
    let (large, small): (List, List) = list.into_iter().partition(|(_, cost)| *cost >= least);
    let mut kept: Vec<_> = large.into_iter().map(|(node, cost)| (table.context(node), cost)).collect();
    let mut travelling = BTreeMap::from_iter(small);
    // The last node has no descendant left in the map.
    while let Some((node, cost)) = travelling.pop_last() {
        match table.tree.parent(node).filter(|_| cost < least) {
            Some(parent) => *travelling.entry(parent).or_default() += cost,
            None => kept.push((table.leaf(node, Pseudo::Pruned), cost)),
        }
    }
    kept
}
