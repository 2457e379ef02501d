//! Which instructions are floating-point arithmetic.

use crate::Arithmetic;
use yaxpeax_x86::long_mode::{Instruction, Opcode, Opcode::*, Operand};

pub fn of(decoded: &Instruction) -> Option<Arithmetic> {
    if is_scalar(decoded.opcode()) {
        return Some(Arithmetic::Scalar);
    }
    match is_packed(decoded.opcode()).then(|| decoded.operand(0))? {
        Operand::Register { reg }
        | Operand::RegisterMaskMerge { reg, .. }
        | Operand::RegisterMaskMergeSae { reg, .. }
        | Operand::RegisterMaskMergeSaeNoround { reg, .. } => {
            Some(Arithmetic::Packed { bits: u16::from(reg.width()) * 8 })
        }
        _ => None,
    }
}

#[rustfmt::skip]
fn is_scalar(opcode: Opcode) -> bool {
    matches!(
        opcode,
        ADDSS | ADDSD | VADDSS | VADDSD | SUBSS | SUBSD | VSUBSS | VSUBSD | MULSS | MULSD | VMULSS | VMULSD | DIVSS
        | DIVSD | VDIVSS | VDIVSD | MINSS | MINSD | VMINSS | VMINSD | MAXSS | MAXSD | VMAXSS | VMAXSD | SQRTSS
        | SQRTSD | VSQRTSS | VSQRTSD | RCPSS | RSQRTSS | VRCPSS | VRSQRTSS | VRCP14SS | VRCP14SD | VRCP28SS | VRCP28SD
        | VRSQRT14SS | VRSQRT14SD | VRSQRT28SS | VRSQRT28SD | VFMADD132SS | VFMADD132SD | VFMADD213SS | VFMADD213SD
        | VFMADD231SS | VFMADD231SD | VFMSUB132SS | VFMSUB132SD | VFMSUB213SS | VFMSUB213SD | VFMSUB231SS
        | VFMSUB231SD | VFNMADD132SS | VFNMADD132SD | VFNMADD213SS | VFNMADD213SD | VFNMADD231SS | VFNMADD231SD
        | VFNMSUB132SS | VFNMSUB132SD | VFNMSUB213SS | VFNMSUB213SD | VFNMSUB231SS | VFNMSUB231SD | FADD | FADDP
        | FIADD | FSUB | FSUBP | FSUBR | FSUBRP | FISUB | FISUBR | FMUL | FMULP | FIMUL | FDIV | FDIVP | FDIVR
        | FDIVRP | FIDIV | FIDIVR | FSQRT
    )
}

#[rustfmt::skip]
fn is_packed(opcode: Opcode) -> bool {
    matches!(
        opcode,
        ADDPS | ADDPD | VADDPS | VADDPD | SUBPS | SUBPD | VSUBPS | VSUBPD | MULPS | MULPD | VMULPS | VMULPD | DIVPS
        | DIVPD | VDIVPS | VDIVPD | MINPS | MINPD | VMINPS | VMINPD | MAXPS | MAXPD | VMAXPS | VMAXPD | SQRTPS
        | SQRTPD | VSQRTPS | VSQRTPD | RCPPS | RSQRTPS | VRCPPS | VRSQRTPS | VRCP14PS | VRCP14PD | VRCP28PS | VRCP28PD
        | VRSQRT14PS | VRSQRT14PD | VRSQRT28PS | VRSQRT28PD | VFMADD132PS | VFMADD132PD | VFMADD213PS | VFMADD213PD
        | VFMADD231PS | VFMADD231PD | VFMSUB132PS | VFMSUB132PD | VFMSUB213PS | VFMSUB213PD | VFMSUB231PS
        | VFMSUB231PD | VFNMADD132PS | VFNMADD132PD | VFNMADD213PS | VFNMADD213PD | VFNMADD231PS | VFNMADD231PD
        | VFNMSUB132PS | VFNMSUB132PD | VFNMSUB213PS | VFNMSUB213PD | VFNMSUB231PS | VFNMSUB231PD | ADDSUBPS
        | ADDSUBPD | VADDSUBPS | VADDSUBPD | HADDPS | HADDPD | VHADDPS | VHADDPD | HSUBPS | HSUBPD | VHSUBPS | VHSUBPD
        | DPPS | DPPD | VDPPS | VDPPD | VFMADDSUB132PS | VFMADDSUB132PD | VFMADDSUB213PS | VFMADDSUB213PD
        | VFMADDSUB231PS | VFMADDSUB231PD | VFMSUBADD132PS | VFMSUBADD132PD | VFMSUBADD213PS | VFMSUBADD213PD
        | VFMSUBADD231PS | VFMSUBADD231PD
    )
}
