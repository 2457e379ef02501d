//! Finds OpenMP threads that outnumber the CPUs that they may use, over all processes of a host.

use std::collections::BTreeMap;

use omprun_cct::{Activity, CpuSet, Measurement, ProcessSummary, Role, ThreadSummary, ratio};

/// More threads than CPUs.
#[derive(Clone, Debug, PartialEq)]
pub struct Crowd<'a> {
    pub host: &'a str,
    pub cpus: &'a CpuSet,
    /// Those that may run nowhere else.
    pub threads: f64,
    pub processes: usize,
    /// All OpenMP threads of the host, and the CPUs that it is known to have.
    pub host_threads: f64,
    pub host_cpus: u32,
}

pub struct Crowds<'a>(BTreeMap<&'a str, Vec<Crowd<'a>>>);

impl<'a> Crowds<'a> {
    pub fn of(measurement: &'a Measurement) -> Self {
        let mut hosts = BTreeMap::<&str, Vec<&ProcessSummary>>::new();
        measurement.processes.iter().for_each(|process| hosts.entry(&process.host).or_default().push(process));
        Self(hosts.into_iter().map(|(host, processes)| (host, on_host(host, &processes))).collect())
    }

    /// The densest crowd that the thread is in.
    pub fn around(&self, process: &ProcessSummary, thread: &ThreadSummary) -> Option<&Crowd<'a>> {
        let crowds =
            self.0.get(process.host.as_str()).filter(|_| thread.is_openmp && !thread.allowed_cpus.is_empty())?;
        crowds.iter().find(|crowd| crowd.cpus.contains(&thread.allowed_cpus))
    }
}

impl Crowd<'_> {
    /// Threads for each CPU.
    pub fn density(&self) -> f64 {
        self.threads / f64::from(self.cpus.len())
    }
}

/// The OpenMP threads' time ready to run but without a CPU, in nanoseconds, by its cause.
#[derive(Default)]
pub struct Delays<'a> {
    pub by_crowding: f64,
    pub by_outside_load: f64,
    /// The CPU time of all OpenMP threads.
    pub cpu: f64,
    /// The crowd with the thread that waited longest.
    pub worst: Option<&'a Crowd<'a>>,
}

impl<'a> Delays<'a> {
    pub fn of(measurement: &Measurement, crowds: &'a Crowds<'a>) -> Self {
        let mut delays = Self::default();
        let (mut all, mut explicable, mut longest) = (0.0, 0.0, 0.0);
        for process in &measurement.processes {
            for thread in process.openmp_threads() {
                all += thread.run_delay;
                delays.cpu += thread.cpu;
                let Some(crowd) = crowds.around(process, thread) else { continue };
                delays.by_crowding += thread.run_delay;
                // While this thread runs, it keeps no more than the rest of its crowd waiting.
                explicable += (thread.cpu * (crowd.density() - 1.0)).round();
                if thread.run_delay > longest || delays.worst.is_none() {
                    (longest, delays.worst) = (thread.run_delay, Some(crowd));
                }
            }
        }
        delays.by_crowding = delays.by_crowding.min(explicable);
        Self { by_outside_load: all - delays.by_crowding, ..delays }
    }

    /// Of the time that the threads were ready to run.
    pub fn share(&self, delay: f64) -> f64 {
        ratio(delay, self.cpu + self.by_crowding + self.by_outside_load)
    }
}

/// Without the workers that only a brief large team had.
fn threads_together(process: &ProcessSummary) -> f64 {
    const BRIEF: f64 = 0.1;
    let workers = process.threads.iter().filter(|thread| thread.role == Role::Worker);
    let in_teams = workers.map(|worker| worker.time.total() - worker.time[Activity::Idle]);
    let longest = in_teams.clone().fold(0.0, f64::max);
    let steady = in_teams.filter(|time| *time >= BRIEF * longest).count();
    process.peak_threads.min(1.0 + steady as f64)
}

/// The densest first.
fn on_host<'a>(host: &'a str, processes: &[&'a ProcessSummary]) -> Vec<Crowd<'a>> {
    // Processes that follow one another do not compete, so take those that ran in the middle of the longest.
    let start = |process: &ProcessSummary| process.start_unix_ns as f64;
    let weight = |process: &ProcessSummary| process.elapsed * process.peak_threads;
    let longest = processes.iter().max_by(|a, b| weight(a).total_cmp(&weight(b)));
    let moment = longest.map_or(0.0, |process| start(process) + process.elapsed / 2.0);
    let alive =
        processes.iter().filter(|process| (start(process)..=start(process) + process.elapsed).contains(&moment));
    let mut bindings = BTreeMap::<&CpuSet, (f64, Vec<u64>)>::new();
    for process in alive {
        // Nor do workers that were never in teams together.
        let presence = ratio(threads_together(process), process.openmp_threads().count() as f64);
        let presence = if process.has_all_threads && !process.unfollowed { presence.min(1.0) } else { 1.0 };
        for thread in process.openmp_threads().filter(|thread| !thread.allowed_cpus.is_empty()) {
            let (threads, pids) = bindings.entry(&thread.allowed_cpus).or_default();
            *threads += presence;
            pids.push(process.pid);
        }
    }
    let bindings = Vec::from_iter(bindings);
    let host_threads = bindings.iter().map(|(_, (threads, _))| threads).sum::<f64>().round();
    let host_cpus = processes.iter().map(|process| process.host_cpus).max().unwrap_or(0);
    let crowd = |cpus: &'a CpuSet| {
        // Comparing each thread's binding with every other's would take most of a large job's report.
        let (lowest, highest) = cpus.bounds()?;
        let before = |cpu| bindings.partition_point(|(inner, _)| inner.bounds().is_none_or(|it| u64::from(it.0) < cpu));
        let near = &bindings[before(lowest.into())..before(u64::from(highest) + 1)];
        let within = || near.iter().filter(|(inner, _)| cpus.contains(inner)).map(|(_, bound)| bound);
        let threads = within().map(|(threads, _)| threads).sum::<f64>().round();
        let processes = || within().flat_map(|(_, pids)| pids).collect::<std::collections::BTreeSet<_>>().len();
        (threads > f64::from(cpus.len())).then(|| Crowd {
            host,
            cpus,
            threads,
            processes: processes(),
            host_threads,
            host_cpus,
        })
    };
    let mut crowds: Vec<_> = bindings.iter().filter_map(|(cpus, _)| crowd(cpus)).collect();
    crowds.sort_by(|a, b| b.density().total_cmp(&a.density()));
    crowds
}
