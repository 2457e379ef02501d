//! Each region's slowest instance.

use std::collections::BTreeMap;

use omprun_cct::timeline::Instance;
use omprun_cct::{NodeId, Site};
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde::Serialize;

use super::{Choice, moment};
use crate::model::range::{Life, life};
use crate::model::{Member, position_of};

/// Times are nanoseconds from the first process's start.
#[derive(Serialize)]
pub struct Slowest {
    /// The position among all threads of the one that was longest in it.
    pub thread: usize,
    pub start: u64,
    pub end: u64,
    pub depth: u32,
    /// The instance with some time around it.
    pub window: Life,
    /// Whether the page has its process's events in that window.
    pub has_events: bool,
    /// Why not, and whether a slower one was lost in a sum, as sentences.
    pub notes: Vec<String>,
}

/// An instance, and its thread's position among all.
type Found = (Instance, usize);

fn length((instance, _): &Found) -> u64 {
    instance.end - instance.start
}

fn keep_slower(kept: &mut Found, other: Found) {
    if length(&other) > length(kept) {
        *kept = other;
    }
}

/// `sites` has the regions' nodes.
pub fn slowest_instances<'a>(threads: &[Member], sites: &FxHashMap<&NodeId, &'a Site>) -> BTreeMap<&'a Site, Found> {
    let of_thread = |(position, (_, thread)): (usize, &Member)| {
        let mut slowest = FxHashMap::<NodeId, Found>::default();
        for instance in thread.details.events.instances(0..u64::MAX).filter(|it| it.is_complete) {
            keep_slower(slowest.entry(instance.node).or_insert((instance, position)), (instance, position));
        }
        let mut slowest = Vec::from_iter(slowest.into_values());
        slowest.sort_by_key(|(instance, _)| (instance.start, instance.depth));
        slowest
    };
    let mut slowest = BTreeMap::new();
    for found in threads.par_iter().enumerate().flat_map_iter(of_thread).collect::<Vec<_>>() {
        if let Some(&site) = sites.get(&found.0.node) {
            keep_slower(slowest.entry(site).or_insert(found), found);
        }
    }
    slowest
}

impl Slowest {
    /// Asks for the instance's events. `longest_s` is of all of the region's instances, recorded singly or not.
    pub(in crate::model) fn of(choice: &mut Choice, threads: &[Member], found: Found, longest_s: Option<f64>) -> Self {
        let (measurement, (instance, thread)) = (choice.measurement, found);
        let process = threads[thread].0;
        let [start, end] = [instance.start, instance.end].map(|it| life(measurement, process)[0].saturating_add(it));
        let margin = length(&found) / 8 + 1000;
        let window = [start.saturating_sub(margin), end.saturating_add(margin)];
        let has_events = choice.add(position_of(measurement, process), window);

        let is_cut = threads.iter().any(|(_, thread)| thread.details.events.summed_from().is_some());
        let is_outdone = is_cut && longest_s.is_some_and(|longest| longest * 1e9 > (length(&found) + margin) as f64);
        let notes = [
            (!has_events).then(|| {
                let from = moment(window[0]);
                format!("The page had no room for its events. `ompanalyze html --from {from}` begins with them.")
            }),
            is_outdone.then(|| "A slower one came later, where the measurement has only sums.".to_owned()),
        ];
        Self {
            thread,
            start,
            end,
            depth: instance.depth,
            window,
            has_events,
            notes: notes.into_iter().flatten().collect(),
        }
    }
}
