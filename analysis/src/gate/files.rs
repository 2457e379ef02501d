//! Reads runs, baselines and budgets, and writes results.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail};
use omprun_cct::{DetailLimits, DetailSize};
use omprun_cct::{Error, Folder, Measurement, MergedError, Options, Warning};
use omprun_compare::{Runs, baseline};

use super::args::Statuses;
use crate::args::Search;
use crate::input::{self, Loaded};

/// A comparison says these in its own way: as its intervals, and for all runs at once.
const SUPERSEDED: [&str; 2] = ["few-samples", "busy-machine"];
const MOST_MEGABYTES: u64 = 64;

pub struct Reader<'a> {
    options: Options,
    /// Without these, a run that failed is only warned of.
    statuses: Option<&'a Statuses>,
    /// The first of each code.
    pub warnings: Vec<Warning>,
}

impl<'a> Reader<'a> {
    pub fn new(search: &Search, statuses: Option<&'a Statuses>) -> Result<Self> {
        Ok(Self { options: search.options()?, statuses, warnings: Vec::new() })
    }

    pub fn runs_or_baseline(&mut self, path: &Path) -> Result<Runs> {
        if path.is_dir() || Folder::could_hold(path) {
            self.runs(&[path.to_owned()])
        } else {
            baseline::read(&text(path)?).map_err(about(path))
        }
    }

    pub fn runs(&mut self, paths: &[PathBuf]) -> Result<Runs> {
        let mut all = None;
        paths.iter().flat_map(|path| Folder::runs_in(path)).try_for_each(|folder| self.add(&mut all, &folder))?;
        all.ok_or_else(|| anyhow!("no run is named. Name the folder that omprun wrote."))
    }

    pub fn add(&mut self, all: &mut Option<Runs>, folder: &Path) -> Result<()> {
        let Loaded { measurement, mut warnings, .. } = self.load(folder)?;
        if measurement.forecast.is_crowded() {
            bail!(
                "{}: this run was made to predict a larger machine, so its time is no measurement. Name runs that have a \
                 CPU for each thread.",
                folder.display()
            );
        }
        if let Some(statuses) = self.statuses {
            check_ending(&measurement, statuses, folder)?;
            warnings.retain(|warning| warning.code != "failed-run");
        }
        let run = Runs::of(&measurement).map_err(about(folder))?;
        match all {
            Some(all) => warnings.extend(all.extend(run).map_err(about(folder))?),
            None => *all = Some(run),
        }
        for warning in warnings.into_iter().filter(|warning| !SUPERSEDED.contains(&warning.code)) {
            if self.warnings.iter().all(|known| known.code != warning.code) {
                self.warnings.push(warning);
            }
        }
        Ok(())
    }

    /// With each process's costs apart, unless it is a merged result that has come without its records.
    pub fn load(&self, folder: &Path) -> Result<Loaded> {
        let detail_limits = DetailLimits(DetailSize { records: 0, ..DetailLimits::default().0 });
        let by_process = Options { thread_details: true, skips_events: true, detail_limits, ..self.options.clone() };
        input::load(Some(folder), by_process).or_else(|error| match error.downcast_ref() {
            Some(Error::Merged(MergedError::NoRecords(_))) => input::load(Some(folder), self.options.clone()),
            _ => Err(error),
        })
    }
}

fn check_ending(measurement: &Measurement, statuses: &Statuses, folder: &Path) -> Result<()> {
    let Some(status) = measurement.exit_statuses.iter().rfind(|status| !statuses.allow(**status)) else {
        return Ok(());
    };
    bail!(
        "{}: the program ended with exit status {status}, so its time proves nothing. If it ends so by design, add \
         --allow-status {status}.",
        folder.display()
    )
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
    Ok(omprun_io::decode(&bytes))
}

pub fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    fs::write(path, bytes)
        .map_err(|error| anyhow!("cannot write {}: {error}. Name another file with -o.", path.display()))
}
