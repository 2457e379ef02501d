//! Both containers give back what went in, and what is left of it after damage.

use omprun_format::event::{ParseError, Rate, Sampled};
use omprun_format::limits::{MAX_DEPTH, MAX_THREADS};
use omprun_format::packed::{self, FRAME_MAX_BYTES};
use omprun_format::read::{Builder, Damage, Error, Profile, from_bytes, from_file};
use omprun_format::record::{Account, Mailbox, Node, Process, Record, Samples, Thread};
use omprun_format::vocabulary::{Ending, NodeKind, Role, Topic};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

fn node(id: u64, parent: u64, kind: NodeKind) -> [u64; 5] {
    Node { id, parent, kind: kind as u64, module: 0, address: id * 16 }.to_words()
}

/// One thread, and for each sample a frame under an earlier node.
fn measurement(samples: &[(u16, u32)]) -> Builder {
    let mut file = Builder::default();
    file.record(
        <Process>::KIND,
        Process { pid: 7, ending: Ending::Exit as u64, end: 1000, ..Process::default() }.to_words(),
    );
    file.text(Topic::Command, 0, "./app\0größe 3\0".as_bytes());
    file.record(<Thread>::KIND, Thread { role: Role::Main as u64, ..Thread::default() }.to_words());
    file.record(<Node>::KIND, node(1, 0, NodeKind::ProgramRoot));
    for (id, &(parent, cpu_ns)) in (2..).zip(samples) {
        file.record(<Node>::KIND, node(id, 1 + u64::from(parent) % (id - 1), NodeKind::Frame));
        file.record(
            <Samples>::KIND,
            Samples { node: id, count: 1, cpu_ns: cpu_ns.into(), ..Samples::default() }.to_words(),
        );
    }
    file
}

fn large() -> Builder {
    measurement(&(0..20_000u32).map(|n| ((n * 7919) as u16, n.wrapping_mul(2_654_435_761))).collect::<Vec<_>>())
}

fn cpu_ns(profile: &Profile) -> u64 {
    profile.samples.iter().map(|samples| samples.cpu_ns).sum()
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, cases: 64, ..Config::default() })]

    #[test]
    fn both_containers_round_trip(samples in prop::collection::vec(any::<(u16, u32)>(), 0..300)) {
        let file = measurement(&samples);
        let profile = from_bytes(&file.packed().unwrap()).unwrap();
        prop_assert!(profile.is_complete());
        prop_assert_eq!(&profile.command, &["./app", "größe 3"]);
        prop_assert_eq!(cpu_ns(&profile), samples.iter().map(|it| u64::from(it.1)).sum::<u64>());
        prop_assert_eq!(profile, from_bytes(&file.journal()).unwrap());
    }

    #[test]
    fn a_changed_byte_is_never_taken_for_data(place in any::<prop::sample::Index>(), flip in 1..=255u8) {
        let mut bytes = measurement(&[(0, 5), (1, 6), (1, 7)]).packed().unwrap();
        let whole = from_bytes(&bytes).unwrap();
        *place.get_mut(&mut bytes) ^= flip;
        if let Ok(profile) = from_bytes(&bytes) {
            prop_assert!(profile == whole || !profile.is_complete());
            prop_assert!(profile.samples.iter().all(|samples| whole.samples.contains(samples)));
        }
    }

    #[test]
    fn forged_records_leave_no_dangling_reference(
        records in prop::collection::vec((3..22u16, prop::collection::vec(prop_oneof![0..6u64, any::<u64>()], 0..16)), 0..60)
    ) {
        let mut file = measurement(&[(0, 5), (1, 6)]);
        for (kind, words) in records {
            file.record(kind, words);
        }
        let profile = from_bytes(&file.journal()).unwrap();
        let resolves = |thread, node| thread < profile.threads.len() as u64 && node < profile.nodes.len() as u64;
        prop_assert!(profile.samples.iter().all(|it| resolves(it.thread, it.node)));
        prop_assert!(profile.accounts.iter().all(|it| resolves(it.thread, it.node)));
        prop_assert!((0..).zip(&profile.nodes).all(|(position, node)| node.parent.is_none_or(|parent| parent < position)));
    }
}

#[test]
fn a_truncated_file_gives_its_whole_frames() {
    let bytes = large().packed().unwrap();
    let (whole, part) = (from_bytes(&bytes).unwrap(), from_bytes(&bytes[..bytes.len() * 3 / 4]).unwrap());
    assert_eq!(part.damage, Damage { truncated: true, ..Damage::default() });
    assert!((5000..20_000).contains(&part.samples.len()), "{}", part.samples.len());
    assert!(whole.samples.starts_with(&part.samples));
}

#[test]
fn a_damaged_frame_costs_only_itself() {
    let mut bytes = large().packed().unwrap();
    let place = bytes.len() * 3 / 4;
    bytes[place] ^= 0x55;
    let profile = from_bytes(&bytes).unwrap();
    assert_eq!(profile.damage, Damage { bad_stretches: 1, ..Damage::default() });
    assert!((15_000..20_000).contains(&profile.samples.len()), "{}", profile.samples.len());
}

#[test]
fn unknown_kinds_and_trailing_words_are_skipped() {
    let mut file = measurement(&[(0, 5)]);
    file.record(999, [1, 2, 3])
        .record(<Samples>::KIND, [0, 2, 1, 6, 0, 0, 41, 42])
        .record(<Samples>::KIND, [0, 2, 1, 7]);
    let profile = from_bytes(&file.packed().unwrap()).unwrap();
    assert!(profile.is_complete());
    assert_eq!(cpu_ns(&profile), 18);
}

#[test]
fn a_killed_workers_wait_ends_where_its_region_did() {
    let mut file = Builder::default();
    file.record(<Process>::KIND, Process { span_ticks: 2, span_ns: 1, ..Process::default() }.to_words());
    file.record(<Node>::KIND, node(1, 0, NodeKind::ProgramRoot)).record(<Node>::KIND, node(2, 0, NodeKind::Idle));
    file.record(<Node>::KIND, node(3, 1, NodeKind::BarrierWait));
    file.record(<Thread>::KIND, Thread { open_node: 1, since: 400, last_seen: 1000, ..Thread::default() }.to_words());
    file.record(<Thread>::KIND, Thread { index: 1, open_node: 3, since: 100, ..Thread::default() }.to_words());
    file.record(<Mailbox>::KIND, [1, 400]);
    // The first has been released from the instance that it is in, and the second only from the one before.
    for (index, instance) in [(2, 7), (3, 8)] {
        let thread = Thread { index, open_node: 3, since: 100, instance, ..Thread::default() };
        file.record(<Thread>::KIND, thread.to_words()).record(<Mailbox>::KIND, [index, 400, 7]);
    }
    let profile = from_bytes(&file.journal()).unwrap();
    assert_eq!((profile.ending, profile.process.end), (Ending::Unfinished, 500));
    let account = |thread, node, time| Account { thread, node, time, ..Account::default() };
    assert_eq!(profile.accounts[..3], [account(0, 0, 300), account(1, 2, 150), account(1, 1, 300)]);
    assert_eq!(profile.accounts[3..], [account(2, 2, 150), account(2, 1, 300), account(3, 2, 450)]);
}

#[test]
fn other_files_and_newer_versions_are_refused() {
    assert!(matches!(from_bytes(b"int main() {}"), Err(Error::NotAMeasurement)));
    assert!(matches!(from_bytes(b""), Err(Error::NothingIntact)));
    let (mut packed, mut journal) = (measurement(&[]).packed().unwrap(), measurement(&[]).journal());
    (packed[packed::MAGIC.len()], journal[8]) = (2, 2);
    assert!(matches!(from_bytes(&packed), Err(Error::NewerVersion(2))));
    assert!(matches!(from_bytes(&journal), Err(Error::NewerVersion(2))));
}

#[test]
fn input_past_a_limit_is_refused() {
    let limit = |bytes: &[u8]| match from_bytes(bytes) {
        Err(Error::PastLimit { what, .. }) => what,
        other => panic!("{other:?}"),
    };
    let bomb = [&packed::preamble()[..], &zstd::bulk::compress(&vec![0; 100 * FRAME_MAX_BYTES], 1).unwrap()].concat();
    assert_eq!(limit(&bomb), "bytes in a frame");

    let mut deep = measurement(&[]);
    (2..u64::from(MAX_DEPTH) + 3).for_each(|id| _ = deep.record(<Node>::KIND, node(id, id - 1, NodeKind::Frame)));
    assert_eq!(limit(&deep.journal()), "frames in a path");

    let mut crowded = measurement(&[]);
    (0..MAX_THREADS as u64).for_each(|index| _ = crowded.record(<Thread>::KIND, [index]));
    assert_eq!(limit(&crowded.journal()), "threads");
}

#[test]
fn events_parse_as_users_type_them() {
    let parsed = |text| Sampled::parse(text).map(|it| (it.event.name, it.rate, it.period_ns()));
    assert_eq!(parsed("CPUTIME@5000"), Ok(("cputime", Rate::Period(5000), 5_000_000)));
    assert_eq!(parsed("Task-Clock@F2000"), Ok(("task-clock", Rate::Hertz(2000), 500_000)));
    assert_eq!(parsed("cpu-cycles"), Ok(("cycles", Rate::Hertz(250), 4_000_000)));
    assert_eq!(parsed("cputime@1"), Err(ParseError::RateOutOfRange));
    assert_eq!(parsed("cputime@5ms"), Err(ParseError::MalformedRate));
    assert_eq!(parsed("cpu"), Err(ParseError::UnknownEvent));
}

/// The fixtures are real: tests/programs/known/tasks.c with `-t` on two threads, once to its end and once killed.
#[test]
fn version_1_files_still_open_whole() {
    let summary = |name: &str| {
        let profile = from_file(format!("{}/tests/fixtures/{name}", env!("CARGO_MANIFEST_DIR")).as_ref()).unwrap();
        assert_eq!(profile.damage, Damage::default());
        let wall_ns: u64 = profile.accounts.iter().map(|account| account.time).sum();
        (profile.ending, profile.nodes.len(), profile.spans.len(), cpu_ns(&profile), wall_ns)
    };
    assert_eq!(summary("version-1.omprun"), (Ending::Exit, 35, 34, 336_849_705, 357_686_076));
    assert_eq!(summary("version-1.journal"), (Ending::Unfinished, 28, 23, 222_612_857, 235_738_237));
}
