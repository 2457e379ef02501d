use omprun_format::vocabulary::Loss;
use omprun_record::Boundary;

use crate::script::{Run, Thread, assert_accounts, assert_paths, begin_region, by_path, end_region};

const REGION: &str = "main;parallel(solve)";
const CLOSING: &str = "main;parallel(solve);barrier";
const TASK: &str = "main;parallel(solve);body;task(job)";

#[test]
fn a_task_at_a_barrier_is_work_in_its_creators_context() {
    let run = Run::new();
    let mut threads = run.threads(2);
    let team = begin_region(&mut threads, "solve");
    threads[1].end_body();
    run.at(100);
    let job = threads[0].create_task("job");
    threads[1].begin_task(7, job);
    threads[1].call("kernel").sample(1);
    run.at(150);
    threads[0].end_body();
    run.at(400);
    threads[1].back(1).end_task(7, true);
    threads[0].join(team);

    let profile = run.exit();
    assert_accounts(&profile, 0, &[(REGION, 150), (CLOSING, 250)]);
    assert_accounts(&profile, 1, &[(CLOSING, 100), (TASK, 300)]);
    assert_paths(
        by_path(&profile, profile.samples.iter().map(|it| (it.node, it.count))),
        &[(&format!("{TASK};job;kernel"), 1)],
    );
    let barrier = profile.barriers[0];
    assert_eq!((barrier.starved, barrier.uneven, barrier.imbalance), (350, 0, 150));
}

#[test]
fn a_tasks_own_time_leaves_out_its_waits_and_its_children() {
    let run = Run::new();
    let mut main = run.thread();
    let parent = main.create_task("parent");
    main.begin_task(1, parent);
    run.at(10);
    let child = main.create_task("child");
    main.begin_task_wait();
    run.at(15);
    main.begin_task(2, child);
    run.at(115);
    main.end_task(2, true);
    main.events.end_task_wait(false);
    run.at(135);
    main.end_task(1, true);

    let profile = run.exit();
    let (parent, child) = ("main;task(parent)", "main;task(parent);parent;task(child)");
    assert_accounts(&profile, 0, &[(parent, 30), (child, 100), ("main;task(parent);parent;taskwait", 5)]);
    assert_paths(
        by_path(&profile, profile.accounts.iter().map(|it| (it.node, it.longest))),
        &[(parent, 30), (child, 100)],
    );
}

#[test]
fn an_untied_task_counts_once_on_the_thread_that_finishes_it() {
    let run = Run::new();
    let mut threads = run.threads(2);
    let team = begin_region(&mut threads, "solve");
    let job = threads[0].create_task("job");
    for (thread, end, is_last) in [(0, 40, false), (1, 100, false), (0, 110, false), (1, 200, true)] {
        threads[thread].begin_task(7, job);
        run.at(end);
        threads[thread].end_task(7, is_last);
    }
    end_region(&mut threads, team);

    let profile = run.exit();
    assert_accounts(&profile, 0, &[(TASK, 50), (REGION, 150)]);
    assert_accounts(&profile, 1, &[(TASK, 150), (REGION, 50)]);
    let finished = profile.accounts.iter().filter(|it| it.longest > 0).map(|it| (it.thread, it.count));
    assert_eq!(Vec::from_iter(finished), [(1, 1)]);
}

/// The task runs from 10, and at 100 an event comes that shows it to be over.
#[track_caller]
fn assert_unreported_end(before: fn(&mut Thread), sign: fn(&mut Thread), expected: &[(&str, u64)]) {
    let run = Run::new();
    let mut threads = run.threads(1);
    begin_region(&mut threads, "solve");
    let job = threads[0].create_task("job");
    before(&mut threads[0]);
    run.at(10);
    threads[0].begin_task(7, job);
    run.at(100);
    sign(threads[0].back(2));
    run.at(1000);
    assert_accounts(&run.exit(), 0, &[expected, &[(TASK, 90)]].concat());
}

#[test]
fn a_task_whose_end_is_never_reported_ends_at_the_next_sign_of_that() {
    assert_unreported_end(|_| {}, Thread::end_body, &[(REGION, 10), (CLOSING, 900)]);
    assert_unreported_end(|_| {}, |thread| thread.events.back_to_task(0), &[(REGION, 910)]);
    let (taskwait, barrier) = (format!("{REGION};body;taskwait"), format!("{REGION};body;barrier"));
    assert_unreported_end(
        Thread::begin_task_wait,
        |it| it.events.end_task_wait(false),
        &[(&taskwait, 10), (REGION, 900)],
    );
    assert_unreported_end(Thread::begin_barrier, |it| it.events.end_barrier(), &[(&barrier, 10), (REGION, 900)]);
}

#[test]
fn the_end_of_a_task_ends_those_above_it_and_that_of_an_unknown_one_ends_none() {
    let run = Run::new();
    let mut main = run.thread();
    let (lower, upper) = (main.create_task("lower"), main.create_task("upper"));
    main.begin_task(1, lower);
    run.at(10);
    main.begin_task(2, upper);
    run.at(20);
    main.events.end_task(99, true, None);
    run.at(50);
    main.back(2).end_task(1, true);
    run.at(150);
    assert_accounts(&run.exit(), 0, &[("main;task(lower)", 10), ("main;task(upper)", 40), ("root", 100)]);
}

#[test]
fn recursive_tasks_share_one_context() {
    let run = Run::new();
    let mut main = run.thread();
    for name in 1..=500 {
        let job = main.call("fib").create_task("job");
        main.begin_task(name, job);
        run.at(name as u64);
    }
    assert_accounts(&run.exit(), 0, &[("main;fib;task(job)", 500)]);
}

#[test]
fn work_below_the_deepest_nesting_is_work_on_the_way_down_and_up() {
    const DEPTH: usize = 20_000;
    let run = Run::new();
    let mut main = run.thread();
    let job = main.create_task("job");
    for name in 1..=DEPTH {
        main.begin_task_wait();
        main.events.begin_task(name, job, Boundary::NONE, None);
    }
    run.at(500);
    for name in (1..=DEPTH).rev() {
        run.at(run.time() + 1);
        main.events.end_task(name, true, None);
        main.events.end_task_wait(false);
    }
    run.at(run.time() + 7);

    let profile = run.exit();
    assert_accounts(&profile, 0, &[("main;task(job)", 500 + DEPTH as u64), ("root", 7)]);
    let counted: u64 = profile.accounts.iter().filter(|it| it.longest > 0).map(|it| it.count).sum();
    assert_eq!(profile.losses, [(Loss::NestingTooDeep, DEPTH as u64 - counted)]);
}
