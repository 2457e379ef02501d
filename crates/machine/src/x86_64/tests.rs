use super::*;
use crate::Arithmetic;

/// Decodes exactly these bytes, placed so that they end at 0x100.
fn whole(code: &[u8]) -> Instruction {
    let instruction = decode(code, 0x100 - code.len() as u64).unwrap();
    assert_eq!(usize::from(instruction.length), code.len(), "{code:x?}");
    instruction
}

#[test]
fn control_flow_is_read() {
    let cases: [(&[u8], Flow); 11] = [
        (&[0x48, 0x89, 0xe5], Flow::Next),
        (&[0x66, 0x90], Flow::Nothing),
        (&[0x66, 0x2e, 0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0], Flow::Nothing),
        (&[0xf3, 0x0f, 0x1e, 0xfa], Flow::Nothing),
        (&[0x75, 0xf0], Flow::Branch { target: 0xf0 }),
        (&[0x0f, 0x8c, 0, 1, 0, 0], Flow::Branch { target: 0x200 }),
        (&[0xeb, 0x10], Flow::Jump(Target::Direct(0x110))),
        (&[0xf2, 0xff, 0x25, 0x10, 0, 0, 0], Flow::Jump(Target::Through { slot: 0x110 })),
        (&[0x3e, 0xff, 0xe0], Flow::Jump(Target::Computed)),
        (&[0xf3, 0xc3], Flow::Return),
        (&[0x0f, 0x0b], Flow::Trap),
    ];
    for (code, flow) in cases {
        assert_eq!(whole(code).flow, flow, "{code:x?}");
    }
    assert_eq!(decode(&[0xe8, 0, 0], 0), None);
    assert_eq!(decode(&[0x06], 0), None);
}

#[test]
fn arithmetic_has_its_width() {
    let packed = |bits| Some(Arithmetic::Packed { bits });
    let cases: [(&str, &[u8], _); 8] = [
        ("addsd", &[0xf2, 0x0f, 0x58, 0xc1], Some(Arithmetic::Scalar)),
        ("fmulp", &[0xde, 0xc9], Some(Arithmetic::Scalar)),
        ("mulpd", &[0x66, 0x0f, 0x59, 0x00], packed(128)),
        ("vfmadd231pd ymm", &[0xc4, 0xe2, 0xf5, 0xb8, 0xc2], packed(256)),
        ("vaddpd zmm, masked", &[0x62, 0xf1, 0xf5, 0x49, 0x58, 0xc2], packed(512)),
        ("movapd", &[0x66, 0x0f, 0x28, 0xc1], None),
        ("xorpd", &[0x66, 0x0f, 0x57, 0xc0], None),
        ("paddd", &[0x66, 0x0f, 0xfe, 0xc1], None),
    ];
    for (name, code, arithmetic) in cases {
        assert_eq!(whole(code).arithmetic, arithmetic, "{name}");
    }
}

#[test]
fn the_parts_of_a_jump_through_a_table_are_read() {
    let address = TableClue::Address { register: 2, address: 0x110 };
    assert_eq!(whole(&[0x48, 0x8d, 0x15, 0x10, 0, 0, 0]).table_clue, Some(address));
    assert_eq!(whole(&[0x48, 0x01, 0xd0]).table_clue, Some(TableClue::Sum { registers: [2, 0] }));
    assert_eq!(whole(&[0xff, 0x24, 0xc5, 0, 0x20, 0, 0]).table_clue, Some(TableClue::Pointers { table: 0x2000 }));
}

#[test]
fn every_form_of_call_is_read_backwards() {
    assert!(calls_ending(&[0xe8, 0xf0, 0xff, 0xff, 0xff], 0x100).eq([Target::Direct(0xf0)]));
    assert!(calls_ending(&[0xff, 0x15, 0x10, 0, 0, 0], 0x100).eq([Target::Through { slot: 0x110 }]));
    let computed: [&[u8]; 7] = [
        &[0xff, 0xd4],
        &[0xff, 0x10],
        &[0xff, 0x50, 0x18],
        &[0xff, 0x14, 0xc3],
        &[0xff, 0x54, 0x24, 0x08],
        &[0xff, 0x90, 0, 1, 0, 0],
        &[0xff, 0x14, 0xc5, 0, 1, 0, 0],
    ];
    for code in computed {
        assert!(calls_ending(code, 0x100).eq([Target::Computed]), "{code:x?}");
    }
    assert_eq!(calls_ending(&[0xff, 0xe0], 0x100).count(), 0, "a jump is not a call");
}

/// A panic in the signal handler would end the program.
#[test]
fn any_bytes_can_be_decoded() {
    let mut state = 1_u128;
    for _ in 0..300_000 {
        state = state.wrapping_mul(0x2360_ed05_1fc6_5da4_4385_df64_9fcc_f645).wrapping_add(1);
        if let Some(instruction) = decode(&state.to_be_bytes(), u64::MAX - 3) {
            assert!((1..=15).contains(&instruction.length));
        }
    }
}
