//! Hangs a sample's frames in the tree.

use omprun_format::vocabulary::Break;
use omprun_sys::stack::Top;

use super::context::Contexts;
use super::growth;
use super::walker::{self, Boundary, Step};
use crate::host::Stack;
use crate::host::traits::{self, RUNTIME_OR_PROFILER};
use crate::store::tree::Node;

/// What a sample's walk found. Its frames stay with the [`Contexts`] until the next walk.
#[derive(Clone, Copy)]
pub struct SampledStack {
    broken: Option<Break>,
    /// How many of the innermost frames are the runtime's, ours or the system's.
    not_the_users: usize,
    /// The runtime is running, or something that it has called in the system's libraries.
    pub is_in_runtime: bool,
}

impl<S: Stack> Contexts<S> {
    pub fn walk_for_sample(&mut self, top: Top, boundary: Boundary) -> SampledStack {
        self.refresh();
        self.steps.truncate(0);
        let broken = self.walker.segment(top, boundary, |&frame, is_host| self.steps.push(Step { frame, is_host }));
        let traits = self.steps.iter().map(|step| step.frame.traits);
        let mut innermost = traits.take_while(|traits| traits & (RUNTIME_OR_PROFILER | traits::SYSTEM) != 0);
        SampledStack {
            broken,
            not_the_users: innermost.clone().count(),
            is_in_runtime: innermost.any(|traits| traits & RUNTIME_OR_PROFILER != 0),
        }
    }

    /// Whether any of the sample's frames is the runtime's or ours.
    pub fn sample_has_runtime_frames(&self) -> bool {
        self.steps.iter().any(|step| step.frame.traits & RUNTIME_OR_PROFILER != 0)
    }

    /// The frames that led to the wait are in its node already.
    pub fn hang_in_wait(&mut self, sampled: SampledStack, wait: &'static Node) -> Option<&'static Node> {
        walker::hang(&self.store.tree, wait, coarsened(self.steps.get_mut(..sampled.not_the_users)?))
    }

    pub fn hang_in_task(&mut self, sampled: SampledStack, task: &'static Node) -> Option<&'static Node> {
        if !task.label.kind.is_root() && sampled.broken.is_none() {
            let body = without_invoker(&self.steps, self.stack()).len();
            self.steps.truncate(body);
        }
        growth::hang_sample(self.store, task, sampled.broken, coarsened(&mut self.steps))
    }
}

/// Leaves out the runtime's frames that called the body. They differ between a primary and its workers.
fn without_invoker<'steps>(steps: &'steps [Step], stack: &impl Stack) -> &'steps [Step] {
    let inner = steps.iter().rposition(|step| step.frame.traits & RUNTIME_OR_PROFILER == 0).map_or(0, |last| last + 1);
    let (body, invoker) = steps.split_at(inner);
    // The C library under the runtime is the runtime's doing, unless a body was called and jumped there.
    let is_body = body.last().is_some_and(|step| {
        step.frame.traits & traits::SYSTEM == 0
            || invoker.first().is_none_or(|invoker| stack.calls_indirectly(&invoker.frame))
    });
    if is_body { body } else { steps }
}

/// Of the C library's frames below a runtime's, keeps only the function that the runtime called.
fn coarsened(steps: &mut [Step]) -> &[Step] {
    let in_library = steps.iter().take_while(|step| step.frame.traits & traits::SYSTEM != 0).count();
    if in_library == 0 || steps.get(in_library).is_none_or(|caller| caller.frame.traits & traits::RUNTIME == 0) {
        return steps;
    }
    let kept = &mut steps[in_library - 1..];
    kept[0].frame.traits |= traits::RUNTIME;
    kept
}
