//! The ranks of one job share a folder, and two jobs never do. Open MPI and MPICH really launch them, on this host
//! alone. Slurm, PALS and Flux are stood in for by their variables.

mod launch_support;

use std::collections::BTreeSet;
use std::path::Path;

use launch_support::*;
use omprun_tests::{Job, Toolchain, omprun, scratch};

fn mpich() -> Job {
    Job::new("mpirun.mpich").args(&["-launcher", "fork", "-hosts", "127.0.0.1", "-iface", "lo", "-n", "4"])
}

/// Two names for this host get a proxy each, as two hosts would.
fn mpich_with_two_proxies() -> Job {
    Job::new("mpirun.mpich").args(&[
        "-launcher",
        "fork",
        "-hosts",
        "127.0.0.1:2,localhost:2",
        "-iface",
        "lo",
        "-n",
        "4",
    ])
}

fn measuring(launcher: Job, options: &[&str]) -> Job {
    launcher.arg(omprun()).args(options).arg("--").arg(team(Toolchain::Gcc).path)
}

/// Returns the run's id.
#[track_caller]
fn assert_one_run(folder: &Path, ranks: &[u32]) -> u64 {
    let profiles = profiles_in(folder);
    let mut found: Vec<_> = profiles.iter().map(|profile| profile.rank().unwrap()).collect();
    found.sort();
    assert_eq!(found, ranks, "in {}", folder.display());
    assert!(profiles.iter().all(|it| it.process.run == profiles[0].process.run && !it.host.is_empty()));
    profiles[0].process.run
}

#[track_caller]
fn assert_runs(parent: &Path, count: usize, ranks: &[u32]) {
    let folders = entries(parent);
    let runs: BTreeSet<_> = folders.iter().map(|folder| assert_one_run(folder, ranks)).collect();
    assert_eq!((folders.len(), runs.len()), (count, count));
}

fn two_jobs_get_a_folder_each(launcher: Job) {
    let here = scratch();
    // The variables of a batch script, which both jobs inherit.
    let job = measuring(launcher, &[]).env("SLURM_PROCID", "0").env("PBS_JOBID", "7");
    for _ in 0..2 {
        let outcome = succeeds(within(&here, job.clone()));
        assert_eq!(outcome.stdout.matches("2 threads").count(), 4);
        assert_eq!(outcome.stderr.matches("omprun: ").count(), 1, "{}", outcome.stderr);
    }
    assert_runs(here.path(), 2, &[0, 1, 2, 3]);
}

#[test]
fn open_mpi_jobs_get_a_folder_each() {
    two_jobs_get_a_folder_each(Job::open_mpi(4));
}

#[test]
fn mpich_jobs_get_a_folder_each() {
    two_jobs_get_a_folder_each(mpich());
    two_jobs_get_a_folder_each(mpich_with_two_proxies());
}

#[test]
fn a_second_job_is_kept_out_of_a_named_folder() {
    for launcher in [Job::open_mpi(4), mpich()] {
        let folder = scratch();
        let job = measuring(launcher, &["-o", text(folder.path())]);
        succeeds(job.clone());
        let second = job.bare();
        assert!(!second.status.success() && !second.stdout.contains("threads"), "{second:?}");
        assert!(second.stderr.contains("already holds a measurement"), "{second:?}");
        assert_one_run(folder.path(), &[0, 1, 2, 3]);
    }
}

#[test]
fn a_rank_script_that_runs_omprun_twice_makes_two_runs() {
    let here = scratch();
    succeeds(within(&here, measuring(mpich().args(&["sh", "-c", r#""$@" && "$@" && true"#, "sh"]), &[])));
    assert_runs(here.path(), 2, &[0, 1, 2, 3]);
}

#[test]
fn only_chosen_ranks_are_measured_and_all_run() {
    let folder = scratch();
    let outcome = succeeds(measuring(mpich(), &["-o", text(folder.path()), "--ranks", "1,3-9"]));
    assert_eq!((outcome.stdout.matches("2 threads").count(), outcome.stderr.matches("omprun: ").count()), (4, 1));
    assert_one_run(folder.path(), &[1, 3]);
}

const IN_A_SLURM_STEP: &str =
    "PMIX_RANK=0 PMIX_NAMESPACE=slurm.pmix.77.0 SLURM_PROCID=0 SLURM_JOB_ID=77 SLURM_STEP_ID=0 SLURM_STEP_NUM_TASKS=1";

#[test]
fn the_innermost_launcher_gives_the_rank() {
    for outer in [IN_A_SLURM_STEP, "OMPI_COMM_WORLD_RANK=1 OMPI_COMM_WORLD_SIZE=2"] {
        let here = scratch();
        // The rank must also outlast an `exec`.
        let job =
            mpich().args(&["sh", "-c", r#""$@" && true"#, "sh"]).arg(omprun()).args(&["--", "sh", "-c", "exec true"]);
        succeeds(within(&here, with_variables(job, outer)));
        let [folder] = &entries(here.path())[..] else { panic!("{:?}", entries(here.path())) };
        let profiles = profiles_in(folder);
        let ranks = BTreeSet::from_iter(profiles.iter().map(|it| (it.rank().unwrap(), it.process.job_size)));
        assert_eq!(Vec::from_iter(ranks), [(0, 4), (1, 4), (2, 4), (3, 4)]);
    }
}

#[test]
fn a_launcher_below_omprun_gives_the_rank_too() {
    let folder = scratch();
    let job =
        omprun_with(&["-o", text(folder.path()), "--", "mpirun.mpich", "-launcher", "fork", "-hosts", "127.0.0.1"]);
    succeeds(with_variables(job.args(&["-iface", "lo", "-n", "4"]).arg(team(Toolchain::Gcc).path), IN_A_SLURM_STEP));
    let profiles = profiles_in(folder.path());
    let with_regions = profiles.iter().filter(|it| !it.regions.is_empty());
    let ranks = BTreeSet::from_iter(with_regions.map(|it| (it.rank().unwrap(), it.process.job_size)));
    assert_eq!(Vec::from_iter(ranks), [(0, 4), (1, 4), (2, 4), (3, 4)]);
}

fn with_variables(job: Job, variables: &str) -> Job {
    variables
        .split(' ')
        .map(|entry| entry.split_once('=').unwrap())
        .fold(job, |job, (name, value)| job.env(name, value))
}

#[test]
fn a_choice_of_ranks_that_measures_nothing_is_refused() {
    let job = omprun_with(&["--ranks", "4", "echo", "ran"]);
    assert_refused(&job.bare(), 125, &["not a rank", "after the launcher"]);
    assert_refused(&with_variables(job, "PMI_RANK=0 PMI_SIZE=4").bare(), 125, &["none of this job's 4 ranks"]);
}

/// `{rank}` and `{job}` are filled in.
const STAND_INS: [&str; 6] = [
    "SLURM_PROCID={rank} SLURM_JOB_ID=7 SLURM_STEP_ID={job} SLURM_STEP_NUM_TASKS=3",
    "PMI_RANK={rank} PMI_SIZE=3 SLURM_PROCID={rank} SLURM_JOB_ID={job} SLURM_STEP_ID=0",
    "PMIX_RANK={rank} PMIX_NAMESPACE=slurm.pmix.7.{job}",
    "PALS_RANKID={rank} PALS_APID=0f3c-{job} PBS_JOBID=7",
    "FLUX_TASK_RANK={rank} FLUX_JOB_ID=ƒ{job} FLUX_JOB_SIZE=3 SLURM_PROCID=0 SLURM_JOB_ID=7 SLURM_STEP_ID=0",
    "PMI_RANK={rank} I_MPI_HYDRA_UUID=c047-{job}",
];

fn as_rank(job: Job, stand_in: &str, number: u32, rank: u32) -> Job {
    with_variables(job, &stand_in.replace("{rank}", &rank.to_string()).replace("{job}", &number.to_string()))
}

#[test]
fn other_launchers_ranks_agree_in_any_order() {
    for stand_in in STAND_INS {
        let here = scratch();
        for (number, rank) in [(1, 2), (2, 0), (1, 0), (2, 2), (2, 1), (1, 1)] {
            succeeds(within(&here, as_rank(omprun_with(&["true"]), stand_in, number, rank)));
        }
        assert_runs(here.path(), 2, &[0, 1, 2]);
    }
}

#[test]
fn a_named_folder_takes_neither_another_jobs_rank_nor_one_rank_twice() {
    for stand_in in STAND_INS {
        let folder = scratch();
        let job = |number, rank| as_rank(omprun_with(&["-o", text(folder.path()), "echo"]), stand_in, number, rank);
        succeeds(job(1, 1));
        assert_refused(&job(2, 0).bare(), 125, &["already holds"]);
        assert_refused(&job(1, 1).bare(), 125, &["already holds"]);
        succeeds(job(1, 0));
        assert_one_run(folder.path(), &[0, 1]);
    }
}

#[test]
fn an_unknown_launchers_ranks_agree_too() {
    let here = scratch();
    for rank in [1, 0, 0, 1] {
        succeeds(within(&here, as_rank(omprun_with(&["true"]), "PMI_RANK={rank}", 0, rank)));
    }
    assert_runs(here.path(), 2, &[0, 1]);
}

#[test]
fn each_command_of_a_batch_script_or_an_interactive_step_is_a_run() {
    for shell in
        ["SLURM_PROCID=0 SLURM_JOB_ID=7", "SLURM_PROCID=0 SLURM_JOB_ID=7 SLURM_STEP_ID=0 SLURM_STEP_NUM_TASKS=1"]
    {
        let here = scratch();
        for options in [&["true"][..], &["true"], &["-o", "a", "true"], &["-o", "b", "true"]] {
            succeeds(within(&here, with_variables(omprun_with(options), shell)));
        }
        assert_runs(here.path(), 4, &[0]);
    }
}
