//! The process that `omprun` started. It may be a script or `mpirun`, which the tree leaves out as a helper, but it is
//! what the user waits for, and its exit status is the run's.

use std::os::unix::ffi::OsStrExt;

use omprun_format::read::{ModuleInfo, Profile};
use omprun_format::runtime::is_system_file;
use omprun_format::vocabulary::{Ending, module_flag, process_flag};
use serde::{Deserialize, Serialize};

/// One program that such a process ran: there is another after each `exec`. Times are nanoseconds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Launched {
    pub rank: Option<u32>,
    pub host: String,
    pub launch: u64,
    /// When `omprun` started the first program.
    pub launch_unix_ns: u64,
    /// When this one's measurement began and ended.
    pub start_unix_ns: u64,
    pub end_unix_ns: u64,
    /// Whether it was seen to exit. One that crashed was not, nor one that went on as another program.
    pub has_exited: bool,
    /// Its CPU time, with that of the descendants that were waited for. 0 if unknown.
    pub family_cpu: f64,
    pub run_delay: f64,
    /// The CPUs that are known to have been idle meanwhile, and for how long.
    pub idle_cpus: Vec<(u32, u64)>,
    /// `None` from an earlier release, which recorded no page faults or pthread locks either.
    pub restraints: Option<Restraints>,
}

/// See [`omprun_format::record::Restraints`]. Times are nanoseconds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Restraints {
    pub quota_cpus: Option<f64>,
    pub throttled: f64,
    pub stolen: f64,
}

impl Launched {
    pub(crate) fn of(profile: &Profile) -> Option<Self> {
        let process = &profile.process;
        profile.has(process_flag::LAUNCHED).then(|| Self {
            rank: profile.rank(),
            host: profile.host.clone(),
            launch: process.launch,
            launch_unix_ns: if process.launch_unix_ns > 0 { process.launch_unix_ns } else { process.start_unix_ns },
            start_unix_ns: profile.birth_unix_ns,
            end_unix_ns: profile.birth_unix_ns.saturating_add(process.end + process.paused),
            has_exited: match profile.ending {
                Ending::Unfinished | Ending::Exec => false,
                // A file without a launch time has no status either.
                _ => profile.exit_status().is_some() || process.launch_unix_ns == 0,
            },
            family_cpu: process.family_cpu_ns as f64,
            run_delay: profile.threads.iter().map(|thread| thread.run_delay_ns as f64).sum(),
            idle_cpus: profile.idle_cpus.clone(),
            restraints: profile.restraints.map(|it| Restraints {
                quota_cpus: (it.quota_us > 0 && it.period_us > 0).then(|| it.quota_us as f64 / it.period_us as f64),
                throttled: it.throttled_ns as f64,
                stolen: it.stolen_ns as f64,
            }),
        })
    }

    pub fn elapsed(&self) -> f64 {
        self.end_unix_ns.saturating_sub(self.start_unix_ns) as f64
    }
}

/// The exit status of a launched process, or of an OpenMP program, whose failure a script may pass over. A helper such
/// as `grep` has its own uses for a status.
pub(crate) fn status_that_counts(profile: &Profile) -> Option<u8> {
    let is_users = |module: &ModuleInfo| !is_system_file(module.path.as_os_str().as_bytes());
    let program_is_users = profile.modules.iter().any(|it| it.flags & module_flag::PROGRAM != 0 && is_users(it));
    let counts = profile.has(process_flag::LAUNCHED | process_flag::REGION_SEEN)
        || !profile.regions.is_empty()
        || (profile.has(process_flag::LINKS_RUNTIME) && program_is_users);
    profile.exit_status().filter(|_| counts)
}
