//! Recognises a stack that has led to a construct before, which takes a few independent loads in place of a walk.
//!
//! A shortcut is no guess: it holds every word that the walk went by, and is taken only if all of them are as before.

use omprun_sys::containers::{FixedVec, mix};
use omprun_sys::os::memory::zeroed;
use omprun_sys::stack::CallFrame;
use omprun_unwind::Evidence;

use super::context::Context;
use super::walker::Walker;
use crate::host::Stack;

const CHAINS: usize = 256;
const MOST_SHORTCUTS: usize = 256;
const MOST_CHECKS: usize = 2048;
/// Deeper segments are walked each time.
const MOST_FRAMES: usize = 128;
/// How many shortcuts of a chain are tried.
const PATIENCE: usize = 6;

/// All that a context depends on besides the stack's content. Addresses on the stack are distances from its pointer.
#[derive(Clone, Copy)]
pub struct Key {
    pub return_address: u64,
    pub code_pointer: u64,
    pub boundary_distance: u64,
    pub creator_pc: u64,
    pub event: u64,
    pub body: u64,
    pub origin: u64,
}

impl Key {
    #[inline(always)]
    fn chain(&self) -> usize {
        let code = self.return_address.wrapping_add(self.code_pointer << 7).wrapping_add(self.body << 13);
        mix(code, self.event.wrapping_add(self.boundary_distance << 32)) as usize % CHAINS
    }

    /// A derived comparison would first copy the key from registers to memory.
    #[inline(always)]
    fn is(&self, other: &Self) -> bool {
        (self.return_address ^ other.return_address)
            | (self.code_pointer ^ other.code_pointer)
            | (self.boundary_distance ^ other.boundary_distance)
            | (self.creator_pc ^ other.creator_pc)
            | (self.event ^ other.event)
            | (self.body ^ other.body)
            | (self.origin ^ other.origin)
            == 0
    }
}

/// The word that must be at this distance from the stack pointer. For a frame pointer it is a distance too.
#[derive(Clone, Copy)]
struct Check {
    distance: u32,
    value: u64,
}

/// Positions among the checks of one kind.
#[derive(Clone, Copy)]
struct Run {
    start: u16,
    end: u16,
}

impl Run {
    fn since(start: usize, checks: &[Check]) -> Self {
        Self { start: start as u16, end: checks.len() as u16 }
    }

    /// `offset` is added to each check's value.
    #[inline(always)]
    fn holds(self, checks: &[Check], offset: u64, frame: CallFrame, stack: &impl Stack) -> bool {
        let holds = |check: &Check| stack.word(frame, check.distance) == Some(check.value.wrapping_add(offset));
        checks.get(self.start.into()..self.end.into()).is_some_and(|checks| checks.iter().all(holds))
    }
}

#[derive(Clone, Copy)]
struct Shortcut {
    key: Key,
    /// Its boundary is a distance too. `None` notes that such stacks need a walk.
    context: Option<Context>,
    return_addresses: Run,
    /// If the walk needed any: the distance of the one in the register, if it needed that, and the saved ones.
    frame_pointers: Option<(Option<u64>, Run)>,
    /// A position plus one, or 0.
    next: u16,
}

pub enum Found {
    Context(Context),
    NeedsWalk,
    Nothing,
}

pub struct Shortcuts {
    /// Positions plus one, or 0.
    chains: &'static mut [u16; CHAINS],
    all: FixedVec<Shortcut>,
    return_addresses: FixedVec<Check>,
    frame_pointers: FixedVec<Check>,
}

impl Shortcuts {
    pub fn new() -> Option<Self> {
        let chains = zeroed(1)?.first_mut()?;
        Some(Self {
            chains,
            all: FixedVec::new(MOST_SHORTCUTS)?,
            return_addresses: FixedVec::new(MOST_CHECKS)?,
            frame_pointers: FixedVec::new(MOST_CHECKS)?,
        })
    }

    pub fn clear(&mut self) {
        self.chains.fill(0);
        self.all.truncate(0);
        self.return_addresses.truncate(0);
        self.frame_pointers.truncate(0);
    }

    #[inline(always)]
    pub fn find(&self, key: &Key, frame: CallFrame, stack: &impl Stack) -> Found {
        let stack_pointer = frame.stack_pointer();
        if !stack.extent().contains(&stack_pointer) {
            return Found::NeedsWalk;
        }
        let mut next = self.chains[key.chain()];
        for _ in 0..PATIENCE {
            let Some(shortcut) = self.all.get(usize::from(next).wrapping_sub(1)) else { break };
            next = shortcut.next;
            if !shortcut.key.is(key) {
                continue;
            }
            let Some(context) = &shortcut.context else { return Found::NeedsWalk };
            if self.holds(shortcut, frame, stack) {
                return Found::Context(Context { boundary: context.boundary.moved(stack_pointer), ..*context });
            }
        }
        Found::Nothing
    }

    #[inline(always)]
    fn holds(&self, shortcut: &Shortcut, frame: CallFrame, stack: &impl Stack) -> bool {
        let stack_pointer = frame.stack_pointer();
        shortcut.return_addresses.holds(&self.return_addresses, 0, frame, stack)
            && shortcut.frame_pointers.is_none_or(|(in_register, saved)| {
                in_register.is_none_or(|distance| distance == frame.frame_pointer.wrapping_sub(stack_pointer))
                    && saved.holds(&self.frame_pointers, stack_pointer, frame, stack)
            })
    }

    /// Keeps the context that the walker's last walk, from `frame`, has found.
    pub fn learn(&mut self, key: Key, context: Context, frame: CallFrame, walker: &mut Walker<impl Stack>) {
        let stack_pointer = frame.stack_pointer();
        if self.all.is_full() || self.return_addresses.len().max(self.frame_pointers.len()) + MOST_FRAMES > MOST_CHECKS
        {
            self.clear();
        }
        let (first_return, first_saved, mut in_register) =
            (self.return_addresses.len(), self.frame_pointers.len(), None);
        let is_known = walker.evidence(frame, MOST_FRAMES, |evidence| {
            let check =
                |at: u64, value| Some(Check { distance: at.checked_sub(stack_pointer)?.try_into().ok()?, value });
            match evidence {
                Evidence::ReturnAddress { at, value } => self.return_addresses.push(check(at, value)?),
                Evidence::FramePointer { at: None, value } => in_register = Some(value.wrapping_sub(stack_pointer)),
                Evidence::FramePointer { at: Some(at), value } => {
                    self.frame_pointers.push(check(at, value.wrapping_sub(stack_pointer))?);
                }
            }
            Some(())
        });
        if !is_known {
            self.return_addresses.truncate(first_return);
            self.frame_pointers.truncate(first_saved);
        }
        let saved = Run::since(first_saved, &self.frame_pointers);
        self.all.push(Shortcut {
            key,
            context: is_known
                .then(|| Context { boundary: context.boundary.moved(stack_pointer.wrapping_neg()), ..context }),
            return_addresses: Run::since(first_return, &self.return_addresses),
            frame_pointers: (in_register.is_some() || saved.start < saved.end).then_some((in_register, saved)),
            next: core::mem::replace(&mut self.chains[key.chain()], self.all.len() as u16 + 1),
        });
    }
}
