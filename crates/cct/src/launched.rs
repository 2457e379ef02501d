//! The process that `omprun` started. It may be a script or `mpirun`, which the tree leaves out as a helper, but it is
//! what the user waits for, and its exit status is the run's.

use omprun_format::read::Profile;
use omprun_format::vocabulary::{Ending, process_flag};
use serde::{Deserialize, Serialize};

/// One program that such a process ran: there is another after each `exec`. Times are nanoseconds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Launched {
    pub rank: Option<u32>,
    pub host: String,
    pub launch: u64,
    /// When `omprun` started the first program.
    pub launch_unix_ns: u64,
    /// When this one's measurement ended.
    pub end_unix_ns: u64,
    pub ending: Ending,
    pub exit_status: Option<u8>,
    /// Its CPU time, with that of the descendants that were waited for. 0 if unknown.
    pub family_cpu: f64,
    pub run_delay: f64,
    /// The CPUs that are known to have been idle meanwhile, and for how long.
    pub idle_cpus: Vec<(u32, u64)>,
}

impl Launched {
    pub(crate) fn of(profile: &Profile) -> Option<Self> {
        let process = &profile.process;
        profile.has(process_flag::LAUNCHED).then(|| Self {
            rank: profile.rank(),
            host: profile.host.clone(),
            launch: process.launch,
            launch_unix_ns: if process.launch_unix_ns > 0 { process.launch_unix_ns } else { process.start_unix_ns },
            end_unix_ns: process.start_unix_ns.saturating_add(process.end + process.paused),
            ending: profile.ending,
            exit_status: profile.exit_status(),
            family_cpu: process.family_cpu_ns as f64,
            run_delay: profile.threads.iter().map(|thread| thread.run_delay_ns as f64).sum(),
            idle_cpus: profile.idle_cpus.clone(),
        })
    }

    /// From the launch.
    pub fn elapsed(&self) -> f64 {
        self.end_unix_ns.saturating_sub(self.launch_unix_ns) as f64
    }
}
