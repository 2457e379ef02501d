//! What each single thread did, and when. It is kept only with [`crate::Options::thread_details`].

mod events;
mod parts;

pub(crate) use events::Placed;
pub use events::{Instance, Operation, Stay, ThreadEvents};
pub use parts::{AccountTime, ByPart, Mix, StayMixes, Stretch};

use crate::{Activity, Metric, NodeId, ThreadState, TimeSplit};

/// Times are nanoseconds. Those of spans and timed samples count from the start of the thread's process.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ThreadDetails {
    /// The thread's part of the tree's exclusive costs. Entries for the same metric and node add up.
    pub costs: Vec<(Metric, NodeId, f64)>,
    /// Its time in each region, under one of the region's [`crate::ConstructStats::contexts`]. Entries add up.
    pub regions: Vec<(NodeId, TimeSplit)>,
    /// Empty without `omprun -t`. Entries for the same node add up.
    pub accounts: Vec<AccountTime>,
    /// In order, and empty without `omprun -t`.
    pub spans: Vec<Span>,
    /// In order, and empty without `omprun -t`.
    pub timed_samples: Vec<TimedSample>,
    /// Empty without `omprun -t`, and in measurements from before events were kept.
    pub events: ThreadEvents,
}

/// A stretch of one thread's time. Stretches that were too short to keep are summed into one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Span {
    pub start: u64,
    pub end: u64,
    /// In the order of [`ThreadState::ON_TIMELINE`]. They add up to the span's length.
    pub times: [u64; ThreadState::ON_TIMELINE.len()],
    /// The innermost root, construct or wait. Of several, one that was drawn by its share of the time.
    pub node: NodeId,
    /// The state at `node`.
    pub state: ThreadState,
    /// Takes the time that the span's samples leave: `node`, or the `<off cpu>` leaf below it.
    pub rest_node: NodeId,
    /// How much of that time the tree has there, from 0 to 1. The remainder only says that the samples which stand for
    /// it fell into other spans.
    pub rest_share: f64,
}

impl Span {
    pub(crate) fn recorded(mut record: omprun_format::record::Span, node: NodeId, state: ThreadState) -> Self {
        let mut left = record.end.saturating_sub(record.start);
        let end = record.start + left;
        let mut times = ThreadState::ON_TIMELINE.map(|state| {
            let time = record.time_in(state).map_or(0, |time| left.min(*time));
            left -= time;
            time
        });
        // Each time was converted from clock ticks alone, so a few nanoseconds may be over or missing.
        let rest = if left < times.len() as u64 { state } else { ThreadState::Idle };
        times[rest.timeline_position()] += left;
        Self { start: record.start, end, times, node, state, rest_node: node, rest_share: 1.0 }
    }

    pub fn length(&self) -> u64 {
        self.end - self.start
    }

    /// Whether it sums stretches of different states.
    pub fn is_mixed(&self) -> bool {
        self.times[self.state.timeline_position()] < self.length()
    }
}

/// A clock sample, which may stand for its neighbours too.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct TimedSample {
    pub time: u64,
    pub node: NodeId,
    pub cpu: u64,
    /// The part of the tree's `time` that it stands for. 0 in a wait, which timestamps measure.
    pub wall: u64,
    pub activity: Activity,
}

impl ThreadDetails {
    /// Follows the nodes into the tree that theirs was merged with.
    pub(crate) fn move_nodes(&mut self, moved: &[NodeId]) {
        self.accounts.iter_mut().for_each(|account| account.node = moved[account.node.index()]);
        let costs = self.costs.iter_mut().map(|cost| &mut cost.1);
        let regions = self.regions.iter_mut().map(|region| &mut region.0);
        let spans = self.spans.iter_mut().flat_map(|span| [&mut span.node, &mut span.rest_node]);
        let timed_samples = self.timed_samples.iter_mut().map(|sample| &mut sample.node);
        let nodes = costs.chain(regions).chain(spans).chain(timed_samples).chain(self.events.nodes_mut());
        nodes.for_each(|node| *node = moved[node.index()]);
    }
}
