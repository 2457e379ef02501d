//! The single events that the page has: those of one stretch of the run, and those around each region's slowest instance.

mod slowest;
mod stretch;
mod tracks;

use std::ops::Range;

use omprun_cct::timeline::Operation;
use omprun_cct::{Measurement, ProcessSummary};
use omprun_diagnose::units::seconds;
use serde::Serialize;

pub use self::slowest::Slowest;
pub(super) use self::slowest::slowest_instances;
pub use self::stretch::check_stretch;
pub(super) use self::tracks::{Recorded, of_stream, of_threads};
pub use self::tracks::{StreamEvents, ThreadEvents};
use super::Input;
use super::range::{Life, life};

/// What the timeline says about its events.
#[derive(Default, Serialize)]
pub struct Detail {
    /// In which the page has all events that were measured.
    pub stretch: Option<Life>,
    /// Why the rest of the run is summed, as sentences.
    pub notes: Vec<String>,
}

/// Which events go into the page. Times are nanoseconds from the first process's start.
pub(super) struct Choice<'a> {
    measurement: &'a Measurement,
    pub detail: Detail,
    /// By process: the further ranges that have their events.
    excerpts: Vec<Vec<Life>>,
    /// How many more events those may have.
    room: usize,
}

impl<'a> Choice<'a> {
    /// As much of the wanted stretch as has at most `most` events, from its start on.
    pub fn of(input: &Input<'a>, most: usize, pruned: &mut Vec<String>) -> Self {
        let measurement = input.measurement;
        let detail = stretch::detail(measurement, &input.detailed, most, pruned);
        Self { measurement, detail, excerpts: vec![Vec::new(); measurement.processes.len()], room: most / 4 }
    }

    /// Adds a process's events in the range, and says whether there was room. It leaves room for later ones.
    fn add(&mut self, position: usize, range: Life) -> bool {
        if self.detail.stretch.is_some_and(|[from, to]| from <= range[0] && range[1] <= to) {
            return true;
        }
        let process = &self.measurement.processes[position];
        let (most, local) = (self.room / 2, local(self.measurement, process, range));
        let count = starts(process, local).flatten().take(most + 1).count();
        if count <= most {
            self.room -= count;
            self.excerpts[position].push(range);
        }
        count <= most
    }

    /// In order and apart. `summed_from` is in the process's own time.
    fn ranges(&self, position: usize, summed_from: Option<u64>) -> Vec<Life> {
        let [offset, _] = life(self.measurement, &self.measurement.processes[position]);
        let limit = summed_from.map_or(u64::MAX, |time| offset.saturating_add(time));
        let mut all = Vec::from_iter(self.excerpts[position].iter().chain(&self.detail.stretch).copied());
        all.sort_unstable();
        let mut joined = Vec::<Life>::new();
        for [from, to] in all.into_iter().map(|[from, to]| [from, to.min(limit)]).filter(|[from, to]| from < to) {
            match joined.last_mut() {
                Some([_, end]) if from <= *end => *end = to.max(*end),
                _ => joined.push([from, to]),
            }
        }
        joined
    }
}

/// The range in the process's own time.
fn local(measurement: &Measurement, process: &ProcessSummary, [from, to]: Life) -> Range<u64> {
    let [offset, _] = life(measurement, process);
    from.saturating_sub(offset)..to.saturating_sub(offset)
}

fn operations_in(operations: &[Operation], range: Range<u64>) -> impl Iterator<Item = &Operation> {
    let begun = &operations[..operations.partition_point(|it| it.start < range.end)];
    begun.iter().filter(move |it| it.end > range.start || it.start == range.start)
}

type Starts<'a> = Box<dyn Iterator<Item = u64> + 'a>;

/// The starts of the process's events in the range, in lists that each rise.
fn starts(process: &ProcessSummary, range: Range<u64>) -> impl Iterator<Item = Starts<'_>> {
    let Range { start: from, end: to } = range;
    let of_threads = process.threads.iter().map(|thread| &thread.details.events).flat_map(move |events| {
        let stays: Starts = Box::new(events.stays(from..to).map(|it| it.start));
        [stays, Box::new(events.instances(from..to).map(|it| it.start))]
    });
    let streams = process.devices.values().flat_map(|device| device.stream_operations.values());
    of_threads.chain(streams.map(move |all| Box::new(operations_in(all, from..to).map(|it| it.start)) as Starts))
}

/// A moment of the run, to the microsecond, as `--from` takes it.
fn moment(time: u64) -> String {
    format!("{:.6}", seconds(time as f64)).trim_end_matches('0').trim_end_matches('.').to_owned()
}
