//! The whole diagnosis of one measurement.

use std::collections::BTreeMap;

use omprun_cct::{Measurement, ProcessSummary, Warning};
use serde::Serialize;

use crate::preemption::{Delays, cpu_of_other_jobs};
use crate::units::{duration, percent, seconds};
use crate::{Breakdown, ConstructRow, Crowds, Efficiency, Finding, RankSpread, SCHEMA, findings};

/// The code of the warning that the OpenMP threads were kept from their CPUs.
pub const BUSY_MACHINE: &str = "busy-machine";

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Summary {
    pub schema: u32,
    pub complete: bool,
    pub exit_status: Option<u8>,
    pub missing_ranks: Vec<u32>,
    pub command: Vec<String>,
    /// The OpenMP variables of the process that `command` is of.
    pub settings: BTreeMap<String, String>,
    pub elapsed_s: f64,
    pub processes: usize,
    pub helper_processes: usize,
    pub threads: u64,
    pub openmp_threads: usize,
    pub samples: u64,
    pub thread_time_s: Breakdown,
    pub efficiency: Efficiency,
    pub rank_spread: Vec<RankSpread>,
    /// Parallel regions only.
    pub regions: Vec<ConstructRow>,
    pub findings: Vec<Finding>,
}

impl Summary {
    pub fn of(measurement: &Measurement) -> Self {
        let processes = &measurement.processes;
        let mut regions = crate::constructs(measurement);
        regions.retain(|row| row.site.kind == omprun_cct::ConstructKind::Parallel);
        Self {
            schema: SCHEMA,
            complete: measurement.is_complete(),
            command: measurement.main_process().map(|process| process.command.clone()).unwrap_or_default(),
            settings: measurement.main_process().into_iter().flat_map(|process| process.settings.clone()).collect(),
            exit_status: measurement.exit_status(),
            missing_ranks: measurement.missing_ranks.ranks.clone(),
            elapsed_s: seconds(measurement.elapsed()),
            processes: processes.len(),
            helper_processes: measurement.helper_processes,
            threads: measurement.thread_count(),
            openmp_threads: processes.iter().flat_map(ProcessSummary::openmp_threads).count(),
            samples: measurement.samples() as u64,
            thread_time_s: Breakdown(processes.iter().map(ProcessSummary::time).sum()),
            efficiency: Efficiency::of(processes),
            rank_spread: RankSpread::of(measurement),
            regions,
            findings: findings::of(measurement),
        }
    }
}

/// The measurement's own warnings, and those that take a diagnosis.
pub fn warnings(measurement: &Measurement) -> Vec<Warning> {
    let mut warnings = measurement.warnings();
    warnings.extend(outside_load(measurement));
    warnings
}

fn outside_load(measurement: &Measurement) -> Option<Warning> {
    const LEAST_SHARE: f64 = 0.1;
    const LEAST_SECONDS: f64 = 0.05;
    let crowds = Crowds::of(measurement);
    let delays = Delays::of(measurement, &crowds);
    let (share, delay) = (delays.share(delays.by_outside_load), seconds(delays.by_outside_load));
    let (waited, share_text) = (duration(delay), percent(share));
    let fact =
        format!("the OpenMP threads waited {waited} for a CPU, {share_text} of the time that they were ready to run");
    // Other jobs are named if their CPU time can explain most of it.
    let (message, cure) = match cpu_of_other_jobs(measurement) >= delays.by_outside_load / 2.0 {
        true => (format!("the machine was busy: {fact}"), "measure on idle CPUs if you can"),
        false => (
            format!("{fact}, though other jobs left their CPUs mostly free"),
            "look for other threads or processes of the program on those CPUs, and for a CPU quota",
        ),
    };
    let cure = format!("That lengthens barrier waits and can hide findings: {cure}.");
    (share >= LEAST_SHARE && delay >= LEAST_SECONDS).then(|| Warning::new(BUSY_MACHINE, message, cure))
}
