//! Runs `ompanalyze` on a folder of synthetic measurements.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::{Command, Output};

use serde_json::Value;
use tempfile::TempDir;

use crate::synthetic::Synthetic;

/// A working folder, whose measurement is `m`.
pub struct Desk(TempDir);

impl Desk {
    pub fn with(processes: &[Synthetic]) -> Self {
        let desk = Self(tempfile::tempdir().unwrap());
        for (number, process) in processes.iter().enumerate() {
            desk.write(&format!("m/{number}.omprun"), &process.packed());
        }
        desk
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, bytes: &[u8]) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), bytes).unwrap();
    }

    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_ompanalyze"));
        command.args(line.split_whitespace()).current_dir(self.0.path()).env_remove("COLUMNS");
        command.env("OMPRUN_CACHE_MB", "0");
        command
    }

    pub fn text(&self, line: &str) -> String {
        stdout(self.command(line).output().unwrap())
    }

    pub fn json(&self, line: &str) -> Value {
        serde_json::from_str(&self.text(&format!("{line} --format json"))).unwrap()
    }

    /// The message of a command that must fail.
    pub fn error(&self, line: &str) -> String {
        let output = self.command(line).output().unwrap();
        assert_eq!((output.status.code(), &output.stdout[..]), (Some(2), &[][..]), "{output:?}");
        String::from_utf8(output.stderr).unwrap()
    }

    /// In milliseconds, without the program's root and `main`.
    pub fn folded(&self, options: &str) -> BTreeMap<String, u64> {
        let text = self.text(&format!("export --format folded {options}"));
        let lines = text.lines().map(|line| line.rsplit_once(' ').unwrap());
        let short = |path: &str| path.replace("<program root>;main;", "");
        lines.map(|(path, cost)| (short(path), (cost.parse::<f64>().unwrap() / 1000.0).round() as u64)).collect()
    }
}

pub fn stdout(output: Output) -> String {
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

pub fn costs<const N: usize>(lines: [(&str, u64); N]) -> BTreeMap<String, u64> {
    lines.into_iter().map(|(path, cost)| (path.to_owned(), cost)).collect()
}

#[track_caller]
pub fn assert_near(value: &Value, expected: f64) {
    assert!(value.as_f64().is_some_and(|value| (value - expected).abs() < 1e-3), "{value} is not {expected}");
}
