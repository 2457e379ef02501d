//! Walks a segment, and hangs its frames in the tree.

use core::ops::ControlFlow;

use omprun_format::limits::MAX_WALK_FRAMES;
use omprun_format::vocabulary::{Break, NodeKind};
use omprun_sys::containers::BoundedVec;
use omprun_sys::stack::{CallFrame, Top};
use omprun_unwind::{End, Evidence, StackFrame};

use crate::host::Stack;
use crate::host::traits::{self, RUNTIME_OR_PROFILER};
use crate::store::tree::{Label, Node, Tree};

/// Where a task's own frames end.
#[derive(Clone, Copy)]
pub struct Boundary {
    pub cfa: u64,
    /// For a body that runs in place, where its creator called the runtime; otherwise 0.
    pub creator_pc: u64,
}

impl Boundary {
    /// A root's segment is the whole stack.
    pub const NONE: Self = Self { cfa: u64::MAX, creator_pc: 0 };

    /// The body is called from a runtime's frame, or ours, whose stack pointer is about this.
    pub fn called_at(stack_pointer: u64) -> Self {
        Self { cfa: stack_pointer, creator_pc: 0 }
    }

    /// The body runs below its creator's frame, or inlined in it.
    pub fn in_place(creator: &StackFrame) -> Self {
        Self { cfa: creator.cfa, creator_pc: creator.pc }
    }

    #[inline(always)]
    pub fn moved(self, distance: u64) -> Self {
        Self { cfa: self.cfa.wrapping_add(distance), ..self }
    }
}

pub struct Walker<S> {
    pub stack: S,
    /// The frames that the last walk looked at, or 0 if it broke off.
    last_walk: usize,
}

impl<S: Stack> Walker<S> {
    pub fn new(stack: S) -> Self {
        Self { stack, last_walk: 0 }
    }

    /// Visits the segment's frames from the innermost outwards, each with whether it is the creator's own. Returns
    /// the reason if the walk did not get to the boundary.
    #[inline(always)]
    pub fn segment(&mut self, top: Top, boundary: Boundary, mut visit: impl FnMut(&StackFrame, bool)) -> Option<Break> {
        let (own, runtime_is_hidden) = (self.stack.extent(), self.stack.hides_runtime());
        // Addresses on different stacks, as of a signal handler or a coroutine, cannot be compared.
        let is_at_or_past = |cfa: u64| cfa >= boundary.cfa && own.contains(&cfa) == own.contains(&boundary.cfa);
        let (mut seen, mut count, mut last_traits) = (0, 0, 0);
        let end = self.stack.walk(top, |frame| {
            seen += 1;
            if is_at_or_past(frame.cfa) {
                if boundary.creator_pc != 0 {
                    if frame.cfa == boundary.cfa && frame.pc != boundary.creator_pc {
                        visit(frame, true);
                    }
                    return ControlFlow::Break(());
                }
                if frame.cfa > boundary.cfa && (frame.traits & RUNTIME_OR_PROFILER != 0 || runtime_is_hidden) {
                    return ControlFlow::Break(());
                }
            }
            (count, last_traits) = (count + 1, frame.traits);
            if count > MAX_WALK_FRAMES {
                return ControlFlow::Break(());
            }
            visit(frame, false);
            ControlFlow::Continue(())
        });
        self.last_walk = if matches!(end, End::Stopped | End::Outermost) { seen } else { 0 };
        match end {
            End::Stopped => (count > MAX_WALK_FRAMES).then_some(Break::TooDeep),
            End::Outermost => None,
            // The loader's entry code, which runs the libraries' constructors, has no unwind entry.
            End::NoRule(_) if last_traits & traits::LOADER != 0 => None,
            End::NoRule(at) | End::BadRule(at) if last_traits & traits::SYSTEM != 0 && !own.contains(&at) => {
                Some(Break::OwnStack)
            }
            End::NoRule(_) => Some(Break::NoUnwindInfo),
            End::BadRule(_) => Some(Break::BadUnwindInfo),
        }
    }

    /// Shows `note` what the last walk, which began at `top`, went by. False if that cannot be had in full.
    pub fn evidence(&mut self, top: CallFrame, most_frames: usize, note: impl FnMut(Evidence) -> Option<()>) -> bool {
        (1..=most_frames).contains(&self.last_walk) && self.stack.evidence(top, self.last_walk, note).is_some()
    }
}

/// A frame that is on its way into the tree.
#[derive(Clone, Copy)]
pub struct Step {
    pub frame: StackFrame,
    pub is_host: bool,
}

impl Step {
    pub fn label(&self) -> Label {
        let StackFrame { object: module, address, traits, .. } = self.frame;
        let kind = if self.is_host { NodeKind::HostFrame } else { NodeKind::Frame };
        let function = self.frame.function();
        // A perf map may name generated code.
        let address = if module == 0 { self.frame.pc } else { address };
        // Nobody needs the line that a runtime spins on, and there are many.
        Label { kind, module, address: if traits & RUNTIME_OR_PROFILER == 0 { address } else { function }, function }
    }
}

/// A segment's frames, the innermost first.
pub type Steps = BoundedVec<Step>;

pub fn new_steps() -> Option<Steps> {
    BoundedVec::new(MAX_WALK_FRAMES + 2)
}

/// Where a segment's outermost frame goes.
pub fn anchor(tree: &Tree, base: &'static Node, broken: Option<Break>) -> Option<&'static Node> {
    broken.map_or(Some(base), |reason| tree.child(base, Label::plain(NodeKind::Broken, reason as u64)))
}

pub fn hang(tree: &Tree, anchor: &'static Node, steps: &[Step]) -> Option<&'static Node> {
    steps.iter().rev().try_fold(anchor, |parent, step| tree.child(parent, step.label()))
}
