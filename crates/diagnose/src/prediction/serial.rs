//! Shares a prediction's serial time out among the code that was sampled outside every team.

use std::collections::{BTreeMap, HashSet};

use omprun_cct::{FrameKind, Location, Measurement, Metric, Place, ratio};

use crate::findings::heaviest;
use crate::findings::serial::reported_at;
use crate::units::{duration, seconds};
use crate::{Limit, LimitKind};

/// Samples stand for all serial time unless they fall short of it by this many standard errors.
const SIGMAS: f64 = 3.0;

pub fn limits(measurement: &Measurement, serial: f64, threads: f64) -> Vec<Limit> {
    let by_function = sampled(measurement);
    let seen: f64 = by_function.iter().map(|(_, cpu)| cpu).sum();
    let period = ratio(measurement.tree.total(Metric::Cpu), measurement.samples());
    let explained = if seen > 0.0 && serial - seen < SIGMAS * (serial * period).sqrt() { serial } else { seen };
    let limit = |place, time: f64, evidence, remedy| {
        Limit::new(LimitKind::Serial, place, seconds(time) * (1.0 - 1.0 / threads), evidence, remedy)
    };
    let in_function = |(at, cpu): (&Location, f64)| {
        let time = explained * cpu / seen;
        let length = duration(seconds(time));
        match at.frame.kind.is_region() {
            true => {
                let evidence = format!("this region runs on one thread, for {length}");
                limit(at.frame.place(), time, evidence, "check its if and num_threads clauses")
            }
            false => {
                let evidence = format!("{} runs serially for {length}", at.frame.name);
                limit(at.place(), time, evidence, "parallelize it, or make it shorter")
            }
        }
    };
    let rest = serial - explained;
    let evidence =
        format!("{} outside the regions has no samples: starting and ending, sleep or I/O", duration(seconds(rest)));
    let unsampled = limit(Place::default(), rest, evidence, "measure with `omprun -e realtime` to see where");
    by_function.into_iter().map(in_function).chain([unsampled]).collect()
}

/// Each function's costliest line, and the function's CPU time.
fn sampled(measurement: &Measurement) -> Vec<(&Location, f64)> {
    let tree = &measurement.tree;
    let teams = measurement.constructs.values().filter(|stats| stats.largest_team > 1);
    let teams: HashSet<_> =
        teams.flat_map(|stats| stats.contexts.keys()).map(|&node| &tree.location(node).frame).collect();
    let (cpu, reported) = (tree.exclusive(Metric::Cpu), reported_at(tree, &measurement.ownership()));
    let mut is_serial = Vec::with_capacity(cpu.len());
    let mut functions = BTreeMap::<_, BTreeMap<&Location, f64>>::new();
    for node in tree.nodes() {
        let frame = &tree.location(node).frame;
        let above = tree.parent(node).map_or(frame.kind == FrameKind::Root, |parent| is_serial[parent.index()]);
        is_serial.push(above && !teams.contains(frame));
        let at = tree.location(reported[node.index()]);
        if is_serial[node.index()]
            && frame.kind.is_work()
            && at.frame.kind != FrameKind::Root
            && cpu[node.index()] > 0.0
        {
            *functions.entry(&at.frame).or_default().entry(at).or_default() += cpu[node.index()];
        }
    }
    let whole = |lines: BTreeMap<_, f64>| Some((heaviest(lines.clone())?.0, lines.into_values().sum()));
    functions.into_values().filter_map(whole).collect()
}
