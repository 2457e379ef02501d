//! A measurement folder, read as a user would: through `ompanalyze`.

use std::fs;
use std::path::PathBuf;

use omprun_format::read::{self, Profile};
use serde_json::Value;
use tempfile::TempDir;

use crate::{Folded, Job, Outcome, ompanalyze, scratch};

pub struct Measurement {
    parent: TempDir,
    pub outcome: Outcome,
}

impl Job {
    /// Runs under `omprun --quiet`, whatever the program's exit status.
    pub fn measure(&self) -> Measurement {
        let parent = scratch();
        let outcome = self.start_measured(&Measurement::folder_in(&parent)).wait();
        Measurement::new(parent, outcome)
    }

    /// Runs as a crowd of two threads on one CPU, without what the sweep itself says of the run.
    pub fn predicted(&self) -> Outcome {
        let outcome = self.clone().on_one_cpu().options(&["--threads", "2"]).measure().outcome;
        let sweeps = ["omprun: the program sets its own", "omprun: no parallel region", "omprun: run 1 of 1"];
        let stderr = outcome.stderr.split_inclusive('\n').filter(|line| !sweeps.iter().any(|it| line.starts_with(it)));
        Outcome { stderr: stderr.collect(), ..outcome.clone() }
    }

    /// Runs under `omprun --quiet`, and expects success.
    pub fn profile(&self) -> Measurement {
        let measurement = self.measure();
        assert!(measurement.outcome.status.success(), "{self:?}\n{:#?}", measurement.outcome);
        measurement
    }
}

impl Measurement {
    /// Where [`Self::new`] expects the measurement.
    pub fn folder_in(parent: &TempDir) -> PathBuf {
        parent.path().join("measurement")
    }

    pub fn new(parent: TempDir, outcome: Outcome) -> Self {
        Self { parent, outcome }
    }

    pub fn folder(&self) -> PathBuf {
        Self::folder_in(&self.parent)
    }

    /// The standard output of `ompanalyze COMMAND FOLDER OPTIONS`, which must succeed.
    #[track_caller]
    pub fn view(&self, command: &str, options: &[&str]) -> String {
        let outcome = Job::new(ompanalyze()).arg(command).arg(self.folder()).args(options).bare();
        assert!(outcome.status.success(), "ompanalyze {command} {options:?}: {outcome:#?}\nafter {:#?}", self.outcome);
        outcome.stdout
    }

    #[track_caller]
    pub fn folded(&self, metric: &str) -> Folded {
        Folded::parse(&self.view("export", &["--format", "folded", "--metric", metric]))
    }

    #[track_caller]
    pub fn report(&self) -> Value {
        serde_json::from_str(&self.view("report", &["--format", "json"])).expect("the report is JSON")
    }

    /// The report's warnings, as one text in lower case.
    pub fn warnings(&self) -> String {
        self.report()["warnings"].to_string().to_lowercase()
    }

    /// Each process's file, finished or not.
    pub fn files(&self) -> Vec<PathBuf> {
        let endings = [omprun_format::PACKED_EXTENSION, omprun_format::JOURNAL_EXTENSION];
        let entries = fs::read_dir(self.folder()).expect("the measurement folder").flatten();
        let is_measurement = |path: &PathBuf| endings.iter().any(|&ending| path.extension() == Some(ending.as_ref()));
        entries.map(|entry| entry.path()).filter(is_measurement).collect()
    }

    pub fn profiles(&self) -> Vec<Profile> {
        let read = |path: &PathBuf| read::from_file(path).unwrap_or_else(|error| panic!("{}: {error}", path.display()));
        self.files().iter().map(read).collect()
    }
}
