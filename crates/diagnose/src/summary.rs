//! The whole diagnosis of one measurement.

use std::collections::BTreeMap;

use omprun_cct::{Activity, Measurement, ProcessSummary, Warning, ratio};
use serde::Serialize;

use crate::preemption::{Delays, Throttling, cpu_of_other_jobs};
use crate::units::{duration, percent, seconds};
use crate::{
    Breakdown, Checks, ConstructRow, Crowd, Crowds, Efficiency, Estimated, Finding, MpiSummary, Prediction, RankSpread,
    Repeating, SCHEMA, Step, findings,
};

/// The code of the warning that the OpenMP threads were kept from their CPUs.
pub const BUSY_MACHINE: &str = "busy-machine";

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Summary {
    pub schema: u32,
    /// With more than one, the figures are medians.
    pub runs: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ranges: Option<Ranges>,
    pub complete: bool,
    /// The run was made to predict a larger machine. All but `prediction` is then of the crowd that ran.
    pub predicted: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prediction: Option<Prediction>,
    pub exit_status: Option<u8>,
    pub missing_ranks: Vec<u32>,
    pub command: Vec<String>,
    pub steps: Vec<Step>,
    /// The OpenMP variables of the main process.
    pub settings: BTreeMap<String, String>,
    pub elapsed_s: f64,
    pub processes: usize,
    pub helper_processes: usize,
    pub threads: u64,
    pub openmp_threads: usize,
    pub samples: u64,
    pub thread_time_s: Breakdown,
    /// What threads outside OpenMP ran for. With `thread_time_s`, it is what the shares in text are of.
    pub other_thread_time_s: f64,
    pub set_aside: SetAside,
    pub estimated: Option<Estimated>,
    pub efficiency: Efficiency,
    pub rank_spread: Vec<RankSpread>,
    pub mpi: Option<MpiSummary>,
    /// Parallel regions only.
    pub regions: Vec<ConstructRow>,
    pub findings: Vec<Finding>,
    pub checks: Checks,
    /// The loop that findings' phases refer to.
    pub repeating_part: Option<Repeating>,
}

/// The least and the most of any run.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Ranges {
    pub elapsed_s: [f64; 2],
    pub parallel_efficiency: Option<[f64; 2]>,
    /// By the fields of the breakdown.
    pub thread_time_s: BTreeMap<&'static str, [f64; 2]>,
}

/// Thread time that is neither work nor a loss.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct SetAside {
    /// What threads outside OpenMP spent off the CPU.
    pub off_cpu_s: f64,
    /// The idle time of workers for which there was no CPU.
    pub idle_s: f64,
}

impl SetAside {
    pub fn of(measurement: &Measurement) -> Self {
        let idle = measurement.processes.iter().fold(0.0, |sum, process| sum + process.spare_idle);
        Self { off_cpu_s: seconds(measurement.other_thread_time().1), idle_s: seconds(idle) }
    }

    /// `None` if there is too little to mention beside `thread_time_s`.
    pub fn sentence(self, thread_time_s: f64) -> Option<String> {
        const LEAST_SHARE: f64 = 0.005;
        let parts = [
            (self.off_cpu_s, "that threads outside OpenMP spent asleep or without a CPU"),
            (self.idle_s, "of idle workers for which there was no CPU"),
        ];
        let parts = parts.into_iter().filter(|(time, _)| *time > LEAST_SHARE * thread_time_s);
        let parts: Vec<_> = parts.map(|(time, what)| format!("{} {what}", duration(time))).collect();
        (!parts.is_empty()).then(|| format!("Set aside: {}.", parts.join(", and ")))
    }
}

impl Summary {
    /// What shares of thread time are of.
    pub fn all_thread_time_s(&self) -> f64 {
        self.thread_time_s.total() + self.other_thread_time_s
    }

    /// The efficiencies count time off the CPU as useful. `None` unless that makes them misleading.
    pub fn off_cpu_caveat(&self) -> Option<String> {
        const LEAST_SHARE: f64 = 0.1;
        let (time, parallel) = (&self.thread_time_s.0, self.efficiency.parallel?);
        let share = ratio(time[Activity::OffCpu], time.useful());
        let (off, on) = (percent(share), percent(parallel * (1.0 - share)));
        (share >= LEAST_SHARE && !self.regions.is_empty())
            .then(|| format!("That counts time off the CPU as useful, and {off} of the useful time is such. Without it, the efficiency is {on}."))
    }

    pub fn of(measurement: &Measurement) -> Self {
        let processes = &measurement.processes;
        let mut regions = crate::constructs(measurement);
        regions.retain(|row| row.site.kind == omprun_cct::ConstructKind::Parallel);
        let (findings, repeating_part) = findings::of(measurement);
        let findings = crate::packaged::reworded(findings, measurement);
        let thread_time_s = Breakdown(processes.iter().map(ProcessSummary::time).sum());
        let (estimated, mut efficiency) = (Estimated::of(measurement), Efficiency::of(processes));
        efficiency.estimated |= estimated.is_some_and(|it| it.sentence(thread_time_s.total()).is_some());
        Self {
            checks: Checks::of(measurement, &thread_time_s, &findings),
            schema: SCHEMA,
            runs: 1,
            ranges: None,
            complete: measurement.is_complete(),
            predicted: measurement.forecast.is_crowded(),
            prediction: Prediction::of(measurement),
            command: measurement.command().to_vec(),
            steps: crate::steps::of(measurement),
            settings: measurement.main_process().into_iter().flat_map(|process| process.settings.clone()).collect(),
            exit_status: measurement.exit_status(),
            missing_ranks: measurement.missing_ranks.ranks.clone(),
            elapsed_s: seconds(measurement.elapsed()),
            processes: processes.len(),
            helper_processes: measurement.helper_processes,
            threads: measurement.thread_count(),
            openmp_threads: processes.iter().flat_map(ProcessSummary::openmp_threads).count(),
            samples: measurement.samples() as u64,
            thread_time_s,
            other_thread_time_s: seconds(measurement.other_thread_time().0),
            set_aside: SetAside::of(measurement),
            estimated,
            efficiency,
            rank_spread: RankSpread::of(measurement),
            mpi: MpiSummary::of(measurement),
            regions,
            findings,
            repeating_part,
        }
    }
}

/// The measurement's own warnings, and those that take a diagnosis.
pub fn warnings(measurement: &Measurement) -> Vec<Warning> {
    let mut warnings = crate::prediction::warnings(measurement);
    warnings.extend(measurement.warnings());
    warnings.extend(outside_load(measurement).filter(|_| !measurement.forecast.is_crowded()));
    warnings
}

fn outside_load(measurement: &Measurement) -> Option<Warning> {
    const LEAST_SHARE: f64 = 0.1;
    const LEAST_SECONDS: f64 = 0.05;
    let crowds = Crowds::of(measurement);
    let mut delays = Delays::of(measurement, &crowds);
    // What a quota explains is a finding.
    let throttled = Throttling::of(measurement).map_or(0.0, |it| it.held_everywhere).min(delays.by_outside_load);
    (delays.by_outside_load, delays.cpu) = (delays.by_outside_load - throttled, delays.cpu + throttled);
    let (share, delay) = (delays.share(delays.by_outside_load), seconds(delays.by_outside_load));
    let (waited, share_text) = (duration(delay), percent(share));
    let fact =
        format!("the OpenMP threads waited {waited} for a CPU, {share_text} of the time that they were ready to run");
    // Other jobs are named if their CPU time can explain most of it.
    let kept_waiting = delays.worst.map_or(1.0, Crowd::density);
    let (message, cure) = match cpu_of_other_jobs(measurement) * kept_waiting >= delays.by_outside_load / 2.0 {
        true => (format!("the machine was busy: {fact}"), "measure on idle CPUs if you can"),
        false => (
            format!("{fact}, though other jobs left their CPUs mostly free"),
            "look for other threads or processes of the program on those CPUs, and for a CPU quota",
        ),
    };
    let cure = format!("That lengthens barrier waits and can hide findings: {cure}.");
    (share >= LEAST_SHARE && delay >= LEAST_SECONDS).then(|| Warning::new(BUSY_MACHINE, message, cure))
}
