//! Streams processes into running totals, on all cores.

mod threads;

use std::borrow::Cow;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};

use omprun_format::read::Profile;
use rayon::prelude::*;

use crate::sorted::Sorted;
use crate::symbolizer::Symbolizer;
use crate::{Detail, DetailSize};
use crate::{Error, Options, Warning, attribution, brief};

/// Folds the items in pieces and merges those in order, so the result does not depend on the number of cores.
pub fn in_pieces<Item: Sync, Sum: Default + Send>(
    items: &[Item],
    add: impl Fn(&mut Sum, &Item) -> Result<(), Error> + Sync,
    merge: impl Fn(Sum, Sum) -> Sum + Sync,
) -> Result<Sum, Error> {
    threads::start();
    // Each piece builds a tree of its own, so there should be few. But one that ends late leaves the other cores idle.
    let pieces = rayon::current_num_threads() * (items.len() / 64).clamp(1, 8);
    let fold = |items: &[Item]| {
        let mut sum = Sum::default();
        items.iter().try_for_each(|item| add(&mut sum, item)).map(|()| sum)
    };
    let pieces = items.par_chunks(items.len().div_ceil(pieces).max(1)).with_max_len(1);
    pieces.map(fold).try_reduce_with(|first, second| Ok(merge(first, second))).unwrap_or_else(|| Ok(Sum::default()))
}

pub struct Reader<'a> {
    symbolizer: &'a Symbolizer,
    options: &'a Options,
    keeps_timelines: bool,
    /// The [`DetailSize`] of all that any thread has read.
    records: AtomicU64,
    contexts: AtomicU64,
}

impl<'a> Reader<'a> {
    pub fn new(symbolizer: &'a Symbolizer, options: &'a Options) -> Self {
        let (records, contexts) = Default::default();
        Self { symbolizer, options, keeps_timelines: options.thread_details, records, contexts }
    }

    pub fn without_timelines(self) -> Self {
        Self { keeps_timelines: false, ..self }
    }

    /// `profile` is the file's content, or why it has none.
    pub fn add(&self, sorted: &mut Sorted, file: &Path, profile: &Result<Profile, String>) {
        profile.iter().for_each(|profile| sorted.census.count(profile));
        match profile {
            Err(reason) => sorted.leave_out(file, reason),
            Ok(profile) if !self.options.selection.has_process(profile) => sorted.unselected += 1,
            Ok(profile) => {
                let detail =
                    if self.options.thread_details { self.detail_for(sorted, profile) } else { Detail::Totals };
                let keep = attribution::Keep { detail, timelines: self.keeps_timelines };
                let whole = brief::with_those_missed(profile);
                let group = sorted.group_of(profile);
                if matches!(whole, Cow::Owned(_)) {
                    group.0.warnings.add_for_file(Warning::new(
                        "brief-processes",
                        "the time of processes that are shorter than the kernel's tick is an estimate from those that were sampled",
                        "Its error is about 10% with 100 sampled processes, and 3% with 1,000. On a busy machine it can be far too low.",
                    ));
                }
                attribution::add(group, &whole, file, self.symbolizer, self.options, keep);
            }
        }
    }

    /// Sizes only grow, so what is past a limit now would be dropped in the end, whatever the order of the files.
    fn detail_for(&self, sorted: &mut Sorted, profile: &Profile) -> Detail {
        let own = DetailSize::of(profile, &self.options.selection);
        sorted.detail_size += own;
        let records = self.records.fetch_add(own.records, Ordering::Relaxed) + own.records;
        let contexts = self.contexts.fetch_add(own.contexts, Ordering::Relaxed) + own.contexts;
        self.options.detail_limits.allow(DetailSize { records, contexts })
    }
}
