//! One thread's rules, by instruction address.

use crate::rule::{Rule, Shape};

const ENTRY_BITS: u32 = 10;
const RULE_BITS: u32 = 5;

/// All that a walk needs of most frames, in half a cache line.
#[derive(Clone, Copy, Default)]
#[repr(C, align(32))]
pub(crate) struct Entry {
    pub pc: u64,
    pub cfa_offset: i32,
    pub frame_pointer_at: i16,
    pub shape: Shape,
    pub traits: u8,
    pub object: u32,
    /// How far `pc` is from its function's start.
    pub into_function: u32,
    pub address: u64,
}

/// Direct-mapped. All zero bytes are a valid, empty cache, so one can live in fresh pages without touching them.
pub struct Cache {
    entries: [Entry; 1 << ENTRY_BITS],
    rules: [(u64, Rule); 1 << RULE_BITS],
}

impl Default for Cache {
    fn default() -> Self {
        Self { entries: [Entry::default(); 1 << ENTRY_BITS], rules: [Default::default(); 1 << RULE_BITS] }
    }
}

impl Cache {
    /// Forgets the code of the objects whose traits have none of these bits.
    pub fn keep_only(&mut self, traits: u8) {
        let stale = self.entries.iter_mut().filter(|entry| entry.pc != 0 && entry.traits & traits == 0);
        stale.for_each(|entry| *entry = Entry::default());
        self.rules.iter_mut().filter(|(pc, _)| *pc != 0).for_each(|(pc, _)| *pc = 0);
    }

    #[inline(always)]
    pub(crate) fn entry(&mut self, pc: u64) -> &mut Entry {
        &mut self.entries[slot(pc, ENTRY_BITS)]
    }

    pub(crate) fn rule(&mut self, pc: u64) -> &mut (u64, Rule) {
        &mut self.rules[slot(pc, RULE_BITS)]
    }
}

#[inline(always)]
fn slot(pc: u64, bits: u32) -> usize {
    (pc.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - bits)) as usize
}
