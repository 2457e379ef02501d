//! What should be the same in all runs that are compared.

use std::collections::{BTreeMap, BTreeSet};

use omprun_cct::{CpuSet, ProcessSummary, Warning, base_name};
use omprun_diagnose::units::counted;
use sha2::{Digest, Sha256};

/// The optional ones are unknown in a baseline of attribution 1.
#[derive(Clone, Debug, PartialEq)]
pub struct Setup {
    /// Without its folder.
    pub program: String,
    /// A digest, since a baseline is committed and a result is posted, and an argument may be a secret.
    pub arguments: String,
    pub cpu_model: String,
    pub threads: u32,
    /// In words, and without the CPUs' numbers, which differ from one runner to the next.
    pub binding: Option<String>,
    /// The OpenMP variables.
    pub settings: Option<BTreeMap<String, String>>,
    pub events: Option<Vec<String>>,
}

pub fn digest(arguments: &[String]) -> String {
    const KEPT_BYTES: usize = 8;
    let digest = arguments.iter().fold(Sha256::new(), |sum, it| sum.chain_update(it).chain_update([0])).finalize();
    digest.iter().take(KEPT_BYTES).map(|byte| format!("{byte:02x}")).collect()
}

impl Setup {
    pub fn of(main: &ProcessSummary, threads: u32) -> Self {
        Self {
            program: main.command.first().map_or("", |program| base_name(program)).to_owned(),
            arguments: digest(main.command.get(1..).unwrap_or_default()),
            cpu_model: main.cpu_model.clone(),
            threads,
            binding: binding(main),
            settings: Some(main.settings.iter().cloned().collect()),
            events: Some(main.events.clone()),
        }
    }

    pub fn differences(&self, other: &Self) -> Vec<Warning> {
        let differ = |fact: fn(&Self) -> Option<String>| {
            fact(self).zip(fact(other)).filter(|(a, b)| a != b).map(|(a, b)| format!("{a}, and then {b}"))
        };
        let arguments = || (self.arguments != other.arguments).then(|| "their arguments differ".into());
        let differences = [
            (
                differ(|it| Some(it.threads.to_string())),
                ["different-threads", "thread counts", "Set OMP_NUM_THREADS to the same number for all runs."],
            ),
            (
                differ(|it| it.binding.clone()),
                ["different-binding", "bindings", "Check OMP_PROC_BIND, OMP_PLACES, taskset and the job's CPUs."],
            ),
            (
                self.settings.as_ref().zip(other.settings.as_ref()).and_then(|(a, b)| changed_settings(a, b)),
                ["different-settings", "OpenMP settings", "Unless that is the change to be tested, set them alike."],
            ),
            (
                differ(|it| Some(it.program.clone())).or_else(arguments),
                ["different-command", "commands", "Give all runs the same job."],
            ),
            (
                differ(|it| Some(it.cpu_model.clone())),
                ["different-cpu", "CPU models", "Measure both builds on one machine with `ompanalyze alternate`."],
            ),
            (
                differ(|it| Some(it.events.as_ref()?.join(" "))),
                ["different-events", "events", "Sampling takes time too, so give all runs the same -e."],
            ),
        ];
        let warning = |(difference, [code, what, cure]): (Option<String>, [&'static str; 3])| {
            Some(Warning::new(code, format!("the runs have different {what}: {}", difference?), cure))
        };
        differences.into_iter().filter_map(warning).collect()
    }
}

fn changed_settings(old: &BTreeMap<String, String>, new: &BTreeMap<String, String>) -> Option<String> {
    let names: BTreeSet<_> = old.keys().chain(new.keys()).filter(|name| old.get(*name) != new.get(*name)).collect();
    let value = |value: Option<&String>| value.map_or("not set".into(), |value| format!("\"{value}\""));
    let change = |name: &String| format!("{name} is {}, and then {}", value(old.get(name)), value(new.get(name)));
    (!names.is_empty()).then(|| Vec::from_iter(names.into_iter().map(change)).join("; "))
}

fn binding(process: &ProcessSummary) -> Option<String> {
    let sets: BTreeSet<_> = process.openmp_threads().map(|it| &it.allowed_cpus).filter(|it| !it.is_empty()).collect();
    let cpus = |count: usize| counted(count as f64, "CPU");
    let all = sets.iter().copied().flat_map(CpuSet::iter).collect::<BTreeSet<_>>().len();
    match sets.iter().map(|set| set.len() as usize).min()? {
        fewest if fewest == all => Some(format!("all threads on {}", cpus(all))),
        fewest => Some(format!("threads bound to {fewest} of {}", cpus(all))),
    }
}
