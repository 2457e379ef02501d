//! Loads one run, or all that `omprun --repeat` made.

use std::path::{Path, PathBuf};

use anyhow::Result;
use omprun_cct::{Focus, Folder, Measurement, Options, Warning};

use crate::input::{self, Loaded};
use crate::terminal::note;

pub struct Repeats {
    pub path: PathBuf,
    /// At least one.
    pub runs: Vec<Loaded>,
}

impl Repeats {
    pub fn load(dir: Option<&Path>, options: &Options) -> Result<Self> {
        let path = input::named_or_newest(dir)?;
        let runs = Folder::repeats_in(&path).into_iter().map(|run| input::load(Some(&run), options.clone()));
        Ok(Self { runs: runs.collect::<Result<_>>()?, path })
    }

    /// Leaves out the runs in which nothing ran there, unless that is all of them.
    pub fn focus(&mut self, name: &str) -> Result<()> {
        let (all, has_it) = (self.runs.len(), |run: &Loaded| Focus::in_tree(&run.measurement.tree, name).is_some());
        if self.runs.iter().any(has_it) {
            self.runs.retain(has_it);
        }
        if self.runs.len() < all {
            note(&format!("only {} of the {all} runs have {name}; the others are left out", self.runs.len()));
        }
        self.runs.iter_mut().try_for_each(|run| run.focus(name))
    }

    pub fn measurements(&self) -> Vec<&Measurement> {
        self.runs.iter().map(|run| &run.measurement).collect()
    }

    /// Those that differ only in their figures are said once, as the first run has them.
    pub fn warnings(&self) -> Vec<Warning> {
        if let [run] = &self.runs[..] {
            return run.warnings.clone();
        }
        let mut warnings: Vec<Warning> = Vec::new();
        for (position, run) in self.runs.iter().enumerate() {
            let has = |run: &&Loaded, code| run.warnings.iter().any(|warning| warning.code == code);
            for warning in run.warnings.iter().filter(|it| !self.runs[..position].iter().any(|run| has(&run, it.code)))
            {
                let (seen, all) = (self.runs.iter().filter(|run| has(run, warning.code)).count(), self.runs.len());
                let first = run.folder.path.file_name().unwrap_or_default().display();
                let message =
                    format!("{} (in {seen} of {all} runs, first in {first})", warning.message.trim_end_matches('.'));
                warnings.push(Warning { message, ..warning.clone() });
            }
        }
        warnings.extend(omprun_diagnose::unlike_runs(&self.measurements()));
        warnings
    }
}
