//! What the page needs beside a thread's timeline so that a range of the whole run has the tree's totals.
//!
//! The tree differs from a timeline in three ways. It leaves out the time that is set aside. It counts workers as idle
//! before their birth, even during a script's earlier steps. And its CPU time is that of the thread's clock, which goes
//! on after the last sample.

use omprun_cct::{Activity, FrameKind, Measurement, Metric, NodeId, ProcessSummary, ThreadState, Tree, ratio};
use serde::Serialize;

use super::Member;
use super::contexts::Table;

/// A start and an end, in nanoseconds from the first process's start.
pub type Life = [u64; 2];

#[derive(Serialize)]
pub struct RangeShares {
    pub process_life: Life,
    /// The share of the process's life outside the thread's spans for which the thread counts as idle.
    pub idle_while_absent: f64,
    /// The share of all idle time that the tree counts.
    pub counted_idle: f64,
    /// The same for the time at work that no sample stands for.
    pub counted_rest: f64,
    /// The tree's CPU time over that of the timed samples.
    pub sampled_cpu: f64,
    /// For a thread without samples: its CPU time over the length of its spans.
    pub unsampled_cpu: f64,
}

impl RangeShares {
    /// `None` without a timeline.
    pub(super) fn of(measurement: &Measurement, (process, thread): &Member) -> Option<Self> {
        let details = Some(&thread.details).filter(|it| !it.spans.is_empty())?;
        let in_tree = |metric, wanted: &dyn Fn(NodeId) -> bool| -> f64 {
            details.costs.iter().filter(|it| it.0 == metric && wanted(it.1)).map(|it| it.2).sum()
        };
        let in_state = |state: ThreadState| -> f64 {
            details.spans.iter().map(|span| span.times[state.timeline_position()] as f64).sum()
        };
        let lived: f64 = ThreadState::ON_TIMELINE.map(in_state).iter().sum();
        let (sampled_wall, sampled_cpu) =
            details.timed_samples.iter().fold((0.0, 0.0), |sum, it| (sum.0 + it.wall as f64, sum.1 + it.cpu as f64));

        let (idle, cpu) = (thread.time[Activity::Idle], in_tree(Metric::Cpu, &|_| true));
        let counted_idle = in_tree(Metric::Time, &|node| is_idle(&measurement.tree, node));
        let sleep_set_aside = (thread.time.total() - idle) - (in_tree(Metric::Time, &|_| true) - counted_idle);
        let share = |part: f64, whole: f64| ratio(part, whole).clamp(0.0, 1.0);
        Some(Self {
            process_life: life(measurement, process),
            idle_while_absent: share(idle - in_state(ThreadState::Idle), process.elapsed - lived),
            // The tree has little of the idle time of a runtime's helper threads, though their spans have it all.
            counted_idle: share(counted_idle, idle.max(in_state(ThreadState::Idle))),
            counted_rest: 1.0 - share(sleep_set_aside, in_state(ThreadState::Working) - sampled_wall),
            sampled_cpu: ratio(cpu, sampled_cpu),
            unsampled_cpu: if sampled_cpu > 0.0 { 0.0 } else { ratio(cpu, lived) },
        })
    }
}

/// The steps of a script that leave its threads idle, each with the nanoseconds of that.
pub fn serial_steps(measurement: &Measurement) -> Vec<(Life, f64)> {
    let steps = measurement.processes.iter().filter(|process| process.serial_step.idle > 0.0);
    steps.map(|step| (life(measurement, step), step.serial_step.idle)).collect()
}

pub fn life(measurement: &Measurement, process: &ProcessSummary) -> Life {
    let start = process.start_unix_ns - measurement.start_unix_ns();
    [start, start.saturating_add(process.elapsed as u64)]
}

fn is_idle(tree: &Tree, node: NodeId) -> bool {
    tree.location(node).frame.kind == FrameKind::Idle
}

/// `None` if no thread was ever idle.
pub fn idle_context(table: &mut Table) -> Option<usize> {
    let tree = table.tree;
    tree.nodes().find(|&node| is_idle(tree, node)).map(|node| table.context(node))
}
