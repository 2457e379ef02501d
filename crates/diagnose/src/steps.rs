//! The programs that a script ran.

use std::collections::BTreeMap;

use omprun_cct::{Measurement, ProcessSummary, ratio};
use serde::Serialize;

use crate::units::seconds;

/// The processes of one command, be they the ranks of a job or the turns of a loop.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Step {
    /// Only the program's name, unless it uses OpenMP.
    pub command: Vec<String>,
    pub processes: usize,
    /// Of the first, from the start of the run.
    pub start_s: f64,
    /// The time for which any of them ran.
    pub elapsed_s: f64,
    /// The most OpenMP threads of one of them or, without OpenMP, the CPUs that it kept busy.
    pub threads: u64,
    pub openmp: bool,
}

/// By start. Empty unless there are several. Hosts' clocks differ, so these are of the main process's `omprun` command.
pub fn of(measurement: &Measurement) -> Vec<Step> {
    let Some(main) = measurement.main_process() else { return Vec::new() };
    let is_of_job = |it: &&ProcessSummary| (it.run, it.launch, &it.host) == (main.run, main.launch, &main.host);
    let mut processes: Vec<_> = measurement.processes.iter().filter(is_of_job).collect();
    processes.sort_by_key(|process| process.start_unix_ns);
    // Each with the end of its latest process.
    let mut steps = BTreeMap::<&[String], (Step, f64)>::new();
    for process in &processes {
        let start_s = seconds((process.start_unix_ns - processes[0].start_unix_ns) as f64);
        let command = process.command.clone();
        let first = Step { command, processes: 0, start_s, elapsed_s: 0.0, threads: 1, openmp: false };
        let (step, end) = steps.entry(&process.command).or_insert((first, 0.0));
        let own_end = start_s + seconds(process.elapsed);
        step.elapsed_s += (own_end - end.max(start_s)).max(0.0);
        *end = end.max(own_end);
        let busy = ratio(process.threads.iter().map(|thread| thread.cpu).sum(), process.elapsed);
        step.threads = step.threads.max(if process.is_openmp() { process.peak_threads } else { busy.round() } as u64);
        step.processes += 1;
        step.openmp |= process.is_openmp() && !process.runtimes.is_empty();
    }
    let mut steps: Vec<_> = steps.into_values().map(|(step, _)| step).collect();
    steps.sort_by(|a, b| a.start_s.total_cmp(&b.start_s));
    if steps.len() > 1 { steps } else { Vec::new() }
}
