//! With `omprun -t`, the events say what the accounts say, and when.

use std::collections::BTreeMap;

use omprun_format::read::Profile;
use omprun_format::read::timeline::{Instance, Stay};
use omprun_format::vocabulary::{GpuSource, NodeKind, Operation, Shortage};
use omprun_record::device::DeviceActivity;

use crate::script::{Run, START, Thread, begin_region, end_region, life, path};

const ALWAYS: std::ops::Range<u64> = 0..u64::MAX;
pub const AMPLE: u64 = 1 << 20;

fn name(profile: &Profile, thread: usize, node: u32) -> String {
    path(profile, profile.timeline.threads[thread].nodes[node as usize].into())
}

/// Such as `10..30 main;parallel(solve)`.
fn stays(profile: &Profile, thread: usize) -> Vec<String> {
    let text = |it: Stay| format!("{}..{} {}", it.start - START, it.end - START, name(profile, thread, it.node));
    profile.timeline.threads[thread].stays(ALWAYS).map(text).collect()
}

/// Likewise, after a dot for each instance around it, and with a `?` if it is not complete.
fn instances(profile: &Profile, thread: usize) -> Vec<String> {
    let text = |it: Instance| {
        let (dots, mark) = (".".repeat(it.depth as usize), if it.is_complete { "" } else { "?" });
        format!("{dots}{}..{} {}{mark}", it.start - START, it.end - START, name(profile, thread, it.node))
    };
    profile.timeline.threads[thread].instances(ALWAYS).map(text).collect()
}

/// Each node's time and each task's count are those of the accounts, and each stay is in its construct's instance.
#[track_caller]
pub fn assert_events_match_accounts(profile: &Profile, seed: u64) {
    assert!(!profile.timeline.is_damaged && profile.summed.is_none(), "seed {seed}");
    assert_eq!(profile.timeline.threads.len(), profile.threads.len());
    for (thread, log) in (0..).zip(&profile.timeline.threads) {
        let position = |node: u32| u64::from(log.nodes[node as usize]);
        let is_task = |node: u64| matches!(profile.nodes[node as usize].kind, NodeKind::Task | NodeKind::Target);
        let (stays, instances) = (Vec::from_iter(log.stays(ALWAYS)), Vec::from_iter(log.instances(ALWAYS)));
        let [mut found, mut expected] = [(); 2].map(|()| BTreeMap::<u64, [u64; 2]>::new());
        stays.iter().for_each(|it| found.entry(position(it.node)).or_default()[0] += it.end - it.start);
        for instance in instances.iter().filter(|it| it.is_complete && is_task(position(it.node))) {
            found.entry(position(instance.node)).or_default()[1] += 1;
        }
        for account in profile.accounts.iter().filter(|it| it.thread == thread) {
            let [time, count] = expected.entry(account.node).or_default();
            *time += account.time;
            *count += if is_task(account.node) { account.count } else { 0 };
        }
        expected.retain(|_, sums| *sums != [0; 2]);
        assert_eq!(found, expected, "thread {thread} with seed {seed}");
        assert_eq!((log.stay_count, log.summed_from), (stays.len(), None), "thread {thread} with seed {seed}");

        for stay in &stays {
            let lineage =
                std::iter::successors(Some(log.nodes[stay.node as usize]), |&it| profile.nodes[it as usize].parent);
            let construct = lineage.into_iter().find(|&it| profile.nodes[it as usize].kind.is_construct());
            let around = Vec::from_iter(instances.iter().filter(|it| it.start < stay.end && it.end > stay.start));
            assert!(
                (0..).zip(&around).all(|(depth, it)| it.depth == depth && it.start <= stay.start && it.end >= stay.end)
            );
            assert_eq!(around.last().map(|it| log.nodes[it.node as usize]), construct, "{stay:?} with seed {seed}");
        }
    }
}

/// A region of 30 ticks, and 10 of serial code.
fn step(run: &Run, threads: &mut [Thread]) {
    let team = begin_region(threads, "solve");
    run.pass(20);
    threads.iter_mut().for_each(Thread::end_body);
    run.pass(10);
    threads[0].join(team);
    run.pass(10);
}

#[test]
fn a_region_with_a_task_and_a_lock_wait_is_kept_event_by_event() {
    let run = Run::tracing(AMPLE);
    let mut threads = run.threads(2);
    run.at(10);
    let team = threads[0].fork("solve", 2);
    run.at(12);
    threads[0].begin_primary(2);
    let task = threads[0].create_task("leaf");
    run.at(15);
    threads[1].begin_worker(team, 1);
    run.at(20);
    threads[1].end_body();
    threads[0].begin_lock_wait(1);
    run.at(30);
    threads[1].begin_task(1, task);
    run.at(40);
    threads[1].end_task(1, false);
    run.at(50);
    threads[1].begin_task(1, task);
    run.at(2020);
    threads[0].end_lock_wait();
    threads[1].end_task(1, true);
    run.at(2030);
    threads[0].end_body();
    run.at(2040);
    threads[0].join(team);
    run.at(2100);

    let profile = run.exit();
    assert_events_match_accounts(&profile, 0);
    assert_eq!(instances(&profile, 0), ["10..2040 main;parallel(solve)"]);
    assert_eq!(
        instances(&profile, 1),
        [
            "10..2040 main;parallel(solve)",
            ".30..40 main;parallel(solve);body;task(leaf)?",
            ".50..2020 main;parallel(solve);body;task(leaf)"
        ]
    );
    assert_eq!(
        stays(&profile, 0),
        [
            "0..10 root",
            "10..12 main;parallel(solve);fork",
            "12..20 main;parallel(solve)",
            "20..2020 main;parallel(solve);body;mutex",
            "2020..2030 main;parallel(solve)",
            "2030..2040 main;parallel(solve);barrier",
            "2040..2100 root",
        ]
    );
    assert_eq!(stays(&profile, 1).last().unwrap(), "2040..2100 idle");
}

#[test]
fn a_worker_that_ends_at_the_last_barrier_has_done_its_part() {
    let run = Run::tracing(AMPLE);
    let mut threads = run.threads(3);
    begin_region(&mut threads, "solve");
    run.at(10);
    threads[1].end_body();
    run.at(15);
    threads[1..].iter_mut().for_each(|worker| _ = worker.events.end_life());
    run.at(20);
    let profile = run.exit();
    let expected = [["0..20 main;parallel(solve)?"], ["0..15 main;parallel(solve)"], ["0..15 main;parallel(solve)?"]];
    assert_eq!([0, 1, 2].map(|thread| instances(&profile, thread)), expected);
}

#[test]
fn any_range_has_the_stays_and_instances_that_overlap_it() {
    let run = Run::tracing(AMPLE);
    let mut threads = run.threads(2);
    let outer = begin_region(&mut threads[..1], "outer");
    (0..6000).for_each(|_| step(&run, &mut threads));
    end_region(&mut threads[..1], outer);
    let profile = run.exit();
    let log = &profile.timeline.threads[0];
    let (stays, instances) = (Vec::from_iter(log.stays(ALWAYS)), Vec::from_iter(log.instances(ALWAYS)));
    assert_eq!((stays.len(), instances.len()), (3 * 6000, 1 + 6000));
    assert!(instances.iter().all(|it| it.is_complete && it.end - it.start == [6000 * 40, 30][it.depth as usize]));
    // The first blocks are small, so these begin at each place near the ends of several.
    for start in (0..200).map(|it| START + 10 * it).chain((0..20).map(|it| 12_345 * it)) {
        let range = start..start + 1 + start % 1000;
        let overlaps = |start, end| start < range.end && end > range.start;
        assert!(log.stays(range.clone()).eq(stays.iter().copied().filter(|it| overlaps(it.start, it.end))));
        assert!(log.instances(range.clone()).eq(instances.iter().copied().filter(|it| overlaps(it.start, it.end))));
    }
}

#[test]
fn past_the_limit_the_events_end_and_the_spans_and_accounts_go_on() {
    for (run, cause) in [(Run::tracing(8000), Shortage::Limit), (Run::tracing(u64::MAX), Shortage::Room)] {
        let mut threads = run.threads(2);
        while run.killed().summed.is_none() {
            (0..10_000).for_each(|_| step(&run, &mut threads));
        }
        (0..10_000).for_each(|_| step(&run, &mut threads));
        threads.push(run.thread());
        step(&run, &mut threads);
        let profile = run.exit();
        let (summed, logs) = (profile.summed.unwrap(), &profile.timeline.threads);
        assert!(
            summed.cause == cause && summed.from > 10_000 && !profile.timeline.is_damaged && profile.losses.is_empty()
        );
        assert_eq!(logs.iter().map(|log| log.summed_from.unwrap()).min(), Some(summed.from));
        assert_eq!((logs[2].stay_count, life(&profile, 2)), (0, 40));
        for (thread, log) in logs.iter().enumerate().take(2) {
            assert_eq!(log.stays(ALWAYS).map(|it| it.end - it.start).sum::<u64>(), log.summed_from.unwrap() - START);
            let spans = profile.spans.iter().filter(|it| it.thread == thread as u64);
            assert_eq!([life(&profile, thread), spans.map(|it| it.end - it.start).sum()], [run.time(); 2]);
        }
    }
}

#[test]
fn a_pause_takes_no_room_and_the_events_go_on_inside_what_began_in_it() {
    let run = Run::tracing(1000);
    let mut threads = run.threads(2);
    let before = begin_region(&mut threads, "before");
    run.at(10);
    run.pause();
    end_region(&mut threads, before);
    for _ in 0..5000 {
        let team = begin_region(&mut threads, "unseen");
        end_region(&mut threads, team);
    }
    let during = begin_region(&mut threads, "during");
    let task = threads[1].create_task("leaf");
    threads[1].begin_task(1, task);
    run.at(30);
    threads[1].end_task(1, true);
    run.at(35);
    end_region(&mut threads, during);
    let profile = run.exit();
    assert_events_match_accounts(&profile, 0);
    let regions = ["0..10 main;parallel(before)", "10..35 main;parallel(during)"];
    assert_eq!(instances(&profile, 0), regions);
    assert_eq!(instances(&profile, 1), [regions[0], regions[1], ".10..30 main;parallel(during);body;task(leaf)"]);
}

#[test]
fn a_streams_kernels_and_transfers_are_kept_in_order_of_start() {
    let run = Run::tracing(AMPLE);
    let mut thread = run.thread();
    let mut carry_out = |operation, stream, span, bytes| {
        let launch = thread.events.launch(thread.caller(), operation);
        let (source, name) = (GpuSource::Cupti, b"");
        let activity =
            DeviceActivity { source, operation, device: 0, stream, name, bytes, grid: 0, block: 0, in_graph: false };
        run.recording.devices.record(&run.recording.store, launch, &activity, Some(span));
    };
    for round in (0..5000).rev() {
        carry_out(Operation::CopyIn, 1, 100 * round..100 * round + 10, round);
        carry_out(Operation::Kernel, 1, 100 * round + 10..100 * round + 90, 0);
    }
    carry_out(Operation::Kernel, 2, 7..9, 0);
    carry_out(Operation::Synchronize, 2, 9..20, 0);
    let profile = run.exit();
    let streams = Vec::from_iter(profile.timeline.streams.values());
    let facts = |stream: usize| Vec::from_iter(streams[stream].iter().map(|it| (it.start, it.end, it.bytes)));
    let expected = (0..5000).flat_map(|it| [(100 * it, 100 * it + 10, it), (100 * it + 10, 100 * it + 90, 0)]);
    assert_eq!((facts(0), facts(1)), (expected.collect(), vec![(7, 9, 0)]));
    for work in profile.device_work.iter().filter(|it| it.place >> 32 == 1) {
        let own = streams[0].iter().filter(|it| u64::from(it.node) == work.node);
        assert_eq!(own.map(|it| it.end - it.start).sum::<u64>(), work.device_ns);
    }
}
