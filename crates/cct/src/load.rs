//! Reads a folder's files in parallel and merges them.

use std::io;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use omprun_format::read::{Damage, Profile};
use omprun_format::record::Account;
use omprun_format::vocabulary::{Ending, process_flag};
use omprun_symbols::Search;
use rayon::prelude::*;

use crate::symbolizer::Symbolizer;
use crate::{Folder, Measurement, Warning, folder, process};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot read {}: {source}. Name the folder that omprun wrote.", path.display())]
    Unreadable { path: PathBuf, source: io::Error },
    #[error("{} is not a measurement: it holds no .omprun or .journal file. {}", path.display(), match inside {
        Some(inside) => format!("Did you mean {}?", inside.display()),
        None => "Name the folder that omprun wrote.".into(),
    })]
    NotAMeasurement { path: PathBuf, inside: Option<PathBuf> },
    #[error("there is no measurement in the current folder. Name one, or make one with `omprun -- PROGRAM`.")]
    NoneHere,
    #[error("{0}")]
    NothingUsable(String),
    #[error("no measured thread matches --rank and --thread. `ompanalyze threads` lists them.")]
    NothingSelected,
}

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// More folders with binaries and debug files.
    pub search_path: Vec<PathBuf>,
    /// Shows the OpenMP runtime's frames and the compiler's outlined functions.
    pub runtime_frames: bool,
    pub selection: Selection,
    /// Fills in [`crate::ThreadSummary::details`], which takes memory for each thread's contexts.
    pub thread_details: bool,
}

/// An empty list chooses all. A process outside a parallel job is rank 0.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    pub ranks: Vec<RangeInclusive<u32>>,
    pub threads: Vec<RangeInclusive<u32>>,
}

impl Selection {
    pub(crate) fn has_thread(&self, index: u32) -> bool {
        chooses(&self.threads, index)
    }

    fn has_process(&self, profile: &Profile) -> bool {
        chooses(&self.ranks, profile.rank().unwrap_or(0))
            && (self.threads.is_empty() || profile.threads.iter().any(|thread| self.has_thread(thread.index)))
    }
}

fn chooses(ranges: &[RangeInclusive<u32>], number: u32) -> bool {
    ranges.is_empty() || ranges.iter().any(|range| range.contains(&number))
}

/// Calls `file_done` once for each file, from any thread.
pub fn load(folder: &Folder, options: &Options, file_done: impl Fn() + Sync) -> Result<Measurement, Error> {
    let stored = Some(folder.symbols()).filter(|stored| stored.is_dir());
    let symbolizer = Symbolizer::new(Search { folders: options.search_path.iter().cloned().chain(stored).collect() });
    // Each piece builds a tree of its own, so there should be few.
    let piece = folder.files.len().div_ceil(4 * rayon::current_num_threads()).max(1);
    let read_piece = |files: &[PathBuf]| {
        let mut sorted = Sorted::default();
        for file in files {
            sorted.add(file, &symbolizer, options);
            file_done();
        }
        sorted
    };
    folder.files.par_chunks(piece).map(read_piece).reduce_with(Sorted::merge).unwrap_or_default().finish()
}

/// Whether a process is only a helper depends on whether there is a real one, which is known only at the end.
#[derive(Default)]
struct Sorted {
    /// By [`Standing`]. The first that has any process is the measurement.
    groups: [Measurement; 3],
    unselected: usize,
}

enum Standing {
    Real,
    /// Did next to nothing, as a wrapper script or `mpirun` does.
    Minor,
    /// A descendant without a sample.
    Silent,
}

impl Standing {
    fn of(profile: &Profile) -> Self {
        let samples: f64 = profile.samples.iter().map(|samples| samples.count as f64).sum();
        let cpu: f64 = profile.samples.iter().map(|samples| samples.cpu_ns as f64).sum();
        let busy = crate::ratio(cpu, profile.process.end as f64);
        let negligible = samples <= 2.0 || busy < 0.01 || (busy < 0.05 && samples < 25.0);
        let in_construct = |account: &Account| profile.nodes[account.node as usize].kind.is_construct();
        let ran_openmp = !profile.regions.is_empty() || profile.accounts.iter().any(in_construct);
        let matters = profile.damage != Damage::default() || profile.ending == Ending::Stopped;
        if !negligible || ran_openmp || !profile.device_work.is_empty() || matters {
            Self::Real
        } else if samples > 0.0 || profile.has(process_flag::LAUNCHED) {
            Self::Minor
        } else {
            Self::Silent
        }
    }
}

impl Sorted {
    fn add(&mut self, file: &Path, symbolizer: &Symbolizer, options: &Options) {
        match folder::read_process(file) {
            Err(error) => {
                let message = format!("{} is left out: {error}", file.display());
                let real = &mut self.groups[Standing::Real as usize];
                real.warnings.add_for_file(Warning::new("unreadable-file", message, ""));
                real.unreadable_files += 1;
            }
            Ok(profile) if !options.selection.has_process(&profile) => self.unselected += 1,
            Ok(profile) => {
                process::add(&mut self.groups[Standing::of(&profile) as usize], &profile, file, symbolizer, options);
            }
        }
    }

    fn merge(mut self, other: Self) -> Self {
        self.groups.iter_mut().zip(other.groups).for_each(|(group, more)| group.merge(more));
        self.unselected += other.unselected;
        self
    }

    fn finish(self) -> Result<Measurement, Error> {
        let [mut all, lesser @ ..] = self.groups;
        for group in lesser {
            if all.processes.is_empty() { all.merge(group) } else { all.helper_processes += group.processes.len() }
        }
        if all.processes.is_empty() {
            return Err(match all.warnings.first().filter(|_| self.unselected == 0) {
                Some(warning) => Error::NothingUsable(warning.message.clone()),
                None => Error::NothingSelected,
            });
        }
        all.processes.sort_by(|a, b| (a.rank, a.start_unix_ns, &a.file).cmp(&(b.rank, b.start_unix_ns, &b.file)));
        Ok(all)
    }
}
