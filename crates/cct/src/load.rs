//! Loads a measurement from its files, or from what `merge` made of them.

use std::io;
use std::ops::RangeInclusive;
use std::path::PathBuf;

use omprun_format::read::{self, Profile};
use omprun_symbols::Cache;

use crate::reader::{Reader, in_pieces};
use crate::sorted::Sorted;
use crate::symbolizer::Symbolizer;
use crate::timeline::DetailLimits;
use crate::{Folder, Measurement, folder, merged};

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
    #[error(transparent)]
    Merged(#[from] merged::Error),
}

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// More folders with binaries and debug files.
    pub search_path: Vec<PathBuf>,
    /// Where the user's copies of binaries are.
    pub cache: Option<Cache>,
    /// Shows the OpenMP runtime's frames and the compiler's outlined functions.
    pub runtime_frames: bool,
    pub selection: Selection,
    /// Fills in [`crate::ThreadSummary::details`] and [`crate::ProcessSummary::costs`], within `detail_limits`.
    pub thread_details: bool,
    pub detail_limits: DetailLimits,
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

    pub(crate) fn has_rank(&self, rank: Option<u32>) -> bool {
        chooses(&self.ranks, rank.unwrap_or(0))
    }

    pub(crate) fn has_process(&self, profile: &Profile) -> bool {
        self.has_rank(profile.rank())
            && (self.threads.is_empty() || profile.threads.iter().any(|thread| self.has_thread(thread.index)))
    }

    pub(crate) fn is_everything(&self) -> bool {
        self.ranks.is_empty() && self.threads.is_empty()
    }
}

fn chooses(ranges: &[RangeInclusive<u32>], number: u32) -> bool {
    ranges.is_empty() || ranges.iter().any(|range| range.contains(&number))
}

/// Calls `file_done` with the number of files, once for each that it reads, from any thread.
pub fn load(folder: &Folder, options: &Options, file_done: impl Fn(usize) + Sync) -> Result<Measurement, Error> {
    if folder.is_merged() {
        return merged::load(folder, options, file_done);
    }
    let symbolizer = Symbolizer::new(folder.search(options));
    let reader = Reader::new(&symbolizer, options);
    let add = |sorted: &mut Sorted, file: &PathBuf| {
        let profile = folder::read_process(file).and_then(|bytes| read::from_bytes(&bytes));
        reader.add(sorted, file, &profile.map_err(|error| error.to_string()));
        file_done(folder.files.len());
        Ok(())
    };
    let mut sorted = in_pieces(&folder.files, add, Sorted::merge)?;
    sorted.sources = symbolizer.source_files();
    // Whoever names one file knows that there are others.
    if !folder.path.is_dir() {
        sorted.census = Default::default();
    }
    sorted.finish(options.detail_limits)
}
