//! Worksharing loops and `sections`, where the runtime hears of them.

use omprun_format::vocabulary::NodeKind;
use omprun_unwind::Frame;

use super::Local;
use crate::clock;
use crate::containers::mix;
use crate::path::GLUE;
use crate::store::Tally;
use crate::store::journal::live;
use crate::store::tree::{Label, Node};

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

impl Local {
    pub fn begin_loop(&mut self, return_address: u64) {
        self.refresh();
        let Frame { object: module, address, traits, .. } = self.walker.describe(return_address.saturating_sub(1));
        if module == 0 || traits & GLUE != 0 || self.memberships.is_empty() {
            return;
        }
        let (region, label) =
            (self.scope.home.node, Label { kind: NodeKind::Loop, module, address, function: address });
        let node = self
            .remembered(mix(mix(region.id.into(), 0), return_address), |local| local.process.tree.child(region, label));
        if let Some(membership) = self.memberships.last_mut() {
            let several =
                membership.loops.several || membership.loops.latest.is_some_and(|latest| latest.id != node.id);
            membership.loops = Loops { latest: Some(node), several, since: clock::now() };
        }
    }

    pub fn end_loop(&mut self) {
        self.end_loop_at(clock::now());
    }

    #[inline(always)]
    pub(super) fn end_loop_at(&mut self, now: u64) {
        let Some(loops) = self.memberships.last_mut().map(|membership| &mut membership.loops) else { return };
        if let (Some(node), since @ 1..) = (loops.latest, core::mem::take(&mut loops.since)) {
            let (record, elapsed) = (self.record::<live::Loop>(node, 0), now.saturating_sub(since));
            record.count.add(clock::one_unless_paused());
            record.time.add(elapsed);
            record.squares.add_square(elapsed);
        }
    }
}
