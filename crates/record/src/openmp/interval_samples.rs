//! Which barrier ended the interval that a sample fell into. That tells whose work a team waited for, even where the
//! runtime hears of no loop.

use omprun_sys::words::{Tally, live};

use super::region::Regions;
use crate::host::Host;
use crate::store::tree::Node;
use crate::thread::Recorder;

/// The places that one interval keeps. The costly ones are met first, and the analyzer leaves the others unassigned.
pub(super) const MOST_PLACES: usize = 256;

/// Samples at one node since the last barrier.
#[derive(Clone, Copy)]
pub(super) struct Pending {
    node: &'static Node,
    /// How many teams the thread was in, up to the innermost that has teammates.
    level: u32,
    count: u32,
}

impl Regions {
    /// For a sample in an implicit task.
    pub fn note_sample(&mut self, node: &'static Node) {
        let Some(position) = self.memberships.iter().rposition(|it| it.team.members().len() > 1) else { return };
        let level = position as u32 + 1;
        match self.pending.iter_mut().find(|it| it.node.id == node.id) {
            Some(pending) => pending.count = pending.count.saturating_add(1),
            None => self.pending.push(Pending { node, level, count: 1 }),
        }
    }

    /// The thread has reached this barrier of its innermost team.
    #[cold]
    #[inline(never)]
    pub(super) fn assign_samples(&mut self, recorder: &mut Recorder<impl Host>, barrier: &'static Node) {
        let Some(membership) = self.memberships.last() else { return };
        let is_only_interval =
            membership.barriers_passed == 0 && barrier.parent.is_some_and(|parent| parent.label.kind.is_construct());
        while let Some(&Pending { node, count, .. }) =
            self.pending.last().filter(|it| it.level as usize >= self.memberships.len())
        {
            if !is_only_interval {
                recorder.record::<live::IntervalSamples>(node, barrier.id.into()).count.add(count.into());
            }
            self.pending.pop();
        }
    }
}
