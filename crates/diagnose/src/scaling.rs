//! Compares runs of one program at different thread counts.

use omprun_cct::{Activity, Measurement, Part, ProcessSummary, Warning, ratio};
use serde::Serialize;

use crate::repeated::range;
use crate::units::{percent, seconds};
use crate::{Breakdown, Efficiency, Growth, Limit, Prediction, Summary, TaskGraph, median, typical_run};

/// More cores pay while each doubling of them makes the run this much faster.
pub const PAYING_DOUBLING: f64 = 1.25;
/// Runs differ by less than this share of their work by chance.
const NOTABLE_GROWTH: f64 = 0.15;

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
    /// The figures are those with a CPU for each thread, which the run did not have.
    pub predicted: bool,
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
    /// By cost.
    pub limits: Vec<Limit>,
    /// Only a predicted run has any.
    pub tasks: Vec<TaskGraph>,
    /// The share of its regions' thread time in which the program slept.
    #[serde(skip)]
    asleep_in_regions: f64,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Scaling {
    /// By thread count.
    pub runs: Vec<ScalingRun>,
    /// By growth. Its `work_s` are those of the measured runs.
    pub growing: Vec<Growth>,
}

impl ScalingRun {
    /// As if it were the first run.
    fn of(position: usize, repeats: &[&Measurement]) -> Self {
        let (threads, ranks) = (threads(repeats), ranks(repeats));
        let elapsed = || repeats.iter().map(|run| seconds(run.elapsed()));
        let times = repeats.iter().map(|run| Breakdown(run.processes.iter().map(ProcessSummary::time).sum()));
        let measured = Self {
            position,
            threads,
            ranks,
            threads_per_rank: (threads as f64 / ranks as f64).round().max(1.0) as u64,
            predicted: false,
            runs: repeats.len(),
            elapsed_s: median(elapsed()),
            elapsed_range_s: range(elapsed()),
            speedup: 1.0,
            scaling_efficiency: 1.0,
            work_efficiency: 1.0,
            computation_scalability: 1.0,
            global_efficiency: None,
            efficiency: Efficiency::median(repeats.iter().map(|run| Efficiency::of(&run.processes))),
            thread_time_s: Breakdown::median(times),
            limits: Vec::new(),
            tasks: Vec::new(),
            asleep_in_regions: median(repeats.iter().map(|run| asleep_in_regions(run))),
        };
        let Some((prediction, elapsed_range_s)) = Prediction::of_repeats(repeats) else {
            let findings = Summary::of_repeats(repeats).findings;
            let lasting = findings.iter().filter(|finding| 2 * finding.seen_in > repeats.len());
            let mut limits: Vec<_> = lasting.filter_map(Limit::of_finding).collect();
            limits.sort_by(|a, b| b.cost_s.total_cmp(&a.cost_s));
            return Self { limits, ..measured };
        };
        let (efficiency, Prediction { elapsed_s, limits, tasks, thread_time_s, .. }) =
            (prediction.efficiency(), prediction);
        Self { predicted: true, elapsed_s, elapsed_range_s, efficiency, thread_time_s, limits, tasks, ..measured }
    }

    /// Samples can take work for spinning, but the job has no less work than was measured.
    fn restore_work(&mut self, base: &Self) {
        let lost = (base.thread_time_s.0[Activity::Work] - self.thread_time_s.0[Activity::Work]).max(0.0);
        self.thread_time_s.0[Activity::Work] += lost;
        let longer = seconds(lost) / self.threads as f64;
        (self.elapsed_s, self.elapsed_range_s) = (self.elapsed_s + longer, self.elapsed_range_s.map(|it| it + longer));
    }

    fn compare_with(&mut self, base: &Self) {
        let computing = |run: &Self| run.thread_time_s.0.useful() - run.thread_time_s.0.part(Part::Mpi);
        self.speedup = ratio(base.elapsed_s, self.elapsed_s);
        self.scaling_efficiency = self.speedup * ratio(base.threads as f64, self.threads as f64);
        self.work_efficiency = ratio(base.thread_time_s.part(Part::Work), self.thread_time_s.part(Part::Work));
        self.computation_scalability = ratio(computing(base), computing(self));
        let parallel = self.efficiency.mpi.overall.or(self.efficiency.parallel);
        self.global_efficiency = parallel.map(|share| share * self.computation_scalability);
    }
}

impl Scaling {
    /// Each of `series` has the repeats of one run, and at least one.
    pub fn of(series: &[Vec<&Measurement>]) -> Self {
        let mut runs: Vec<_> = series.iter().enumerate().map(|(position, it)| ScalingRun::of(position, it)).collect();
        runs.sort_by_key(|run| (run.threads, run.ranks, run.predicted));
        if let Some(base) = runs.first().cloned() {
            for run in &mut runs {
                if !base.predicted && series[run.position].iter().any(|it| !it.forecast.spinning.is_empty()) {
                    run.restore_work(&base);
                }
                run.compare_with(&base);
            }
        }
        Self { runs, growing: Vec::new() }
    }

    /// Takes the same runs again. Findings need their loops, and growth is by function, so hide those in between.
    pub fn find_growth(&mut self, series: &[Vec<&Measurement>]) {
        let measured = self.runs.iter().filter(|run| !run.predicted).map(|run| &series[run.position][..]);
        self.growing = crate::growth::of(&Vec::from_iter(measured));
    }

    /// The fewest threads from which no larger count of the runs pays. `None` if the largest still does.
    pub fn stops_paying_at(&self) -> Option<&ScalingRun> {
        let pays = |from: &ScalingRun, to: &ScalingRun| {
            let doublings = ratio(to.threads as f64, from.threads as f64).log2();
            doublings > 0.0 && to.speedup >= from.speedup * PAYING_DOUBLING.powf(doublings)
        };
        let most = self.runs.last()?.threads;
        self.runs.iter().find(|from| from.threads < most && !self.runs.iter().any(|to| pays(from, to)))
    }

    /// What the runs themselves say against their predictions.
    pub fn doubts(&self) -> Vec<Warning> {
        let (Some(base), Some(predicted)) = (self.runs.first(), self.runs.iter().rfind(|run| run.predicted)) else {
            return Vec::new();
        };
        let measured = self.runs.iter().rfind(|run| !run.predicted).unwrap_or(base);
        let more_work = |run: &ScalingRun, than: &ScalingRun| {
            // A prediction cannot tell the runtime's work from the program's.
            let counts_overhead = run.predicted && !than.predicted;
            let before = than.thread_time_s.part(Part::Work)
                + f64::from(counts_overhead) * than.thread_time_s.part(Part::Overhead);
            let growth = ratio(run.thread_time_s.part(Part::Work), before) - 1.0;
            let words =
                format!("the work is {} more at {} threads than at {}", percent(growth), run.threads, than.threads);
            (growth > NOTABLE_GROWTH).then_some(words)
        };
        let grows = more_work(measured, base).map(|fact| {
            let cure = "If memory bandwidth or shared cache lines are the cause, real cores will do worse than predicted. \
                        If the machine is only noisy, --repeat shows that.";
            Warning::new("work-grows", format!("the measured runs already show work growing: {fact}"), cure)
        });
        let repeated = more_work(predicted, measured).map(|fact| {
            let cure = "The prediction includes that. It holds if each thread repeats some work, and is too slow if \
                        the threads only pushed each other's data out of the caches.";
            Warning::new("predicted-work-grows", fact, cure)
        });
        let asleep = (!base.predicted && base.asleep_in_regions > NOTABLE_GROWTH).then(|| {
            let message = format!("the first run slept for {} of its time in regions", percent(base.asleep_in_regions));
            Warning::new("prediction-sleeps", message, "Predictions leave that out, so real cores will do worse.")
        });
        [grows, repeated, asleep].into_iter().flatten().collect()
    }
}

fn asleep_in_regions(run: &Measurement) -> f64 {
    let regions = || run.constructs.iter().filter(|(it, _)| it.site.kind.is_region()).map(|(_, stats)| stats);
    let asleep = regions().map(|stats| (stats.time.part(Part::OffCpu) - stats.preempted_at_work).max(0.0));
    ratio(asleep.sum(), regions().map(|stats| stats.time.total()).sum())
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
