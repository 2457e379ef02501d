//! When the measurement cannot be stored, one line says so and the program goes on.

use std::fs;

use omprun_tests::hostile::{self, EVENTS};
use omprun_tests::{Job, Measurement, Outcome, Source, Toolchain, scratch};

/// Records megabytes of call paths.
fn growing_job() -> Job {
    hostile::job("many_contexts", Toolchain::Gcc, 300).options(EVENTS[1])
}

#[track_caller]
fn assert_went_on(outcome: &Outcome) {
    assert!(outcome.status.success() && outcome.stdout == "started\nfinished\n", "{outcome:#?}");
    // A limit can also forbid the copy of the program, unless an earlier test has made it.
    let said: Vec<_> = outcome.stderr.lines().filter(|line| !line.starts_with("omprun: no copy of ")).collect();
    assert!(matches!(said[..], [line] if line.starts_with("omprun:")), "{outcome:#?}");
}

/// Passing this limit raises SIGXFSZ, which would end the program.
#[test]
fn a_file_size_limit() {
    // The first run may have to unpack the library, which the limit would forbid.
    hostile::job("changed_directory", Toolchain::Gcc, 1).profile();
    for limit in ["--fsize=4096", "--fsize=1200000"] {
        assert_went_on(&growing_job().under(&["prlimit", limit]).measure().outcome);
    }
}

/// Writing to a mapped page that the disk has no room for raises SIGBUS.
#[test]
#[ignore = "needs a private mount namespace; scripts/test runs it where unshare is allowed"]
fn a_full_disk() {
    for size in ["16k", "1200k"] {
        assert_went_on(&on_disk_of(size, growing_job()));
    }
}

#[test]
#[ignore = "needs a private mount namespace; scripts/test runs it where unshare is allowed"]
fn a_full_disk_is_not_brought_about_by_a_timelines_events() {
    let job = Source::new("timeline/steps.c").build(Toolchain::Gcc).job().args(&["tasks-alone", "8000000"]);
    let outcome = on_disk_of("24m", job.options(&["-t"]));
    assert!(outcome.status.success() && outcome.stderr.is_empty(), "{outcome:#?}");
}

fn on_disk_of(size: &str, job: Job) -> Outcome {
    let parent = scratch();
    let mount = format!(r#"mount -t tmpfs -o size={size} tmpfs "$0" && exec "$@""#);
    let disk = parent.path().to_str().unwrap();
    let job = job.under(&["unshare", "--map-root-user", "--mount", "sh", "-c", &mount, disk]);
    job.start_measured(&Measurement::folder_in(&parent)).wait()
}

#[test]
fn a_vanished_folder() {
    let parent = scratch();
    let (folder, go_on) = (Measurement::folder_in(&parent), parent.path().join("go-on"));
    let running = growing_job().arg(&go_on).start_measured(&folder);
    running.await_output("started");
    fs::remove_dir_all(&folder).unwrap();
    fs::write(go_on, "").unwrap();
    assert_went_on(&running.wait());
    assert!(!folder.exists());
}

fn without_shared_mappings(job: Job) -> Job {
    let filter = hostile::source("no_shared_mappings.c").without_openmp().build(Toolchain::Gcc);
    job.under(&[filter.path.to_str().unwrap()])
}

#[test]
fn a_file_system_without_shared_mappings() {
    for name in ["many_contexts", "children", "exec_chain"] {
        let measurement = without_shared_mappings(hostile::job(name, Toolchain::Gcc, 60)).measure();
        let (cpu, report) = (measurement.folded("cpu"), measurement.report());
        assert!(cpu.milliseconds("<program root>;main;*;stress") > 100.0 && report["complete"] == true, "{cpu}");
        assert_eq!(measurement.outcome.stderr, "");
    }
}

#[test]
fn a_kill_there_loses_only_the_last_second() {
    let measurement = without_shared_mappings(hostile::job("ending_kill", Toolchain::Gcc, 1300)).measure();
    let cpu = measurement.folded("cpu");
    assert!(cpu.milliseconds("<program root>;main;*;stress") >= 2.0 * 300.0, "{cpu}");
}
