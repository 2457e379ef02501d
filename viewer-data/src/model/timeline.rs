//! Each thread's timeline, made coarser where the threads are many.

use omprun_cct::timeline::{Span, TimedSample};
use omprun_cct::{Measurement, ratio};
use omprun_diagnose::units::count;
use serde::Serialize;

use super::budget::fair_share;
use super::contexts::Table;
use super::track::Track;
use super::{Budget, Member, stretches};

/// Times are nanoseconds from the first process's start.
#[derive(Serialize)]
pub struct Timeline {
    /// What is drawn where there are no single events. The rest is for the costs in a range.
    pub stretches: Track,
    /// For each span: the gap before it, the context that takes what its samples leave, the state there, its time in
    /// each state, and its [`Span::rest_share`] in millionths.
    pub spans: Vec<u64>,
    /// Four numbers a sample: the time since the previous one, its context, its CPU time and its wall time.
    pub samples: Vec<u64>,
}

pub fn of_threads(
    table: &mut Table,
    measurement: &Measurement,
    threads: &[Member],
    budget: Budget,
    pruned: &mut Vec<String>,
) -> Vec<Option<Timeline>> {
    let details = || threads.iter().map(|(_, thread)| &thread.details);
    let most_spans = fair_share(details().map(|it| it.spans.len()), budget.timeline).max(2);
    // Each sample may cut a span in two.
    let most_stretches =
        fair_share(details().map(|it| it.spans.len() + it.timed_samples.len()), budget.timeline).max(2);
    let most_samples = fair_share(details().map(|it| it.timed_samples.len()), budget.timeline).max(1);
    for (most, what) in
        [(most_stretches, "stretches"), (most_samples, "samples")].into_iter().filter(|it| it.0 < usize::MAX)
    {
        pruned
            .push(format!("On the timeline, a thread's {what} are summed into about {} or fewer.", count(most as f64)));
    }
    let origin = measurement.start_unix_ns();
    let timeline = |(process, thread): &Member| {
        let offset = process.start_unix_ns - origin;
        (!thread.details.spans.is_empty()).then(|| Timeline {
            stretches: stretches::track(table, &thread.details.stretches(), most_stretches, offset),
            spans: encode_spans(table, &fewer_spans(&thread.details.spans, most_spans), offset),
            samples: encode_samples(table, &thread.details.timed_samples, most_samples, offset),
        })
    };
    threads.iter().map(timeline).collect()
}

fn fewer_spans(spans: &[Span], most: usize) -> Vec<Span> {
    let sum = |group: &[Span]| {
        let times =
            std::array::from_fn(|state| group.iter().map(|span| span.times[state]).fold(0, u64::saturating_add));
        let (first, end) = (&group[0], group[group.len() - 1].end);
        // The one in the middle is drawn by its share of the time.
        let drawn = group.iter().find(|span| span.end >= first.start.midpoint(end)).unwrap_or(first);
        Span { start: first.start, end, times, ..*drawn }
    };
    stretches::groups(spans, most, |span| (span.start, span.end)).map(sum).collect()
}

fn encode_spans(table: &mut Table, spans: &[Span], offset: u64) -> Vec<u64> {
    let (mut now, mut numbers) = (0, Vec::new());
    for span in spans {
        let context = table.context(span.rest_node);
        let gap = offset.saturating_add(span.start).saturating_sub(now);
        now = span.times.into_iter().fold(now + gap, u64::saturating_add);
        numbers.extend([gap, context as u64, span.state.timeline_position() as u64].into_iter().chain(span.times));
        // Never 0: a range of such spans alone must still add up to its length.
        numbers.push((span.rest_share * 1e6).round().max(1.0) as u64);
    }
    numbers
}

fn encode_samples(table: &mut Table, samples: &[TimedSample], most: usize, offset: u64) -> Vec<u64> {
    let (mut now, mut numbers) = (0, Vec::new());
    for group in samples.chunks(samples.len().div_ceil(most).max(1)) {
        let drawn = group[group.len() / 2];
        let step = offset.saturating_add(group[group.len() - 1].time).saturating_sub(now);
        now += step;
        let cpu = group.iter().map(|sample| sample.cpu).fold(0, u64::saturating_add);
        let wall = (drawn.wall as f64 * ratio(cpu as f64, drawn.cpu as f64)).round() as u64;
        numbers.extend([step, table.context(drawn.node) as u64, cpu, wall]);
    }
    numbers
}
