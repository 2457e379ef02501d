//! The exports, each read by its real consumer, and the page, in a browser.

mod browser;
mod events;
mod exports;
mod gpu;
mod large;
mod parts;
mod pruning;

use std::env;
use std::path::{Path, PathBuf};

use omprun_tests::{Job, Measurement, Program, Source, Toolchain, repository};
use serde_json::Value;

fn beside_tests(name: &str) -> PathBuf {
    repository().join("tests/tests/viewer").join(name)
}

fn tool(path: &str) -> PathBuf {
    let tool = Path::new(env!("CARGO_TARGET_TMPDIR")).with_file_name("viewer-tools").join(path);
    assert!(tool.exists(), "{} is missing: scripts/viewer-test-tools installs it", tool.display());
    tool
}

fn scene() -> Program {
    Source::new(beside_tests("scene.c")).build(Toolchain::Gcc)
}

/// Waiting threads sleep, so that a busy machine does not make the run long.
fn with_timeline(job: Job) -> Job {
    job.options(&["-t"]).env("OMP_WAIT_POLICY", "passive")
}

fn on_two_ranks(job: Job) -> Job {
    job.under(&["mpirun.mpich", "-n", "2"])
}

#[track_caller]
fn stdout(job: Job) -> String {
    let outcome = job.bare();
    assert!(outcome.status.success(), "{job:?}\n{}\n{}", outcome.stdout, outcome.stderr);
    outcome.stdout
}

#[track_caller]
fn json(measurement: &Measurement, command: &str, options: &[&str]) -> Value {
    serde_json::from_str(&measurement.view(command, &[options, &["--format", "json"]].concat())).unwrap()
}
