use omprun_format::vocabulary::{Loss, NodeKind};
use omprun_record::Hint;

use crate::script::{Run, assert_accounts, assert_paths, begin_region, by_path, end_region, life, path};
use crate::stack::address_of;

const REGION: &str = "main;parallel(solve)";
const FORK: &str = "main;parallel(solve);fork";
const CLOSING: &str = "main;parallel(solve);barrier";

#[test]
fn a_team_of_256_with_unequal_shares() {
    const SIZE: usize = 256;
    let run = Run::new();
    let mut threads = run.threads(SIZE);
    run.at(1000);
    let team = threads[0].fork("solve", SIZE);
    run.at(1010);
    threads[0].begin_primary(SIZE);
    (1..SIZE).for_each(|index| threads[index].begin_worker(team, index));
    let share = |index: usize| 100 * (index as u64 + 1);
    for (index, thread) in threads.iter_mut().enumerate() {
        run.at(1010 + share(index));
        thread.end_body();
    }
    let longest = share(SIZE - 1);
    run.at(1010 + longest + 5);
    threads[0].join(team);
    run.at(run.time() + 300);

    let profile = run.exit();
    for index in 0..SIZE {
        let outside = (if index == 0 { "root" } else { "idle" }, 1300);
        let waited = longest - share(index) + 5;
        assert_accounts(&profile, index, &[outside, (FORK, 10), (REGION, share(index)), (CLOSING, waited)]);
    }
    let ([barrier], [region]) = (&profile.barriers[..], &profile.regions[..]) else { panic!("{profile:#?}") };
    let imbalance: u64 = (0..SIZE).map(|index| longest - share(index)).sum();
    assert_eq!((barrier.imbalance, barrier.uneven, barrier.scheduling), (imbalance, imbalance, 256 * 15));
    assert_eq!((region.instances, region.time, region.largest_team), (1, longest + 15, 256));
    assert_eq!(profile.process.peak_workers, 255);
}

#[test]
fn each_interval_has_its_own_slowest_thread() {
    let run = Run::new();
    let mut threads = run.threads(2);
    let team = begin_region(&mut threads, "solve");
    // More intervals than a worker has reports, and the threads' totals are equal.
    for interval in 0..10 {
        let (fast, slow) = (interval % 2, 1 - interval % 2);
        run.at(run.time() + 30);
        threads[fast].begin_barrier();
        run.at(run.time() + 70);
        threads[slow].begin_barrier();
        threads.iter_mut().rev().for_each(|thread| thread.events.end_barrier());
    }
    end_region(&mut threads, team);

    let profile = run.exit();
    let inner = "main;parallel(solve);body;barrier";
    (0..2).for_each(|thread| assert_accounts(&profile, thread, &[(REGION, 650), (inner, 350)]));
    assert_paths(by_path(&profile, profile.barriers.iter().map(|it| (it.node, it.imbalance))), &[(inner, 700)]);
}

#[test]
fn a_nested_team_is_work_to_the_outer_one() {
    let run = Run::new();
    let mut threads = run.threads(3);
    let outer = begin_region(&mut threads[..2], "solve");
    run.at(100);
    threads[0].end_body();
    threads[1].call("part");
    let inner = begin_region(&mut threads[1..], "inner");
    run.at(150);
    threads[1].end_body();
    run.at(400);
    threads[2].end_body();
    threads[1].join(inner);
    threads[1].back(1).end_body();
    threads[0].join(outer);
    run.at(420);

    let profile = run.exit();
    let nested = "main;parallel(solve);body;part;parallel(inner)";
    assert_accounts(&profile, 0, &[(REGION, 100), (CLOSING, 300), ("root", 20)]);
    assert_accounts(&profile, 1, &[(REGION, 100), (nested, 50), (&format!("{nested};barrier"), 250), ("idle", 20)]);
    assert_accounts(&profile, 2, &[(nested, 300), ("idle", 120)]);
    let imbalance = by_path(&profile, profile.barriers.iter().map(|it| (it.node, it.imbalance)));
    assert_paths(imbalance, &[(CLOSING, 300), (&format!("{nested};barrier"), 250)]);
    assert_eq!(profile.process.peak_workers, 2);
}

#[test]
fn a_worker_that_hears_late_of_the_end_was_idle_from_the_end() {
    let run = Run::new();
    let mut threads = run.threads(2);
    for (start, tells_worker) in [(0, true), (1000, false), (2000, false)] {
        run.at(start);
        let team = begin_region(&mut threads, "solve");
        run.at(start + 100);
        end_region(&mut threads, team);
        run.at(start + 900);
        if tells_worker {
            threads[1].events.end_worker();
        }
    }
    assert_accounts(&run.exit(), 1, &[(REGION, 300), ("idle", 2600)]);
}

#[test]
fn a_worker_that_never_starts_is_not_released() {
    let run = Run::new();
    let mut threads = run.threads(3);
    let team = begin_region(&mut threads, "solve");
    run.at(100);
    end_region(&mut threads, team);
    run.at(200);
    threads[0].fork("solve", 3);
    threads[0].begin_primary(3);
    threads[1].begin_worker(team, 1);
    run.at(500);
    end_region(&mut threads[..2], team);

    let profile = run.exit();
    assert_accounts(&profile, 2, &[(REGION, 100), ("idle", 400)]);
    assert_eq!(profile.barriers[0].team_time, 3 * 100 + 2 * 300);
}

#[test]
fn a_sample_counts_the_teammates_that_wait_for_it() {
    let run = Run::new();
    let mut threads = run.threads(5);
    begin_region(&mut threads, "solve");
    threads[2..].iter_mut().for_each(|thread| thread.begin_barrier());
    threads[1].call("kernel").sample(1000);
    threads[4].call("_spin").sample(1000);

    let profile = run.exit();
    let found: Vec<_> = profile.samples.iter().map(|it| (path(&profile, it.node), it.idle_ns)).collect();
    assert_eq!(found, [(format!("{REGION};body;kernel"), 1500), (format!("{REGION};body;barrier;_spin"), 0)]);
}

#[test]
fn in_a_large_team_that_count_is_right_on_average() {
    let run = Run::new();
    let mut threads = run.threads(256);
    begin_region(&mut threads, "solve");
    threads[64..].iter_mut().for_each(|thread| thread.begin_barrier());
    (0..100).for_each(|_| threads[..64].iter_mut().for_each(|thread| thread.sample(1000)));
    let per_sample = run.exit().samples.iter().map(|it| it.idle_ns).sum::<u64>() / 6400;
    assert!((2800..3200).contains(&per_sample), "{per_sample}");
}

#[test]
fn a_known_stack_is_not_walked_again_nor_taken_for_another() {
    let run = Run::new();
    let mut threads = run.threads(1);
    for (caller, time) in [("first", 1), ("second", 10)].repeat(50) {
        threads[0].call(caller).call("step");
        let team = begin_region(&mut threads, "solve");
        run.at(run.time() + time);
        end_region(&mut threads, team);
        threads[0].back(2);
    }
    let expected = [("main;first;step;parallel(solve)", 50), ("main;second;step;parallel(solve)", 500)];
    assert_accounts(&run.exit(), 0, &expected);
    assert_eq!(*threads[0].stack.walks.borrow(), 4, "one to recognise each context, and one to make it");
}

#[test]
fn regions_nested_past_the_limit_are_counted_and_their_time_is_kept() {
    let run = Run::new();
    let mut main = run.thread();
    let hint = Hint { body: address_of("solve"), origin: 0 };
    for level in 0..1030 {
        match main.events.fork(main.caller(), NodeKind::Parallel, hint, 1) {
            Some(_) => main.begin_primary(1),
            None => main.events.pass_over_region(),
        }
        run.at(level + 1);
    }
    for _ in 0..1030 {
        if let Some(team) = main.events.ending_team() {
            main.events.join(team);
        }
    }
    run.at(2000);

    let profile = run.exit();
    assert_eq!((life(&profile, 0), &profile.losses[..]), (2000, &[(Loss::NestingTooDeep, 6)][..]));
    assert!(profile.nodes.len() < 20, "recursion is folded: {}", profile.nodes.len());
    assert_eq!(profile.regions.iter().map(|region| region.instances).sum::<u64>(), 1024);
}

#[test]
fn nothing_is_counted_while_paused() {
    let run = Run::new();
    let mut threads = run.threads(2);
    for is_paused in [false, true, true, false] {
        if is_paused {
            run.pause()
        } else {
            run.at(run.time())
        }
        let team = begin_region(&mut threads, "solve");
        end_region(&mut threads, team);
    }
    let profile = run.exit();
    assert_eq!((profile.regions[0].instances, profile.barriers[0].intervals), (2, 2));
}

#[test]
fn region_that_a_pause_cuts_short_counts_with_its_measured_time() {
    let run = Run::new();
    let mut threads = run.threads(4);
    run.at(100);
    let team = begin_region(&mut threads[..2], "solve");
    run.at(400);
    run.pause();
    end_region(&mut threads[..2], team);
    let team = begin_region(&mut threads, "write");
    end_region(&mut threads, team);
    let profile = run.exit();
    let [region] = profile.regions[..] else { panic!("{:?}", profile.regions) };
    assert_eq!((region.instances, region.time, profile.process.peak_workers), (1, 300, 1));
}
