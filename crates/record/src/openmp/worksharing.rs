//! Worksharing loops and `sections`, where the runtime hears of them.

use omprun_format::vocabulary::{NodeKind, Schedule};
use omprun_sys::containers::mix;
use omprun_sys::words::{Tally, live};
use omprun_unwind::StackFrame;

use super::region::Regions;
use crate::host::Host;
use crate::host::traits::RUNTIME_OR_PROFILER;
use crate::store::tree::{Label, Node};
use crate::thread::Recorder;

/// What the runtime is told of a loop.
#[derive(Clone, Copy, Default)]
pub struct LoopPlan {
    pub schedule: Option<Schedule>,
    /// 0 if unknown.
    pub iterations: u64,
}

impl LoopPlan {
    fn record(self, recorder: &mut Recorder<impl Host>, node: &Node) {
        let record = recorder.record::<live::Loop>(node, 0);
        record.schedule.set(self.schedule.map_or(0, |schedule| schedule as u64));
        record.iterations.raise_to(self.iterations);
    }
}

/// The loops that a thread has started since the last barrier.
#[derive(Clone, Copy, Default)]
pub struct Loops {
    latest: Option<&'static Node>,
    several: bool,
    /// The latest one's start, or 0 once it has ended.
    since: u64,
}

impl Loops {
    /// The loop's node id if there was exactly one, or 0.
    pub fn only_one(&self) -> u64 {
        self.latest.filter(|_| !self.several).map_or(0, |node| node.id.into())
    }
}

impl Regions {
    pub fn plan_region_loop(&mut self, recorder: &mut Recorder<impl Host>, plan: LoopPlan) {
        plan.record(recorder, recorder.scope().node());
    }

    pub fn begin_loop(&mut self, recorder: &mut Recorder<impl Host>, return_address: u64, plan: LoopPlan) {
        let StackFrame { object: module, address, traits, .. } =
            recorder.contexts.describe(return_address.saturating_sub(1));
        if module == 0 || traits & RUNTIME_OR_PROFILER != 0 || self.memberships.is_empty() {
            return;
        }
        let (region, label) =
            (recorder.scope().node(), Label { kind: NodeKind::Loop, module, address, function: address });
        let node = recorder.contexts.child(mix(mix(region.id.into(), 0), return_address), region, label);
        if let Some(membership) = self.memberships.last_mut() {
            if !membership.is_worker() {
                plan.record(recorder, node);
            }
            let several =
                membership.loops.several || membership.loops.latest.is_some_and(|latest| latest.id != node.id);
            membership.loops = Loops { latest: Some(node), several, since: recorder.now() };
        }
    }

    pub fn end_loop(&mut self, recorder: &mut Recorder<impl Host>) {
        self.end_loop_at(recorder, recorder.now());
    }

    #[inline(always)]
    pub(super) fn end_loop_at(&mut self, recorder: &mut Recorder<impl Host>, now: u64) {
        let Some(loops) = self.memberships.last_mut().map(|membership| &mut membership.loops) else { return };
        if let (Some(node), since @ 1..) = (loops.latest, core::mem::take(&mut loops.since)) {
            let (record, elapsed) = (recorder.record::<live::Loop>(node, 0), now.saturating_sub(since));
            record.count.add(recorder.was_measured(elapsed).into());
            record.time.add(elapsed);
            record.squares.add_square(elapsed);
        }
    }
}
