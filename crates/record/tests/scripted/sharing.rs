//! Which samples meet another thread at a cache line.

use omprun_format::read::Profile;
use omprun_format::vocabulary::{NodeKind, access_flag};
use omprun_record::store::tree::Label;
use omprun_record::{Interrupted, Sharing};

use crate::script::{Run, begin_region};

use code::*;
use omprun_unwind::arch::{INSTRUCTION_POINTER, REGISTERS};

/// Each has its operand's address in the first register. The flags in these tests say that the branch over the last was
/// taken.
#[cfg(target_arch = "x86_64")]
mod code {
    pub const NOP: [u8; 4] = [0x90; 4];
    pub const ADD: &[u8] = &[0x48, 0x01, 0x18];
    pub const LOCKED_ADD: &[u8] = &[0xf0, 0x48, 0x01, 0x18];
    pub const LOAD: &[u8] = &[0x48, 0x8b, 0x18];
    pub const SKIPPED_ADD: &[u8] = &[0x75, 3, 0x48, 0x01, 0x18];
}

#[cfg(target_arch = "aarch64")]
mod code {
    pub const NOP: [u8; 4] = 0xd503_201f_u32.to_le_bytes();
    pub const ADD: &[u8] = &0xf900_0001_u32.to_le_bytes();
    pub const LOCKED_ADD: &[u8] = &0xf821_001f_u32.to_le_bytes();
    pub const LOAD: &[u8] = &0xf940_0001_u32.to_le_bytes();
    pub const SKIPPED_ADD: &[u8] = &0xf900_0001_5400_0041_u64.to_le_bytes();
}

const PC: u64 = 0x40_1800;
const STATICS: u64 = 0x40_4000;
const HEAP: u64 = 0x7f12_3456_7000;
const PERIOD: u64 = 4_000_000;

/// A thread that is interrupted after this code, with this address in each register.
struct After(&'static [u8], u64);

impl Interrupted for After {
    fn registers(&self) -> [u64; REGISTERS] {
        std::array::from_fn(|register| if register == INSTRUCTION_POINTER { PC } else { self.1 })
    }

    fn flags(&self) -> u64 {
        0
    }

    fn read_code(&self, address: u64, into: &mut [u8]) -> bool {
        into.iter_mut().zip(NOP.iter().cycle()).for_each(|(to, from)| *to = *from);
        into[(PC - address) as usize - self.0.len()..][..self.0.len()].copy_from_slice(self.0);
        true
    }

    fn static_place(&self, address: u64) -> Option<(u32, u64)> {
        (STATICS..2 * STATICS).contains(&address).then(|| (1, address - 0x40_0000))
    }
}

fn play(team: usize, sample: impl Fn(u64, u64) -> Option<After>) -> Profile {
    play_with_lines_of(64, team, sample)
}

/// In each of 100 rounds, each thread in turn may be sampled. A thread always runs the same code.
fn play_with_lines_of(bytes: u64, team: usize, sample: impl Fn(u64, u64) -> Option<After>) -> Profile {
    let run = Run::new();
    let mut threads = run.threads(team);
    begin_region(&mut threads, "body");
    let store = &run.recording.store;
    let label = Label { kind: NodeKind::Frame, module: 1, address: 0x1800, function: 0x1700 };
    let node = store.tree.child(store.lost_context, label).unwrap();
    let mut all = Vec::from_iter(threads.iter().map(|thread| Sharing::new(store, &thread.records, bytes).unwrap()));
    for round in 0..100 {
        for (thread, sharing) in (0..).zip(&mut all) {
            sample(thread, round).inspect(|after| sharing.add(node, after, (round + 1) * PERIOD).unwrap());
        }
    }
    run.exit()
}

/// For each thread that met another: at the same bytes, and at others.
fn meetings(profile: &Profile) -> Vec<[u64; 2]> {
    profile.meetings.iter().map(|it| [it.same_bytes, it.other_bytes]).collect()
}

#[test]
fn neighbouring_words_are_told_from_one_word() {
    // A thread's first sample is not decoded, its second shows no hot line, and the earlier thread's third finds no post yet.
    let falsely = play(2, |thread, _| Some(After(ADD, STATICS + 8 * thread)));
    assert_eq!(meetings(&falsely), [[0, 98], [0, 97]]);
    let second = falsely.meetings[0];
    assert_eq!(
        (second.thread, second.access, second.module, second.address),
        (1, access_flag::WRITES | ADD.len() as u64, 1, 0x4008)
    );

    let truly = play(2, |_, _| Some(After(LOCKED_ADD, STATICS)));
    assert_eq!(meetings(&truly), [[98, 0], [97, 0]]);
    assert_eq!(truly.meetings[0].access, access_flag::WRITES | access_flag::ATOMIC | 4);
}

#[test]
fn a_reader_meets_a_writer_but_not_another_reader() {
    let mixed = play(2, |thread, _| Some(After([ADD, LOAD][thread as usize], STATICS + 8 * thread)));
    assert_eq!((meetings(&mixed), mixed.meetings[0].access), (vec![[0, 98]], LOAD.len() as u64));
    assert!(play(2, |thread, _| Some(After(LOAD, STATICS + 8 * thread))).meetings.is_empty());
}

#[test]
fn threads_that_keep_apart_never_meet() {
    let padded = play(2, |thread, _| Some(After(ADD, STATICS + 64 * thread)));
    let spread = play(2, |_, round| Some(After(LOCKED_ADD, HEAP + 64 * round)));
    let in_turn = play(2, |thread, round| (round / 50 == thread).then_some(After(ADD, STATICS + 8 * thread)));
    let skipped = play(2, |thread, _| Some(After(SKIPPED_ADD, STATICS + 8 * thread)));
    for (case, profile) in [padded, spread, in_turn, skipped].iter().enumerate() {
        assert_eq!(profile.meetings, [], "case {case}");
    }
}

#[test]
fn most_of_a_large_team_meet_their_neighbours() {
    let counts = meetings(&play(256, |thread, _| Some(After(ADD, HEAP + 8 * thread))));
    // Where two lines have one row of the board, the first thread of each finds the other line's posts.
    assert!(counts.len() >= 256 / 8 * 7 && counts.iter().all(|&[same, other]| same == 0 && other >= 97), "{counts:?}");
}

#[test]
fn an_address_outside_static_data_is_not_recorded() {
    let profile = play(2, |thread, _| Some(After(ADD, HEAP + 8 * thread)));
    assert!(profile.meetings.len() == 2 && profile.meetings.iter().all(|it| (it.module, it.address) == (0, 0)));
}

#[test]
fn a_longer_line_needs_more_padding() {
    let apart = |bytes| meetings(&play_with_lines_of(256, 2, |thread, _| Some(After(ADD, STATICS + bytes * thread))));
    assert_eq!(apart(0), [[98, 0], [97, 0]]);
    for bytes in [8, 64, 252] {
        assert_eq!(apart(bytes), [[0, 98], [0, 97]], "{bytes} bytes apart");
    }
    assert!(apart(256).is_empty());
}
