//! Writes tracks, and the slices and values on them.

use std::io::{self, Write};

use prost::Message;

use super::messages::{Annotation, COUNTER, Event, Packet, SLICE_BEGIN, SLICE_END, Trace, Track};

/// A slice's category and name.
pub type Slice<'a> = (&'static str, &'a str);

pub struct Packets<'out> {
    out: &'out mut dyn Write,
    /// When the current process began.
    pub offset: u64,
    last_id: u32,
    buffer: Vec<u8>,
}

impl<'out> Packets<'out> {
    pub fn new(out: &'out mut dyn Write) -> Self {
        Self { out, offset: 0, last_id: 0, buffer: Vec::new() }
    }

    /// Gives a new track its id. The kernel's ids repeat between hosts, and Perfetto would merge their tracks.
    pub fn track(&mut self, describe: impl FnOnce(u32) -> Track) -> io::Result<u32> {
        self.last_id += 1;
        let track = Track { uuid: self.last_id.into(), ..describe(self.last_id) };
        self.write(Packet { track_descriptor: Some(track), ..Packet::default() }).map(|()| self.last_id)
    }

    pub fn begin(
        &mut self,
        track: u32,
        time: u64,
        (category, name): Slice,
        note: Option<Annotation>,
    ) -> io::Result<()> {
        let (categories, name, debug_annotations) = (vec![category.into()], Some(name.into()), Vec::from_iter(note));
        self.event(track, time, Event { kind: SLICE_BEGIN, categories, name, debug_annotations, ..Event::default() })
    }

    pub fn end(&mut self, track: u32, time: u64) -> io::Result<()> {
        self.event(track, time, Event { kind: SLICE_END, ..Event::default() })
    }

    pub fn value(&mut self, track: u32, time: u64, value: f64) -> io::Result<()> {
        self.event(track, time, Event { kind: COUNTER, double_counter_value: Some(value), ..Event::default() })
    }

    fn event(&mut self, track: u32, time: u64, event: Event) -> io::Result<()> {
        let (timestamp, event) = (Some(self.offset.saturating_add(time)), Event { track_uuid: track.into(), ..event });
        self.write(Packet { timestamp, track_event: Some(event), ..Packet::default() })
    }

    fn write(&mut self, packet: Packet) -> io::Result<()> {
        self.buffer.clear();
        Trace { packet: Some(Packet { trusted_packet_sequence_id: 1, ..packet }) }.encode(&mut self.buffer)?;
        self.out.write_all(&self.buffer)
    }
}
