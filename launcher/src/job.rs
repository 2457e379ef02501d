//! The parallel job that this process is a rank of.
//!
//! The ranks of a job must agree on a folder and a run id without talking to each other. Each derives them from what
//! its launcher says alike on every host, and differently for its next job.

use std::env;

use omprun_format::rank;

use crate::launchers::Starter;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Job {
    pub rank: u32,
    pub size: Option<u32>,
    pub launcher: &'static str,
    /// Empty for a launcher that names its jobs in no way that we know.
    pub identity: Vec<String>,
    /// For [`omprun_format::settings::KNOWN_RANKS`].
    pub known_ranks: String,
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
        let variable = |name: &str| env::var(name).ok();
        rank::from_environment(variable)?;
        Self::described_by(variable, Starter::above_this_process())
    }

    fn described_by(any_variable: impl Fn(&str) -> Option<String>, starter: Option<Starter>) -> Option<Self> {
        let is_outer = |name: &str, value: &str| {
            let names_a_launcher = rank::VARIABLES.contains(&name) || LAUNCHERS.iter().any(|it| it.identity[0] == name);
            names_a_launcher && starter.as_ref().is_some_and(|starter| starter.only_passed_on(name, value))
        };
        let variable = |name: &str| any_variable(name).filter(|value| !is_outer(name, value));
        let (source, rank, _) = rank::innermost_first(&variable, "").next()?;
        let mut ranks = Vec::from_iter(rank::innermost_first(&any_variable, ""));
        ranks.sort_by_key(|(name, ..)| variable(name).is_none());
        let known_ranks = ranks.iter().map(|(name, rank, _)| format!("{name}={rank},")).collect();
        let is_set = |name: &str| variable(name).is_some();
        let values = |names: &[&str]| names.iter().filter_map(|name| variable(name)).collect::<Vec<_>>();
        let size = rank::job_size(source, variable);
        let proxy = starter.as_ref().and_then(|starter| starter.hydra.clone());

        let (launcher, identity) = if source == "OMPI_COMM_WORLD_RANK" {
            ("Open MPI", values(&OPEN_MPI))
        } else if let Some(proxy) = proxy.filter(|_| ["PMI_RANK", "PMI_ID"].contains(&source)) {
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
        Some(Self { rank, size, launcher, identity, known_ranks })
    }

    /// Whether other processes have to arrive at the same folder.
    pub fn has_peers(&self) -> bool {
        self.size != Some(1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::launchers::HydraProxy;

    fn started(environment: &str, starter: Option<Starter>) -> Option<Job> {
        let variable = |name: &str| {
            environment.split(' ').find_map(|entry| entry.strip_prefix(name)?.strip_prefix('=')).map(str::to_owned)
        };
        Job::described_by(variable, starter)
    }

    /// `proxy` is `PORT START`, or empty.
    fn job(environment: &str, proxy: &str) -> Option<Job> {
        let proxy =
            proxy.split_once(' ').map(|(port, start)| HydraProxy { control_port: port.into(), start: start.into() });
        started(environment, proxy.and_then(|proxy| Starter::named("hydra_pmi_proxy", environment, Some(proxy))))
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
    fn the_nearest_launcher_decides_whatever_it_inherits() {
        for (starter, environment, launcher) in [
            ("flux-shell", "PMIX_RANK=0 PMIX_NAMESPACE=a FLUX_TASK_RANK=2 FLUX_JOB_ID=f PALS_APID=p", "Flux"),
            ("palsd", "OMPI_COMM_WORLD_RANK=0 PALS_RANKID=2 PALS_APID=p", "PALS"),
            ("slurmstepd", "FLUX_TASK_RANK=0 FLUX_JOB_ID=f SLURM_PROCID=2 SLURM_STEP_ID=1", "Slurm"),
            ("slurmstepd", "OMPI_COMM_WORLD_RANK=0 SLURM_PROCID=2 PMIX_RANK=2 PMIX_NAMESPACE=a", "PMIx"),
        ] {
            let job = started(environment, Starter::named(starter, environment, None)).unwrap();
            assert_eq!((job.rank, job.launcher), (2, launcher), "{environment}");
        }
    }

    #[test]
    fn a_launcher_inside_the_nearest_known_one_decides() {
        let outer = "FLUX_TASK_RANK=0 FLUX_JOB_ID=f";
        let job = started(&format!("{outer} PMIX_RANK=2 PMIX_NAMESPACE=a"), Starter::named("flux-shell", outer, None));
        assert_eq!(job.map(|job| (job.rank, job.launcher)), Some((2, "PMIx")));
    }

    #[test]
    fn a_requeued_slurm_job_is_another_job() {
        let first = "SLURM_PROCID=1 SLURM_JOB_ID=7 SLURM_STEP_ID=0";
        assert_ne!(identity(first, ""), identity(&format!("{first} SLURM_RESTART_COUNT=1"), ""));
    }
}
