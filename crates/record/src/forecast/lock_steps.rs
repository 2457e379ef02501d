//! What taking and releasing locks does to a forecast.

use omprun_format::vocabulary::{MutexKind, NodeKind};

use super::{Held, Step};
use crate::host::Host;
use crate::stack::{Caller, Hint};
use crate::store::tree::Node;

fn is_ordered(call: &Node) -> bool {
    call.label.address == MutexKind::Ordered as u64
}

impl<H: Host> Step<'_, H> {
    pub fn want_lock(&mut self, caller: Caller, kind: MutexKind, lock: u64) -> Option<()> {
        let call = self.recorder.context(caller, NodeKind::MutexWait, kind as u64, Hint::default()).node;
        self.thread.wanted = Some((lock, call));
        Some(())
    }

    pub fn take_lock(&mut self) -> Option<()> {
        let (lock, call) = self.thread.wanted.take().filter(|_| !self.thread.running.is_empty())?;
        // libgomp passes the turn on only with the next chunk, so a thread may have it still.
        if is_ordered(call) && !self.thread.holds(lock) {
            let (task, interval) = self.graph.task_in_interval(self.thread.running.last()?.task)?;
            let wait = interval.turn_end.saturating_sub(task.chain.end).max(task.held_back.map_or(0, |it| it.0));
            task.held_back = Some((wait, call));
        } else if is_ordered(call) {
            return None;
        }
        self.thread.held.push(Held { lock, call, since: self.thread.worked });
        Some(())
    }

    pub fn release_lock(&mut self, lock: u64) -> Option<()> {
        let held = &mut self.thread.held;
        let position = held.iter().rposition(|it| it.lock == lock)?;
        held[position..].rotate_left(1);
        // The outermost hold of a nest lock covers the others.
        let Held { call, since, .. } = held.pop().filter(|_| held.iter().all(|it| it.lock != lock))?;
        let (task, interval) = self.graph.task_in_interval(self.thread.running.last()?.task)?;
        let time = self.thread.worked - since;
        let start = task.chain.end.saturating_sub(time);
        if is_ordered(call) {
            interval.turn_end = task.chain.end + task.held_back.map_or(0, |it| it.0);
        }
        interval.add_hold(lock, call, start, time);
        if let Some((other, then)) = task.released.replace((lock, task.chain.end)).filter(|(other, _)| *other != lock) {
            interval.note_rest(other, task.chain.end.saturating_sub(then));
        }
        Some(())
    }
}
