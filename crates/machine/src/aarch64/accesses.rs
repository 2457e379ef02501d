//! The memory that the instructions around an interrupted one touch.

use super::effects::changed;
use super::transfer::{Kind, Transfer};
use super::{LENGTH, STACK_POINTER, Word, flow, words};
use crate::{Access, Address, Flow, Mode, Suspects, Target};

/// How many instructions after a load are searched for a store to its word.
const UPDATE_LENGTH: usize = 4;

/// For a thread that was interrupted at `code[at]`. The stack pointer's surroundings are left out, as no other thread
/// uses them. These processors may give up a slow load or atomic for an interrupt, so any access can be the next.
/// `read` fetches code from elsewhere.
pub fn suspects(code: &[u8], at: usize, address: u64, read: impl Fn(u64, &mut [u8]) -> bool) -> Suspects {
    if let finished @ Some(_) = called_atomic(code, at, address, read) {
        return Suspects { finished, finished_length: LENGTH, bypasses: bypasses(code, at), next: None };
    }
    let is_shared = |access: &Access| access.address.base != Some(STACK_POINTER);
    let with_update = |start: usize| {
        let mut following = words(code.get(start..)?).take_while(|&word| flow(word, 0) == Some(Flow::Next));
        let first = following.next()?;
        let mut found = access(first).filter(is_shared)?;
        let mut moved = changed(first);
        for word in following.take(if found.mode == Mode::Read { UPDATE_LENGTH } else { 0 }) {
            let is_same = |it: &Access| it.address == found.address && moved & it.address.registers() == 0;
            if let Some(store) = access(word).filter(|it| it.mode != Mode::Read && is_same(it)) {
                found.mode = store.mode;
            }
            moved |= changed(word);
        }
        Some((first, found))
    };
    let next = with_update(at).map(|(_, access)| access);
    let finished = at.checked_sub(LENGTH.into()).and_then(with_update).and_then(|(word, access)| {
        // A base that has moved on by a constant still gives the address.
        let step = Transfer::of(word)?.step?;
        let lost = changed(word) & access.address.registers() & !(u64::from(step != 0) << access.address.base?);
        let offset = access.address.offset.wrapping_add_signed((-step).into());
        (lost == 0).then_some(Access { address: Address { offset, ..access.address }, ..access })
    });
    match finished {
        Some(_) => Suspects { finished, finished_length: LENGTH, bypasses: bypasses(code, at), next },
        None => Suspects { next, ..Suspects::default() },
    }
}

/// If the thread is just back from a function that does one atomic operation: that access. By default compilers call
/// such a function for each, and a sample can come that late.
fn called_atomic(code: &[u8], at: usize, address: u64, read: impl Fn(u64, &mut [u8]) -> bool) -> Option<Access> {
    let call = Word::first_of(code.get(at.checked_sub(LENGTH.into())?..)?)?;
    let Flow::Call(Target::Direct(target)) = flow(call, address.wrapping_sub(LENGTH.into()))? else { return None };
    // It tests for LSE, and returns after one such instruction. Its other way leaves the address alone too.
    let mut callee = [0; 6 * LENGTH as usize];
    read(target, &mut callee).then_some(())?;
    let goes_on = |word: &Word| matches!(flow(*word, 0), Some(Flow::Next | Flow::Nothing | Flow::Branch { .. }));
    let body = || words(&callee).take_while(goes_on);
    let returns = words(&callee).nth(body().count()).is_some_and(|word| flow(word, 0) == Some(Flow::Return));
    let atomic = access(body().last()?).filter(|it| returns && it.mode == Mode::Atomic)?;
    body().all(|word| changed(word) & atomic.address.registers() == 0).then_some(atomic)
}

/// Of the instruction that `code` starts with.
pub fn next_access(code: &[u8]) -> Option<Access> {
    access(Word::first_of(code)?)
}

/// Whether the flags rule out that any of [`Suspects::bypasses`] has just been taken.
pub fn rules_out(bypasses: u16, flags: u64) -> bool {
    let [negative, zero, carry, overflow] = [31, 30, 29, 28].map(|bit| flags >> bit & 1 != 0);
    // In the order of their encodings, in which each is followed by its opposite.
    let at_least = negative == overflow;
    let conditions = [zero, carry, negative, overflow, carry && !zero, at_least, at_least && !zero, true];
    (0..).zip(conditions).all(|(pair, holds)| bypasses >> (2 * pair + u32::from(!holds)) & 1 == 0)
}

fn bypasses(code: &[u8], target: usize) -> u16 {
    let addresses = (0..).step_by(LENGTH.into());
    let taken = words(code).zip(addresses).map(|(word, address)| match flow(word, address) {
        Some(Flow::Branch { target: to } | Flow::Jump(Target::Direct(to))) if to == target as u64 => {
            // The flags say nothing of a branch that tests a register.
            if word.is(0xff00_0000, 0x5400_0000) { 1 << word.bits(3, 0) } else { u16::MAX }
        }
        _ => 0,
    });
    taken.fold(0, |all, conditions| all | conditions)
}

fn access(word: Word) -> Option<Access> {
    let transfer = Transfer::of(word)?;
    let mode = match transfer.kind {
        Kind::Load => Mode::Read,
        Kind::Store => Mode::Write,
        Kind::LoadExclusive | Kind::StoreExclusive | Kind::Swap | Kind::Update => Mode::Atomic,
        Kind::Other => return None,
    };
    Some(Access { address: address(&transfer)?, bytes: transfer.all_bytes(), mode })
}

pub(super) fn address(transfer: &Transfer) -> Option<Address> {
    let (index, scale) = transfer.index.unzip();
    let offset = i64::from(transfer.offset) as u64;
    Some(Address { base: Some(transfer.base?), index, scale: scale.unwrap_or(0), offset })
}
