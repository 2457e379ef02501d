//! Finds the context of a sample.

use omprun_format::vocabulary::NodeKind;
use omprun_unwind::Start;

use crate::loader::modules::traits;
use crate::openmp::{Local, State};
use crate::path::{self, GLUE, Step};
use crate::store::tree::Node;

/// The sample's node, and how many teammates are waiting for each one that works.
pub fn context_and_idleness(local: &mut Local, start: Start) -> Option<(&'static Node, f64)> {
    local.leave_if_released();
    local.refresh();
    let Local { walker, steps, scope, .. } = local;
    steps.truncate(0);
    let broken = walker.segment(start, scope.boundary, |&frame, is_host| steps.push(Step { frame, is_host }));
    let tree = &local.process.tree;
    let not_the_users = steps.iter().take_while(|step| step.frame.traits & (GLUE | traits::SYSTEM) != 0).count();

    if local.state != State::Working {
        // The frames that led to the wait are in its node already.
        return Some((path::hang(tree, local.open.node, coarsened(steps.get_mut(..not_the_users)?))?, 0.0));
    }
    let in_runtime = steps.iter().take(not_the_users).any(|step| step.frame.traits & GLUE != 0);
    if let Some(node) = local.lock_wait_context(start, in_runtime) {
        return Some((node, 0.0));
    }
    let base = local.scope.home.node;
    if !base.label.kind.is_root() && broken.is_none() {
        let body = without_invoker(&local.steps).len();
        local.steps.truncate(body);
    }
    let steps = coarsened(&mut local.steps);
    let node = path::hang(tree, path::anchor(tree, base, broken)?, steps)?;
    Some((node, if base.label.kind == NodeKind::ProgramRoot { 0.0 } else { local.waiting_per_worker() }))
}

/// Leaves out the runtime's frames that called the body. They differ between a primary and its workers.
fn without_invoker(steps: &[Step]) -> &[Step] {
    let inner = steps.iter().rposition(|step| step.frame.traits & GLUE == 0).map_or(0, |last| last + 1);
    let (body, invoker) = steps.split_at(inner);
    // The C library under the runtime is the runtime's doing, unless a body was called and jumped there.
    let is_body = body.last().is_some_and(|step| {
        step.frame.traits & traits::SYSTEM == 0 || invoker.first().is_none_or(Step::calls_indirectly)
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
