//! With `omprun -t`: a thread's changes of account, one by one while there is room, and always summed into spans.
//!
//! While the measurement is paused, the clock stands still and nothing is written. The log then falls behind the thread,
//! and catches up before any more time is charged.

use omprun_format::blocks::{Change, Step};
use omprun_format::record::Span;
use omprun_format::state::ThreadState;
use omprun_format::vocabulary::Loss;
use omprun_sys::words::Tally;

use super::{Recorder, Scope};
use crate::host::Host;
use crate::store::Store;
use crate::store::blocks::{Allowance, Blocks};
use crate::store::timeline::Spans;
use crate::store::tree::Node;

/// What becomes of the scopes at a change of account.
#[derive(Clone, Copy)]
pub enum Move {
    None,
    Into(&'static Node),
    /// Back to the scope that has `height` others around it.
    Out {
        height: u32,
        is_complete: bool,
    },
    EndOfLife,
}

pub struct Trace {
    spans: Spans,
    /// `None` once there is no more room.
    log: Option<Log>,
}

impl Trace {
    pub fn new(store: &'static Store, thread: u64) -> Option<Self> {
        let log = match &store.allowance {
            Some(allowance) => Some(Log { allowance, blocks: Blocks::new(thread)?, time: 0, node: 0, depth: 0 }),
            None => None,
        };
        Some(Self { spans: Spans::new(store.journal)?, log })
    }
}

struct Log {
    allowance: &'static Allowance,
    blocks: Blocks,
    /// Where the latest change that was written left the thread.
    time: u64,
    node: u32,
    depth: u32,
}

impl Log {
    fn write(&mut self, time: u64, node: u32, step: Step) -> Option<()> {
        if self.blocks.add(self.allowance, Change { time, node, step }).is_none() {
            self.allowance.note_summed_from(if self.time == 0 { time } else { self.time });
            return None;
        }
        (self.time, self.node) = (time, node);
        match step {
            Step::Stay => {}
            Step::Enter(_) => self.depth += 1,
            Step::Leave { levels, .. } => self.depth -= levels,
        }
        Some(())
    }

    /// `scopes` are those that the log has yet to enter.
    #[cold]
    fn catch_up<'a>(&mut self, mut scopes: impl Iterator<Item = &'a Scope>, open: u32) -> Option<()> {
        scopes.try_for_each(|scope| self.write(self.time, scope.node().id, Step::Enter(scope.node().id)))?;
        self.write(self.time, open, Step::Stay)
    }

    fn step_out(&self, height: u32, is_complete: bool) -> Step {
        match self.depth.saturating_sub(height) {
            0 => Step::Stay,
            levels => Step::Leave { levels, is_complete },
        }
    }
}

impl<H: Host> Recorder<H> {
    /// Before the account at `node` is opened, and before the scopes change.
    #[cold]
    #[inline(never)]
    pub(super) fn trace_change(&mut self, now: u64, node: &'static Node, scopes: Move) {
        let (thread, open) = (self.thread.index.get(), self.open.node.id.into());
        let span = Span { thread, node: open, start: self.since, end: now, ..Span::default() }.spent(self.state);
        if now > self.since && self.trace.as_mut().and_then(|trace| trace.spans.add(span)).is_none() {
            self.store.lose(Loss::NoRoom, 1);
        }
        if self.log_change(now, node.id, scopes).is_none() {
            self.trace.iter_mut().for_each(|trace| trace.log = None);
        }
    }

    fn log_change(&mut self, now: u64, node: u32, scopes: Move) -> Option<()> {
        let is_paused = self.is_paused();
        let (log, outer) = (self.trace.as_mut()?.log.as_mut()?, self.scopes.before_last());
        let is_behind = log.node != self.open.node.id || (log.depth as usize) < outer.len();
        if is_behind && (now > self.since || !is_paused && matches!(scopes, Move::Into(_))) {
            let all = outer.iter().chain([self.scopes.last()]);
            log.catch_up(all.skip(log.depth as usize + 1), self.open.node.id)?;
        }
        let (node, step) = match scopes {
            Move::Into(scope) if !is_paused => (node, Step::Enter(scope.id)),
            Move::None | Move::Into(_) => (node, Step::Stay),
            Move::Out { height, is_complete } => (node, log.step_out(height, is_complete)),
            // The workers of a nested team can end at its last barrier, before their primary has released them.
            Move::EndOfLife => (0, log.step_out(0, self.state == ThreadState::AtBarrier)),
        };
        let can_wait = is_paused && now == log.time && step == Step::Stay && (node != 0 || log.node == 0);
        if can_wait { Some(()) } else { log.write(now, node, step) }
    }
}
