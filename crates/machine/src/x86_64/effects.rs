//! The [`Effect`]s of instructions.

use yaxpeax_x86::long_mode::{Instruction, Opcode::*, Operand, RegSpec, Segment, register_class};

use super::{decode_operands, flow};
use crate::{Effect, Flow, Sum};

/// By the number in an instruction's encoding.
const DWARF_NUMBERS: [u8; 16] = [0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15];
const RBX: u8 = 3;
pub(super) const RBP: u8 = 6;
pub(super) const RSP: u8 = 7;
/// rax, rdx, rcx, rsi, rdi and r11: all that instructions write without naming them, but for the three above.
const IMPLIED: [u8; 6] = [0, 1, 2, 4, 5, 11];
const WORD: i32 = 8;

/// Shows `apply` the effects of the instruction that `code` starts with, and returns its length and flow.
pub fn effects(code: &[u8], address: u64, mut apply: impl FnMut(Effect)) -> Option<(u8, Flow)> {
    let (decoded, length) = decode_operands(code)?;
    let flow = flow(&decoded, address.wrapping_add(length.into()));
    if matches!(flow, Flow::Next | Flow::Branch { .. }) && followed(&decoded, &mut apply).is_none() {
        clobbered(&decoded, |register| apply(Effect::Clobber(register)));
    }
    Some((length, flow))
}

/// `None`, with nothing applied, if the instruction is not one of those whose results can be told.
fn followed(decoded: &Instruction, apply: &mut impl FnMut(Effect)) -> Option<()> {
    let whole = |index| match decoded.operand(index) {
        Operand::Register { reg } if reg.class() == register_class::Q => general(reg),
        _ => None,
    };
    let place = |index| match decoded.segment_override_for_op(index) {
        Some(Segment::FS | Segment::GS) => None,
        _ => sum(decoded.operand(index)),
    };
    let top = |offset| Sum { register: RSP, offset };
    let moves_a_word = !decoded.prefixes.operand_size();
    match decoded.opcode() {
        MOV => apply(match (whole(0), whole(1)) {
            (Some(register), Some(source)) => Effect::Set { register, value: Sum { register: source, offset: 0 } },
            (Some(register), None) => Effect::Load { register, from: place(1)? },
            (None, register) if decoded.mem_size()?.bytes_size() == Some(8) => {
                Effect::Store { register, to: place(0)? }
            }
            _ => return None,
        }),
        LEA => apply(Effect::Set { register: whole(0)?, value: sum(decoded.operand(1))? }),
        opcode @ (ADD | SUB) => {
            let (register, amount) = (whole(0)?, constant(decoded.operand(1))?);
            let offset = if opcode == ADD { amount } else { amount.checked_neg()? };
            apply(Effect::Set { register, value: Sum { register, offset } });
        }
        PUSH | PUSHF if moves_a_word => {
            apply(Effect::Store { register: whole(0), to: top(-WORD) });
            apply(Effect::Set { register: RSP, value: top(-WORD) });
        }
        POP | POPF if moves_a_word => {
            apply(Effect::Set { register: RSP, value: top(WORD) });
            whole(0).into_iter().for_each(|register| apply(Effect::Load { register, from: top(-WORD) }));
        }
        LEAVE if moves_a_word => {
            apply(Effect::Set { register: RSP, value: Sum { register: RBP, offset: WORD } });
            apply(Effect::Load { register: RBP, from: top(-WORD) });
        }
        _ => return None,
    }
    Some(())
}

/// Errs on the side of naming too many.
pub(super) fn clobbered(decoded: &Instruction, mut clobber: impl FnMut(u8)) {
    let opcode = decoded.opcode();
    let written_operands = match opcode {
        CMP | TEST | BT | MUL | DIV | IDIV => 0,
        XCHG | XADD | MULX => 2,
        _ => 1,
    };
    for index in 0..written_operands {
        if let Operand::Register { reg } = decoded.operand(index) {
            general(reg).into_iter().for_each(&mut clobber);
        }
    }
    match opcode {
        PUSH | PUSHF | POP | POPF | ENTER | LEAVE => [RSP, RBP].into_iter().for_each(clobber),
        CPUID => IMPLIED.into_iter().chain([RBX]).for_each(clobber),
        IMUL if decoded.operand_count() > 1 => {}
        MUL | IMUL | DIV | IDIV | CBW | CWDE | CDQE | CWD | CDQ | CQO | LAHF | XLAT | MOVS | STOS | LODS | SCAS
        | CMPS | LOOP | LOOPZ | LOOPNZ | CMPXCHG | CMPXCHG8B | CMPXCHG16B | RDTSC | RDTSCP | RDPMC | RDPKRU | RDPRU
        | XGETBV | XBEGIN | SYSCALL | PCMPESTRI | PCMPISTRI | VPCMPESTRI | VPCMPISTRI => {
            IMPLIED.into_iter().for_each(clobber);
        }
        _ => {}
    }
}

/// The general register that this is, or is a part of.
pub(super) fn general(register: RegSpec) -> Option<u8> {
    let number = match register.class() {
        register_class::Q | register_class::D | register_class::W | register_class::RB => register.num(),
        // The last four are the second bytes of the first four.
        register_class::B => register.num() % 4,
        _ => return None,
    };
    DWARF_NUMBERS.get(usize::from(number)).copied()
}

fn sum(operand: Operand) -> Option<Sum> {
    let (base, offset) = match operand {
        Operand::MemDeref { base } => (base, 0),
        Operand::Disp { base, disp } => (base, disp),
        _ => return None,
    };
    Some(Sum { register: general(base).filter(|_| base.class() == register_class::Q)?, offset })
}

fn constant(operand: Operand) -> Option<i32> {
    match operand {
        Operand::ImmediateI8 { imm } => Some(imm.into()),
        Operand::ImmediateI32 { imm } => Some(imm),
        Operand::ImmediateI64 { imm } => imm.try_into().ok(),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    extern crate std;
    use std::vec::Vec;

    use super::*;
    use crate::Effect::{Clobber, Load, Set, Store};

    fn of(code: &[u8]) -> Vec<Effect> {
        let mut all = Vec::new();
        assert_eq!(effects(code, 0, |effect| all.push(effect)).map(|(length, _)| length.into()), Some(code.len()));
        all
    }

    #[test]
    fn what_moves_the_stack_is_followed() {
        let at = |register, offset| Sum { register, offset };
        let stack = |register, offset| Set { register: RSP, value: at(register, offset) };
        let cases: [(&str, &[u8], &[Effect]); 11] = [
            ("push r12", &[0x41, 0x54], &[Store { register: Some(12), to: at(RSP, -8) }, stack(RSP, -8)]),
            ("push 1", &[0x6a, 1], &[Store { register: None, to: at(RSP, -8) }, stack(RSP, -8)]),
            ("pop rbx", &[0x5b], &[stack(RSP, 8), Load { register: RBX, from: at(RSP, -8) }]),
            ("leave", &[0xc9], &[stack(RBP, 8), Load { register: RBP, from: at(RSP, -8) }]),
            ("sub rsp, -128", &[0x48, 0x83, 0xec, 0x80], &[stack(RSP, 128)]),
            ("sub rsp, 0x7080", &[0x48, 0x81, 0xec, 0x80, 0x70, 0, 0], &[stack(RSP, -0x7080)]),
            ("mov rsp, rbx", &[0x48, 0x89, 0xdc], &[stack(RBX, 0)]),
            ("lea rsp, [rsi - 16]", &[0x48, 0x8d, 0x66, 0xf0], &[stack(4, -16)]),
            ("mov [rsp], rdx", &[0x48, 0x89, 0x14, 0x24], &[Store { register: Some(1), to: at(RSP, 0) }]),
            ("mov rbp, [rsp + 8]", &[0x48, 0x8b, 0x6c, 0x24, 8], &[Load { register: RBP, from: at(RSP, 8) }]),
            ("cmp rsp, r11", &[0x4c, 0x39, 0xdc], &[]),
        ];
        for (name, code, expected) in cases {
            assert_eq!(of(code), expected, "{name}");
        }
    }

    #[test]
    fn any_other_write_loses_the_register() {
        let cases: [(&str, &[u8], u8); 11] = [
            ("and rsp, -4096", &[0x48, 0x81, 0xe4, 0, 0xf0, 0xff, 0xff], RSP),
            ("sub rsp, rax", &[0x48, 0x29, 0xc4], RSP),
            ("push ax", &[0x66, 0x50], RSP),
            ("mov ebx, ebp", &[0x89, 0xeb], RBX),
            ("mov bh, 1", &[0xb7, 1], RBX),
            ("mov bpl, 1", &[0x40, 0xb5, 1], RBP),
            ("mov rbx, fs:[rax]", &[0x64, 0x48, 0x8b, 0x18], RBX),
            ("vmovq rbx, xmm0", &[0xc4, 0xe1, 0xf9, 0x7e, 0xc3], RBX),
            ("xchg [rax], rbp", &[0x48, 0x87, 0x28], RBP),
            ("cpuid", &[0x0f, 0xa2], RBX),
            ("syscall", &[0x0f, 0x05], 11),
        ];
        for (name, code, register) in cases {
            let all = of(code);
            assert!(
                all.contains(&Clobber(register)) && all.iter().all(|it| matches!(it, Clobber(_))),
                "{name}: {all:?}"
            );
        }
    }

    /// A panic in the signal handler would end the program.
    #[test]
    fn any_bytes_name_only_general_registers() {
        let mut state = 1_u128;
        for _ in 0..300_000 {
            state = state.wrapping_mul(0x2360_ed05_1fc6_5da4_4385_df64_9fcc_f645).wrapping_add(1);
            effects(&state.to_be_bytes(), 0, |effect| assert!(!matches!(effect, Clobber(16..))));
        }
    }
}
