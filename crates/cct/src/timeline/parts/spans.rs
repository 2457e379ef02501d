//! The parts of a thread's whole life, from its spans.

use omprun_format::limits::MAX_TIMELINE_ENTRIES;

use super::evidence::{AT_WORK, Evidence};
use super::fitting::{Row, fit};
use super::{ByPart, add, only};
use crate::timeline::{Span, ThreadDetails};
use crate::{NodeId, ThreadState};

/// A span, or the piece of it between two samples.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Stretch {
    pub start: u64,
    pub end: u64,
    /// The innermost root, construct or wait, unless it may be a sum of several.
    pub node: Option<NodeId>,
    /// They add up to its length.
    pub times: ByPart,
    /// What `times` has of the time that timestamps call work.
    pub(super) at_work: ByPart,
}

/// What is known of a stretch before its time is divided.
struct Known {
    by_state: [f64; ThreadState::ON_TIMELINE.len()],
    seen: ByPart,
    next_sample: usize,
}

impl ThreadDetails {
    /// In order. Their times add up to the thread's breakdown, but for its idle time before it was born.
    pub fn stretches(&self) -> Vec<Stretch> {
        let evidence = Evidence::of(self);
        let (mut stretches, known) = cut(&self.spans, &evidence);
        let mut work_before_sample = vec![0.0; evidence.samples.len() + 1];
        known.iter().for_each(|it| work_before_sample[it.next_sample] += it.by_state[AT_WORK]);
        for (state, totals) in evidence.totals.iter().enumerate() {
            let row = |stretch: &Stretch, it: &Known| Row {
                time: it.by_state[state],
                shares: match state {
                    AT_WORK => {
                        let on_cpu = evidence.share_on_cpu(it.next_sample, work_before_sample[it.next_sample]);
                        evidence.guess(stretch.node, &it.seen, on_cpu)
                    }
                    _ => evidence.usual(stretch.node, state),
                },
            };
            let having = Vec::from_iter((0..known.len()).filter(|&at| known[at].by_state[state] > 0.0));
            let mut rows = Vec::from_iter(having.iter().map(|&at| row(&stretches[at], &known[at])));
            fit(&mut rows, totals);
            for (at, row) in having.into_iter().zip(rows) {
                add(&mut stretches[at].times, &row.shares, row.time);
                if state == AT_WORK {
                    stretches[at].at_work = stretches[at].times;
                }
            }
        }
        stretches
    }
}

/// Cuts the spans that have work at their samples.
fn cut(spans: &[Span], evidence: &Evidence) -> (Vec<Stretch>, Vec<Known>) {
    let (grain, mut cut) = (grain_bound(spans), (Vec::new(), Vec::new()));
    for span in spans.iter().filter(|span| span.length() > 0) {
        let node = (span.length() >= grain && !has_several_states(span)).then_some(span.node);
        let inside = evidence.samples_in(span.start, span.end);
        let pieces = match span.times[AT_WORK] {
            0 => vec![(span.start..span.end, inside.end)],
            _ => evidence.pieces(span.start, span.end).collect(),
        };
        for (piece, next_sample) in pieces {
            let share = (piece.end - piece.start) as f64 / span.length() as f64;
            let seen = match node {
                Some(_) => evidence.part_seen_in_stay(&inside, next_sample),
                None => evidence.part_seen(next_sample),
            };
            let (times, at_work) = Default::default();
            cut.0.push(Stretch { start: piece.start, end: piece.end, node, times, at_work });
            let by_state = span.times.map(|time| time as f64 * share);
            cut.1.push(Known { by_state, seen: seen.map(only).unwrap_or_default(), next_sample });
        }
    }
    cut
}

/// Rounding may leave a nanosecond for each state in a second one.
fn has_several_states(span: &Span) -> bool {
    span.times.iter().all(|time| span.length() - time >= span.times.len() as u64)
}

/// A length that no sum reaches. The file lacks the grain up to which the library summed neighbours, but the
/// neighbours that it left apart are together longer than that.
fn grain_bound(spans: &[Span]) -> u64 {
    /// The spans that came just as the grain grew, or as the thread ended, were not compared with it.
    const UNCHECKED_PAIRS: usize = 3;
    if spans.len() < MAX_TIMELINE_ENTRIES / 4 && !spans.iter().any(has_several_states) {
        return 0;
    }
    let mut pairs = Vec::from_iter(spans.windows(2).map(|pair| pair[1].end.saturating_sub(pair[0].start)));
    pairs.sort_unstable();
    pairs.get(UNCHECKED_PAIRS).copied().unwrap_or(0)
}
