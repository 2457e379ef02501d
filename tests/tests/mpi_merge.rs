//! `mpirun ompanalyze merge`, on Open MPI. `scripts/test-slow` builds `ompanalyze` with the `mpi` feature, names it in
//! `OMPRUN_TEST_MPI_ANALYZER`, and runs these.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::{env, fs};

use omprun_tests::{Job, Outcome, Source, Toolchain, ompanalyze, omprun, scratch};
use tempfile::TempDir;

static WITH_MPI: LazyLock<PathBuf> = LazyLock::new(|| {
    env::var_os("OMPRUN_TEST_MPI_ANALYZER").expect("scripts/test-slow sets OMPRUN_TEST_MPI_ANALYZER").into()
});

/// A real job's measurement in `m`.
struct Desk(TempDir);

impl Desk {
    fn new(ranks: u32) -> Self {
        let (desk, program) = (Self(scratch()), Source::new("gate/bodies.c").build(Toolchain::Gcc));
        let job = Job::open_mpi(ranks).env("OMP_WAIT_POLICY", "passive").arg(omprun()).args(&["-t", "-o"]);
        succeeds(job.arg(desk.path("m")).arg(&program.path));
        desk
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn names(&self) -> Vec<String> {
        fs::read_dir(&self.0).unwrap().flatten().map(|it| it.file_name().to_string_lossy().into_owned()).collect()
    }

    fn merge(&self, launcher: Job, input: &str, output: &str) -> Job {
        launcher.arg(&*WITH_MPI).arg("merge").arg(self.path(input)).arg("-o").arg(self.path(output))
    }

    /// One rank of 5 gets the signal, or with 0 a full disk, as it starts on its share.
    fn merge_with_fault(&self, launcher: Job, rank: u32, signal: i32) -> Job {
        let library = Source::new("launch/fatal_open.c").without_openmp().shared().build(Toolchain::Gcc).path;
        let script = format!(r#"[ $OMPI_COMM_WORLD_RANK != {rank} ] || export LD_PRELOAD="$0"; exec "$@""#);
        self.merge(launcher.env("SIGNAL", signal.to_string()).args(&["sh", "-c", &script]).arg(library), "m", "out")
    }
}

#[track_caller]
fn succeeds(job: Job) -> Outcome {
    let outcome = job.bare();
    assert!(outcome.status.success(), "{outcome:#?}");
    outcome
}

#[track_caller]
fn fails_once_with(job: Job, message: &str) {
    let outcome = job.bare();
    assert_eq!((outcome.status.code(), outcome.stderr.matches(message).count()), (Some(2), 1), "{outcome:#?}");
}

/// As the build without MPI shows them: from the totals, and from the records.
fn views(folder: &Path) -> Vec<String> {
    let views = ["report", "tree", "tree --runtime-frames", "regions", "threads", "flat --rank 1-2 --thread 1"];
    let lines = views.map(|view| format!("{view} --format json")).into_iter().chain(["html -o /dev/stdout".into()]);
    lines.map(|line| succeeds(line.split(' ').fold(Job::new(ompanalyze()), Job::arg).arg(folder)).stdout).collect()
}

#[test]
#[ignore = "slow"]
fn any_number_of_ranks_gives_what_the_measurement_does() {
    let desk = Desk::new(3);
    let first = fs::read_dir(desk.path("m")).unwrap().next().unwrap().unwrap().path();
    let whole = fs::read(first).unwrap();
    let end_of_totals = omprun_format::packed::start_of_events(whole.last_chunk().unwrap()).unwrap() as usize;
    fs::write(desk.path("m/zz-cut.omprun"), &whole[..end_of_totals - 10]).unwrap();
    let expected = views(&desk.path("m"));
    succeeds(Job::new(ompanalyze()).arg("merge").arg(desk.path("m")).arg("-o").arg(desk.path("plain")));
    assert!(views(&desk.path("plain")) == expected);
    // Five ranks are more than there are files.
    for (input, ranks) in [("m", 1), ("m", 2), ("m", 5), ("m-5", 3)] {
        let output = format!("{input}-{ranks}");
        let outcome = succeeds(desk.merge(Job::open_mpi(ranks), input, &output));
        assert_eq!(outcome.stdout.matches("Merged 8 threads of 4 processes").count(), 1, "{outcome:#?}");
        assert_eq!(outcome.stderr.matches("zz-cut.omprun is cut short").count(), 1, "{outcome:#?}");
        assert_eq!(fs::read_dir(desk.path(&output)).unwrap().count() as u32, 1 + ranks.min(4));
        assert!(views(&desk.path(&output)) == expected, "{output}");
    }
}

#[test]
#[ignore = "slow"]
fn a_folder_of_runs_is_merged_whole_or_not_at_all() {
    let desk = Desk::new(2);
    fs::create_dir(desk.path("runs")).unwrap();
    for run in ["runs/run-1", "runs/run-2", "runs/run-3"] {
        succeeds(Job::new("cp").arg("-r").arg(desk.path("m")).arg(desk.path(run)));
    }
    assert_eq!(succeeds(desk.merge(Job::open_mpi(3), "runs", "out")).stdout.matches("Merged").count(), 3);
    assert!(views(&desk.path("out/run-3")) == views(&desk.path("m")));

    fs::read_dir(desk.path("runs/run-2")).unwrap().for_each(|file| fs::write(file.unwrap().path(), "").unwrap());
    fails_once_with(desk.merge(Job::open_mpi(3), "runs", "failed"), "is left out");
    assert!(!desk.names().iter().any(|name| name.starts_with("failed")));
}

#[test]
#[ignore = "slow"]
fn a_failure_anywhere_is_told_once_and_leaves_nothing() {
    let desk = Desk::new(5);
    fails_once_with(desk.merge(Job::open_mpi(2), "gone", "out"), "cannot read");
    fails_once_with(desk.merge(Job::open_mpi(2), "m", "m"), "is there already");
    fails_once_with(desk.merge_with_fault(Job::open_mpi(5), 3, 0), "rank 3 failed: cannot write");
    let mpich = Job::new("mpirun.mpich").args(&["-launcher", "fork", "-hosts", "127.0.0.1", "-iface", "lo", "-n", "2"]);
    let mpich = mpich.env("OMPI_MCA_ess_singleton_isolated", "1").env("OMPI_MCA_btl", "self");
    let without_mpi =
        Job::open_mpi(2).arg(ompanalyze()).arg("merge").arg(desk.path("m")).arg("-o").arg(desk.path("out"));
    for (job, message) in
        [(desk.merge(mpich, "m", "out"), "belongs to another MPI"), (without_mpi, "built without MPI")]
    {
        let outcome = job.bare();
        assert!(!outcome.status.success() && outcome.stderr.contains(message), "{outcome:#?}");
    }
    assert_eq!(desk.names(), ["m"]);
}

#[test]
#[ignore = "slow"]
fn a_rank_that_is_killed_or_frozen_ends_the_job() {
    let desk = Desk::new(5);
    let killed = desk.merge_with_fault(Job::open_mpi(5), 3, libc::SIGKILL).bare();
    assert!(!killed.status.success() && killed.stderr.contains("rank 3"), "{killed:#?}");
    for rank in [0, 3] {
        let frozen = desk.merge_with_fault(Job::open_mpi(5), rank, libc::SIGSTOP).args(&["--rank-timeout", "2"]).bare();
        assert!(!frozen.status.success() && frozen.stderr.contains("has shown no sign of life for 2 s"), "{frozen:#?}");
    }
    for name in desk.names().into_iter().filter(|name| name != "m") {
        assert!(name.starts_with("out.partial-") && !desk.path(&name).join("run.merged").exists(), "{name}");
    }
}
