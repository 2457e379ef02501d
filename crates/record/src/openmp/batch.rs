//! The events of tiny tasks, in their commonest form and without the clock.

use omprun_format::state::ThreadState;
use omprun_format::vocabulary::NodeKind;
use omprun_sys::stack::CallFrame;

use super::task;
use crate::host::Host;
use crate::stack::{Boundary, Hint};
use crate::store::tree::Node;
use crate::thread::Recorder;

/// Takes one event into the thread's open batch. `None` means that nothing was done, and that the event must go to
/// [`crate::Events`]' method of the same name. These make no call, so an adapter that tries them first saves few registers.
pub struct Batch<'thread, H: Host> {
    recorder: &'thread mut Recorder<H>,
}

impl<'thread, H: Host> Batch<'thread, H> {
    #[inline(always)]
    pub(crate) fn of(recorder: &'thread mut Recorder<H>) -> Option<Self> {
        recorder.is_in_batch().then_some(Self { recorder })
    }

    #[inline(always)]
    pub fn begin_task(self, name: usize, context: &'static Node, boundary: Boundary) -> Option<()> {
        self.recorder.enter_untimed_scope(context, boundary, name)?;
        self.recorder.note_task_run();
        Some(())
    }

    #[inline(always)]
    pub fn end_task(self, name: usize, is_complete: bool) -> Option<()> {
        // A thread at a barrier has to report its work after each task.
        let is_plain =
            self.recorder.scope().task == name && self.recorder.outer_scope()?.state() != ThreadState::AtBarrier;
        is_plain.then(|| self.recorder.leave_untimed_scope(is_complete))?
    }

    #[inline(always)]
    pub fn begin_task_wait(self, call: CallFrame, code_pointer: u64) -> Option<()> {
        let wait = self.recorder.known_context(call, code_pointer, NodeKind::TaskWait, Hint::default())?;
        self.recorder.begin_untimed_wait(wait.node, ThreadState::AwaitingTasks)
    }

    #[inline(always)]
    pub fn end_task_wait(self) -> Option<()> {
        task::end_untimed_wait(self.recorder)
    }
}
