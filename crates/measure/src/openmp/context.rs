//! Makes the context of a construct or a wait: the current scope's context, the user's frames inside it, and a node
//! for the event.

use omprun_format::vocabulary::{Break, Loss, NodeKind};
use omprun_unwind::{Frame, Start};

use super::Local;
use super::shortcuts::{Found, Key};
use crate::adapters::ompt::runtime_is_static;
use crate::containers::mix;
use crate::loader::modules::traits;
use crate::os::memory::zeroed;
use crate::path::{self, Boundary, GLUE, Step};
use crate::store::tree::{Label, Node};

const KNOWN_SITES: usize = 512;
/// Past this many nodes, recursion inside a segment is folded too.
const NODES_BEFORE_FOLDING: usize = 200_000;
/// How often one function's regions may nest in each other before they are folded.
const REGION_REPEATS: usize = 3;

/// What an adapter knows of a construct beyond the stack. 0 is unknown.
#[derive(Clone, Copy, Default)]
pub struct Hint {
    /// The outlined body.
    pub body: u64,
    /// A return address in the creating function, which a tail call may have taken off the stack since.
    pub origin: u64,
}

/// The call into the runtime that an event comes from.
#[derive(Clone, Copy)]
pub struct Caller<'registers> {
    pub start: Start<'registers>,
    /// From OMPT, and above 0 then: the return address that ends the runtime's frames. It is believed only where those
    /// cannot be told by their module.
    pub code_pointer: u64,
}

impl<'registers> From<Start<'registers>> for Caller<'registers> {
    fn from(start: Start<'registers>) -> Self {
        Self { start, code_pointer: 0 }
    }
}

#[derive(Clone, Copy)]
pub struct Site {
    pub node: &'static Node,
    /// For a body that runs in place.
    pub boundary: Boundary,
    /// False if the runtime made the event by itself.
    pub is_the_users: bool,
}

/// Contexts by a hash of what they are made from, so that a stack without a shortcut costs one walk and one look-up.
pub struct KnownSites(&'static mut [(u64, Option<&'static Node>)]);

impl KnownSites {
    pub fn new() -> Option<Self> {
        // SAFETY: zeros are a number and `None`.
        unsafe { zeroed(KNOWN_SITES) }.map(Self)
    }

    pub fn clear(&mut self) {
        self.0.iter_mut().filter(|site| site.1.is_some()).for_each(|site| site.1 = None);
    }

    #[inline(always)]
    fn slot(&mut self, hash: u64) -> Option<&mut (u64, Option<&'static Node>)> {
        self.0.get_mut(hash as usize % KNOWN_SITES)
    }
}

impl Local {
    #[inline(always)]
    fn user_frames(&mut self, caller: Caller, mut visit: impl FnMut(&mut path::Steps, &Frame, bool)) -> Option<Break> {
        let mut skipping = true;
        let steps = &mut self.steps;
        let users_return_address = if runtime_is_static() { caller.code_pointer } else { 0 };
        self.walker.segment(caller.start, self.scope.boundary, |frame, is_host| {
            skipping &= match users_return_address {
                0 => frame.traits & (GLUE | traits::SYSTEM) != 0,
                address => frame.pc + 1 != address,
            };
            if !skipping && frame.traits & GLUE == 0 {
                visit(steps, frame, is_host);
            }
        })
    }

    /// Looks `hash` up among the known sites, or else has `make` find the node.
    #[inline(always)]
    pub(super) fn remembered(
        &mut self,
        hash: u64,
        make: impl FnOnce(&mut Self) -> Option<&'static Node>,
    ) -> &'static Node {
        if let Some(&mut (known, Some(node))) = self.sites.slot(hash)
            && known == hash
        {
            return node;
        }
        let node = make(self);
        if let Some(slot) = self.sites.slot(hash) {
            *slot = (hash, node);
        }
        self.or_lost(node)
    }

    /// `detail` is the address of a node that is not a construct.
    #[inline(always)]
    pub fn site(&mut self, caller: Caller, kind: NodeKind, detail: u64, hint: Hint) -> Site {
        self.refresh();
        let Start::Caller { return_address, stack_pointer, frame_pointer } = caller.start else {
            return self.site_by_walk(caller, kind, detail, hint, false);
        };
        let key = self.key(return_address, stack_pointer, caller.code_pointer, self.event(kind, detail), hint);
        match self.shortcuts.find(&key, stack_pointer, frame_pointer, self.walker.bounds) {
            Found::Site(site) => site,
            found => {
                // Built anew, so that the common path need not keep it in memory.
                let start = Start::Caller { return_address, stack_pointer, frame_pointer };
                self.site_by_walk(Caller { start, ..caller }, kind, detail, hint, matches!(found, Found::Nothing))
            }
        }
    }

    #[inline(always)]
    fn event(&self, kind: NodeKind, detail: u64) -> u64 {
        detail << 40 | u64::from(self.scope.home.node.id) << 8 | kind as u64
    }

    #[inline(always)]
    fn key(&self, return_address: u64, stack_pointer: u64, code_pointer: u64, event: u64, hint: Hint) -> Key {
        let Boundary { cfa: boundary_distance, creator_pc } = self.scope.boundary.moved(stack_pointer.wrapping_neg());
        let Hint { body, origin } = hint;
        Key { return_address, code_pointer, boundary_distance, creator_pc, event, body, origin }
    }

    #[cold]
    #[inline(never)]
    fn site_by_walk(&mut self, caller: Caller, kind: NodeKind, detail: u64, hint: Hint, is_new: bool) -> Site {
        let event = self.event(kind, detail);
        let mut hash = mix(mix(event, 0), hint.body ^ hint.origin.rotate_left(32));
        let (mut boundary, mut is_the_users) = (self.scope.boundary, false);
        self.user_frames(caller, |_, frame, _| {
            if !is_the_users && frame.cfa != 0 {
                boundary = Boundary::in_place(frame);
            }
            (hash, is_the_users) = (mix(hash, frame.pc), true);
        });
        let node = self.remembered(hash, |local| local.make_site(caller, kind, detail, hint));
        let site = Site { node, boundary, is_the_users: is_the_users || hint.body != 0 };
        // Each loss of a context is counted, so the lost one gets no shortcut.
        if let Start::Caller { return_address, stack_pointer, .. } = caller.start
            && is_new
            && node.id != self.process.lost_context.id
        {
            let key = self.key(return_address, stack_pointer, caller.code_pointer, event, hint);
            self.shortcuts.learn(key, site, caller.start, &mut self.walker);
        }
        site
    }

    #[cold]
    #[inline(never)]
    fn make_site(&mut self, caller: Caller, kind: NodeKind, detail: u64, hint: Hint) -> Option<&'static Node> {
        let label = match self.walker.describe(hint.body) {
            Frame { object: module @ 1.., address, .. } => Label { kind, module, address, function: address },
            _ => Label::plain(kind, detail),
        };
        // Slot 0 is for the frame that a tail call erased.
        let origin = Step { frame: self.walker.describe(hint.origin.saturating_sub(1)), is_host: false };
        self.steps.truncate(0);
        self.steps.push(origin);
        let broken = self.user_frames(caller, |steps, &frame, is_host| steps.push(Step { frame, is_host }));
        let function = |step: &Step| (step.frame.object, step.frame.function());
        let was_erased = origin.frame.object != 0
            && origin.frame.traits & GLUE == 0
            && self.steps.get(1).map(function) != Some(function(&origin));
        let steps = self.steps.get(usize::from(!was_erased)..)?;

        let (tree, base) = (&self.process.tree, self.scope.home.node);
        if steps.is_empty() && hint.body == 0 && kind.is_construct() && broken.is_none() {
            // The runtime splits a taskloop through tasks of its own, and gives each of a league's teams a region.
            return Some(base);
        }
        let creator = steps.first().map(Step::label);
        let parent = match recursion(base, creator, &label) {
            Some(caller) => creator.map_or(Some(caller), |creator| tree.child(caller, creator))?,
            None if tree.size() > NODES_BEFORE_FOLDING => self.hang_folded(path::anchor(tree, base, broken)?, steps)?,
            None => path::hang(tree, path::anchor(tree, base, broken)?, steps)?,
        };
        tree.child(parent, label)
    }

    /// As [`path::hang`], but a function that comes up again takes the place of its earlier frame.
    fn hang_folded(&self, anchor: &'static Node, steps: &[Step]) -> Option<&'static Node> {
        let mut folded = false;
        let node = steps.iter().rev().try_fold(anchor, |parent, step| {
            let label = step.label();
            let mut segment = parent.lineage().take_while(|node| node.id != anchor.id);
            let earlier = segment.find(|node| node.label.is_in_same_function(&label)).and_then(|node| node.parent);
            folded |= earlier.is_some();
            self.process.tree.child(earlier.unwrap_or(parent), label)
        });
        self.process.lose(Loss::ContextFolded, folded.into());
        node
    }
}

/// If the function that creates this construct also created one that it is now running inside, the context that the
/// function was called from then. Going back there keeps a recursive program's tree bounded.
fn recursion(base: &'static Node, creator: Option<Label>, construct: &Label) -> Option<&'static Node> {
    let repeats = match construct.kind {
        NodeKind::Task => 1,
        NodeKind::Parallel => REGION_REPEATS,
        _ => return None,
    };
    // A task stays in its region.
    let within_reach = |node: &&Node| {
        construct.kind != NodeKind::Task || !matches!(node.label.kind, NodeKind::Parallel | NodeKind::Teams)
    };
    let mut earlier =
        base.lineage().take_while(within_reach).filter(|node| node.label.kind == construct.kind).filter_map(|node| {
            let parent = node.parent?;
            match creator {
                Some(creator) if creator.kind == NodeKind::Frame && parent.label.is_in_same_function(&creator) => {
                    parent.parent
                }
                Some(creator) if creator.kind == NodeKind::Frame => None,
                _ => node.label.is_in_same_function(construct).then_some(if creator.is_some() {
                    parent.parent?
                } else {
                    parent
                }),
            }
        });
    earlier.next().filter(|_| earlier.count() + 1 >= repeats)
}
