//! The table of kernels and transfers, and the devices' rows on the timeline.

use omprun_cct::{Load, Measurement, ProcessSummary};
use omprun_diagnose::GpuRow;
use omprun_diagnose::units::count;
use serde::Serialize;

use super::budget::fair_share;
use super::contexts::Table;
use super::events::{self, Choice, Recorded, StreamEvents};
use super::{Budget, short_name};

#[derive(Serialize)]
pub struct Operation {
    /// As `gpu --format json` has it at depth 0, but with an empty `context`.
    pub row: GpuRow,
    /// The context that weighs most.
    pub context: Option<usize>,
}

/// Times are nanoseconds from the first process's start.
#[derive(Serialize)]
pub struct DeviceLoad {
    /// 0 outside a parallel job.
    pub rank: u32,
    pub name: String,
    pub start: u64,
    pub slice: u64,
    /// The busy share of each slice.
    pub thousandths: Vec<u16>,
    pub events: Option<StreamEvents>,
}

/// The process's streams that have a load, named `DEVICE/STREAM`.
pub(crate) fn named_loads(process: &ProcessSummary) -> impl Iterator<Item = (String, &Load)> {
    named_streams(process).map(|(name, load, _)| (name, load))
}

type Stream<'a> = (String, &'a Load, Recorded<'a>);

fn named_streams(process: &ProcessSummary) -> impl Iterator<Item = Stream<'_>> {
    process.devices.iter().flat_map(|(id, device)| {
        device.stream_loads.iter().filter(|(_, load)| !load.shares.is_empty()).map(move |(stream, load)| {
            let name = if *stream == u32::MAX { format!("{id}/rest") } else { format!("{id}/{stream}") };
            let operations = device.stream_operations.get(stream).map_or(&[][..], Vec::as_slice);
            (name, load, Recorded { operations, summed_from: device.operations_summed_from })
        })
    })
}

pub fn operations(
    table: &mut Table,
    measurement: &Measurement,
    budget: Budget,
    pruned: &mut Vec<String>,
) -> Vec<Operation> {
    let mut rows = omprun_diagnose::gpu_rows(measurement);
    rows.retain(|row| row.depth == 0);
    if rows.len() > budget.constructs {
        let (kept, all) = (count(budget.constructs as f64), count(rows.len() as f64));
        pruned.push(format!("The table of GPU operations has the longest {kept} of {all} rows."));
        rows.truncate(budget.constructs);
    }
    let operation = |row: GpuRow| Operation {
        context: table.find(&row.context, row.line),
        row: GpuRow { context: Vec::new(), ..row },
    };
    rows.into_iter().map(operation).collect()
}

pub(super) fn loads(
    table: &mut Table,
    measurement: &Measurement,
    choice: &Choice,
    budget: Budget,
    pruned: &mut Vec<String>,
) -> Vec<DeviceLoad> {
    let processes = &measurement.processes;
    let loads: Vec<_> = processes.iter().flat_map(|it| named_streams(it).map(move |named| (it, named))).collect();
    let most = fair_share(loads.iter().map(|(_, (_, load, _))| load.shares.len()), budget.timeline).max(1);
    if most < usize::MAX {
        pruned.push(format!("On the timeline, a GPU's slices are summed into {} or fewer.", count(most as f64)));
    }
    let origin = measurement.start_unix_ns();
    let row = |(process, (name, load, recorded)): (&ProcessSummary, Stream)| {
        let joined = load.shares.len().div_ceil(most);
        let mean = |shares: &[f64]| (1000.0 * shares.iter().sum::<f64>() / joined as f64).round() as u16;
        DeviceLoad {
            rank: process.rank.unwrap_or(0),
            name: if processes.len() == 1 { name } else { format!("{} · {name}", short_name(process)) },
            start: process.start_unix_ns - origin,
            slice: load.slice_ns.saturating_mul(joined as u64),
            thousandths: load.shares.chunks(joined).map(mean).collect(),
            events: events::of_stream(table, choice, process, recorded),
        }
    };
    loads.into_iter().map(row).collect()
}
