//! A Perfetto trace: a track for each thread, with its states nested in its constructs, and one for each GPU stream.

mod messages;

use std::io::{self, Write};

use omprun_cct::timeline::Span;
use omprun_cct::{FrameKind, Load, Measurement, ThreadState, Tree};
use prost::Message;

use self::messages::{COUNTER, Counter, Event, Packet, Process, SLICE_BEGIN, SLICE_END, Thread, Trace, Track};
use crate::model::{named_loads, process_name, thread_name};

/// Whether the measurement was made with `omprun -t`, and loaded with its threads' details.
pub fn has_timeline(measurement: &Measurement) -> bool {
    measurement.processes.iter().flat_map(|process| &process.threads).any(|thread| !thread.details.spans.is_empty())
}

pub fn write(out: &mut dyn Write, measurement: &Measurement) -> io::Result<()> {
    let origin = measurement.start_unix_ns();
    // The kernel's ids repeat between hosts, and Perfetto would merge their tracks.
    let mut id = 0;
    for process in &measurement.processes {
        id += 1;
        let pid = id;
        let described = Process { pid, process_name: process_name(process) };
        describe(out, Track { uuid: pid.into(), process: Some(described), ..Track::default() })?;
        let offset = process.start_unix_ns - origin;
        for thread in &process.threads {
            id += 1;
            let described = Thread { pid, tid: id, thread_name: format!("thread {}", thread_name(thread)) };
            describe(out, Track { uuid: id.into(), thread: Some(described), ..Track::default() })?;
            Slices { out, track: id.into(), offset, open: Vec::new() }
                .write(&measurement.tree, &thread.details.spans)?;
        }
        for (name, load) in named_loads(process) {
            id += 1;
            let (name, counter) = (Some(format!("{name} busy")), Some(Counter { unit_name: "%".to_owned() }));
            describe(out, Track { uuid: id.into(), parent_uuid: Some(pid.into()), name, counter, ..Track::default() })?;
            write_load(out, id.into(), offset, load)?;
        }
    }
    Ok(())
}

/// A counter keeps its last value, so a zero ends it.
fn write_load(out: &mut dyn Write, track_uuid: u64, offset: u64, load: &Load) -> io::Result<()> {
    (0..).zip(load.shares.iter().chain(&[0.0])).try_for_each(|(slice, share)| {
        let timestamp = Some(offset.saturating_add(load.slice_ns.saturating_mul(slice)));
        let event = Event { kind: COUNTER, track_uuid, double_counter_value: Some(100.0 * share), ..Event::default() };
        write_packet(out, Packet { timestamp, track_event: Some(event), ..Packet::default() })
    })
}

fn describe(out: &mut dyn Write, track: Track) -> io::Result<()> {
    write_packet(out, Packet { track_descriptor: Some(track), ..Packet::default() })
}

fn write_packet(out: &mut dyn Write, packet: Packet) -> io::Result<()> {
    out.write_all(&Trace { packet: vec![Packet { trusted_packet_sequence_id: 1, ..packet }] }.encode_to_vec())
}

/// A slice's category and name.
type Slice<'a> = (&'static str, &'a str);

/// The slices around a span's states, the outermost first: its regions, then its task.
fn around<'a>(tree: &'a Tree, span: &Span) -> Vec<Slice<'a>> {
    if span.is_mixed() {
        return vec![("summed", "<short stretches, summed by state>")];
    }
    let frames = tree.ancestry(span.node).map(|node| &tree.location(node).frame);
    let constructs = frames.filter(|frame| frame.kind.is_construct()).enumerate();
    let slices = constructs.filter_map(|(level, frame)| match frame.kind {
        FrameKind::Task => (level == 0).then_some(("task", frame.name.as_str())),
        _ => Some(("region", frame.name.as_str())),
    });
    let mut slices: Vec<_> = slices.collect();
    slices.reverse();
    slices
}

struct Slices<'a, 'out> {
    out: &'out mut dyn Write,
    track: u64,
    offset: u64,
    open: Vec<Slice<'a>>,
}

impl<'a> Slices<'a, '_> {
    fn write(&mut self, tree: &'a Tree, spans: &[Span]) -> io::Result<()> {
        let mut now = 0;
        for span in spans {
            let wanted = around(tree, span);
            // A fork begins a new instance, even of the same region.
            let goes_on = span.start <= now && (span.state != ThreadState::Forking || span.is_mixed());
            let kept = self.open.iter().zip(&wanted).take_while(|(open, wanted)| goes_on && open == wanted).count();
            self.close_to(kept, now)?;
            now = now.max(span.start);
            wanted[kept..].iter().try_for_each(|&slice| self.begin(slice, now))?;
            for (state, time) in ThreadState::ON_TIMELINE.into_iter().zip(span.times).filter(|(_, time)| *time > 0) {
                self.begin(("state", state.name()), now)?;
                now = now.saturating_add(time);
                self.close_to(wanted.len(), now)?;
            }
        }
        self.close_to(0, now)
    }

    fn begin(&mut self, (category, name): Slice<'a>, time: u64) -> io::Result<()> {
        self.open.push((category, name));
        let (categories, name) = (vec![category.to_owned()], Some(name.to_owned()));
        self.event(time, Event { kind: SLICE_BEGIN, track_uuid: self.track, categories, name, ..Event::default() })
    }

    fn close_to(&mut self, depth: usize, time: u64) -> io::Result<()> {
        while self.open.len() > depth {
            self.open.pop();
            self.event(time, Event { kind: SLICE_END, track_uuid: self.track, ..Event::default() })?;
        }
        Ok(())
    }

    fn event(&mut self, time: u64, event: Event) -> io::Result<()> {
        let timestamp = Some(self.offset.saturating_add(time));
        write_packet(self.out, Packet { timestamp, track_event: Some(event), ..Packet::default() })
    }
}
