//! How a crowded run of `omprun --threads` would go with a CPU for each thread. `docs/scaling.md` has the model.

mod serial;
mod tasks;
mod teams;

use omprun_cct::{Activity, IdealIntervals, Measurement, Place, TimeSplit, Warning, ratio};
use omprun_format::ideal::THREAD_START_NS;
use serde::Serialize;

pub use self::tasks::{OnPath, TaskGraph};
use crate::units::{counted, duration, seconds};
use crate::{Breakdown, Efficiency, Limit, LimitKind};

/// The code of the warning that a run's own times are those of a crowd.
pub const PREDICTED_RUN: &str = "predicted-run";
/// A smaller limit is not listed.
const LEAST_SHARE: f64 = 0.001;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Prediction {
    pub threads: u64,
    /// Those that the run had.
    pub cpus: u64,
    pub elapsed_s: f64,
    /// By cost. With the work over the threads, they add up to the elapsed time.
    pub limits: Vec<Limit>,
    /// By work.
    pub tasks: Vec<TaskGraph>,
    #[serde(skip)]
    pub thread_time_s: Breakdown,
}

impl Prediction {
    /// `None` unless the program did have more threads than CPUs.
    pub fn of(measurement: &Measurement) -> Option<Self> {
        let forecast = &measurement.forecast;
        let cpus = forecast.sweep?.cpus;
        let threads = measurement.processes.iter().map(|process| process.peak_threads).fold(0.0, f64::max);
        if forecast.intervals.is_empty() || threads <= cpus as f64 {
            return None;
        }
        let share = share_of_each_opener(measurement);
        let serial = (measurement.elapsed() - forecast.openers_time).max(0.0) + share * forecast.serial;
        let start = (threads - 1.0) * THREAD_START_NS as f64;
        let lengths = forecast
            .intervals
            .values()
            .map(IdealIntervals::length)
            .chain(forecast.tasks.values().chain(forecast.locks.values()).map(|it| it.cost));
        let elapsed = serial + start + share * lengths.sum::<f64>();

        let tasks = tasks::graphs(forecast);
        let mut limits = teams::limits(measurement, threads, &tasks);
        limits.iter_mut().for_each(|limit| limit.cost_s *= share);
        let work = serial + share * forecast.intervals.values().map(|it| it.work).sum::<f64>();
        limits.extend(serial::limits(measurement, serial, threads));
        let evidence =
            format!("starting {} takes about {}", counted(threads - 1.0, "thread"), duration(seconds(start)));
        let remedy = "try a larger input, since this comes once";
        limits.push(Limit::new(LimitKind::Synchronization, Place::default(), seconds(start), evidence, remedy));

        let mut time = TimeSplit::default();
        time[Activity::Work] = work;
        limits.iter().for_each(|limit| time[lost_to(limit.kind)] += limit.cost_s * 1e9 * threads);
        limits.retain(|limit| limit.cost_s >= LEAST_SHARE * seconds(elapsed));
        limits.sort_by(|a, b| b.cost_s.total_cmp(&a.cost_s).then_with(|| (a.kind, &a.place).cmp(&(b.kind, &b.place))));
        Some(Self {
            threads: threads as u64,
            cpus,
            elapsed_s: seconds(elapsed),
            limits,
            tasks,
            thread_time_s: Breakdown(time),
        })
    }

    pub(crate) fn efficiency(&self) -> Efficiency {
        let time = &self.thread_time_s.0;
        let in_teams = time.total() - time[Activity::Idle];
        let (work, overhead) = (time[Activity::Work], time[Activity::Runtime]);
        Efficiency {
            parallel: Some(ratio(work, time.total())),
            serialization: Some(ratio(in_teams, time.total())),
            load_balance: Some(ratio(work + overhead, in_teams)),
            scheduling: Some(ratio(work, work + overhead)),
            imbalance_s: Some(seconds(in_teams - work - overhead)),
            scheduling_s: Some(seconds(overhead)),
            mpi: Default::default(),
            estimated: true,
        }
    }
}

fn lost_to(kind: LimitKind) -> Activity {
    match kind {
        LimitKind::Serial => Activity::Idle,
        LimitKind::Imbalance => Activity::BarrierWait,
        LimitKind::Contention => Activity::MutexWait,
        LimitKind::Span => Activity::TaskWait,
        LimitKind::Synchronization => Activity::Runtime,
    }
}

/// 1 if the threads that opened regions came one after another. Of those side by side, the prediction is the mean.
fn share_of_each_opener(measurement: &Measurement) -> f64 {
    ratio(measurement.elapsed(), measurement.forecast.openers_time).min(1.0)
}

pub(crate) fn warnings(measurement: &Measurement) -> Vec<Warning> {
    const SIDE_BY_SIDE: f64 = 0.9;
    /// Finding and stealing a task can take a tenth of this.
    const SHORT_TASK_NS: f64 = 5000.0;
    let (forecast, mut warnings) = (&measurement.forecast, Vec::new());
    let Some(sweep) = forecast.sweep else { return warnings };
    let team = measurement.constructs.values().map(|stats| stats.largest_team).max().unwrap_or(0);
    if team != sweep.threads && team > 0 {
        let message = format!(
            "the program sets its own thread count: it was given OMP_NUM_THREADS={}, and its largest team had {team}",
            sweep.threads
        );
        let cure = "Look for omp_set_num_threads, num_threads clauses, OMP_THREAD_LIMIT and its own options.";
        warnings.push(Warning::new("own-thread-count", message, cure));
    }
    if forecast.is_crowded() {
        let [threads, cpus] = [counted(sweep.threads as f64, "thread"), counted(sweep.cpus as f64, "CPU")];
        let message = format!(
            "this run was made to predict {threads} from {cpus}, so its own times and waits are no measurement"
        );
        let cure = "It has no findings. `ompanalyze scaling` shows the prediction beside the other counts.";
        warnings.push(Warning::new(PREDICTED_RUN, message, cure));
    }
    if let Some((region, _)) = crate::findings::heaviest(forecast.spinning.iter().map(|(site, cpu)| (site, *cpu))) {
        let message =
            format!("threads spin for each other in the region at {}, so its prediction is a best case", region.place);
        let cure = "The spinning is left out, but the order that it enforces cannot be seen.";
        warnings.push(Warning::new("prediction-spins", message, cure));
    }
    let (tasks, work): (f64, f64) =
        (forecast.tasks.values().map(|it| it.count).sum(), forecast.intervals.values().map(|it| it.work).sum());
    if tasks > 0.0 && work < tasks * SHORT_TASK_NS {
        let (each, count) = (duration(seconds(work / tasks)), counted(tasks, "task"));
        let message =
            format!("there is only {each} of work for each of {count}, so real cores will do worse than predicted");
        warnings.push(Warning::new(
            "prediction-short-tasks",
            message,
            "The runtime's scheduling then counts, and is not foreseen. Make the tasks larger.",
        ));
    }
    if forecast.has_doacross {
        let message = "the program has a doacross loop, so its prediction is a best case";
        warnings.push(Warning::new(
            "prediction-spins",
            message,
            "Its waits are left out, but so is the order that they enforce.",
        ));
    }
    if !forecast.intervals.is_empty() && share_of_each_opener(measurement) < SIDE_BY_SIDE {
        let message = "several threads or processes opened regions, and the prediction is only the mean of theirs";
        let cure = "Their waits for each other, as in MPI, stay as long as in the crowd. Predict one rank on its own.";
        warnings.push(Warning::new("prediction-of-several", message, cure));
    }
    warnings
}
