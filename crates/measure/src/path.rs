//! Walks the part of a stack that belongs to the innermost task, a *segment*, and hangs it in the tree.

use core::ops::ControlFlow;

use omprun_format::limits::MAX_WALK_FRAMES;
use omprun_format::vocabulary::{Break, NodeKind};
use omprun_unwind::{Cache, End, Evidence, Frame, Start, Unwinder, Workspace};

use crate::arch::{self, RED_ZONE};
use crate::containers::Stack;
use crate::loader::modules::{Finder, traits};
use crate::loader::unload::Era;
use crate::os::checked;
use crate::os::memory::zeroed;
use crate::process::Process;
use crate::seat::StackBounds;
use crate::store::tree::{Label, Node, Tree};

const UNWIND_ENTRY_BYTES: usize = 128 << 10;
const WINDOW_BYTES: usize = 1024;

/// Frames that stand between the user's.
pub const GLUE: u8 = traits::RUNTIME | traits::PROFILER;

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
    pub fn in_place(creator: &Frame) -> Self {
        Self { cfa: creator.cfa, creator_pc: creator.pc }
    }

    #[inline(always)]
    pub fn moved(self, distance: u64) -> Self {
        Self { cfa: self.cfa.wrapping_add(distance), ..self }
    }
}

/// A copy of a piece of a stack that is not known to be readable.
struct Window {
    start: u64,
    bytes: &'static mut [u8],
}

impl Window {
    #[cold]
    fn read(&mut self, address: u64) -> Option<u64> {
        let offset = address as usize % WINDOW_BYTES;
        let start = address - offset as u64;
        if start != self.start {
            self.start = u64::MAX;
            checked::read(start, self.bytes).then_some(())?;
            self.start = start;
        }
        self.bytes.get(offset..)?.first_chunk().map(|word| u64::from_ne_bytes(*word))
    }
}

pub struct Walker {
    unwinder: Unwinder<'static, Finder>,
    window: Window,
    pub bounds: StackBounds,
    era: Era,
    /// The frames that the last walk looked at, or 0 if it broke off.
    last_walk: usize,
}

impl Walker {
    pub fn new(process: &Process) -> Option<Self> {
        // SAFETY: zeros are an empty cache, and are bytes.
        let (cache, entries, window) =
            unsafe { (zeroed::<Cache>(1)?, zeroed(UNWIND_ENTRY_BYTES)?, zeroed(WINDOW_BYTES)?) };
        Some(Self {
            unwinder: Unwinder {
                cache: cache.first_mut()?,
                workspace: Workspace::new(entries),
                code: Finder::new(process.modules)?,
            },
            window: Window { start: u64::MAX, bytes: window },
            bounds: StackBounds::default(),
            era: Era::now(),
            last_walk: 0,
        })
    }

    /// Whether a library may have been unloaded since the last [`Self::refresh`].
    #[inline(always)]
    pub fn is_stale(&self) -> bool {
        self.era.is_over()
    }

    pub fn refresh(&mut self) {
        self.era = Era::now();
        self.unwinder.cache.keep_only(traits::PERMANENT);
    }

    pub fn describe(&mut self, pc: u64) -> Frame {
        self.unwinder.describe(pc)
    }

    /// Visits the segment's frames from the innermost outwards, each with whether it is the creator's own. Returns
    /// the reason if the walk did not get to the boundary.
    #[inline(always)]
    pub fn segment(&mut self, start: Start, boundary: Boundary, mut visit: impl FnMut(&Frame, bool)) -> Option<Break> {
        let Self { unwinder, window, bounds, .. } = self;
        let stack_pointer = match start {
            Start::Interrupted(registers) => registers[omprun_unwind::arch::STACK_POINTER],
            Start::Caller { stack_pointer, .. } => stack_pointer,
        };
        // Below the stack pointer, even the thread's own stack need not be mapped.
        let low = if bounds.contains(stack_pointer) { bounds.low.max(stack_pointer - RED_ZONE) } else { bounds.high };
        let readable = bounds.high.saturating_sub(low + 7);
        window.start = u64::MAX;
        let read = |address: u64| {
            if address.wrapping_sub(low) < readable {
                // SAFETY: the word is in the part of this thread's stack that is in use.
                Some(unsafe { core::ptr::with_exposed_provenance::<u64>(address as usize).read_unaligned() })
            } else {
                window.read(address)
            }
        };
        // Addresses on different stacks, as of a signal handler or a coroutine, cannot be compared.
        let is_at_or_past = |cfa: u64| cfa >= boundary.cfa && bounds.contains(cfa) == bounds.contains(boundary.cfa);
        let runtime_is_hidden = crate::adapters::ompt::runtime_is_static();
        let (mut seen, mut count, mut last_traits) = (0, 0, 0);
        let end = unwinder.walk(start, read, |frame| {
            seen += 1;
            if is_at_or_past(frame.cfa) {
                if boundary.creator_pc != 0 {
                    if frame.cfa == boundary.cfa && frame.pc != boundary.creator_pc {
                        visit(frame, true);
                    }
                    return ControlFlow::Break(());
                }
                if frame.cfa > boundary.cfa && (frame.traits & GLUE != 0 || runtime_is_hidden) {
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
            End::NoRule(at) | End::BadRule(at) if last_traits & traits::SYSTEM != 0 && !bounds.contains(at) => {
                Some(Break::OwnStack)
            }
            End::NoRule(_) => Some(Break::NoUnwindInfo),
            End::BadRule(_) => Some(Break::BadUnwindInfo),
        }
    }

    /// Shows `note` what the last walk, which began at `start`, went by. False if that cannot be had in full.
    pub fn evidence(&mut self, start: Start, most_frames: usize, note: impl FnMut(Evidence) -> Option<()>) -> bool {
        let (Start::Caller { stack_pointer, .. }, bounds) = (start, self.bounds) else { return false };
        let read = |address: u64| {
            let is_in_use = bounds.contains(stack_pointer) && (stack_pointer..bounds.high - 7).contains(&address);
            // SAFETY: the word is in the part of this thread's stack that is in use.
            is_in_use.then(|| unsafe { core::ptr::with_exposed_provenance::<u64>(address as usize).read_unaligned() })
        };
        (1..=most_frames).contains(&self.last_walk)
            && self.unwinder.evidence(start, self.last_walk, read, note).is_some()
    }
}

/// A frame that is on its way into the tree.
#[derive(Clone, Copy)]
pub struct Step {
    pub frame: Frame,
    pub is_host: bool,
}

impl Step {
    pub fn label(&self) -> Label {
        let Frame { object: module, address, traits, .. } = self.frame;
        let kind = if self.is_host { NodeKind::HostFrame } else { NodeKind::Frame };
        let function = self.frame.function();
        // Nobody needs the line that a runtime spins on, and there are many.
        Label { kind, module, address: if traits & GLUE == 0 { address } else { function }, function }
    }

    /// Whether this frame, not the innermost, called through a pointer.
    pub fn calls_indirectly(&self) -> bool {
        let mut bytes = [0; 6];
        checked::read(self.frame.pc.wrapping_sub(5), &mut bytes) && !arch::is_named_call(bytes)
    }
}

/// A segment's frames, the innermost first.
pub type Steps = Stack<Step>;

pub fn new_steps() -> Option<Steps> {
    Stack::new(MAX_WALK_FRAMES + 2)
}

/// Where a segment's outermost frame goes.
pub fn anchor(tree: &Tree, base: &'static Node, broken: Option<Break>) -> Option<&'static Node> {
    broken.map_or(Some(base), |reason| tree.child(base, Label::plain(NodeKind::Broken, reason as u64)))
}

pub fn hang(tree: &Tree, anchor: &'static Node, steps: &[Step]) -> Option<&'static Node> {
    steps.iter().rev().try_fold(anchor, |parent, step| tree.child(parent, step.label()))
}
