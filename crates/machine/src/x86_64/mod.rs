//! x86-64, decoded by `yaxpeax-x86`.

mod accesses;
mod arithmetic;
mod dataflow;
mod effects;
#[cfg(test)]
mod tests;

use crate::{Flow, Instruction, TableClue, Target};
use yaxpeax_arch::LengthedInstruction;
use yaxpeax_x86::long_mode::{self, InstDecoder, Opcode, Operand, RegSpec};

pub use accesses::{rules_out, suspects};
pub use dataflow::{CHANGED_BY_CALLS, dataflow};
pub use effects::effects;

/// Without prefixes, which change neither where a call ends nor where it goes.
const LONGEST_CALL: usize = 7;

/// The instruction that `code` starts with, which is at `address`. `None` if it is invalid or cut short.
pub fn decode(code: &[u8], address: u64) -> Option<Instruction> {
    let (decoded, length) = decode_operands(code)?;
    let end = address.wrapping_add(length.into());
    Some(Instruction {
        length,
        flow: flow(&decoded, end),
        arithmetic: arithmetic::of(&decoded),
        table_clue: table_clue(&decoded, end),
    })
}

/// Where the calls go that `code` could end with; `end` is the address after its last byte. Instructions vary in
/// length, so reading backwards can give several answers, or one where the code has no call.
pub fn calls_ending(code: &[u8], end: u64) -> impl Iterator<Item = Target> {
    (2..=code.len().min(LONGEST_CALL)).filter_map(move |length| {
        let instruction = decode(&code[code.len() - length..], end.wrapping_sub(length as u64))?;
        match instruction.flow {
            Flow::Call(target) if usize::from(instruction.length) == length => Some(target),
            _ => None,
        }
    })
}

/// The decoder's own description, and the length.
fn decode_operands(code: &[u8]) -> Option<(long_mode::Instruction, u8)> {
    let decoded = InstDecoder::default().decode_slice(code).ok()?;
    let length = u8::try_from(decoded.len().to_const()).ok().filter(|&length| length != 0)?;
    Some((decoded, length))
}

fn flow(decoded: &long_mode::Instruction, end: u64) -> Flow {
    use Opcode::*;
    match decoded.opcode() {
        CALL => Flow::Call(target(decoded, end)),
        JMP => Flow::Jump(target(decoded, end)),
        RETURN | RETF | IRET | IRETD | IRETQ | JMPF => Flow::Return,
        UD0 | UD1 | UD2 | HLT | INT => Flow::Trap,
        NOP | ENDBR64 => Flow::Nothing,
        opcode if opcode.is_jcc() || matches!(opcode, LOOP | LOOPZ | LOOPNZ | JRCXZ | JECXZ | XBEGIN) => {
            match target(decoded, end) {
                Target::Direct(target) => Flow::Branch { target },
                _ => Flow::Next,
            }
        }
        _ => Flow::Next,
    }
}

fn target(decoded: &long_mode::Instruction, end: u64) -> Target {
    match decoded.operand(0) {
        Operand::ImmediateI8 { imm } => Target::Direct(end.wrapping_add_signed(imm.into())),
        Operand::ImmediateI32 { imm } => Target::Direct(end.wrapping_add_signed(imm.into())),
        operand => fixed_address(&operand, end).map_or(Target::Computed, |slot| Target::Through { slot }),
    }
}

fn fixed_address(operand: &Operand, end: u64) -> Option<u64> {
    match *operand {
        Operand::Disp { base: RegSpec::RIP, disp } => Some(end.wrapping_add_signed(disp.into())),
        Operand::MemDeref { base: RegSpec::RIP } => Some(end),
        _ => None,
    }
}

fn table_clue(decoded: &long_mode::Instruction, end: u64) -> Option<TableClue> {
    let pointers = |operand| match operand {
        Operand::MemIndexScaleDisp { scale: 8, disp, .. } => Some(TableClue::Pointers { table: disp.try_into().ok()? }),
        _ => None,
    };
    let register = |index| match decoded.operand(index) {
        Operand::Register { reg } => Some(reg.num()),
        _ => None,
    };
    match decoded.opcode() {
        Opcode::LEA => match decoded.operand(1) {
            Operand::MemBaseIndexScale { base, index, scale: 1 } => {
                Some(TableClue::Sum { registers: [base.num(), index.num()] })
            }
            source => Some(TableClue::Address { address: fixed_address(&source, end)?, register: register(0)? }),
        },
        Opcode::ADD => Some(TableClue::Sum { registers: [register(1)?, register(0)?] }),
        Opcode::JMP => pointers(decoded.operand(0)),
        Opcode::MOV => pointers(decoded.operand(1)),
        _ => None,
    }
}
