//! A thread's slices: its states inside its instances of constructs, and its spans where it has no events.

use std::io;

use omprun_cct::timeline::{Instance, Span, ThreadDetails, ThreadEvents};
use omprun_cct::{Frame, FrameKind, ThreadState, Tree};

use super::messages::Annotation;
use super::packets::{Packets, Slice};

const SUMMED: Slice = ("summed", "<short stretches, summed by state>");

pub fn write(packets: &mut Packets, track: u32, tree: &Tree, details: &ThreadDetails) -> io::Result<()> {
    let events = &details.events;
    Events { packets, track, tree, ends: Vec::new() }.write(events)?;
    let Some(from) = events.summed_from().or(events.is_empty().then_some(0)) else { return Ok(()) };
    let spans = details.spans.iter().filter(|span| span.end > from).map(|span| part_from(from, *span, events));
    Spans { packets, track, tree, open: Vec::new() }.write(spans)
}

fn construct(frame: &Frame) -> Slice<'_> {
    let category = match frame.kind {
        FrameKind::Task => "task",
        FrameKind::Target => "target",
        _ => "region",
    };
    (category, &frame.name)
}

struct Events<'a, 'out> {
    packets: &'a mut Packets<'out>,
    track: u32,
    tree: &'a Tree,
    /// Of the open instances.
    ends: Vec<u64>,
}

impl Events<'_, '_> {
    fn write(&mut self, events: &ThreadEvents) -> io::Result<()> {
        let mut instances = events.instances(0..u64::MAX).peekable();
        for stay in events.stays(0..u64::MAX) {
            while let Some(instance) = instances.next_if(|it| it.start <= stay.start) {
                self.begin(instance)?;
            }
            self.close_to(self.ends.partition_point(|&end| end > stay.start))?;
            self.packets.begin(self.track, stay.start, ("state", stay.state.name()), None)?;
            self.packets.end(self.track, stay.end)?;
        }
        instances.try_for_each(|instance| self.begin(instance))?;
        self.close_to(0)
    }

    fn begin(&mut self, instance: Instance) -> io::Result<()> {
        self.close_to(instance.depth as usize)?;
        self.ends.push(instance.end);
        let note = (!instance.is_complete).then(|| Annotation::flag("unfinished"));
        self.packets.begin(self.track, instance.start, construct(&self.tree.location(instance.node).frame), note)
    }

    fn close_to(&mut self, depth: usize) -> io::Result<()> {
        self.ends.drain(depth.min(self.ends.len())..).rev().try_for_each(|end| self.packets.end(self.track, end))
    }
}

/// What a span has beyond the events, which end at `from`.
fn part_from(from: u64, mut span: Span, events: &ThreadEvents) -> Span {
    if span.start < from {
        for stay in events.stays(span.start..from) {
            let time = &mut span.times[stay.state.timeline_position()];
            *time = time.saturating_sub(stay.end - stay.start.max(span.start));
        }
        span.start = from;
        // Rounding can leave too much, and so can the barrier of a team of one, which only a span calls a wait.
        let mut left = span.length();
        for time in &mut span.times {
            *time = left.min(*time);
            left -= *time;
        }
    }
    span
}

struct Spans<'a, 'out> {
    packets: &'a mut Packets<'out>,
    track: u32,
    tree: &'a Tree,
    open: Vec<Slice<'a>>,
}

impl<'a> Spans<'a, '_> {
    fn write(&mut self, spans: impl Iterator<Item = Span>) -> io::Result<()> {
        let mut now = 0;
        for span in spans {
            let wanted = self.around(&span);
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

    /// The slices around a span's states, the outermost first: its regions, then its task.
    fn around(&self, span: &Span) -> Vec<Slice<'a>> {
        if span.is_mixed() {
            return vec![SUMMED];
        }
        let frames = self.tree.ancestry(span.node).map(|node| &self.tree.location(node).frame);
        let constructs = frames.filter(|frame| frame.kind.is_construct()).enumerate();
        let shown = constructs.filter(|(level, frame)| frame.kind != FrameKind::Task || *level == 0);
        let mut slices = Vec::from_iter(shown.map(|(_, frame)| construct(frame)));
        slices.reverse();
        slices
    }

    fn begin(&mut self, slice: Slice<'a>, time: u64) -> io::Result<()> {
        self.open.push(slice);
        self.packets.begin(self.track, time, slice, None)
    }

    fn close_to(&mut self, depth: usize, time: u64) -> io::Result<()> {
        self.open.drain(depth..).try_for_each(|_| self.packets.end(self.track, time))
    }
}
