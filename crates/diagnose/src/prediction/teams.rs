//! The limits inside a prediction's regions.

use std::collections::BTreeMap;

use omprun_cct::{
    Construct, ConstructKind, Culprit, IdealCosts, IdealIntervals, Measurement, MutexKind, Place, Site, ratio,
};

use super::TaskGraph;
use crate::findings::heaviest;
use crate::units::{count, counted, duration, seconds};
use crate::{Limit, LimitKind};

/// A loop is short of work if no more than this share of its team has any.
const FEW_THREADS: f64 = 0.75;
/// With fewer iterations than this for each thread, one more or less makes the imbalance.
const FEW_ITERATIONS: f64 = 4.0;

pub fn limits(measurement: &Measurement, threads: f64, graphs: &[TaskGraph]) -> Vec<Limit> {
    let forecast = &measurement.forecast;
    let (mut limits, mut regions) = (Vec::new(), BTreeMap::<&Site, Vec<&IdealIntervals>>::new());
    for (barrier, intervals) in &forecast.intervals {
        regions.entry(barrier.region.as_ref().unwrap_or(&barrier.site)).or_default().push(intervals);
        limits.extend(Barrier { measurement, barrier, intervals }.limits());
    }
    limits.extend(regions.into_iter().flat_map(|(region, intervals)| of_region(region, &intervals, threads)));
    limits.extend(forecast.locks.iter().map(|(lock, costs)| of_lock(&lock.site, costs)));
    limits.extend(forecast.tasks.iter().map(|(construct, costs)| of_critical_path(construct, costs, graphs)));
    limits
}

fn of_region(region: &Site, intervals: &[&IdealIntervals], threads: f64) -> [Limit; 2] {
    let sum = |field: fn(&IdealIntervals) -> f64| intervals.iter().map(|it| field(it)).sum::<f64>();
    let limit = |kind, cost, evidence, remedy| Limit::new(kind, region.place.clone(), seconds(cost), evidence, remedy);
    let (barriers, work, even) = (sum(|it| it.count), sum(|it| it.work), sum(|it| it.even));
    let between = duration(seconds(ratio(even, barriers)));
    let short =
        format!("the region has {}, with {between} of work for each thread before each", counted(barriers, "barrier"));
    let small = format!("the region runs on {} of the {}", count(ratio(work, even)), counted(threads, "thread"));
    [
        limit(
            LimitKind::Synchronization,
            sum(|it| it.synchronization),
            short,
            "join neighbouring regions and loops, add nowait where that is safe, or try a larger input",
        ),
        limit(LimitKind::Imbalance, (even - work / threads).max(0.0), small, "check its num_threads clause"),
    ]
}

fn of_lock(site: &Site, costs: &IdealCosts) -> Limit {
    let limit = |kind, evidence, remedy| Limit::new(kind, site.place.clone(), seconds(costs.cost), evidence, remedy);
    let held = duration(seconds(costs.work));
    let (name, remedy) = match site.kind {
        ConstructKind::Mutex(MutexKind::Critical) => ("critical section", "move work out of it, or use a reduction"),
        ConstructKind::Mutex(MutexKind::Ordered) => (
            "ordered section",
            "use chunks of one iteration, move work out of it, or keep the results for after the loop",
        ),
        ConstructKind::Mutex(MutexKind::Atomic) => {
            ("lock of an atomic or a reduction", "combine less data, or do so in a parallel loop")
        }
        ConstructKind::Mutex(_) => ("lock", "hold it for less time, or give each part of the data a lock of its own"),
        _ => {
            let evidence =
                format!("libgomp passes {} through one queue, which takes about {held}", counted(costs.count, "task"));
            return limit(LimitKind::Synchronization, evidence, "make fewer and larger tasks, as with a cutoff");
        }
    };
    let evidence = format!("this {name} is held for {held} in {}, one thread at a time", counted(costs.count, "turn"));
    limit(LimitKind::Contention, evidence, remedy)
}

fn of_critical_path(construct: &Construct, costs: &IdealCosts, graphs: &[TaskGraph]) -> Limit {
    let limit =
        |kind, evidence, remedy| Limit::new(kind, construct.site.place.clone(), seconds(costs.cost), evidence, remedy);
    let on_path = duration(seconds(costs.on_chain));
    match graphs.iter().find(|graph| Some(&graph.region) == construct.region.as_ref()) {
        Some(TaskGraph { parallelism, .. }) => limit(
            LimitKind::Span,
            format!(
                "these tasks are {on_path} of the critical path, in a region whose parallelism is {parallelism:.1}"
            ),
            "split the tasks on that path, or drop dependences and waits that are not needed",
        ),
        None => limit(
            LimitKind::Serial,
            format!("the region's own code, which creates its tasks, is {on_path} of the critical path"),
            "move that work into tasks, or create fewer and larger ones",
        ),
    }
}

struct Barrier<'a> {
    measurement: &'a Measurement,
    barrier: &'a Construct,
    intervals: &'a IdealIntervals,
}

impl Barrier<'_> {
    fn limits(&self) -> [Limit; 2] {
        let IdealIntervals { alone, uneven, uneven_chunks, .. } = *self.intervals;
        let (place, iterations) = self.awaited_code();
        let (evidence, remedy) = self.imbalance(iterations);
        let imbalance =
            Limit::new(LimitKind::Imbalance, place.clone(), seconds(uneven + uneven_chunks), evidence, remedy);
        let evidence = format!("one thread works here for {} while the others wait", duration(seconds(alone)));
        let remedy = "share that work out, as a loop, sections or tasks";
        [imbalance, Limit::new(LimitKind::Serial, place, seconds(alone), evidence, remedy)]
    }

    /// With its iterations, if it is a loop whose runtime has told them.
    fn awaited_code(&self) -> (Place, Option<f64>) {
        let (constructs, region) = (&self.measurement.constructs, &self.barrier.region);
        let of_loop = |site: &Site| {
            let stats = constructs.get(&Construct { region: region.clone(), site: site.clone() });
            // The loop of a `parallel for` is where its region is.
            let is_combined =
                |it: &&Site| it.place.file == site.place.file && it.place.line.abs_diff(site.place.line) <= 1;
            let place = &region.as_ref().filter(is_combined).unwrap_or(site).place;
            (place.clone(), stats.map(|stats| stats.iterations as f64).filter(|&iterations| iterations > 0.0))
        };
        if let Some((site, _)) = heaviest(self.intervals.loops.iter().map(|(site, loss)| (site, *loss))) {
            return of_loop(site);
        }
        let culprits = constructs.get(self.barrier).into_iter().flat_map(|stats| &stats.culprits);
        match heaviest(culprits.map(|(culprit, stats)| (culprit, stats.wait))) {
            Some((Culprit::Worksharing(site), _)) => of_loop(site),
            Some((Culprit::Serial(place, _) | Culprit::Loop(place), _)) => (place.clone(), None),
            _ => (self.barrier.site.place.clone(), None),
        }
    }

    fn imbalance(&self, iterations: Option<f64>) -> (String, &'static str) {
        let IdealIntervals { even, uneven, uneven_chunks, busy_threads, largest_team, .. } = *self.intervals;
        let (team, busy) = (largest_team as f64, ratio(busy_threads, uneven + uneven_chunks).round());
        let has_few_iterations = iterations.map(|iterations| iterations < FEW_ITERATIONS * team);
        let is_short_of_work = busy <= FEW_THREADS * team;
        let evidence = match iterations {
            _ if is_short_of_work => format!("it has work for only {}", counted(busy, "thread")),
            Some(iterations) if has_few_iterations == Some(true) => {
                format!("it has only {} for {}", counted(iterations, "iteration"), counted(team, "thread"))
            }
            _ => format!(
                "its slowest thread works {:.1} times as long as the mean",
                1.0 + ratio(uneven + uneven_chunks, even)
            ),
        };
        let remedy = match (has_few_iterations, uneven_chunks > uneven) {
            (Some(true), _) => "try collapse(2), or parallelize a loop with more iterations",
            (_, true) => "use smaller chunks, or split its longest iterations",
            (Some(false), false) => "try schedule(dynamic) or schedule(guided)",
            (None, false) if is_short_of_work => {
                "try collapse(2) if it has few iterations, and otherwise schedule(dynamic)"
            }
            (None, false) => "try schedule(dynamic), or collapse(2) if it has few iterations",
        };
        (evidence, remedy)
    }
}
