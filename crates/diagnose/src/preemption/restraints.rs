//! Time without a CPU that went to no other thread of this machine: a CPU quota's, and a hypervisor's.

use std::collections::BTreeMap;

use omprun_cct::{Activity, Measurement, ProcessSummary, Restraints, ratio};

/// What a quota did on the host where it cost most. Times are nanoseconds.
pub struct Throttling {
    pub cpus: f64,
    pub threads: f64,
    /// Thread time.
    pub held: f64,
    /// The same on all hosts together.
    pub held_everywhere: f64,
    /// Of the OpenMP threads' time off the CPU in the program's code, on all hosts.
    pub share_of_off_cpu: f64,
}

impl Throttling {
    /// The kernel counts for the whole group, so only as much is the program's as its threads were off their CPUs.
    pub fn of(measurement: &Measurement) -> Option<Self> {
        let all_off_cpu: f64 = measurement.processes.iter().map(|it| it.time()[Activity::OffCpu]).sum();
        let on_host = |(restraints, processes): (Restraints, Vec<&ProcessSummary>)| {
            let threads = || processes.iter().flat_map(|process| process.openmp_threads());
            let without_cpu: f64 = threads().map(|it| it.time[Activity::OffCpu] + it.preempted_in_waits()).sum();
            let lives: f64 = processes.iter().map(|it| it.peak_threads * it.elapsed).sum();
            let most = processes.iter().map(|it| it.peak_threads).fold(1.0, f64::max);
            let threads = ratio(lives, measurement.elapsed()).round().max(most);
            Some((restraints.quota_cpus?, threads, restraints.throttled.min(without_cpu)))
        };
        let hosts = Vec::from_iter(hosts(measurement).filter_map(on_host).filter(|(.., held)| *held > 0.0));
        let held_everywhere = hosts.iter().map(|(.., held)| held).sum();
        let (cpus, threads, held) = hosts.into_iter().max_by(|a, b| (a.2 / a.1).total_cmp(&(b.2 / b.1)))?;
        Some(Self {
            cpus,
            threads,
            held,
            held_everywhere,
            share_of_off_cpu: ratio(held_everywhere, all_off_cpu).min(1.0),
        })
    }
}

/// The most that a hypervisor can have taken of the OpenMP threads' time. No clock of a thread's counts it.
pub fn stolen_share(measurement: &Measurement) -> f64 {
    let stolen = hosts(measurement).map(|(restraints, _)| restraints.stolen).sum();
    ratio(stolen, measurement.processes.iter().map(|process| process.time().total()).sum())
}

/// A host's ranks mostly share their group and watch the same CPUs, so the largest figures count.
fn hosts(measurement: &Measurement) -> impl Iterator<Item = (Restraints, Vec<&ProcessSummary>)> {
    let mut hosts = BTreeMap::<&str, (Restraints, Vec<_>)>::new();
    for (host, seen) in measurement.launched.iter().filter_map(|it| Some((&it.host, it.restraints?))) {
        let (known, _) = hosts.entry(host).or_default();
        let stolen = known.stolen.max(seen.stolen);
        *known = Restraints { stolen, ..if seen.throttled >= known.throttled { seen } else { *known } };
    }
    for process in measurement.processes.iter().filter(|process| process.is_openmp()) {
        hosts.get_mut(process.host.as_str()).into_iter().for_each(|(_, processes)| processes.push(process));
    }
    hosts.into_values()
}
