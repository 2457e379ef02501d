//! The [`Dataflow`] of the instructions that move, test and count.

use yaxpeax_x86::long_mode::{Opcode::*, Operand, RegSpec, register_class};

use super::accesses::address;
use super::decode_operands;
use super::effects::{RBP, RSP, general};
use crate::{Dataflow, Memory, Synchronization};

const RAX: u64 = 1;
const RDX: u64 = 2;
const FIRST_VECTOR: u8 = 16;
/// All but rbx, rbp, rsp and r12 to r15.
pub const CHANGED_BY_CALLS: u64 = 0xffff_ffff_0f37;

/// `None` for any other instruction, such as floating-point arithmetic. The flags are left out.
pub fn dataflow(code: &[u8]) -> Option<Dataflow> {
    let (decoded, _) = decode_operands(code)?;
    let only = |it| Some(Dataflow { synchronizes: Some(it), ..Dataflow::default() });
    let (first, second, is_locked) = (decoded.operand(0), decoded.operand(1), decoded.prefixes.lock());
    let is_attempt =
        decoded.opcode() == XCHG && first.is_memory() || matches!(decoded.opcode(), CMPXCHG | BTS) && is_locked;
    let (reads_first, writes_first) = match decoded.opcode() {
        NOP if code.starts_with(&[0xf3, 0x90]) => return only(Synchronization::Pause),
        MFENCE | LFENCE | SFENCE => return only(Synchronization::Fence),
        OR | ADD if is_locked && second == (Operand::ImmediateI8 { imm: 0 }) => return only(Synchronization::Fence),
        _ if is_attempt => (true, false),
        _ if is_locked => return None,
        opcode if opcode.is_jcc() || matches!(opcode, NOP | ENDBR64 | JMP) => return Some(Dataflow::default()),
        CWDE | CDQE => return Some(Dataflow { reads: RAX, writes: RAX, ..Dataflow::default() }),
        CDQ | CQO => return Some(Dataflow { reads: RAX, writes: RDX, ..Dataflow::default() }),
        XOR | PXOR | XORPS | XORPD if first == second => {
            let Operand::Register { reg } = first else { return None };
            return Some(Dataflow { writes: bit(reg)?, ..Dataflow::default() });
        }
        CMP | TEST | BT | UCOMISS | UCOMISD | COMISS | COMISD | VUCOMISS | VUCOMISD | VCOMISS | VCOMISD => {
            (true, false)
        }
        MOV | MOVZX | MOVSX | MOVSXD | LEA | MOVD | MOVQ | MOVSS | MOVSD | VMOVD | VMOVQ | VMOVSS | VMOVSD => {
            (false, true)
        }
        opcode if opcode.is_setcc() => (false, true),
        ADD | SUB | AND | OR | XOR | NOT | NEG | INC | DEC | SHL | SHR | SAR => (true, true),
        opcode if opcode.is_cmovcc() => (true, true),
        _ => return None,
    };
    let mut found = Dataflow::default();
    for position in 0..decoded.operand_count() {
        let (is_read, is_written) = if position == 0 { (reads_first, writes_first) } else { (true, false) };
        match decoded.operand(position) {
            Operand::Register { reg } => {
                found.reads |= if is_read { bit(reg)? } else { 0 };
                found.writes |= if is_written { bit(reg)? } else { 0 };
            }
            operand if operand.is_memory() => {
                let address = address(&operand, 0)?;
                found.reads |= address.registers();
                if decoded.opcode() != LEA {
                    let memory = match (address.base, address.index) {
                        (Some(RSP | RBP), None) => Memory::Frame { address, bytes: decoded.mem_size()?.bytes_size()? },
                        _ => Memory::Other,
                    };
                    (found.loads, found.stores) = (is_read.then_some(memory), is_written.then_some(memory));
                }
            }
            _ => {}
        }
    }
    if is_attempt {
        let offers = if let Operand::Register { reg } = second { bit(reg)? } else { 0 };
        found.synchronizes = Some(Synchronization::Attempt { offers });
        match decoded.opcode() {
            XCHG => found.writes = offers,
            CMPXCHG => (found.reads, found.writes) = (found.reads | RAX, RAX),
            _ => {}
        }
    }
    Some(found)
}

fn bit(register: RegSpec) -> Option<u64> {
    let vector = (register.class() == register_class::X).then(|| FIRST_VECTOR + register.num());
    vector.or_else(|| general(register)).map(|number| 1 << number)
}
