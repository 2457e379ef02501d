//! The tracks of a process's devices: each stream's load, and its kernels and transfers.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::io;

use omprun_cct::timeline::Operation;
use omprun_cct::{DeviceId, GpuSource, Load, ProcessSummary, Tree};

use super::messages::{Annotation, Counter, Track};
use super::packets::Packets;
use crate::model::named_loads;

pub fn write(packets: &mut Packets, pid: u32, tree: &Tree, process: &ProcessSummary) -> io::Result<()> {
    let named = |name: String| Track { parent_uuid: Some(pid.into()), name: Some(name), ..Track::default() };
    for (name, load) in named_loads(process) {
        let counter = Some(Counter { unit_name: "%".to_owned() });
        let track = packets.track(|_| Track { counter, ..named(format!("{name} busy")) })?;
        write_load(packets, track, load)?;
    }
    for (&id, device) in &process.devices {
        for (&stream, operations) in &device.stream_operations {
            write_operations(packets, || named(stream_name(id, stream)), tree, operations)?;
        }
    }
    Ok(())
}

fn stream_name(device: DeviceId, stream: u32) -> String {
    match (device.source, stream) {
        (GpuSource::Ompt, _) => device.to_string(),
        (_, u32::MAX) => format!("{device}/rest"),
        _ => format!("{device}/{stream}"),
    }
}

/// A counter keeps its last value, so a zero ends it.
fn write_load(packets: &mut Packets, track: u32, load: &Load) -> io::Result<()> {
    let mut slices = (0..).zip(load.shares.iter().chain(&[0.0]));
    slices.try_for_each(|(slice, share)| packets.value(track, load.slice_ns.saturating_mul(slice), 100.0 * share))
}

/// The slices of one track must nest, so operations that overlap go on further tracks of the same name.
fn write_operations(
    packets: &mut Packets,
    describe: impl Fn() -> Track,
    tree: &Tree,
    operations: &[Operation],
) -> io::Result<()> {
    let mut free_from = BinaryHeap::<Reverse<(u64, u32)>>::new();
    for operation in operations {
        let is_free = free_from.peek().is_some_and(|Reverse((time, _))| *time <= operation.start);
        let track = match is_free.then(|| free_from.pop()).flatten() {
            Some(Reverse((_, track))) => track,
            None => packets.track(|_| describe())?,
        };
        let bytes = (operation.bytes > 0).then(|| Annotation::number("bytes", operation.bytes));
        packets.begin(track, operation.start, ("device", &tree.location(operation.node).frame.name), bytes)?;
        packets.end(track, operation.end)?;
        free_from.push(Reverse((operation.end, track)));
    }
    Ok(())
}
