//! Reads runs, baselines and budgets, and writes results.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail};
use omprun_cct::{Folder, Options, Warning};
use omprun_compare::{Runs, baseline};

use crate::args::Search;
use crate::input;

/// A comparison says these in its own way: as its intervals, and for all runs at once.
const SUPERSEDED: [&str; 2] = ["few-samples", "busy-machine"];
const MOST_MEGABYTES: u64 = 64;

pub struct Reader {
    options: Options,
    /// The first of each code.
    pub warnings: Vec<Warning>,
}

impl Reader {
    pub fn new(search: &Search) -> Result<Self> {
        Ok(Self { options: search.options()?, warnings: Vec::new() })
    }

    pub fn runs_or_baseline(&mut self, path: &Path) -> Result<Runs> {
        if path.is_dir() || Folder::could_hold(path) {
            self.runs(&[path.to_owned()])
        } else {
            baseline::read(&text(path)?).map_err(about(path))
        }
    }

    pub fn runs(&mut self, paths: &[PathBuf]) -> Result<Runs> {
        let mut all: Option<Runs> = None;
        for folder in paths.iter().flat_map(|path| run_folders(path)) {
            let loaded = input::load(Some(&folder), self.options.clone())?;
            let run = Runs::of(&loaded.measurement).map_err(about(&folder))?;
            let mut warnings = loaded.warnings;
            match &mut all {
                Some(all) => warnings.extend(all.extend(run).map_err(about(&folder))?),
                None => all = Some(run),
            }
            for warning in warnings.into_iter().filter(|warning| !SUPERSEDED.contains(&warning.code)) {
                if self.warnings.iter().all(|known| known.code != warning.code) {
                    self.warnings.push(warning);
                }
            }
        }
        all.ok_or_else(|| anyhow!("no run is named. Name the folder that omprun wrote."))
    }
}

/// A run, or the runs in a folder of them. A `run-N` that holds nothing is a run that failed, and is not passed over.
fn run_folders(path: &Path) -> Vec<PathBuf> {
    let is_run = |folder: &PathBuf| {
        let is_numbered = folder.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"run-"));
        folder.is_dir() && (is_numbered || Folder::open(folder).is_ok())
    };
    let inside = fs::read_dir(path).into_iter().flatten().flatten().map(|entry| entry.path());
    let mut runs: Vec<_> = inside.filter(is_run).collect();
    runs.sort();
    if runs.is_empty() || Folder::open(path).is_ok() { vec![path.to_owned()] } else { runs }
}

pub fn about(path: &Path) -> impl Fn(omprun_compare::Error) -> anyhow::Error {
    move |error| anyhow!("{}: {error}", path.display())
}

pub fn text(path: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    let read = File::open(path).and_then(|file| file.take((MOST_MEGABYTES << 20) + 1).read_to_end(&mut bytes));
    if read.map_err(|error| anyhow!("cannot read {}: {error}", path.display()))? as u64 > MOST_MEGABYTES << 20 {
        bail!(
            "{} is over {MOST_MEGABYTES} MB, which no baseline or budget file is. Name another file.",
            path.display()
        );
    }
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}

pub fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    fs::write(path, bytes)
        .map_err(|error| anyhow!("cannot write {}: {error}. Name another file with -o.", path.display()))
}
