//! Blocks of events give back what went in, and nothing in them harms the reader or the totals.

use omprun_format::blocks::{Change, DeviceEvent, Step};
use omprun_format::limits::MAX_DEPTH;
use omprun_format::read::{Builder, Extent, Profile, bytes_of, from_bytes, parse};
use omprun_format::record::{Changes, Node, Operations, Process, Record, Thread, Timeline};
use omprun_format::vocabulary::{Ending, GpuSource, NodeKind, Role};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

const ALWAYS: std::ops::Range<u64> = 0..u64::MAX;
const NODES: u32 = 300;
const STREAM: u64 = GpuSource::Cupti as u64;

/// One thread whose latest change was at `since`. A node's position is its id less one.
fn process(since: u64) -> Builder {
    let mut file = Builder::default();
    file.record(
        <Process>::KIND,
        Process { ending: Ending::Exit as u64, end: 1 << 50, ..Process::default() }.to_words(),
    );
    file.record(<Thread>::KIND, Thread { role: Role::Main as u64, since, ..Thread::default() }.to_words());
    for id in 1..=NODES.into() {
        let kind = if id == 1 { NodeKind::ProgramRoot } else { NodeKind::Task };
        file.record(<Node>::KIND, Node { id, parent: id - 1, kind: kind as u64, ..Node::default() }.to_words());
    }
    file
}

/// Tasks that begin every 100 ticks, and take 30.
fn tasks(count: u32) -> Builder {
    let task = |number: u32| {
        let (time, node) = (100 * u64::from(number), 2 + number.wrapping_mul(2_654_435_761) % (NODES - 1));
        let step = Step::Leave { levels: 1, is_complete: true };
        [Change { time, node, step: Step::Enter(node) }, Change { time: time + 30, node: 1, step }]
    };
    let mut file = process(100 * u64::from(count) - 70);
    file.changes(0, &Vec::from_iter((0..count).flat_map(task)));
    file
}

/// Reads it, and checks what every reader relies on.
fn whole(bytes: &[u8]) -> Profile {
    let profile = parse(bytes, Extent::Whole).unwrap();
    for log in &profile.timeline.threads {
        assert!(log.nodes.iter().all(|&node| (node as usize) < profile.nodes.len()));
        let stays = Vec::from_iter(log.stays(ALWAYS));
        assert!(stays.len() == log.stay_count && stays.is_sorted_by(|first, second| first.end <= second.start));
        assert!(stays.iter().all(|it| it.start < it.end && (it.node as usize) < log.nodes.len()));
        let mut ends = Vec::new();
        for instance in log.instances(ALWAYS) {
            assert!(ends.drain(instance.depth as usize..).all(|end| end <= instance.start));
            assert!(instance.start <= instance.end && ends.last().is_none_or(|&end| instance.end <= end));
            ends.push(instance.end);
        }
    }
    assert!(profile.timeline.streams.values().flatten().all(|it| it.start <= it.end && it.node < NODES));
    assert_eq!(from_bytes(bytes).unwrap(), Profile { timeline: Default::default(), ..profile.clone() });
    profile
}

fn any_step() -> impl Strategy<Value = Step> {
    let leave = (0..4_u32, any::<bool>()).prop_map(|(levels, is_complete)| Step::Leave { levels, is_complete });
    prop_oneof![1 => Just(Step::Stay), 3 => (1..=NODES).prop_map(Step::Enter), 2 => leave]
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, cases: 32, ..Config::default() })]

    #[test]
    fn changes_round_trip(steps in prop::collection::vec((0..34_u32, 1..5_u32, any_step()), 1..2500)) {
        let mut time = 0;
        let changes = Vec::from_iter(steps.into_iter().map(|(bits, node, step)| {
            time += 1 << bits;
            Change { time, node, step }
        }));
        let mut file = process(time);
        let profile = whole(&file.changes(0, &changes).packed().unwrap());
        let log = &profile.timeline.threads[0];
        let found = log.stays(ALWAYS).map(|it| (it.start, it.end, log.nodes[it.node as usize] + 1));
        prop_assert!(found.eq(changes.windows(2).map(|pair| (pair[0].time, pair[1].time, pair[0].node))));
        let entered = changes.iter().filter(|it| matches!(it.step, Step::Enter(_))).map(|it| it.time);
        prop_assert!(log.instances(ALWAYS).map(|it| it.start).eq(entered));
        prop_assert!(!profile.timeline.is_damaged && profile == whole(&file.journal()));
    }

    #[test]
    fn operations_round_trip(facts in prop::collection::vec((0..1_u64 << 45, 0..1_u64 << 20, 1..4_u32, any::<u64>()), 1..1000)) {
        let event = |(start, length, node, bytes)| DeviceEvent { start, end: start + length, node, bytes };
        let mut events = Vec::from_iter(facts.into_iter().map(event));
        let profile = whole(&process(0).operations(STREAM, &events).packed().unwrap());
        events.sort_by_key(|it| it.start);
        events.iter_mut().for_each(|it| it.node -= 1);
        prop_assert_eq!(&profile.timeline.streams[&STREAM], &events);
    }

    /// A journal has no checksums.
    #[test]
    fn changed_bytes_in_a_journals_blocks_do_no_harm(flips in prop::collection::vec((0..9000_usize, any::<u8>()), 1..6)) {
        let mut bytes = tasks(2000).journal();
        let end = bytes.iter().rposition(|&byte| byte != 0).unwrap();
        flips.into_iter().for_each(|(from_end, flip)| bytes[end - from_end] ^= flip);
        whole(&bytes);
    }

    #[test]
    fn forged_blocks_do_no_harm(words in prop::collection::vec(any::<u64>(), 0..200), mask in any::<u64>()) {
        let mut file = process(5);
        file.record(<Timeline>::KIND, [mask % 3; 4]);
        for (kind, owner) in [(<Changes>::KIND, 0), (<Operations>::KIND, STREAM), (<Changes>::KIND, 7)] {
            let content = words.iter().map(|word| word & mask & mask.rotate_left(8));
            file.record(kind, Vec::from_iter([owner, 0, u64::MAX].into_iter().chain(content)));
        }
        whole(&file.journal());
    }
}

#[test]
fn damage_to_packed_events_ends_them_and_leaves_the_totals_whole() {
    let bytes = tasks(40_000).packed().unwrap();
    let intact = whole(&bytes);
    let mut changed = bytes.clone();
    changed[bytes.len() / 2] ^= 1;
    for damaged in [&changed[..], &bytes[..bytes.len() / 2]] {
        let profile = whole(damaged);
        let log = &profile.timeline.threads[0];
        assert!(profile.is_complete() && profile.timeline.is_damaged && log.stay_count > 0);
        assert!(log.stays(ALWAYS).eq(intact.timeline.threads[0].stays(0..log.summed_from.unwrap())));
    }
}

#[test]
fn instances_that_nest_without_end_are_cut_off() {
    let changes = Vec::from_iter((1..30_000).map(|time| Change { time, node: 2, step: Step::Enter(2) }));
    let profile = whole(&process(29_999).changes(0, &changes).journal());
    assert_eq!(profile.timeline.threads[0].summed_from, Some(MAX_DEPTH.into()));
    assert!(profile.timeline.is_damaged);
}

#[test]
fn a_file_is_read_without_its_events_if_they_are_not_wanted() {
    let path = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("events-{}", std::process::id()));
    let (file, rest) = (tasks(40_000), process(0).journal().len());
    let journal = file.journal();
    for bytes in [&file.packed().unwrap(), &journal, &journal[..journal.len() - 20]] {
        std::fs::write(&path, bytes).unwrap();
        let part = bytes_of(&path, Extent::WithoutEvents).unwrap();
        assert!(part.len() <= rest + 8192 && bytes.len() > 40_000, "{} of {} bytes", part.len(), bytes.len());
        assert_eq!(from_bytes(&part).unwrap(), from_bytes(bytes).unwrap());
    }
    std::fs::remove_file(path).unwrap();
}

/// The fixtures are real: tests/programs/timeline/steps.c with `-t`, as `all 100`, and as `regions 1200` from a release that
/// kept only spans.
#[test]
fn version_1_files_open_with_their_events_or_their_spans() {
    let open = |name| whole(&std::fs::read(format!("{}/tests/fixtures/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap());
    let (profile, summed) = (open("version-1-events.omprun"), open("version-1-summed.omprun"));
    let instances = profile.timeline.threads.iter().flat_map(|log| log.instances(ALWAYS));
    assert_eq!(instances.filter(|it| it.is_complete).count(), 2 * (100 + 3 + 2 * 10) + 100);
    assert_eq!((summed.timeline, summed.summed), Default::default());
    assert!(summed.spans.len() > 4000 && !profile.timeline.is_damaged);
}
