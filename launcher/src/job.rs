//! The parallel job that this process is a rank of.
//!
//! The ranks of a job must agree on a folder and a run id without talking to each other. Each derives them from what
//! its launcher says alike on every host, and differently for its next job.

use std::env;

use omprun_format::rank;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Job {
    pub rank: u32,
    pub size: Option<u32>,
    pub launcher: &'static str,
    /// Empty for a launcher that names its jobs in no way that we know.
    pub identity: Vec<String>,
}

struct Launcher {
    name: &'static str,
    /// The launcher started this process if the first variable is set.
    identity: &'static [&'static str],
}

// The namespace of Open MPI 4 has only 16 random bits; its transport key has 128.
const OPEN_MPI: [&str; 3] = ["PMIX_NAMESPACE", "OMPI_MCA_ess_base_jobid", "OMPI_MCA_orte_precondition_transports"];

/// Innermost first: an MPI launcher's ranks inherit the variables of the batch system around it, and may get different
/// ones on each host.
const LAUNCHERS: [Launcher; 5] = [
    Launcher { name: "Intel MPI", identity: &["I_MPI_HYDRA_UUID"] },
    Launcher { name: "PALS", identity: &["PALS_APID"] },
    // A job's id counts only within its instance of Flux.
    Launcher { name: "Flux", identity: &["FLUX_JOB_ID", "FLUX_JOB_ID_PATH"] },
    // A requeued job keeps its id.
    Launcher { name: "Slurm", identity: &["SLURM_STEP_ID", "SLURM_JOB_ID", "SLURM_RESTART_COUNT"] },
    Launcher { name: "Slurm", identity: &["SLURM_STEPID", "SLURM_JOBID", "SLURM_RESTART_COUNT"] },
];

const BATCH_JOB: [&str; 4] = ["SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID", "JOB_ID"];

impl Job {
    pub fn current() -> Option<Self> {
        Self::described_by(|name| env::var(name).ok(), HydraProxy::above_this_process)
    }

    fn described_by(variable: impl Fn(&str) -> Option<String>, proxy: impl Fn() -> Option<HydraProxy>) -> Option<Self> {
        let rank = rank::from_environment(&variable)?;
        let is_set = |name: &str| variable(name).is_some();
        let source = rank::VARIABLES.into_iter().find(|name| is_set(name))?;
        let values = |names: &[&str]| names.iter().filter_map(|name| variable(name)).collect::<Vec<_>>();
        let size = rank::job_size(&variable);

        let (launcher, identity) = if source == "OMPI_COMM_WORLD_RANK" {
            ("Open MPI", values(&OPEN_MPI))
        } else if let Some(proxy) = (is_set("PMI_RANK") || is_set("PMI_ID")).then(proxy).flatten() {
            // Ports come round again. The proxy's start tells such jobs apart, but only ranks on one host share it.
            let on_one_host = is_set("PMI_SIZE") && variable("PMI_SIZE") == variable("MPI_LOCALNRANKS");
            let start = on_one_host.then_some(proxy.start);
            ("Hydra", values(&BATCH_JOB).into_iter().chain([proxy.control_port]).chain(start).collect())
        } else if source == "PMIX_RANK" && is_set("PMIX_NAMESPACE") {
            ("PMIx", values(&["PMIX_NAMESPACE", "SLURM_RESTART_COUNT"]))
        } else if let Some(launcher) = LAUNCHERS.iter().find(|launcher| is_set(launcher.identity[0])) {
            (launcher.name, values(launcher.identity))
        } else if source == "SLURM_PROCID" && rank == 0 && is_set("SLURM_JOB_ID") {
            // A batch script has a rank but no step, and each command in it is a run of its own.
            return None;
        } else {
            ("an unknown launcher", values(&BATCH_JOB))
        };
        Some(Self { rank, size, launcher, identity })
    }

    /// Whether other processes have to arrive at the same folder.
    pub fn has_peers(&self) -> bool {
        self.size != Some(1)
    }
}

/// MPICH's launcher puts no name of the job in the environment, but tells its proxy on each host where to find it.
struct HydraProxy {
    control_port: String,
    start: String,
}

impl HydraProxy {
    /// Wrapper scripts can stand between the proxy and us.
    fn above_this_process() -> Option<Self> {
        // Fields of /proc/PID/stat, counted from the one after the command's name.
        const PARENT: usize = 1;
        const START_TIME: usize = 19;
        let mut pid = std::os::unix::process::parent_id().to_string();
        loop {
            let stat = omprun_io::read_text(format!("/proc/{pid}/stat")).ok()?;
            let fields: Vec<_> = stat.rsplit_once(')')?.1.split_whitespace().collect();
            let command = omprun_io::read_text(format!("/proc/{pid}/cmdline")).ok()?;
            let mut words = command.split('\0');
            if words.next()?.ends_with("pmi_proxy") {
                let control_port = words.skip_while(|word| *word != "--control-port").nth(1)?.to_owned();
                return Some(Self { control_port, start: format!("{pid}@{}", fields.get(START_TIME)?) });
            }
            pid = fields.get(PARENT)?.to_string();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `proxy` is `PORT START`, or empty.
    fn job(environment: &str, proxy: &str) -> Option<Job> {
        let variable = |name: &str| {
            environment.split(' ').find_map(|entry| entry.strip_prefix(name)?.strip_prefix('=')).map(str::to_owned)
        };
        Job::described_by(variable, || {
            proxy.split_once(' ').map(|(port, start)| HydraProxy { control_port: port.into(), start: start.into() })
        })
    }

    fn identity(environment: &str, proxy: &str) -> Vec<String> {
        job(environment, proxy).unwrap().identity
    }

    #[test]
    fn a_plain_process_and_a_batch_script_are_no_job() {
        assert_eq!(job("HOME=/", ""), None);
        assert_eq!(job("SLURM_PROCID=0 SLURM_JOB_ID=7 SLURM_NTASKS=4", ""), None);
    }

    #[test]
    fn open_mpi_in_an_allocation_ignores_the_step_that_only_remote_ranks_have() {
        let local = "OMPI_COMM_WORLD_RANK=0 PMIX_NAMESPACE=a SLURM_JOB_ID=7 SLURM_PROCID=0";
        let remote = "OMPI_COMM_WORLD_RANK=9 PMIX_NAMESPACE=a SLURM_JOB_ID=7 SLURM_PROCID=1 SLURM_STEP_ID=3";
        assert_eq!(identity(local, ""), identity(remote, ""));
        assert_ne!(identity(local, ""), identity(&local.replace("=a", "=b"), ""));
    }

    #[test]
    fn hydra_on_several_hosts_uses_only_what_the_proxies_share() {
        let environment = "PMI_RANK=0 PMI_SIZE=4 MPI_LOCALNRANKS=2";
        assert_eq!(identity(environment, "head:4000 10@1"), identity(environment, "head:4000 77@5"));
        assert_ne!(identity(environment, "head:4000 10@1"), identity(environment, "head:4002 10@1"));
    }

    #[test]
    fn hydra_on_one_host_tells_apart_jobs_that_got_the_same_port() {
        let environment = "PMI_RANK=0 PMI_SIZE=4 MPI_LOCALNRANKS=4";
        assert_ne!(identity(environment, "head:4000 10@1"), identity(environment, "head:4000 77@5"));
    }

    #[test]
    fn a_step_of_one_task_does_not_lend_its_size_to_the_launcher_inside_it() {
        let job =
            job("PMIX_RANK=2 PMIX_NAMESPACE=a SLURM_PROCID=0 SLURM_STEP_ID=0 SLURM_STEP_NUM_TASKS=1", "").unwrap();
        assert_eq!((job.rank, job.has_peers()), (2, true));
    }

    #[test]
    fn slurm_gives_its_size_to_its_own_pmix_ranks_and_not_to_an_interactive_shell() {
        let size =
            |more| job(&format!("SLURM_PROCID=0 SLURM_STEP_ID=0 SLURM_STEP_NUM_TASKS=4 {more}"), "").unwrap().size;
        assert_eq!(["PMIX_RANK=0 PMIX_NAMESPACE=slurm.pmix.7.0", "SLURM_PTY_PORT=4000"].map(size), [Some(4), Some(1)]);
    }

    #[test]
    fn a_requeued_slurm_job_is_another_job() {
        let first = "SLURM_PROCID=1 SLURM_JOB_ID=7 SLURM_STEP_ID=0";
        assert_ne!(identity(first, ""), identity(&format!("{first} SLURM_RESTART_COUNT=1"), ""));
    }
}
