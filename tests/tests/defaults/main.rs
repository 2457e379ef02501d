//! With no option given, nothing is lost and nothing leaks.

mod leaks;
mod limits;
mod names;
mod ranks;
mod rebuilds;

use std::fs;
use std::path::PathBuf;

use omprun_tests::{Job, Outcome, omprun, repository, scratch};
use serde_json::Value;
use tempfile::TempDir;

/// A user's folder with the sources in `tests/programs/defaults`, and a cache of their own.
struct Project {
    folder: TempDir,
    cache_home: TempDir,
}

impl Project {
    fn new() -> Self {
        let project = Self { folder: scratch(), cache_home: scratch() };
        let programs = repository().join("tests/programs");
        project.run(&format!("cp '{0}'/defaults/* '{0}/work.h' . && chmod 644 *", programs.display()));
        project
    }

    fn built(flags: &str) -> Self {
        let project = Self::new();
        project.build(flags);
        project
    }

    fn build(&self, flags: &str) {
        let gcc = format!("gcc -O2 -g -fopenmp {flags}");
        self.run(&format!(
            "for name in linked opened; do {gcc} -shared -fPIC -DNAME=in_$name library.c -o lib$name.so; done && \
             {gcc} app.c -o app -L. -llinked -Wl,-rpath,\"$PWD\" -ldl"
        ));
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// Shell commands in the folder, with our tools in PATH.
    fn job(&self, commands: &str) -> Job {
        let path = format!("{}:{}", omprun().parent().unwrap().display(), std::env::var("PATH").unwrap());
        let job = Job::new("sh").args(&["-c", &format!("cd \"$0\" && {{ {commands}\n}}")]).arg(self.folder.path());
        job.env("PATH", path).env("OMP_WAIT_POLICY", "passive").with_cache(self.cache_home.path())
    }

    #[track_caller]
    fn outcome(&self, commands: &str) -> Outcome {
        let outcome = self.job(commands).bare();
        assert!(outcome.status.success(), "{commands}: {outcome:#?}");
        outcome
    }

    #[track_caller]
    fn run(&self, commands: &str) -> String {
        self.outcome(commands).stdout
    }

    #[track_caller]
    fn json(&self, arguments: &str) -> Value {
        serde_json::from_str(&self.run(&format!("ompanalyze {arguments} --format json"))).unwrap()
    }

    /// The data that a page holds.
    #[track_caller]
    fn page(&self, arguments: &str) -> String {
        self.run(&format!("ompanalyze html {arguments} -o page.html"));
        self.run("sed -n 's/.*gzip\">\\([^<]*\\)<.*/\\1/p' page.html | base64 -d | gunzip")
    }

    fn cached(&self) -> Vec<PathBuf> {
        let entries = fs::read_dir(self.cache_home.path().join("omprun/binaries")).into_iter().flatten().flatten();
        entries.map(|entry| entry.path().join("binary")).filter(|binary| binary.exists()).collect()
    }
}
