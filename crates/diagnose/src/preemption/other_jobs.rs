//! How much longer a run took because other jobs had its CPUs.
//!
//! The kernel counts how long each thread was ready to run but had no CPU, whoever had it. So that delay is put down
//! to other jobs only as far as they ran: for the time in which the program's CPUs were neither idle nor its own.

use std::collections::{BTreeMap, BTreeSet};

use omprun_cct::{CpuSet, Launched, Measurement, ProcessSummary};

/// The most wall time that other jobs can have added, in nanoseconds, on the host where that is largest.
pub fn delay_by_other_jobs(measurement: &Measurement) -> f64 {
    hosts(measurement).map(|host| host.run_delay().min(host.cpu_of_other_jobs())).fold(0.0, f64::max)
}

/// The most time for which other jobs can have had the program's CPUs, in nanoseconds, on all hosts together.
pub fn cpu_of_other_jobs(measurement: &Measurement) -> f64 {
    hosts(measurement).map(|host| host.cpu_of_other_jobs()).sum()
}

fn hosts(measurement: &Measurement) -> impl Iterator<Item = Host<'_>> {
    let mut hosts = BTreeMap::<&str, Host>::new();
    measurement.processes.iter().for_each(|it| hosts.entry(&it.host).or_default().processes.push(it));
    measurement.launched.iter().for_each(|it| hosts.entry(&it.host).or_default().launched.push(it));
    hosts.into_values()
}

#[derive(Default)]
struct Host<'a> {
    processes: Vec<&'a ProcessSummary>,
    /// Those of one launch follow one another.
    launched: Vec<&'a Launched>,
}

impl Host<'_> {
    fn run_delay(&self) -> f64 {
        let of_threads: f64 = self.processes.iter().flat_map(|it| &it.threads).map(|thread| thread.run_delay).sum();
        let measured: BTreeSet<_> = self.processes.iter().filter(|it| it.is_launched).map(|it| it.launch).collect();
        let wrappers = self.launched.iter().filter(|it| !measured.contains(&it.launch));
        of_threads + wrappers.map(|wrapper| wrapper.run_delay).sum::<f64>()
    }

    /// Time that is not known to have been idle counts as used, so this errs on the high side.
    fn cpu_of_other_jobs(&self) -> f64 {
        let threads = || self.processes.iter().flat_map(|process| &process.threads);
        let bindings: BTreeSet<_> = threads().map(|thread| &thread.allowed_cpus).collect();
        let cpus: BTreeSet<_> = bindings.into_iter().flat_map(CpuSet::iter).collect();
        // The ranks of a host watch its CPUs at much the same time, and each may watch only its own.
        let mut used = BTreeMap::<u32, f64>::new();
        let mut longest = self.processes.iter().map(|process| process.elapsed).fold(0.0, f64::max);
        // They are in the order of their starts.
        let starts: BTreeMap<_, _> = self.processes.iter().rev().map(|it| (it.launch, it.start_unix_ns)).collect();
        for programs in self.launched.chunk_by(|a, b| a.launch == b.launch) {
            // A script that has called `exec` may have left no file, though the programs that it ran before have.
            let unwatched =
                programs[0].start_unix_ns.saturating_sub(starts.get(&programs[0].launch).copied().unwrap_or(u64::MAX));
            let elapsed = unwatched as f64 + programs.iter().map(|program| program.elapsed()).sum::<f64>();
            longest = longest.max(elapsed);
            let mut idle = BTreeMap::<u32, f64>::new();
            programs
                .iter()
                .flat_map(|it| &it.idle_cpus)
                .for_each(|&(cpu, ns)| *idle.entry(cpu).or_default() += ns as f64);
            for (cpu, idle) in idle {
                let used = used.entry(cpu).or_insert(f64::MIN);
                *used = used.max(elapsed - idle);
            }
        }
        let used: f64 = cpus.iter().map(|cpu| used.get(cpu).copied().unwrap_or(longest)).sum();
        // Each count misses something: the first, children that are not measured; the second, those not waited for.
        let own = threads().map(|it| it.cpu).sum::<f64>().max(self.launched.iter().map(|it| it.family_cpu).sum());
        (used - own).max(0.0)
    }
}
