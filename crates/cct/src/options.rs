//! What to load of a measurement, and in how much detail.

use std::ops::{AddAssign, RangeInclusive};
use std::path::PathBuf;

use omprun_format::read::{Extent, Profile};
use omprun_symbols::Cache;
use serde::{Deserialize, Serialize};

use crate::Focus;

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// More folders with binaries and debug files.
    pub search_path: Vec<PathBuf>,
    /// Where the user's copies of binaries are.
    pub cache: Option<Cache>,
    /// Shows the OpenMP runtime's frames and the compiler's outlined functions.
    pub runtime_frames: bool,
    /// Shows loops as frames. The findings need them to tell set-up from the part that repeats.
    pub loops: bool,
    pub selection: Selection,
    /// Loads only what ran there, as if it were the whole run.
    pub focus: Option<Focus>,
    /// Fills in [`crate::ThreadSummary::details`] and [`crate::ProcessSummary::costs`], within `detail_limits`.
    pub thread_details: bool,
    /// Leaves the events out of those details, for a command that needs no more than the spans.
    pub skips_events: bool,
    pub detail_limits: DetailLimits,
}

impl Options {
    pub(crate) fn extent(&self) -> Extent {
        if self.thread_details && !self.skips_events { Extent::Whole } else { Extent::WithoutEvents }
    }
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

/// Whose costs are kept apart. Timelines are kept at every level.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Detail {
    Totals,
    Processes,
    #[default]
    Threads,
}

/// What it takes to keep costs apart.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct DetailSize {
    /// Samples and accounts, summed over the threads.
    pub records: u64,
    /// Recorded nodes, summed over the processes.
    pub contexts: u64,
}

impl DetailSize {
    pub(crate) fn of(profile: &Profile, selection: &Selection) -> Self {
        let threads = profile.samples.iter().map(|it| it.thread).chain(profile.accounts.iter().map(|it| it.thread));
        let records = threads.filter(|&thread| selection.has_thread(profile.threads[thread as usize].index)).count();
        Self { records: records as u64, contexts: profile.nodes.len() as u64 }
    }
}

impl AddAssign for DetailSize {
    fn add_assign(&mut self, other: Self) {
        self.records += other.records;
        self.contexts += other.contexts;
    }
}

/// The most for which threads, and then processes, are kept apart. It bounds the memory of a large run.
#[derive(Clone, Copy, Debug)]
pub struct DetailLimits(pub DetailSize);

impl Default for DetailLimits {
    fn default() -> Self {
        Self(DetailSize { records: 2_000_000, contexts: 1_000_000 })
    }
}

impl DetailLimits {
    pub(crate) fn allow(self, size: DetailSize) -> Detail {
        match () {
            () if size.records <= self.0.records => Detail::Threads,
            () if size.contexts <= self.0.contexts => Detail::Processes,
            () => Detail::Totals,
        }
    }
}
