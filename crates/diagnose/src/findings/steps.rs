//! `serial`, for a script's step that has no team while the job's other steps have.

use std::collections::{BTreeMap, BTreeSet};

use omprun_cct::{Place, ProcessSummary, ratio};

use super::{Candidate, FindingKind};
use crate::gain::Gains;
use crate::units::{counted, duration, seconds};

pub(super) fn candidates(gains: &Gains) -> Vec<Candidate> {
    let processes = &gains.measurement.processes;
    // Each rank of a job may run the script, and their gains overlap.
    let jobs = processes.iter().map(|it| (it.run, it.launch, &it.host)).collect::<BTreeSet<_>>().len() as f64;
    let mut programs = BTreeMap::<&str, Vec<&ProcessSummary>>::new();
    for process in processes.iter().filter(|process| process.serial_step.idle > 0.0) {
        programs.entry(process.program()).or_default().push(process);
    }
    let candidate = |(program, steps): (&str, Vec<&ProcessSummary>)| {
        let mean = |of: fn(&ProcessSummary) -> f64| seconds(steps.iter().map(|step| of(step)).sum::<f64>() / jobs);
        let threads = steps.iter().map(|step| step.serial_step.job_threads).fold(0.0, f64::max);
        let (alone, threads) = (duration(mean(|it| it.serial_step.alone)), counted(threads, "thread"));
        let evidence = format!("the step {program} runs for {alone} without a team, in a job that can use {threads}");
        let remedy = "parallelize this step, make it shorter, or run it outside the job";
        Candidate {
            place: Place { function: program.into(), ..Place::default() },
            gain_s: mean(|it| ratio(it.serial_step.idle, it.serial_step.job_threads)),
            ..Candidate::new(FindingKind::Serial, evidence, remedy)
        }
    };
    programs.into_iter().map(candidate).collect()
}
