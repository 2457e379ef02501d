//! Compares runs of one program at different thread counts.

use omprun_cct::views::Paths;
use omprun_cct::{Measurement, Metric, Part, Place, ProcessSummary, ratio};
use serde::Serialize;

use crate::units::seconds;
use crate::{Breakdown, Efficiency};

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ScalingRun {
    /// The run's position among those given.
    #[serde(skip)]
    pub position: usize,
    /// Over all ranks.
    pub threads: u64,
    pub elapsed_s: f64,
    /// Against the run with the fewest threads.
    pub speedup: f64,
    /// The speed-up, divided by the growth in threads.
    pub scaling_efficiency: f64,
    /// The first run's work, divided by this one's.
    pub work_efficiency: f64,
    pub efficiency: Efficiency,
    pub thread_time_s: Breakdown,
}

/// A context in which the same job takes more work on more threads.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Growth {
    #[serde(skip)]
    pub place: Place,
    pub context: Vec<String>,
    pub function: String,
    pub file: String,
    pub line: u32,
    /// Its own work in each run, with that of the functions inlined into it.
    pub work_s: Vec<f64>,
    /// From the first run to the last.
    pub growth_s: f64,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Scaling {
    /// By thread count.
    pub runs: Vec<ScalingRun>,
    /// By growth.
    pub growing: Vec<Growth>,
}

/// Growth counts from this share of the first run's work, and of the context's own.
const LEAST_GROWTH: (f64, f64) = (0.01, 0.1);
const SIGMAS: f64 = 3.0;

impl Scaling {
    pub fn of(measurements: &[Measurement]) -> Self {
        let mut sorted: Vec<_> = measurements.iter().enumerate().collect();
        sorted.sort_by_key(|(_, measurement)| threads(measurement));
        let mut runs: Vec<ScalingRun> = Vec::new();
        for &(position, measurement) in &sorted {
            let (threads, elapsed_s) = (threads(measurement), seconds(measurement.elapsed()));
            let time = Breakdown(measurement.processes.iter().map(ProcessSummary::time).sum());
            let base = runs.first().map(|base| (base.threads, base.elapsed_s, base.thread_time_s.part(Part::Work)));
            let (base_threads, base_elapsed, base_work) = base.unwrap_or((threads, elapsed_s, time.part(Part::Work)));
            let speedup = ratio(base_elapsed, elapsed_s);
            runs.push(ScalingRun {
                position,
                threads,
                elapsed_s,
                speedup,
                scaling_efficiency: speedup * ratio(base_threads as f64, threads as f64),
                work_efficiency: ratio(base_work, time.part(Part::Work)),
                efficiency: Efficiency::of(&measurement.processes),
                thread_time_s: time,
            });
        }
        Self { runs, growing: growing(&sorted.iter().map(|(_, measurement)| *measurement).collect::<Vec<_>>()) }
    }
}

fn threads(measurement: &Measurement) -> u64 {
    let thread_time = measurement.processes.iter().map(|process| process.peak_threads * process.elapsed).sum();
    ratio(thread_time, measurement.elapsed()).round().max(1.0) as u64
}

fn growing(runs: &[&Measurement]) -> Vec<Growth> {
    let (Some(first), Some(last)) = (runs.first(), runs.last()) else { return Vec::new() };
    let mut paths = Paths::default();
    let mut work: Vec<Vec<f64>> = Vec::new();
    let mut hottest: Vec<(f64, Place)> = Vec::new();
    for (run, Measurement { tree, .. }) in runs.iter().enumerate() {
        let numbers = paths.add(tree, |location| (!location.inlined).then(|| location.frame.name.clone()));
        work.resize(paths.count(), vec![0.0; runs.len()]);
        hottest = vec![Default::default(); paths.count()];
        for ((node, path), cost) in tree.nodes().zip(numbers).zip(tree.exclusive(Metric::Time)) {
            if tree.location(node).frame.kind.is_work() {
                work[path][run] += seconds(cost);
                if cost > hottest[path].0 {
                    hottest[path] = (cost, tree.location(node).place());
                }
            }
        }
    }
    let period = |run: &Measurement| seconds(ratio(run.tree.total(Metric::Cpu), run.samples()));
    let (periods, all_work) = ((period(first), period(last)), work.iter().map(|work| work[0]).sum::<f64>());
    let growth = |(path, (work_s, (_, place))): (usize, (Vec<f64>, (f64, Place)))| {
        let (before, after) = (work_s[0], work_s[runs.len() - 1]);
        let error = (before * periods.0 + after * periods.1).sqrt();
        let least = (LEAST_GROWTH.0 * all_work).max(LEAST_GROWTH.1 * before).max(SIGMAS * error);
        (after - before > least).then(|| Growth {
            context: paths.names(path).into_iter().map(str::to_owned).collect(),
            function: place.function.clone(),
            file: place.path().to_owned(),
            line: place.line,
            place,
            work_s,
            growth_s: after - before,
        })
    };
    let mut growing: Vec<_> = work.into_iter().zip(hottest).enumerate().filter_map(growth).collect();
    growing.sort_by(|a, b| b.growth_s.total_cmp(&a.growth_s).then_with(|| a.context.cmp(&b.context)));
    growing
}
