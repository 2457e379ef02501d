//! Recognises a stack that has led to a construct before, which takes a few independent loads in place of a walk.
//!
//! A shortcut is no guess: it holds every word that the walk went by, and is taken only if all of them are as before.

use omprun_unwind::{Evidence, Start};

use super::context::Site;
use crate::containers::{Stack, mix};
use crate::os::memory::zeroed;
use crate::path::Walker;
use crate::seat::StackBounds;

const CHAINS: usize = 256;
const MOST_SHORTCUTS: usize = 256;
const MOST_CHECKS: usize = 2048;
/// Deeper segments are walked each time.
const MOST_FRAMES: usize = 128;
/// How many shortcuts of a chain are tried.
const PATIENCE: usize = 6;

/// All that a site depends on besides the stack's content. Addresses on the stack are distances from its pointer.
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

/// The word at this distance from the stack pointer must be `value`, plus the stack pointer if `is_relative`.
#[derive(Clone, Copy)]
struct Check {
    distance: u32,
    /// All ones or 0.
    is_relative: i32,
    value: u64,
}

#[derive(Clone, Copy)]
struct Shortcut {
    key: Key,
    /// Its boundary is a distance too. `None` notes that such stacks need a walk.
    site: Option<Site>,
    frame_pointer_distance: Option<u64>,
    /// No check reads beyond this distance.
    reach: u32,
    first_check: u16,
    checks: u16,
    /// A position plus one, or 0.
    next: u16,
}

pub enum Found {
    Site(Site),
    NeedsWalk,
    Nothing,
}

pub struct Shortcuts {
    /// Positions plus one, or 0.
    chains: &'static mut [u16; CHAINS],
    all: Stack<Shortcut>,
    checks: Stack<Check>,
}

impl Shortcuts {
    pub fn new() -> Option<Self> {
        // SAFETY: zeros are numbers.
        let chains = unsafe { zeroed::<[u16; CHAINS]>(1) }?.first_mut()?;
        Some(Self { chains, all: Stack::new(MOST_SHORTCUTS)?, checks: Stack::new(MOST_CHECKS)? })
    }

    pub fn clear(&mut self) {
        self.chains.fill(0);
        self.all.truncate(0);
        self.checks.truncate(0);
    }

    /// The pointers must be those of a frame of this thread that is still there.
    #[inline(always)]
    pub fn find(&self, key: &Key, stack_pointer: u64, frame_pointer: u64, bounds: StackBounds) -> Found {
        if !bounds.contains(stack_pointer) {
            return Found::NeedsWalk;
        }
        let mut next = self.chains[key.chain()];
        for _ in 0..PATIENCE {
            let Some(shortcut) = self.all.get(usize::from(next).wrapping_sub(1)) else { break };
            next = shortcut.next;
            if !shortcut.key.is(key) {
                continue;
            }
            let Some(site) = &shortcut.site else { return Found::NeedsWalk };
            if u64::from(shortcut.reach) <= bounds.high - stack_pointer
                && shortcut.frame_pointer_distance.is_none_or(|it| it == frame_pointer.wrapping_sub(stack_pointer))
                && self.holds(shortcut, stack_pointer)
            {
                return Found::Site(Site { boundary: site.boundary.moved(stack_pointer), ..*site });
            }
        }
        Found::Nothing
    }

    /// The thread's stack must go on for the shortcut's reach.
    #[inline(always)]
    fn holds(&self, shortcut: &Shortcut, stack_pointer: u64) -> bool {
        let first = usize::from(shortcut.first_check);
        self.checks.get(first..first + usize::from(shortcut.checks)).is_some_and(|checks| {
            checks.iter().all(|check| {
                let address = (stack_pointer + u64::from(check.distance)) as usize;
                // SAFETY: the word is within reach, so it is in the part of this thread's stack that is in use.
                let word = unsafe { core::ptr::with_exposed_provenance::<u64>(address).read_unaligned() };
                word == check.value.wrapping_add(stack_pointer & i64::from(check.is_relative) as u64)
            })
        })
    }

    /// Keeps the site that the walker's last walk, from `start`, has found.
    pub fn learn(&mut self, key: Key, site: Site, start: Start, walker: &mut Walker) {
        let Start::Caller { stack_pointer, .. } = start else { return };
        if self.all.is_full() || self.checks.len() + 2 * MOST_FRAMES > MOST_CHECKS {
            self.clear();
        }
        let (first_check, mut frame_pointer_distance, mut reach) = (self.checks.len(), None, 0);
        let is_known = walker.evidence(start, MOST_FRAMES, |evidence| {
            let (at, is_relative, value) = match evidence {
                Evidence::ReturnAddress { at, value } => (Some(at), 0, value),
                Evidence::FramePointer { at, value } => (at, !0, value.wrapping_sub(stack_pointer)),
            };
            let Some(at) = at else {
                frame_pointer_distance = Some(value);
                return Some(());
            };
            let distance = u32::try_from(at.checked_sub(stack_pointer)?).ok()?;
            reach = distance.checked_add(8)?.max(reach);
            self.checks.push(Check { distance, is_relative, value });
            Some(())
        });
        if !is_known {
            self.checks.truncate(first_check);
        }
        let site = is_known.then(|| Site { boundary: site.boundary.moved(stack_pointer.wrapping_neg()), ..site });
        let (first_check, checks) = (first_check as u16, (self.checks.len() - first_check) as u16);
        let next = core::mem::replace(&mut self.chains[key.chain()], self.all.len() as u16 + 1);
        self.all.push(Shortcut { key, site, frame_pointer_distance, reach, first_check, checks, next });
    }
}
