//! `repeated_transfer` and `repeated_allocation`: a construct that maps the same host range again and again.

use std::collections::BTreeMap;

use omprun_cct::{Launch, LaunchStats, Operation, Place, TargetKind, ratio};

use super::{Candidate, FindingKind, heaviest};
use crate::gain::Gains;
use crate::units::{bytes, count, counted, duration, seconds};

const MEGABYTE: f64 = 1e6;

/// Each with whether its ranges are so large that it is reported whatever it cost here.
pub(super) fn candidates(gains: &Gains) -> Vec<(Candidate, bool)> {
    let mut constructs = BTreeMap::<(&Place, FindingKind), Vec<(&Launch, &LaunchStats)>>::new();
    for (launch, stats) in gains.measurement.launches.iter().filter(|(_, stats)| stats.repeats > 0.0) {
        let kind = match launch.operation {
            Operation::CopyIn | Operation::CopyOut => FindingKind::RepeatedTransfer,
            Operation::Allocate => FindingKind::RepeatedAllocation,
            _ => continue,
        };
        constructs.entry((&launch.place, kind)).or_default().push((launch, stats));
    }
    constructs.into_iter().filter_map(|((_, kind), launches)| candidate(gains, kind, &launches)).collect()
}

fn candidate(gains: &Gains, kind: FindingKind, launches: &[(&Launch, &LaunchStats)]) -> Option<(Candidate, bool)> {
    let (worst, _) = heaviest(launches.iter().map(|(launch, stats)| (*launch, stats.repeat_bytes)))?;
    let mut all = LaunchStats::default();
    launches.iter().for_each(|(_, stats)| all.add(stats));
    let lost: f64 = launches.iter().map(|(_, stats)| time_of_repeats(stats)).sum();
    let (repeats, again, took) = (count(all.repeats), bytes(all.repeat_bytes), duration(seconds(lost)));
    let evidence = if kind == FindingKind::RepeatedTransfer {
        let goes = |operation| launches.iter().any(|(launch, _)| launch.operation == operation);
        let way = match (goes(Operation::CopyIn), goes(Operation::CopyOut)) {
            (true, true) => "to and from",
            (true, false) => "to",
            (false, _) => "from",
        };
        format!(
            "{repeats} of {} {way} the device move a host range that was moved here before: {again} in {took} \
             (contents are not compared, so the data may have changed)",
            counted(all.count, "transfer")
        )
    } else {
        let allocations = counted(all.count, "allocation");
        format!("{repeats} of {allocations} on the device are for a host range that had one before: {again} in {took}")
    };
    let remedy = match worst.construct {
        Some(TargetKind::Region) => "keep the data on the device with a `target data` region around the loop",
        Some(TargetKind::EnterData | TargetKind::ExitData) => {
            "move the `target data` region, or the enter and exit pair, out of the loop"
        }
        Some(TargetKind::Update) | None => {
            "keep the data on the device within a `target data` region, and copy only the part that changed"
        }
    };
    let candidate = Candidate {
        place: worst.place.clone(),
        gain_s: gains.wall(lost, 1.0),
        contexts: gains.plain([(&gains.measurement.tree.parent(worst.node).unwrap_or(worst.node), &1.0)]),
        ..Candidate::new(kind, evidence, remedy)
    };
    Some((candidate, launches.iter().any(|(_, stats)| is_large(stats))))
}

/// An asynchronous copy takes the host less time than the device.
fn time_of_repeats(stats: &LaunchStats) -> f64 {
    stats.repeat_time.max(stats.device_time * ratio(stats.repeat_bytes, stats.bytes).min(1.0))
}

/// Only sums are recorded. The bytes per instance keep the scalars that go along from hiding a large array.
fn is_large(stats: &LaunchStats) -> bool {
    let each = ratio(stats.repeat_bytes, stats.repeats);
    each.max(ratio(stats.repeat_bytes, stats.instances - 1.0)) >= MEGABYTE
}
