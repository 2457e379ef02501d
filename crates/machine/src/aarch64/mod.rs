//! aarch64. Its instructions are words whose leading bits name their class, so a few masks do for a decoder.

mod accesses;
mod arithmetic;
mod dataflow;
mod effects;
#[cfg(test)]
mod tests;
mod transfer;

use crate::{Flow, Instruction, TableClue, Target};
use transfer::{Kind, Transfer};

pub use accesses::{next_access, rules_out, suspects};
pub use dataflow::{CHANGED_BY_CALLS, dataflow, dataflow_of_helper, past_retry};
pub use effects::effects;

const LENGTH: u8 = 4;
const FRAME_POINTER: u8 = 29;
const LINK_REGISTER: u8 = 30;
/// In most operands this number means zero instead.
const STACK_POINTER: u8 = 31;
const NOP: u32 = 0xd503_201f;

#[derive(Clone, Copy)]
struct Word(u32);

impl Word {
    fn first_of(code: &[u8]) -> Option<Self> {
        code.first_chunk().map(|bytes| Self(u32::from_le_bytes(*bytes)))
    }

    fn is(self, mask: u32, pattern: u32) -> bool {
        self.0 & mask == pattern
    }

    fn bits(self, highest: u32, lowest: u32) -> u32 {
        self.0 << (31 - highest) >> (31 - highest + lowest)
    }

    fn signed(self, highest: u32, lowest: u32) -> i32 {
        (self.0 << (31 - highest)) as i32 >> (31 - highest + lowest)
    }

    fn has(self, bit: u32) -> bool {
        self.0 >> bit & 1 != 0
    }

    fn register(self, lowest: u32) -> u8 {
        self.bits(lowest + 4, lowest) as u8
    }

    /// `None` for the zero register.
    fn general(self, lowest: u32) -> Option<u8> {
        Some(self.register(lowest)).filter(|&number| number != STACK_POINTER)
    }

    /// What an `add` or `sub` of a constant adds.
    fn added_constant(self) -> Option<i32> {
        let amount = (self.bits(21, 10) << (12 * self.bits(22, 22))) as i32;
        self.is(0x1f80_0000, 0x1100_0000).then_some(if self.has(30) { -amount } else { amount })
    }

    /// What an `adr` or `adrp` at this address gives.
    fn fixed_address(self, address: u64) -> Option<u64> {
        let distance = i64::from(self.signed(23, 5)) << 2 | i64::from(self.bits(30, 29));
        let (from, distance) = if self.has(31) { (address & !0xfff, distance << 12) } else { (address, distance) };
        self.is(0x1f00_0000, 0x1000_0000).then(|| from.wrapping_add_signed(distance))
    }
}

fn words(code: &[u8]) -> impl DoubleEndedIterator<Item = Word> + Clone {
    code.chunks_exact(LENGTH.into()).filter_map(Word::first_of)
}

/// The instruction that `code` starts with, which is at `address`. `None` if it is cut short, out of line, or in no
/// class. Gaps within a class pass for instructions.
pub fn decode(code: &[u8], address: u64) -> Option<Instruction> {
    let word = Word::first_of(code).filter(|_| address.is_multiple_of(LENGTH.into()))?;
    Some(Instruction {
        length: LENGTH,
        flow: flow(word, address)?,
        arithmetic: arithmetic::of(word),
        table_clue: table_clue(word, address),
    })
}

/// Where the call goes that `code` ends with, if it does; `end` is the address after its last byte.
pub fn calls_ending(code: &[u8], end: u64) -> impl Iterator<Item = Target> {
    let call = || {
        let (before, last) = code.split_at_checked(code.len().checked_sub(LENGTH.into())?)?;
        let address = end.wrapping_sub(LENGTH.into());
        match decode(last, address)?.flow {
            Flow::Call(Target::Computed) => {
                let slot = slot_loaded(before, address, Word::first_of(last)?.register(5));
                Some(slot.map_or(Target::Computed, |slot| Target::Through { slot }))
            }
            Flow::Call(target) => Some(target),
            _ => None,
        }
    };
    call().into_iter()
}

/// The GOT slot that is used by the entry at `offset` in the PLT section `plt`, which begins at `plt_address`.
pub fn plt_slot(plt: &[u8], plt_address: u64, offset: usize) -> Option<u64> {
    const LONGEST_ENTRY: usize = 6;
    let start = offset - offset % usize::from(LENGTH);
    let (jump, word) = words(plt.get(start..)?).take(LONGEST_ENTRY).enumerate().find(|(_, it)| is_exit(*it))?;
    let jump = start + jump * usize::from(LENGTH);
    slot_loaded(plt.get(..jump)?, plt_address.wrapping_add(jump as u64), word.register(5))
}

/// A jump through one of the two registers that are set aside for going from function to function.
fn is_exit(word: Word) -> bool {
    word.is(0xffff_ffdf, 0xd61f_0200)
}

/// The fixed address from which the straight code that ends at `end` has loaded this register.
fn slot_loaded(code: &[u8], end: u64, register: u8) -> Option<u64> {
    const REACH: usize = 8;
    let code = code.get(code.len() % usize::from(LENGTH)..)?;
    let earlier = words(code).rev().zip(1..).map(|(word, back)| (word, end.wrapping_sub(back * u64::from(LENGTH))));
    let mut straight = earlier.take(REACH).take_while(|&(word, _)| flow(word, 0) == Some(Flow::Next));
    let mut writer = |register: u8| straight.find(|&(word, _)| effects::changed(word) >> register & 1 != 0);
    let load = Transfer::of(writer(register)?.0).filter(|it| it.kind == Kind::Load && it.index.is_none())?;
    let (page, address) = writer(load.base?)?;
    Some(page.fixed_address(address)?.wrapping_add_signed(load.offset.into()))
}

fn flow(word: Word, address: u64) -> Option<Flow> {
    let ahead = |highest, lowest| address.wrapping_add_signed(i64::from(word.signed(highest, lowest)) << 2);
    Some(match () {
        () if word.0 >> 16 == 0 => Flow::Trap,
        () if matches!(word.bits(28, 25), 0b0001 | 0b0011) || word.is(0x9e00_0000, 0) => return None,
        () if word.is(0xfc00_0000, 0x1400_0000) => Flow::Jump(Target::Direct(ahead(25, 0))),
        () if word.is(0xfc00_0000, 0x9400_0000) => Flow::Call(Target::Direct(ahead(25, 0))),
        // b.cond, cbz and cbnz; tbz and tbnz
        () if word.is(0xff00_0000, 0x5400_0000) || word.is(0x7e00_0000, 0x3400_0000) => {
            Flow::Branch { target: ahead(23, 5) }
        }
        () if word.is(0x7e00_0000, 0x3600_0000) => Flow::Branch { target: ahead(18, 5) },
        // br, blr and ret, also with authentication
        () if word.is(0xfe1f_0000, 0xd61f_0000) => match word.bits(23, 21) {
            0 => Flow::Jump(Target::Computed),
            1 => Flow::Call(Target::Computed),
            _ => Flow::Return,
        },
        // brk and hlt
        () if word.is(0xffe0_001f, 0xd420_0000) || word.is(0xffe0_001f, 0xd440_0000) => Flow::Trap,
        // nop and bti
        () if word.0 == NOP || word.is(0xffff_ff3f, 0xd503_241f) => Flow::Nothing,
        () => Flow::Next,
    })
}

fn table_clue(word: Word, address: u64) -> Option<TableClue> {
    let (register, from) = (word.register(0), word.register(5));
    if let Some(address) = word.fixed_address(address) {
        Some(TableClue::Address { register, address })
    } else if let Some(amount) = word.added_constant() {
        match word.bits(31, 29) {
            0b100 => Some(TableClue::Offset { register, from, amount }),
            0b011 | 0b111 if register == STACK_POINTER => Some(TableClue::Limit { most: amount.unsigned_abs() }),
            _ => None,
        }
    } else if word.is(0xffe0_0000, 0x8b20_0000) {
        // add with an extended register
        Some(TableClue::Scaled { origin: from, shift: word.bits(12, 10) as u8, is_signed: word.has(15) })
    } else if word.is(0xffe0_0000, 0x8b00_0000) {
        // add with a shifted register. Compilers leave only entries of four bytes unshifted, and those have a sign.
        let shift = word.bits(15, 10) as u8;
        Some(TableClue::Scaled { origin: from, shift, is_signed: shift == 0 })
    } else {
        let load = Transfer::of(word).filter(|it| it.kind == Kind::Load && it.index.is_some() && it.bytes <= 4)?;
        load.general_data().next().and(Some(TableClue::Entry { table: load.base?, bytes: load.bytes }))
    }
}
