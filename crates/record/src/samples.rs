//! One thread's samples. They are kept apart from its events, since a sample may interrupt one.

use omprun_format::limits::MAX_EVENTS;
use omprun_format::record::TimedSample;
use omprun_format::vocabulary::{Loss, NodeKind, process_flag};
use omprun_sys::words::{Tally, live};

use crate::faults::FaultShare;
use crate::host::Clock;
use crate::store::Store;
use crate::store::node_records::NodeRecords;
use crate::store::timeline::TimedSamples;
use crate::store::tree::{Label, Node};
use crate::thread::ThreadRecords;

/// Of a perf event.
#[derive(Clone, Copy, Default)]
pub struct Overflows {
    pub count: u64,
    /// The sum of their periods.
    pub total: u64,
    pub lost: u64,
    /// For how long the event has been wanted so far, and for how much of that it has had a counter.
    pub wanted_ns: u64,
    pub counted_ns: u64,
}

impl Overflows {
    /// With those of the same event on another kind of core.
    pub fn plus(self, other: Self) -> Self {
        Self {
            count: self.count + other.count,
            total: self.total + other.total,
            lost: self.lost + other.lost,
            wanted_ns: self.wanted_ns.max(other.wanted_ns),
            counted_ns: self.counted_ns + other.counted_ns,
        }
    }

    /// The total if the event had always had a counter. `None` if it nearly always has.
    fn estimate(self) -> Option<u64> {
        let is_partial = self.counted_ns > 0 && self.counted_ns < self.wanted_ns - self.wanted_ns / 50;
        is_partial.then(|| (self.total as f64 * self.wanted_ns as f64 / self.counted_ns as f64) as u64)
    }
}

/// What one signal adds to the context that it finds.
#[derive(Default)]
pub struct Weights {
    pub is_clock: bool,
    pub cpu_ns: u64,
    pub asleep_ns: u64,
    pub faults: FaultShare,
    pub events: [Overflows; MAX_EVENTS],
}

#[derive(Clone, Copy)]
pub struct SamplePlace {
    pub node: &'static Node,
    /// How many teammates are waiting for each one that works.
    pub waiting_per_worker: f64,
}

pub struct SampleLog {
    store: &'static Store,
    thread: ThreadRecords,
    records: NodeRecords,
    timed_samples: Option<TimedSamples>,
}

impl SampleLog {
    pub fn new(store: &'static Store, thread: ThreadRecords) -> Option<Self> {
        let records = NodeRecords::new(store.journal, thread.thread.index.get(), 16)?;
        Some(Self { store, thread, records, timed_samples: None })
    }

    /// For a sample that interrupted the recording of an event.
    pub fn place_in_profiler(&self) -> Option<SamplePlace> {
        let node = self.store.tree.child(self.thread.open_node()?, Label::plain(NodeKind::Profiler, 0))?;
        Some(SamplePlace { node, waiting_per_worker: 0.0 })
    }

    /// `None` if there was no room for it.
    pub fn add(&mut self, place: SamplePlace, weights: &Weights, clock: &impl Clock) -> Option<()> {
        /// Sample times are kept for a timeline, and to tell what the host did while a device was idle.
        const WANT_TIMES: u64 = process_flag::TIMELINE
            | process_flag::CUPTI_ACTIVE
            | process_flag::ROCPROFILER_ACTIVE
            | process_flag::OFFLOAD_REPORTED;
        if weights.is_clock {
            let samples = self.records.at::<live::Samples>(place.node, 0)?;
            samples.count.add(1);
            samples.cpu_ns.add(weights.cpu_ns);
            samples.asleep_ns.add(weights.asleep_ns);
            samples.idle_ns.add(((weights.cpu_ns + weights.asleep_ns) as f64 * place.waiting_per_worker) as u64);
            if self.timed_samples.is_none() && self.store.has(WANT_TIMES) {
                self.timed_samples = TimedSamples::new(self.store.journal);
            }
            if let Some(timed_samples) = &mut self.timed_samples {
                let (thread, node) = (self.thread.thread.index.get(), place.node.id.into());
                timed_samples.add(TimedSample { thread, node, time: clock.now(), cpu_ns: weights.cpu_ns })?;
            }
        }
        if weights.faults.count > 0 {
            let faults = self.records.at::<live::Faults>(place.node, 0)?;
            faults.count.add(weights.faults.count);
            faults.time_ns.add(weights.faults.time_ns);
            faults.refault_ns.add(weights.faults.refault_ns);
        }
        for (event, overflows) in (0..).zip(&weights.events).filter(|(_, overflows)| overflows.count > 0) {
            let counts = self.records.at::<live::Counts>(place.node, event)?;
            counts.overflows.add(overflows.count);
            let estimate = overflows.estimate().inspect(|_| self.store.lose(Loss::CountEstimated, overflows.count));
            counts.total.add(estimate.unwrap_or(overflows.total));
        }
        Some(())
    }
}
