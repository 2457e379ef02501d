//! Compares runs of one program at different thread counts.

use omprun_cct::{Measurement, Part, ProcessSummary, ratio};
use serde::Serialize;

use crate::repeated::range;
use crate::units::seconds;
use crate::{Breakdown, Efficiency, Growth, median, typical_run};

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ScalingRun {
    /// The run's position among those given.
    #[serde(skip)]
    pub position: usize,
    /// Over all ranks.
    pub threads: u64,
    /// 1 outside a parallel job.
    pub ranks: u64,
    /// The mean, rounded.
    pub threads_per_rank: u64,
    /// With more than one, the figures are medians.
    pub runs: usize,
    pub elapsed_s: f64,
    /// The least and the most of those runs.
    pub elapsed_range_s: [f64; 2],
    /// Against the run with the fewest threads.
    pub speedup: f64,
    /// The speed-up, divided by the growth in threads.
    pub scaling_efficiency: f64,
    /// The first run's work, divided by this one's.
    pub work_efficiency: f64,
    /// The first run's useful time, divided by this one's.
    pub computation_scalability: f64,
    /// That, times the parallel efficiency or, with several ranks, the overall one.
    pub global_efficiency: Option<f64>,
    pub efficiency: Efficiency,
    pub thread_time_s: Breakdown,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Scaling {
    /// By thread count.
    pub runs: Vec<ScalingRun>,
    /// By growth.
    pub growing: Vec<Growth>,
}

impl Scaling {
    /// Each of `series` has the repeats of one run, and at least one.
    pub fn of(series: &[Vec<&Measurement>]) -> Self {
        let with_threads = |(position, repeats): (usize, _)| (threads(repeats), position, repeats);
        let mut sorted: Vec<_> = series.iter().map(Vec::as_slice).enumerate().map(with_threads).collect();
        sorted.sort_by_key(|(threads, _, repeats)| (*threads, ranks(repeats)));
        let mut runs: Vec<ScalingRun> = Vec::new();
        for &(threads, position, repeats) in &sorted {
            let elapsed = || repeats.iter().map(|run| seconds(run.elapsed()));
            let times = repeats.iter().map(|run| Breakdown(run.processes.iter().map(ProcessSummary::time).sum()));
            let (elapsed_s, time) = (median(elapsed()), Breakdown::median(times));
            let base = runs.first().map(|base| (base.threads, base.elapsed_s, base.thread_time_s.part(Part::Work)));
            let (base_threads, base_elapsed, base_work) = base.unwrap_or((threads, elapsed_s, time.part(Part::Work)));
            let speedup = ratio(base_elapsed, elapsed_s);
            let efficiency = Efficiency::median(repeats.iter().map(|run| Efficiency::of(&run.processes)));
            let base_time = runs.first().map_or(time, |base| base.thread_time_s);
            let computing = |time: Breakdown| time.0.useful() - time.0.part(Part::Mpi);
            let computation_scalability = ratio(computing(base_time), computing(time));
            runs.push(ScalingRun {
                position,
                threads,
                ranks: ranks(repeats),
                threads_per_rank: (threads as f64 / ranks(repeats) as f64).round().max(1.0) as u64,
                runs: repeats.len(),
                elapsed_s,
                elapsed_range_s: range(elapsed()),
                speedup,
                scaling_efficiency: speedup * ratio(base_threads as f64, threads as f64),
                work_efficiency: ratio(base_work, time.part(Part::Work)),
                computation_scalability,
                global_efficiency: efficiency
                    .mpi
                    .overall
                    .or(efficiency.parallel)
                    .map(|share| share * computation_scalability),
                efficiency,
                thread_time_s: time,
            });
        }
        Self { runs, growing: crate::growth::of(&Vec::from_iter(sorted.iter().map(|(.., repeats)| *repeats))) }
    }
}

fn ranks(repeats: &[&Measurement]) -> u64 {
    let ranks = repeats[typical_run(repeats)].processes.iter().filter_map(|process| process.rank);
    std::collections::BTreeSet::from_iter(ranks).len().max(1) as u64
}

/// The mean number of OpenMP threads, over all ranks. Those that a script's serial step leaves idle count too.
fn threads(repeats: &[&Measurement]) -> u64 {
    let run = repeats[typical_run(repeats)];
    let thread_time = |process: &ProcessSummary| match process.serial_step {
        step if step.alone > 0.0 => step.alone * step.job_threads,
        _ if process.is_openmp() => process.peak_threads * process.elapsed,
        _ => 0.0,
    };
    ratio(run.processes.iter().map(thread_time).sum(), run.elapsed()).round().max(1.0) as u64
}
