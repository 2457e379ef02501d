//! A Perfetto trace: a track for each thread, with its states nested in its constructs, and tracks for each GPU stream.

mod devices;
mod messages;
mod packets;
mod threads;

use std::io::{self, Write};

use omprun_cct::{Measurement, ThreadSummary};

use self::messages::{Process, Thread, Track};
use self::packets::Packets;
use crate::model::{process_name, thread_name};

/// Whether the measurement was made with `omprun -t`, and loaded with its threads' details.
pub fn has_timeline(measurement: &Measurement) -> bool {
    let has_one = |thread: &ThreadSummary| !thread.details.spans.is_empty() || !thread.details.events.is_empty();
    measurement.processes.iter().flat_map(|process| &process.threads).any(has_one)
}

pub fn write(out: &mut dyn Write, measurement: &Measurement) -> io::Result<()> {
    let (origin, mut packets) = (measurement.start_unix_ns(), Packets::new(out));
    for process in &measurement.processes {
        packets.offset = process.start_unix_ns - origin;
        let process_name = process_name(process);
        let pid = packets.track(|pid| Track { process: Some(Process { pid, process_name }), ..Track::default() })?;
        for thread in &process.threads {
            let thread_name = format!("thread {}", thread_name(thread));
            let track =
                packets.track(|tid| Track { thread: Some(Thread { pid, tid, thread_name }), ..Track::default() })?;
            threads::write(&mut packets, track, &measurement.tree, &thread.details)?;
        }
        devices::write(&mut packets, pid, &measurement.tree, process)?;
    }
    Ok(())
}
