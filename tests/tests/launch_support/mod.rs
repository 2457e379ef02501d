//! What the tests of `omprun` itself share.

#![allow(dead_code, reason = "each test file uses a part")]

use std::fs;
use std::path::{Path, PathBuf};

use omprun_format::read::{self, Profile};
use omprun_tests::{Job, Outcome, Program, Source, Toolchain, omprun};

/// `omprun` with these arguments, to be run bare.
pub fn omprun_with(arguments: &[&str]) -> Job {
    Job::new(omprun()).args(arguments)
}

pub fn within(folder: impl AsRef<Path>, job: Job) -> Job {
    job.under(&["env", "-C", text(folder.as_ref())])
}

pub fn text(path: &Path) -> &str {
    path.to_str().expect("the tests' own paths are UTF-8")
}

pub fn team(toolchain: Toolchain) -> Program {
    Source::new("launch/team.c").build(toolchain)
}

pub fn helper(name: &str) -> PathBuf {
    Source::new(format!("launch/{name}.c")).without_openmp().build(Toolchain::Gcc).path
}

pub fn entries(folder: impl AsRef<Path>) -> Vec<PathBuf> {
    let mut entries: Vec<_> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    entries.sort();
    entries
}

pub fn profiles_in(folder: impl AsRef<Path>) -> Vec<Profile> {
    entries(folder).iter().map(|path| read::from_file(path).unwrap()).collect()
}

#[track_caller]
pub fn succeeds(job: Job) -> Outcome {
    let outcome = job.bare();
    assert!(outcome.status.success(), "{job:?}\n{outcome:#?}");
    outcome
}

/// The program must not have run, so nothing is on stdout.
#[track_caller]
pub fn assert_refused(outcome: &Outcome, status: i32, phrases: &[&str]) {
    assert_eq!((outcome.status.code(), outcome.stdout.as_str()), (Some(status), ""), "{outcome:#?}");
    for phrase in phrases {
        assert!(outcome.stderr.contains(phrase), "no {phrase:?} in {:?}", outcome.stderr);
    }
}
