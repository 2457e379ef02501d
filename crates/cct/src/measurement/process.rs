//! What a measurement keeps of each process and thread.

use std::collections::BTreeMap;
use std::path::PathBuf;

use omprun_format::vocabulary::Ending;
use serde::{Deserialize, Serialize};

use crate::timeline::ThreadDetails;
use crate::{Activity, Costs, CpuSet, DeviceId, DeviceUse, RankTime, Role, TimeSplit};

/// Times are nanoseconds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ProcessSummary {
    #[serde(with = "omprun_symbols::path_bytes")]
    pub file: PathBuf,
    pub rank: Option<u32>,
    pub host: String,
    pub pid: u64,
    pub run: u64,
    pub launch: u64,
    /// It is also among [`super::Measurement::launched`].
    pub is_launched: bool,
    pub start_unix_ns: u64,
    pub elapsed: f64,
    pub command: Vec<String>,
    pub cpu_model: String,
    pub settings: Vec<(String, String)>,
    /// As `-e` takes them.
    pub events: Vec<String>,
    /// The OpenMP runtimes' file names.
    pub runtimes: Vec<String>,
    pub ending: Ending,
    pub complete: bool,
    /// The program chose which part of its run is measured.
    pub is_excerpt: bool,
    /// The program ran OpenMP code that the measurement could not follow, so its waits are unknown.
    pub unfollowed: bool,
    /// The most threads that were in teams at one time, and at least 1.
    pub peak_threads: f64,
    /// As many of those as its CPUs could keep at work. Idle workers beyond them are no loss.
    pub usable_threads: f64,
    /// The chosen threads' idle time that is no loss for that reason.
    pub spare_idle: f64,
    /// How many CPUs its host is known to have. There may be more.
    pub host_cpus: u32,
    pub serial_step: SerialStep,
    /// The time in regions that was not useful, beyond the least of any teammate, per barrier interval.
    pub imbalance: f64,
    /// The part of that for which one thread ran code of its own.
    pub serial_in_regions: f64,
    /// The mutex wait that only samples show. The imbalance counts it as useful.
    pub spinning: f64,
    /// All 0 for a process that is no rank and calls no MPI.
    pub rank_time: RankTime,
    /// The chosen threads.
    pub threads: Vec<ThreadSummary>,
    pub has_all_threads: bool,
    pub devices: BTreeMap<DeviceId, DeviceUse>,
    /// Its part of the tree's exclusive costs. Kept only with [`crate::Options::thread_details`].
    pub costs: Costs,
}

impl ProcessSummary {
    pub fn openmp_threads(&self) -> impl Iterator<Item = &ThreadSummary> {
        self.threads.iter().filter(|thread| thread.is_openmp)
    }

    /// False for a script's other commands, and for helpers of an OpenMP program.
    pub fn is_openmp(&self) -> bool {
        self.openmp_threads().next().is_some()
    }

    /// The OpenMP threads' time, and the idle time that it causes as a serial step of a job.
    pub fn time(&self) -> TimeSplit {
        let mut time: TimeSplit = self.openmp_threads().map(|thread| thread.time).sum();
        time[Activity::Idle] = (time[Activity::Idle] - self.spare_idle).max(0.0) + self.serial_step.idle;
        time
    }

    /// Without its folder.
    pub fn program(&self) -> &str {
        crate::base_name(self.command.first().map_or("", String::as_str))
    }
}

/// What a process without a team does to a job whose other steps have one. All 0 for any other process.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SerialStep {
    /// Its share of the wall time in which no step with a team ran.
    pub alone: f64,
    /// The thread time that the job left unused meanwhile.
    pub idle: f64,
    /// The most threads that the job's teams could use at one time.
    pub job_threads: f64,
}

/// See [`omprun_format::record::Thread`]. Times are nanoseconds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ThreadSummary {
    pub index: u32,
    pub tid: u32,
    pub role: Role,
    /// The main thread, a worker, or another thread that opened a region. No thread of a process that uses no OpenMP
    /// is one, unless the run has only such processes.
    pub is_openmp: bool,
    pub lives: u64,
    pub team_index: u32,
    pub time: TimeSplit,
    pub cpu: f64,
    pub run_delay: f64,
    pub preemptions: u64,
    pub samples: f64,
    pub allowed_cpus: CpuSet,
    pub seen_cpus: CpuSet,
    pub seen_numa_nodes: CpuSet,
    /// A merged result works these out again from the records.
    #[serde(skip)]
    pub details: ThreadDetails,
}

impl ThreadSummary {
    /// The kernel says how long a thread was ready to run without a CPU, but not when. That time is put in the
    /// program's own code as far as the thread was off the CPU there.
    pub fn preempted_at_work(&self) -> f64 {
        self.run_delay.min(self.time[Activity::OffCpu])
    }

    /// The rest of it.
    pub fn preempted_in_waits(&self) -> f64 {
        self.run_delay - self.preempted_at_work()
    }
}
