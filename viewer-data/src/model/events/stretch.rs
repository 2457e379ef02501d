//! The stretch of the run in which the page has every event, and what it says about the rest.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use omprun_cct::timeline::ThreadDetails;
use omprun_cct::{Measurement, ProcessSummary};

use super::{Detail, local, moment, starts};
use crate::model::range::{Life, life};

const NO_EVENTS: &str = "This measurement has only sums of short stretches, as those of earlier releases do";
const MEASURE_AGAIN: &str = "Measure again with `omprun -t`.";
const KEEP_MORE: &str = "`omprun --timeline-limit` can keep more.";

/// Fails, with the cause and the cure, if the measurement has no events in the stretch that was asked for.
pub fn check_stretch(measurement: &Measurement, wanted: &Range<u64>) -> Result<(), String> {
    let (from, end) = (moment(wanted.start), run_end(measurement));
    if wanted.is_empty() {
        Err(format!(
            "the stretch from {from} s to {} s is empty. Give a --to that is after --from.",
            moment(wanted.end)
        ))
    } else if !has_timeline(measurement) {
        Err(format!("--from and --to choose a stretch of the timeline, and this run has none. {MEASURE_AGAIN}"))
    } else if wanted.start >= end {
        Err(format!("--from {from} is past the run's end at {} s. Give an earlier time, in seconds.", moment(end)))
    } else {
        match events_end(measurement) {
            None => Err(format!("--from and --to have nothing to choose. {NO_EVENTS}. {MEASURE_AGAIN}")),
            Some(last) if wanted.start >= last => Err(format!(
                "--from {from} is past the last single event: the measurement has only sums \
                 from {} s on. Give an earlier time, or measure again. {KEEP_MORE}",
                moment(last)
            )),
            Some(_) => Ok(()),
        }
    }
}

pub fn detail(measurement: &Measurement, wanted: &Range<u64>, most: usize, pruned: &mut Vec<String>) -> Detail {
    let Some(last) = events_end(measurement) else {
        let notes = Vec::from_iter(has_timeline(measurement).then(|| format!("{NO_EVENTS}. {MEASURE_AGAIN}")));
        return Detail { stretch: None, notes };
    };
    let (from, wanted_end) = (wanted.start, wanted.end.min(last));
    let to = first_left_out(measurement, [from, wanted_end], most).map_or(wanted_end, |time| time.max(from));
    let mut notes = Vec::new();
    if from > 0 || to < last {
        let has = match from < to {
            true => format!("has all single events only from {} s to {} s", moment(from), moment(to)),
            false => "has no stretch with all single events".into(),
        };
        let why = if to < wanted_end { ", for lack of room" } else { "" };
        notes.push(format!(
            "This page {has}{why}. `ompanalyze html --from SECONDS --to SECONDS` chooses another stretch."
        ));
        pruned.extend(notes.clone());
    }
    if let Some(first) = first_sum(measurement) {
        let whose = if first < last { " on some rows" } else { "" };
        let first = moment(first);
        notes.push(format!("The measurement itself has only sums{whose} from {first} s on. {KEEP_MORE}"));
    }
    Detail { stretch: (from < to).then_some([from, to]), notes }
}

/// The start of the first event in the range that is not among the `most` earliest.
fn first_left_out(measurement: &Measurement, range: Life, most: usize) -> Option<u64> {
    let mut lists = Vec::new();
    for process in &measurement.processes {
        let [offset, _] = life(measurement, process);
        let own = starts(process, local(measurement, process, range));
        lists.extend(own.map(|list| list.map(move |start| offset.saturating_add(start))));
    }
    let heads = lists.iter_mut().enumerate().filter_map(|(at, list)| Some(Reverse((list.next()?, at))));
    let mut heads = BinaryHeap::from_iter(heads);
    for _ in 0..most {
        let Reverse((_, at)) = heads.pop()?;
        heads.extend(lists[at].next().map(|start| Reverse((start, at))));
    }
    heads.pop().map(|Reverse((start, _))| start)
}

fn threads(measurement: &Measurement) -> impl Iterator<Item = (&ProcessSummary, &ThreadDetails)> {
    measurement.processes.iter().flat_map(|it| it.threads.iter().map(move |thread| (it, &thread.details)))
}

fn has_timeline(measurement: &Measurement) -> bool {
    threads(measurement).any(|(_, details)| !details.spans.is_empty())
}

fn run_end(measurement: &Measurement) -> u64 {
    measurement.processes.iter().map(|process| life(measurement, process)[1]).max().unwrap_or(0)
}

fn summed_from(measurement: &Measurement, process: &ProcessSummary, details: &ThreadDetails) -> Option<u64> {
    Some(life(measurement, process)[0].saturating_add(details.events.summed_from()?))
}

/// The earliest time from which a thread or a GPU has only sums.
fn first_sum(measurement: &Measurement) -> Option<u64> {
    let of_process = |process: &ProcessSummary| {
        let of_threads = process.threads.iter().map(|thread| thread.details.events.summed_from());
        let first = of_threads.chain(process.devices.values().map(|it| it.operations_summed_from)).flatten().min()?;
        Some(life(measurement, process)[0].saturating_add(first))
    };
    measurement.processes.iter().filter_map(of_process).min()
}

/// The time after which no thread has single events. `None` if they were not recorded.
fn events_end(measurement: &Measurement) -> Option<u64> {
    let end = |(process, details): (_, &ThreadDetails)| {
        summed_from(measurement, process, details)
            .or_else(|| (!details.events.is_empty()).then(|| run_end(measurement)))
    };
    threads(measurement).filter_map(end).max()
}
