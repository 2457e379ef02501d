use super::*;
use crate::Effect::{Clobber, Load, Set, Store};
use crate::{Arithmetic, Effect, Memory, Mode, Sum, Synchronization};

extern crate std;
use std::vec::Vec;

fn code(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

fn at_0x100(word: u32) -> Instruction {
    decode(&word.to_le_bytes(), 0x100).unwrap()
}

#[test]
fn control_flow_is_read() {
    let cases = [
        ("mov x29, sp", 0x9100_03fd, Flow::Next),
        ("paciasp", 0xd503_233f, Flow::Next),
        ("bti c", 0xd503_245f, Flow::Nothing),
        ("b.ne .-16", 0x54ff_ff81, Flow::Branch { target: 0xf0 }),
        ("cbz w3, .+256", 0x3400_0803, Flow::Branch { target: 0x200 }),
        ("tbnz x1, #63, .-8", 0xb7ff_ffc1, Flow::Branch { target: 0xf8 }),
        ("b .+16", 0x1400_0004, Flow::Jump(Target::Direct(0x110))),
        ("br x3", 0xd61f_0060, Flow::Jump(Target::Computed)),
        ("bl .-16", 0x97ff_fffc, Flow::Call(Target::Direct(0xf0))),
        ("blraaz x3", 0xd63f_087f, Flow::Call(Target::Computed)),
        ("retaa", 0xd65f_0bff, Flow::Return),
        ("brk #1000", 0xd420_7d00, Flow::Trap),
    ];
    for (name, word, flow) in cases {
        assert_eq!(at_0x100(word).flow, flow, "{name}");
    }
    assert_eq!([decode(&[6; 4], 0), decode(&[0; 3], 0), decode(&[0; 4], 2)], [None; 3]);
}

#[test]
fn arithmetic_has_its_width() {
    let (scalar, scalable) = (Some(Arithmetic::Scalar), Some(Arithmetic::Scalable));
    let packed = |bits| Some(Arithmetic::Packed { bits });
    let cases = [
        ("fmadd d0, d1, d2, d3", 0x1f42_0c20, scalar),
        ("fsqrt s0, s1", 0x1e21_c020, scalar),
        ("fmul d0, d1, v2.d[1]", 0x5fc2_9820, scalar),
        ("fadda d0, p0, d0, z1.d", 0x65d8_2020, scalar),
        ("fadd v0.2s, v1.2s, v2.2s", 0x0e22_d420, packed(64)),
        ("fmla v0.2d, v1.2d, v2.d[0]", 0x4fc2_1020, packed(128)),
        ("fsqrt v0.2d, v1.2d", 0x6ee1_f820, packed(128)),
        ("fmla z0.d, p0/m, z1.d, z2.d", 0x65e2_0020, scalable),
        ("fmul z0.s, z1.s, z2.s", 0x6582_0820, scalable),
        ("fcmgt v0.2d, v1.2d, v2.2d", 0x6ee2_e420, None),
        ("add v0.4s, v1.4s, v2.4s", 0x4ea2_8420, None),
        ("fcvtzs z0.d, p0/m, z1.d", 0x65de_a020, None),
        ("fmov d0, d1", 0x1e60_4020, None),
    ];
    for (name, word, arithmetic) in cases {
        assert_eq!(at_0x100(word).arithmetic, arithmetic, "{name}");
    }
}

#[test]
fn the_parts_of_a_jump_through_a_table_are_read() {
    let cases = [
        ("cmp w0, #9", 0x7100_241f, TableClue::Limit { most: 9 }),
        ("add x1, x2, #40", 0x9100_a041, TableClue::Offset { register: 1, from: 2, amount: 40 }),
        ("ldrh w0, [x1, w0, uxtw #1]", 0x7860_5820, TableClue::Entry { table: 1, bytes: 2 }),
        ("adr x1, .+13", 0x3000_0061, TableClue::Address { register: 1, address: 0x10d }),
        ("add x0, x1, w0, sxth #2", 0x8b20_a820, TableClue::Scaled { origin: 1, shift: 2, is_signed: true }),
        ("add x9, x9, x8, lsl #2", 0x8b08_0929, TableClue::Scaled { origin: 9, shift: 2, is_signed: false }),
    ];
    for (name, word, clue) in cases {
        assert_eq!(at_0x100(word).table_clue, Some(clue), "{name}");
    }
}

#[test]
fn a_slot_is_found_by_the_load_from_it() {
    // adrp x16, the next page; ldr x17, [x16, #24]; add x16, x16, #24; then br x17 or blr x17
    let load = [0xb000_0010, 0xf940_0e11, 0x9100_6210];
    let entry = code(&[&load[..], &[0xd61f_0220]].concat());
    assert!((0..16).all(|offset| plt_slot(&entry, 0x4800, offset) == Some(0x5018)));
    assert!(calls_ending(&code(&[&load[..], &[0xd63f_0220]].concat()), 0x4810).eq([Target::Through { slot: 0x5018 }]));
    assert!(calls_ending(&code(&[0xd63f_0220]), 0x4810).eq([Target::Computed]));
    assert_eq!(calls_ending(&entry, 0x4810).count(), 0, "a jump is not a call");
}

#[test]
fn what_moves_the_stack_is_followed_and_any_other_write_loses_the_register() {
    let at = |register, offset| Sum { register, offset };
    let stack = |register, offset| Set { register: STACK_POINTER, value: at(register, offset) };
    let store = |register, offset| Store { register: Some(register), to: at(STACK_POINTER, offset) };
    let load = |register, base, offset| Load { register, from: at(base, offset) };
    let cases: [(&str, u32, &[Effect]); 15] = [
        ("stp x29, x30, [sp, #-32]!", 0xa9be_7bfd, &[store(29, -32), store(30, -24), stack(31, -32)]),
        ("ldr x30, [sp], #16", 0xf841_07fe, &[load(30, 31, 0), stack(31, 16)]),
        ("ldp x29, x30, [x29]", 0xa940_7bbd, &[load(30, 29, 8), load(29, 29, 0)]),
        ("ldp d8, d9, [sp], #64", 0x6cc4_27e8, &[stack(31, 64)]),
        ("sub sp, sp, #7, lsl #12", 0xd140_1fff, &[stack(31, -0x7000)]),
        ("mov sp, x29", 0x9100_03bf, &[stack(29, 0)]),
        ("cmp sp, x9", 0xeb29_63ff, &[]),
        ("ccmp x0, x1, #3, ne", 0xfa41_1003, &[]),
        ("and sp, x9, #-64", 0x927a_e53f, &[Clobber(31)]),
        ("sub sp, sp, x12", 0xcb2c_63ff, &[Clobber(31)]),
        ("addvl sp, sp, #-2", 0x043f_57df, &[Clobber(31)]),
        ("ldr w19, [sp]", 0xb940_03f3, &[Clobber(19)]),
        ("fmov x19, d0", 0x9e66_0013, &[Clobber(19)]),
        ("stxr w19, x0, [x1]", 0xc813_7c20, &[Clobber(19)]),
        ("cntd x19", 0x04e0_e3f3, &[Clobber(19)]),
    ];
    for (name, word, expected) in cases {
        let mut all = Vec::new();
        effects(&word.to_le_bytes(), 0, |effect| all.push(effect));
        assert_eq!(all, expected, "{name}");
    }
}

#[test]
fn an_access_has_its_address_before_and_after() {
    let registers = [0x100, 0x200, 3];
    let told =
        |access: Option<crate::Access>| access.map(|it| (it.address.with(&registers).unwrap(), it.bytes, it.mode));
    let cases = [
        ("ldaddal x2, x3, [x0]", 0xf8e2_0003, Some((0x100, 8, Mode::Atomic))),
        ("casb w3, w4, [x1]", 0x08a3_7c24, Some((0x200, 1, Mode::Atomic))),
        ("stlxr w3, w4, [x1]", 0x8803_fc24, Some((0x200, 4, Mode::Atomic))),
        ("str w3, [x1, x2, lsl #2]", 0xb822_7823, Some((0x20c, 4, Mode::Write))),
        ("ldp q0, q1, [x0, #-32]", 0xad7f_0400, Some((0xe0, 32, Mode::Read))),
        ("st1d z0.d, p0, [x0, x2, lsl #3]", 0xe5e2_4000, Some((0x118, 8, Mode::Write))),
        ("str x0, [sp, #8]", 0xf900_07e0, None),
        ("prfm pldl1keep, [x0]", 0xf980_0000, None),
    ];
    for (name, word, expected) in cases {
        let code = word_between_nops(word);
        assert_eq!(
            [told(suspects(&code, 4, 0, |_, _| false).next), told(suspects(&code, 8, 0, |_, _| false).finished)],
            [expected; 2],
            "{name}"
        );
    }
    let finished = |word| told(suspects(&word_between_nops(word), 8, 0, |_, _| false).finished);
    for (name, word, expected) in
        [("ldr x0, [x0]", 0xf940_0000, None), ("str d0, [x0], #8", 0xfc00_8400, Some((0xf8, 8, Mode::Write)))]
    {
        assert_eq!(finished(word), expected, "{name}");
    }
    // ldr x3, [x0]; add x3, x3, #1; str x3, [x0]
    let update = code(&[0xf940_0003, 0x9100_0463, 0xf900_0003]);
    assert_eq!(told(suspects(&update, 4, 0, |_, _| false).finished), Some((0x100, 8, Mode::Write)));
}

fn word_between_nops(word: u32) -> Vec<u8> {
    code(&[NOP, word, NOP])
}

#[test]
fn a_store_that_may_have_been_jumped_over_is_in_doubt() {
    const ZERO_FLAG: u64 = 1 << 30;
    // b.eq .+8; str x1, [x0]
    let by_flags = code(&[0x5400_0040, 0xf900_0001]);
    let bypasses = suspects(&by_flags, 8, 0, |_, _| false).bypasses;
    assert!(rules_out(bypasses, 0) && !rules_out(bypasses, ZERO_FLAG));
    // cbz x2, .+8; str x1, [x0]
    let by_register = code(&[0xb400_0042, 0xf900_0001]);
    assert!(!rules_out(suspects(&by_register, 8, 0, |_, _| false).bypasses, 0));
}

#[test]
fn each_form_of_an_atomic_exchange_is_an_attempt() {
    // swpa w1, w2, [x0]; stxr w3, w1, [x0]; cbnz w3, .-8
    let forms = code(&[0xb8a1_8002, 0x8803_7c01, 0x35ff_ffc3]);
    for found in
        [dataflow(&forms), dataflow(&forms[4..]), dataflow_of_helper("__aarch64_cas4_acq_rel")].map(Option::unwrap)
    {
        assert_eq!(
            (found.loads, found.synchronizes),
            (Some(Memory::Other), Some(Synchronization::Attempt { offers: 0b10 }))
        );
    }
    assert_eq!([past_retry(&forms, 0), past_retry(&forms[4..], 4)], [None, Some(12)]);
    assert_eq!(dataflow_of_helper("__aarch64_ldadd4_relax"), None);
}

/// A panic in the signal handler would end the program.
#[test]
fn any_words_can_be_decoded() {
    let mut state = 1_u128;
    for _ in 0..100_000 {
        state = state.wrapping_mul(0x2360_ed05_1fc6_5da4_4385_df64_9fcc_f645).wrapping_add(1);
        let (code, address) = (state.to_be_bytes(), u64::MAX - 3);
        effects(&code, address, |effect| assert!(!matches!(effect, Clobber(32..))));
        let _ = (
            decode(&code, address),
            dataflow(&code),
            calls_ending(&code, address),
            suspects(&code, 4, address, |_, _| false),
        );
    }
}

#[test]
fn a_sample_just_after_a_call_for_an_atomic_has_its_access() {
    const LDADD_AT_X1: u32 = 0xf820_0020;
    const RET: u32 = 0xd65f_03c0;
    let after = |call: u32, [fourth, fifth, last]: [u32; 3]| {
        // bti c; adrp x16; ldrb w16
        let callee = [0xd503_245f, 0x9000_0110, 0x3942_8210, fourth, fifth, last].map(u32::to_le_bytes);
        let read = |address, into: &mut [u8]| {
            into.copy_from_slice(callee.as_flattened());
            address == 0x1104
        };
        let found = suspects(&word_between_nops(call), 8, 0x1008, read).finished?;
        Some((found.address.base, found.bytes, found.mode))
    };
    let (call, cbz, mov_to_x1, store) = (0x9400_0040, 0x3400_0070, 0xaa00_03e1, 0xf900_0020);
    assert_eq!(after(call, [cbz, LDADD_AT_X1, RET]), Some((Some(1), 8, Mode::Atomic)));
    for others in [[cbz, store, RET], [mov_to_x1, LDADD_AT_X1, RET], [cbz, LDADD_AT_X1, cbz], [RET, LDADD_AT_X1, RET]] {
        assert_eq!(after(call, others), None, "{others:x?}");
    }
    assert_eq!(after(call + 1, [cbz, LDADD_AT_X1, RET]), None);
}
