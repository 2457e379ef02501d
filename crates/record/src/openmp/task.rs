//! Explicit tasks, and waiting for them. A task's context is where it was created, wherever it runs. A running task is
//! a scope, so this model has no state of its own.

use omprun_format::state::ThreadState;
use omprun_format::vocabulary::{Loss, NodeKind};

use crate::host::Host;
use crate::stack::{Boundary, Caller, Hint};
use crate::store::tree::Node;
use crate::thread::{Recorder, Scope};

#[inline(always)]
pub fn begin(recorder: &mut Recorder<impl Host>, name: usize, context: &'static Node, boundary: Boundary) {
    if recorder.is_nested_too_deep() && !make_room(recorder) {
        return;
    }
    recorder.note_task_run();
    recorder.enter_scope(context, boundary, name);
    recorder.draw();
}

/// Forgets some of the tasks that the thread is in, since the work is usually in the innermost ones. What the forgotten
/// ones still do is the work of the task around them. False if there are none to forget.
#[cold]
#[inline(never)]
fn make_room(recorder: &mut Recorder<impl Host>) -> bool {
    let (now, outer) = (recorder.now(), recorder.outer_scopes());
    let tasks = core::iter::once(recorder.scope()).chain(outer.iter().rev()).take_while(|scope| scope.task != 0);
    let forgotten = tasks.count() / 2;
    recorder.store.lose(Loss::NestingTooDeep, forgotten.max(1) as u64);
    recorder.leave_scopes(now, outer.len() - forgotten);
    recorder.work_for_unseen_tasks(now);
    forgotten > 0
}

/// False if the thread was not in that task.
#[inline(always)]
pub fn end(recorder: &mut Recorder<impl Host>, name: usize, is_complete: bool) -> bool {
    if recorder.scope().task != name && !drop_tasks_above(recorder, name) {
        return false;
    }
    if !recorder.is_in_batch() || recorder.leave_untimed_scope(is_complete).is_none() {
        recorder.leave_scope(recorder.now(), is_complete);
        recorder.draw();
    }
    true
}

#[inline(always)]
pub fn back_to(recorder: &mut Recorder<impl Host>, name: usize) {
    let running = recorder.scope().task;
    if running != name && !recorder.is_nested_too_deep() {
        let (outer, is_it) = (recorder.outer_scopes(), |scope: &Scope| scope.task == name || scope.task == 0);
        if let Some(height) = outer.iter().rposition(is_it).filter(|&at| running != 0 && outer[at].task == name) {
            recorder.leave_scopes(recorder.now(), height);
        }
    }
}

/// False unless the named task is among the nearest few.
#[cold]
fn drop_tasks_above(recorder: &mut Recorder<impl Host>, name: usize) -> bool {
    const NEAREST: usize = 4;
    let outer = recorder.outer_scopes();
    let tasks = core::iter::once(recorder.scope()).chain(outer.iter().rev()).take_while(|scope| scope.task != 0);
    let height = tasks.take(NEAREST).position(|scope| scope.task == name).map(|above| outer.len() - above);
    height.inspect(|&height| recorder.leave_scopes(recorder.now(), height)).is_some()
}

#[inline(always)]
pub fn begin_wait(recorder: &mut Recorder<impl Host>, caller: Caller) {
    let node = recorder.context(caller, NodeKind::TaskWait, 0, Hint::default()).node;
    if !recorder.is_in_batch() || recorder.begin_untimed_wait(node, ThreadState::AwaitingTasks).is_none() {
        recorder.begin_wait(recorder.now(), node, ThreadState::AwaitingTasks);
        recorder.draw();
    }
}

#[inline(always)]
pub fn end_wait(recorder: &mut Recorder<impl Host>) {
    if recorder.is_in_batch() && end_untimed_wait(recorder).is_some() {
        return;
    }
    if let Some(now) = back_to_wait(recorder, ThreadState::AwaitingTasks) {
        recorder.end_wait(now);
        recorder.draw();
    }
}

#[inline(always)]
pub(super) fn end_untimed_wait(recorder: &mut Recorder<impl Host>) -> Option<()> {
    (recorder.state() == ThreadState::AwaitingTasks).then(|| recorder.end_untimed_wait())?
}

/// The time, if the thread is in such a wait. A task that began in the wait and seems to be running still is over.
#[inline(always)]
pub(super) fn back_to_wait(recorder: &mut Recorder<impl Host>, state: ThreadState) -> Option<u64> {
    if recorder.state() == state {
        return Some(recorder.now());
    }
    let is_stale = recorder.scope().task != 0
        && !recorder.is_nested_too_deep()
        && !recorder.has_unseen_tasks()
        && recorder.outer_scope()?.state() == state;
    let now = is_stale.then(|| recorder.now())?;
    recorder.leave_scope(now, false);
    Some(now)
}
