//! Puts costs on the tree and, if they are wanted, also keeps each thread's own.

use omprun_format::read::Profile;

use super::layout::{Layout, Slot};
use super::time::Times;
use crate::timeline::{Moment, Span, State, ThreadDetails};
use crate::{Activity, Metric, NodeId, Tree};

pub struct Charges<'a> {
    pub tree: &'a mut Tree,
    /// By thread, or empty.
    pub details: Vec<ThreadDetails>,
}

impl Charges<'_> {
    /// `thread` is `None` for a cost that is summed over threads.
    pub fn add(&mut self, thread: Option<usize>, node: NodeId, metric: Metric, cost: f64) {
        self.tree.charge(node, metric, cost);
        if let Some(details) = thread.and_then(|thread| self.details.get_mut(thread)).filter(|_| cost > 0.0) {
            details.costs.push((metric, node, cost.round()));
        }
    }

    pub fn add_off_cpu(&mut self, thread: Option<usize>, slot: &Slot, metric: Metric, cost: f64) {
        if cost > 0.0 {
            let leaf = slot.off_cpu_leaf(self.tree);
            self.add(thread, leaf, metric, cost);
        }
    }

    /// Gives each thread its costs, its time in regions and its timeline.
    pub fn hand_over(self, profile: &Profile, layout: &Layout, times: &mut Times) {
        let mut details = self.details;
        if details.is_empty() {
            return;
        }
        for spent in &times.spent {
            if let Some(region) = layout.slots[spent.node as usize].region {
                details[spent.thread].regions.push((layout.slots[region as usize].user, spent.time));
            }
        }
        for record in &profile.spans {
            let slot = &layout.slots[record.node as usize];
            details[record.thread as usize].spans.push(Span::recorded(record, slot.leaf, state(slot.activity)));
        }
        for record in &profile.moments {
            let slot = &layout.slots[record.node as usize];
            let is_working = state(slot.activity) == State::Working;
            let moment = Moment { time: record.time, node: slot.leaf, cpu: record.cpu_ns, is_working };
            details[record.thread as usize].moments.push(moment);
        }
        times.threads.iter_mut().zip(details).for_each(|(thread, details)| thread.details = details);
    }
}

fn state(activity: Activity) -> State {
    match activity {
        Activity::Idle => State::Idle,
        Activity::BarrierWait => State::AtBarrier,
        Activity::MutexWait => State::AwaitingLock,
        Activity::TaskWait => State::AwaitingTasks,
        Activity::ForkWait => State::Forking,
        _ => State::Working,
    }
}
