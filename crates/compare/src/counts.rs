//! Counts that a deterministic program repeats exactly.

use std::collections::{BTreeMap, BTreeSet};

use omprun_cct::{ConstructKind, Measurement, Operation, Place};
use serde::Serialize;

use crate::matching::line_of_change;
use crate::paths::without_address;
use crate::runs::Cost;
use crate::{CountKind, Line, Runs};

pub(crate) fn of(measurement: &Measurement) -> BTreeMap<(CountKind, String), Cost> {
    let mut counts = BTreeMap::<_, Cost>::new();
    let mut add = |kind, place: &Place, amount| {
        counts.entry((kind, without_address(&place.function))).or_default().add(&Cost::at(place, amount), 0);
    };
    for (construct, stats) in &measurement.constructs {
        let kind = match construct.site.kind {
            ConstructKind::Task => CountKind::Tasks,
            kind if kind.is_region() => CountKind::Regions,
            _ => continue,
        };
        // Which caller a wrapper works for is judged by samples, and counts must not depend on those.
        add(kind, stats.written_at.as_ref().unwrap_or(&construct.site.place), stats.durations.count);
    }
    for (launch, stats) in &measurement.launches {
        if launch.operation == Operation::Kernel {
            add(CountKind::Launches, &launch.place, stats.count);
        } else if is_copy(launch.operation) {
            add(CountKind::Bytes, &launch.place, stats.bytes);
        }
    }
    counts
}

pub(crate) fn is_copy(operation: Operation) -> bool {
    matches!(operation, Operation::CopyIn | Operation::CopyOut | Operation::CopyOther)
}

/// A count that is not the same in all runs.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct CountChange {
    pub kind: CountKind,
    pub function: String,
    /// Where it changed most.
    #[serde(flatten)]
    pub at: Line,
    /// How many lines have a part in the count.
    pub lines: usize,
    /// The least and the most of any run.
    pub old: [u64; 2],
    pub new: [u64; 2],
    pub regression: bool,
}

impl CountChange {
    pub fn is_deterministic(&self) -> bool {
        self.old[0] == self.old[1]
    }
}

/// The functions that only one side has are counted together, since they may have been renamed.
pub(crate) fn changes(sides: [&Runs; 2], ignored: &[String], exact: &[CountKind]) -> Vec<CountChange> {
    let mut groups = BTreeMap::<_, (BTreeSet<&str>, [Cost; 2])>::new();
    for (side, runs) in sides.iter().enumerate() {
        for (key @ (kind, function), count) in runs.counts.iter().filter(|(key, _)| !ignored.contains(&key.1)) {
            let in_both = sides[1 - side].counts.contains_key(key);
            let (functions, counts) = groups.entry((*kind, in_both.then_some(function))).or_default();
            functions.insert(function);
            counts[side].add(count, 0);
        }
    }
    let range = |count: &Cost| {
        let values = || count.by_run.iter().map(|&value| value as u64);
        [values().min().unwrap_or(0), values().max().unwrap_or(0)]
    };
    let mut changes = Vec::new();
    for ((kind, _), (functions, counts)) in groups {
        let [old, new] = counts.each_ref().map(range);
        if old != new || old[0] != old[1] {
            let function = Vec::from_iter(functions).join(", ");
            let at = line_of_change(&counts, if new[1] >= old[1] { 1.0 } else { -1.0 });
            changes.push(CountChange {
                kind,
                function,
                at,
                lines: counts[0].by_line.len().max(counts[1].by_line.len()),
                old,
                new,
                regression: exact.contains(&kind) && old[0] == old[1],
            });
        }
    }
    changes
}
