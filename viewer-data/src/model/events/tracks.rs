//! The chosen events of each thread and GPU stream, packed.

use omprun_cct::timeline::{Instance, Mix, Operation, StayMixes};
use omprun_cct::{Part, ProcessSummary};
use rayon::prelude::*;
use serde::Serialize;

use super::{Choice, local, operations_in};
use crate::model::contexts::Table;
use crate::model::range::{Life, life};
use crate::model::track::Track;
use crate::model::{Member, position_of};
use crate::numbering::Numbering;

#[derive(Serialize)]
pub struct ThreadEvents {
    /// The tracks have all that overlaps these.
    pub ranges: Vec<Life>,
    /// A stay's own numbers are its context, and the position of its part or, counting on, of its mix.
    pub stays: Track,
    /// The shares of the parts of thread time, in millionths.
    pub mixes: Vec<[u32; Part::ALL.len()]>,
    /// An instance's own numbers are its context, its depth, and 1 if it is complete.
    pub instances: Track,
    /// The most instances that are inside one another.
    pub levels: u32,
}

#[derive(Serialize)]
pub struct StreamEvents {
    /// The track has all that overlaps these.
    pub ranges: Vec<Life>,
    /// An operation's own numbers are its context and its bytes.
    pub operations: Track,
}

pub fn of_threads(table: &mut Table, choice: &Choice, threads: &[Member]) -> Vec<Option<ThreadEvents>> {
    let mixes = threads.par_iter().map(|(_, thread)| {
        let details = &thread.details;
        (!details.events.is_empty()).then(|| StayMixes::of(details))
    });
    let mixes: Vec<_> = mixes.collect();
    threads.iter().zip(mixes).map(|(member, mixes)| Some(of_thread(table, choice, member, &mixes?))).collect()
}

fn of_thread(table: &mut Table, choice: &Choice, (process, thread): &Member, mixes: &StayMixes) -> ThreadEvents {
    let (measurement, events) = (choice.measurement, &thread.details.events);
    let ranges = choice.ranges(position_of(measurement, process), events.summed_from());
    let global = |time: u64| life(measurement, process)[0].saturating_add(time);
    let (mut stays, mut instances, mut used) = (Track::default(), Track::default(), Numbering::default());
    let (mut stays_end, mut ranges_end, mut levels) = (0, 0, 0);
    for range in ranges.iter().map(|&range| local(measurement, process, range)).filter(|range| !range.is_empty()) {
        mixes.visit(range.clone(), |stay, mix| {
            // What reaches from one range into the next comes twice.
            if stay.start < stays_end {
                return;
            }
            let mix = match mix {
                Mix::Measured(part) => part as usize,
                Mix::Sampled(at) => Part::ALL.len() + used.number(mixes.shares[at].map(|it| (it * 1e6).round() as u32)),
            };
            stays.push(global(stay.start), global(stay.end), [table.context(stay.node) as u64, mix as u64]);
            stays_end = stay.end;
        });
        for Instance { start, end, node, depth, is_complete } in events.instances(range.clone()) {
            if start >= ranges_end {
                levels = levels.max(depth.saturating_add(1));
                instances.push(
                    global(start),
                    global(end),
                    [table.context(node) as u64, depth.into(), is_complete.into()],
                );
            }
        }
        ranges_end = range.end;
    }
    ThreadEvents { ranges, stays, mixes: used.keys, instances, levels }
}

/// One stream's events, in its process's own time.
pub struct Recorded<'a> {
    pub operations: &'a [Operation],
    pub summed_from: Option<u64>,
}

/// `None` if the stream's operations were not recorded.
pub fn of_stream(
    table: &mut Table,
    choice: &Choice,
    process: &ProcessSummary,
    Recorded { operations: all, summed_from }: Recorded,
) -> Option<StreamEvents> {
    all.first()?;
    let measurement = choice.measurement;
    let ranges = choice.ranges(position_of(measurement, process), summed_from);
    let global = |time: u64| life(measurement, process)[0].saturating_add(time);
    let (mut operations, mut ranges_end) = (Track::default(), 0);
    for range in ranges.iter().map(|&range| local(measurement, process, range)) {
        for it in operations_in(all, range.clone()).filter(|it| it.start >= ranges_end) {
            operations.push(global(it.start), global(it.end), [table.context(it.node) as u64, it.bytes]);
        }
        ranges_end = range.end;
    }
    Some(StreamEvents { ranges, operations })
}
