//! `omprun --repeat`, and `ompanalyze baseline`, `check`, `diff` and `alternate`, on real runs.
//!
//! The statistics have tests on known figures in `crates/compare`.

mod builds;
mod elapsed;
mod endings;
mod repeat;

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use omprun_tests::{Job, Outcome, Source, Toolchain, ompanalyze, omprun};
use serde_json::Value;

/// Every test holds this: to the gate, another test is another job.
fn machine() -> MutexGuard<'static, ()> {
    static MACHINE: Mutex<()> = Mutex::new(());
    MACHINE.lock().unwrap_or_else(PoisonError::into_inner)
}

fn shapes() -> PathBuf {
    Source::new("gate/shapes.c").build(Toolchain::Gcc).path
}

/// `omprun --repeat`, to which the program and its arguments are still to be added.
fn repeated(folder: &Path, runs: &str) -> Job {
    Job::new(omprun()).args(&["--repeat", runs, "-o"]).arg(folder).env("OMP_WAIT_POLICY", "passive")
}

#[track_caller]
fn succeed(job: Job) {
    let outcome = job.bare();
    assert!(outcome.status.success(), "{outcome:#?}");
}

fn script(path: PathBuf, commands: &str) -> PathBuf {
    fs::write(&path, format!("#!/bin/sh\n{commands}\n")).unwrap();
    fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
    path
}

fn analyze(command: &str) -> Job {
    Job::new(ompanalyze()).arg(command).env("OMP_WAIT_POLICY", "passive")
}

fn check(old: &Path, new: &Path) -> Job {
    analyze("check").arg("--baseline").arg(old).arg(new)
}

#[track_caller]
fn result(job: Job, status: i32) -> Value {
    result_of_any(job, &[status])
}

#[track_caller]
fn result_of_any(job: Job, statuses: &[i32]) -> Value {
    let outcome = job.args(&["--format", "json"]).bare();
    assert!(outcome.status.code().is_some_and(|it| statuses.contains(&it)), "{}\n{}", outcome.stdout, outcome.stderr);
    serde_json::from_str(&outcome.stdout).expect("JSON")
}

#[track_caller]
fn assert_error(outcome: Outcome, text: &str) {
    assert!(outcome.status.code() == Some(2) && outcome.stderr.contains(text), "{outcome:#?}");
}

fn functions(result: &Value) -> impl Iterator<Item = &Value> {
    result["comparison"]["functions"].as_array().into_iter().flatten()
}

#[track_caller]
fn regression<'a>(result: &'a Value, function: &str) -> &'a Value {
    let found = functions(result).find(|it| it["function"] == function && it["regression"] == true);
    found.unwrap_or_else(|| panic!("{result:#}"))
}
