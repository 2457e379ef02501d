//! The memory that the instructions around an interrupted one touch.

use yaxpeax_x86::long_mode::{Instruction, Opcode::*, Operand, RegSpec, Segment, register_class};

use super::effects::{RSP, clobbered, general};
use super::{decode_operands, flow};
use crate::{Access, Address, Flow, Mode, Suspects};

/// Decoding that starts anywhere falls into step with the real instructions, nearly always within this many bytes.
const RUN_UP: usize = 48;
/// How many instructions after a load are searched for a store to its word.
const UPDATE_LENGTH: usize = 4;

/// For a thread that was interrupted at `code[at]`, which is at `address`. The stack pointer's surroundings and
/// thread-local storage are left out, as no other thread uses them. No code from elsewhere is needed here.
pub fn suspects(code: &[u8], at: usize, address: u64, _read: impl Fn(u64, &mut [u8]) -> bool) -> Suspects {
    let mut offset = at;
    let mut following = core::iter::from_fn(|| {
        let (decoded, length) = decode_operands(code.get(offset..)?)?;
        offset += usize::from(length);
        let end = address.wrapping_add((offset - at) as u64);
        (flow(&decoded, end) == Flow::Next).then(|| (access(&decoded, end), changed(&decoded)))
    });
    let first = following.next();
    let next = first.and_then(|(access, _)| access).filter(|access| access.mode == Mode::Write);
    let finished = ending_at(code, at).and_then(|(decoded, length)| {
        let access = access(&decoded, address).filter(|it| it.address.registers() & changed(&decoded) == 0)?;
        (flow(&decoded, address) == Flow::Next).then_some((access, length))
    });
    let Some((mut finished, finished_length)) = finished else { return Suspects { next, ..Suspects::default() } };
    if let (Mode::Read, Some(first)) = (finished.mode, first) {
        for (later, changed) in [first].into_iter().chain(following).take(UPDATE_LENGTH) {
            if let Some(store) = later.filter(|it| it.mode != Mode::Read && it.address == finished.address) {
                finished.mode = store.mode;
            }
            if changed & finished.address.registers() != 0 {
                break;
            }
        }
    }
    Suspects { finished: Some(finished), finished_length, bypasses: bypasses(code, at), next }
}

/// Whether the flags rule out that any of [`Suspects::bypasses`] has just been taken.
pub fn rules_out(bypasses: u16, flags: u64) -> bool {
    let [carry, parity, zero, sign, overflow] = [0, 2, 6, 7, 11].map(|bit| flags >> bit & 1 != 0);
    // In the order of their encodings, in which each is followed by its opposite.
    let conditions = [overflow, carry, zero, carry || zero, sign, parity, sign != overflow, zero || sign != overflow];
    (0..).zip(conditions).all(|(pair, holds)| bypasses >> (2 * pair + u32::from(!holds)) & 1 == 0)
}

fn ending_at(code: &[u8], end: usize) -> Option<(Instruction, u8)> {
    let (mut offset, mut last) = (end.saturating_sub(RUN_UP), None);
    while offset < end {
        last = decode_operands(code.get(offset..end)?);
        offset += last.map_or(1, |(_, length)| length.into());
    }
    last
}

/// Searching for the bytes of a jump takes far less time than decoding everything.
fn bypasses(code: &[u8], target: usize) -> u16 {
    let mut conditions = 0;
    for (start, bytes) in code.windows(6).enumerate() {
        let (length, distance, taken) = match *bytes {
            [opcode @ 0x70..=0x7f, distance, ..] => (2, (distance as i8).into(), 1 << (opcode & 15)),
            [0x0f, opcode @ 0x80..=0x8f, a, b, c, d] => (6, i32::from_le_bytes([a, b, c, d]), 1 << (opcode & 15)),
            [0xeb, distance, ..] => (2, (distance as i8).into(), u16::MAX),
            [0xe9, a, b, c, d, _] => (5, i32::from_le_bytes([a, b, c, d]), u16::MAX),
            _ => continue,
        };
        if (start + length).checked_add_signed(distance as isize) == Some(target)
            && ending_at(code, start + length).is_some_and(|(_, found)| usize::from(found) == length)
        {
            conditions |= taken;
        }
    }
    conditions
}

fn changed(decoded: &Instruction) -> u64 {
    let mut registers = 0;
    clobbered(decoded, |register| registers |= 1 << register);
    // It is a common base of the address, and the general rule names more than a compare-and-swap changes.
    if decoded.opcode() == CMPXCHG { registers & 1 } else { registers }
}

fn access(decoded: &Instruction, end: u64) -> Option<Access> {
    let position = (0..decoded.operand_count()).find(|&position| decoded.operand(position).is_memory())?;
    let mode = match decoded.opcode() {
        LEA | NOP | PREFETCHNTA | PREFETCH0 | PREFETCH1 | PREFETCH2 | PREFETCHW => return None,
        opcode if opcode == XCHG || decoded.prefixes.lock() => Mode::Atomic,
        CMP | TEST | BT | MUL | IMUL | DIV | IDIV | PUSH | FLDCW | LDMXCSR | VLDMXCSR => Mode::Read,
        _ if position == 0 => Mode::Write,
        _ => Mode::Read,
    };
    if matches!(decoded.segment_override_for_op(position), Some(Segment::FS | Segment::GS)) {
        return None;
    }
    let address = address(&decoded.operand(position), end).filter(|address| address.base != Some(RSP))?;
    Some(Access { address, bytes: decoded.mem_size()?.bytes_size()?, mode })
}

/// `None` for a masked or gathered operand, and for a 32-bit address. `end` is where the instruction ends.
pub(super) fn address(operand: &Operand, end: u64) -> Option<Address> {
    let (base, index, scale, offset) = match *operand {
        Operand::AbsoluteU32 { addr } => (None, None, 0, addr as i32),
        Operand::MemDeref { base } => (Some(base), None, 0, 0),
        Operand::Disp { base, disp } => (Some(base), None, 0, disp),
        Operand::MemIndexScale { index, scale } => (None, Some(index), scale, 0),
        Operand::MemIndexScaleDisp { index, scale, disp } => (None, Some(index), scale, disp),
        Operand::MemBaseIndexScale { base, index, scale } => (Some(base), Some(index), scale, 0),
        Operand::MemBaseIndexScaleDisp { base, index, scale, disp } => (Some(base), Some(index), scale, disp),
        _ => return None,
    };
    if base == Some(RegSpec::RIP) {
        return Some(Address { offset: end.wrapping_add_signed(offset.into()), ..Address::default() });
    }
    let number = |register: Option<RegSpec>| match register {
        Some(register) => general(register).filter(|_| register.class() == register_class::Q).map(Some),
        None => Some(None),
    };
    Some(Address { base: number(base)?, index: number(index)?, scale, offset: i64::from(offset) as u64 })
}

#[cfg(test)]
mod tests {
    use super::*;

    const REGISTERS: [u64; 8] = [0x100, 0x200, 3, 0x400, 0x500, 0x600, 0x700, 0x800];
    const ZERO_FLAG: u64 = 1 << 6;

    /// Interrupted between the two, at 0x9000.
    fn between(before: &[u8], after: &[u8]) -> Suspects {
        let mut code = [0x90; 200];
        code[100 - before.len()..100].copy_from_slice(before);
        code[100..100 + after.len()].copy_from_slice(after);
        suspects(&code, 100, 0x9000, |_, _| false)
    }

    fn told(access: Option<Access>) -> Option<(u64, u8, Mode)> {
        access.map(|it| (it.address.with(&REGISTERS).unwrap(), it.bytes, it.mode))
    }

    #[test]
    fn the_finished_instruction_has_its_address() {
        let cases: [(&str, &[u8], _); 10] = [
            ("lock add [rip + 16], rax", &[0xf0, 0x48, 0x01, 0x05, 16, 0, 0, 0], Some((0x9010, 8, Mode::Atomic))),
            ("lock cmpxchg [rdi], rcx", &[0xf0, 0x48, 0x0f, 0xb1, 0x0f], Some((0x600, 8, Mode::Atomic))),
            ("xchg [rbx], al", &[0x86, 0x03], Some((0x400, 1, Mode::Atomic))),
            ("add [rdx + 4 * rcx - 4], eax", &[0x01, 0x44, 0x8a, 0xfc], Some((0x208, 4, Mode::Write))),
            ("cmp [rsi], eax", &[0x39, 0x06], Some((0x500, 4, Mode::Read))),
            ("addpd xmm0, [rax]", &[0x66, 0x0f, 0x58, 0x00], Some((0x100, 16, Mode::Read))),
            ("mov rax, [rax]", &[0x48, 0x8b, 0x00], None),
            ("lock or [rsp], 0", &[0xf0, 0x48, 0x83, 0x0c, 0x24, 0], None),
            ("mov fs:[rax], ebx", &[0x64, 0x89, 0x18], None),
            ("lea rax, [rbx + 8]", &[0x48, 0x8d, 0x43, 8], None),
        ];
        for (name, code, expected) in cases {
            let found = between(code, &[]);
            assert_eq!(told(found.finished), expected, "{name}");
            assert_eq!(usize::from(found.finished_length), expected.map_or(0, |_| code.len()), "{name}");
        }
    }

    #[test]
    fn a_load_that_is_stored_again_is_a_write() {
        let (load, add_and_store) = ([0x48, 0x8b, 0x03], [0x48, 0x01, 0xc8, 0x48, 0x89, 0x03]);
        assert_eq!(told(between(&load, &add_and_store).finished), Some((0x400, 8, Mode::Write)));
        let move_on_and_store = [0x48, 0x01, 0xcb, 0x48, 0x89, 0x03];
        assert_eq!(told(between(&load, &move_on_and_store).finished), Some((0x400, 8, Mode::Read)));
        assert_eq!(told(between(&[], &add_and_store[3..]).next), Some((0x400, 8, Mode::Write)));
        assert_eq!(between(&[], &load).next, None);
    }

    #[test]
    fn a_store_that_may_have_been_jumped_over_is_in_doubt() {
        let skipped_if_equal = between(&[0x74, 2, 0x89, 0x03], &[]).bypasses;
        assert!(rules_out(skipped_if_equal, 0) && !rules_out(skipped_if_equal, ZERO_FLAG));
        let before_a_loop = between(&[0x89, 0x03], &[0xff, 0xc9, 0x75, 0xfc]).bypasses;
        assert!(rules_out(before_a_loop, ZERO_FLAG) && !rules_out(before_a_loop, 0));
        let inside_a_constant = between(&[0xb8, 0, 0, 0x74, 2, 0x89, 0x03], &[]);
        assert_eq!(inside_a_constant.bypasses, 0);
    }

    /// A panic in the signal handler would end the program.
    #[test]
    fn any_bytes_have_suspects() {
        let mut state = 1_u128;
        for at in (0..=66).cycle().take(30_000) {
            let mut code = [0; 64];
            for part in code.chunks_mut(16) {
                state = state.wrapping_mul(0x2360_ed05_1fc6_5da4_4385_df64_9fcc_f645).wrapping_add(1);
                part.copy_from_slice(&state.to_be_bytes());
            }
            assert!(usize::from(suspects(&code, at, u64::MAX - 3, |_, _| false).finished_length) <= at);
        }
    }
}
