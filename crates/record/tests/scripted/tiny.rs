//! Constructs that are so small and frequent that only some of them are timed.

use omprun_format::read::Profile;
use omprun_format::record::{Account, Barrier};

use crate::script::{KERNEL_TICK, Run, Thread, begin_region, end_region, life, path};

const REGION: &str = "main;parallel(solve)";
const TASK: &str = "main;parallel(solve);body;task(step)";
const WAIT: &str = "main;parallel(solve);body;taskwait";
const ROUNDS: u64 = 100_000;

/// The times of one round: creating a task, running it in a wait, and waiting on after it.
type Round = [u64; 3];

fn play(run: &Run, thread: &mut Thread, [creating, running, waiting]: Round) {
    let task = thread.create_task("step");
    run.pass(creating);
    thread.begin_task_wait();
    run.pass(40);
    thread.begin_task(7, task);
    run.pass(running);
    thread.end_task(7, true);
    run.pass(waiting);
    thread.end_task_wait();
}

fn measure(run: Run, round: &impl Fn(u64) -> Round) -> Profile {
    let mut threads = run.threads(1);
    let team = begin_region(&mut threads, "solve");
    (0..ROUNDS).for_each(|number| play(&run, &mut threads[0], round(number)));
    end_region(&mut threads, team);
    run.exit()
}

fn account(profile: &Profile, name: &str) -> Account {
    let mut accounts = profile.accounts.iter().filter(|account| path(profile, account.node) == name);
    *accounts.next().unwrap_or_else(|| panic!("no account at {name}"))
}

fn untimed_share(profile: &Profile) -> f64 {
    profile.estimates.iter().map(|it| it.time).sum::<u64>() as f64 / life(profile, 0) as f64
}

/// Each account is within two points of its exact share, and within its stated error.
#[track_caller]
fn estimated_well(round: impl Fn(u64) -> Round) -> Profile {
    let (exact, estimated) = (measure(Run::new(), &round), measure(Run::estimating(), &round));
    assert_eq!((exact.estimates.len(), life(&estimated, 0)), (0, life(&exact, 0)));
    for name in [REGION, TASK, WAIT] {
        let (right, found) = (account(&exact, name), account(&estimated, name));
        let estimate = estimated.estimates.iter().find(|it| it.node == found.node);
        let stated = estimate.map_or(0.0, |it| 4.0 * it.variance.sqrt() + it.bias);
        let error = found.time.abs_diff(right.time) as f64;
        assert!(error <= 0.02 * life(&exact, 0) as f64, "{name}: {} for {}", found.time, right.time);
        assert!(error <= stated, "{name}: {error} off, with {estimate:?}");
        assert_eq!(found.count, right.count, "{name}");
    }
    estimated
}

/// Spread evenly up to the limit.
fn scattered(number: u64, limit: u64) -> u64 {
    omprun_sys::containers::mix(number, 99) % limit
}

#[test]
fn tiny_tasks_are_all_counted_and_few_are_timed() {
    let profile = estimated_well(|number| [100, 200 + scattered(number, 600), 60]);
    assert_eq!(account(&profile, TASK).count, ROUNDS);
    assert!(untimed_share(&profile) > 0.8, "{:?}", profile.estimates);
    assert!(profile.estimates.iter().all(|it| it.untimed_stays > 5 * it.timed_stays), "{:?}", profile.estimates);
}

#[test]
fn instances_that_alternate_do_not_keep_step_with_the_draws() {
    for period in [2, 3, 16] {
        let profile = estimated_well(|number| [300, if number % period == 0 { 4000 } else { 100 }, 500]);
        assert!(untimed_share(&profile) > 0.2, "{period}: {:?}", profile.estimates);
    }
}

#[test]
fn one_long_wait_among_short_ones_is_kept_whole() {
    let profile = estimated_well(|number| [100, 500, if number == 77_777 { 5 * KERNEL_TICK } else { 60 }]);
    assert!(account(&profile, WAIT).time > 5 * KERNEL_TICK);
}

#[test]
fn one_long_task_among_short_ones_is_the_longest() {
    let profile = estimated_well(|number| [100, if number == 77_777 { 3 * KERNEL_TICK } else { 500 }, 60]);
    assert!(account(&profile, TASK).longest.abs_diff(3 * KERNEL_TICK) < 1000);
}

#[test]
fn rare_waits_that_the_coarse_clock_misses_have_everything_timed() {
    let round = |number| [100, 500, if number % 500 == 499 && number > 20_000 { KERNEL_TICK / 10 } else { 60 }];
    let (exact, estimated) = (measure(Run::new(), &round), measure(Run::estimating(), &round));
    let error = account(&estimated, WAIT).time.abs_diff(account(&exact, WAIT).time);
    assert!(error < life(&exact, 0) / 50, "{error} of {}", life(&exact, 0));
    assert!(untimed_share(&estimated) < 0.2);
}

#[test]
fn tasks_that_stop_being_tiny_are_timed_again() {
    let profile = estimated_well(|number| [100, if number < ROUNDS / 2 { 500 } else { 50_000 }, 60]);
    assert!(untimed_share(&profile) < 0.03, "{:?}", profile.estimates);
}

#[test]
fn a_tiny_wait_between_large_tasks_is_exact() {
    let round = |_| [20_000, 20_000, 60];
    let (exact, found) = (measure(Run::new(), &round), measure(Run::estimating(), &round));
    assert_eq!((found.accounts, found.estimates), (exact.accounts, Vec::new()));
}

#[test]
fn a_sample_in_an_untimed_task_has_its_context() {
    let run = Run::estimating();
    let mut threads = run.threads(1);
    begin_region(&mut threads, "solve");
    let (thread, mut untimed) = (&mut threads[0], 0);
    (0..20_000).for_each(|_| play(&run, thread, [100, 500, 60]));
    for _ in 0..10 {
        let task = thread.create_task("step");
        thread.begin_task(7, task);
        untimed += u64::from(thread.events.batch().is_some());
        thread.call("inner").sample(1);
        thread.back(1).end_task(7, true);
    }
    let profile = run.exit();
    let places: Vec<_> = profile.samples.iter().map(|it| (path(&profile, it.node), it.count)).collect();
    assert!(untimed > 5);
    assert_eq!(places, [(format!("{TASK};step;inner"), 10)]);
}

#[test]
fn a_process_that_is_killed_in_an_untimed_wait_has_spent_the_rest_there() {
    let run = Run::estimating();
    let mut threads = run.threads(1);
    begin_region(&mut threads, "solve");
    let thread = &mut threads[0];
    (0..20_000).for_each(|_| play(&run, thread, [100, 500, 60]));
    thread.begin_task_wait();
    run.pass(100 * KERNEL_TICK);
    thread.sample(1);
    let profile = run.killed();
    let waits = profile.accounts.iter().filter(|it| path(&profile, it.node) == WAIT).map(|it| it.time).sum::<u64>();
    assert!(waits.abs_diff(100 * KERNEL_TICK + 20_000 * 100) < 500_000, "{waits}");
    assert_eq!(life(&profile, 0), run.time());
}

#[test]
fn nothing_is_counted_in_a_pause() {
    let run = Run::estimating();
    let mut threads = run.threads(1);
    begin_region(&mut threads, "solve");
    let thread = &mut threads[0];
    (0..20_000).for_each(|_| play(&run, thread, [100, 500, 60]));
    run.pause();
    for _ in 0..10_000 {
        let task = thread.create_task("step");
        thread.begin_task(7, task);
        thread.end_task(7, true);
    }
    let profile = run.exit();
    let task = account(&profile, TASK);
    let estimate = profile.estimates.iter().find(|it| it.node == task.node).unwrap();
    assert!(task.count == 20_000 && estimate.timed_stays + estimate.untimed_stays <= 20_000, "{task:?} {estimate:?}");
}

#[test]
fn tasks_that_each_have_a_sample_are_not_taken_for_tiny() {
    let run = Run::estimating();
    let mut threads = run.threads(1);
    begin_region(&mut threads, "solve");
    let (task, thread) = (threads[0].create_task("step"), &mut threads[0]);
    for _ in 0..5000 {
        thread.begin_task(7, task);
        run.pass(200_000);
        thread.sample(1);
        thread.end_task(7, true);
        run.pass(100);
    }
    let profile = run.exit();
    assert_eq!((account(&profile, TASK).longest, profile.estimates), (200_000, Vec::new()));
}

#[test]
fn a_long_task_that_ends_untimed_is_the_longest() {
    let run = Run::estimating();
    let mut threads = run.threads(1);
    begin_region(&mut threads, "solve");
    let (task, thread) = (threads[0].create_task("step"), &mut threads[0]);
    // The same account is around it, so that its end need not be timed.
    thread.begin_task(1, task);
    thread.begin_task(2, task);
    run.pass(50 * KERNEL_TICK);
    for number in 0.. {
        thread.begin_task(7, task);
        run.pass(200);
        thread.end_task(7, true);
        run.pass(100);
        if number > 20_000 && thread.events.batch().and_then(|batch| batch.end_task(2, true)).is_some() {
            break;
        }
    }
    assert!(account(&run.exit(), TASK).longest >= 50 * KERNEL_TICK);
}

/// The last task is long, but no tick falls in it. One comes before the worker hears that the region has ended.
#[test]
fn a_tick_after_the_regions_end_blames_nothing_on_its_barrier() {
    let run = Run::estimating();
    let mut threads = run.threads(2);
    let team = begin_region(&mut threads, "solve");
    let task = threads[0].create_task("step");
    threads[1].end_body();
    for number in 0.. {
        threads[1].begin_task(7, task);
        let is_last = number > 50_000 && run.time() % KERNEL_TICK < 100_000 && threads[1].events.batch().is_some();
        run.pass(if is_last { 2_000_000 } else { 500 });
        threads[1].end_task(7, true);
        run.pass(100);
        if is_last {
            break;
        }
    }
    threads[0].end_body();
    threads[0].join(team);
    run.pass(2 * KERNEL_TICK);
    threads[1].events.leave_if_released();
    let profile = run.exit();
    let of_worker = |name: &str| {
        let accounts = profile.accounts.iter().filter(|it| it.thread == 1 && path(&profile, it.node) == name);
        accounts.copied().next().unwrap()
    };
    let (waited, tasks) = (of_worker("main;parallel(solve);barrier").time, of_worker(TASK).count);
    assert!(waited < 100 * tasks + 500_000, "{waited} for {tasks} tasks");
}

/// The worker runs tiny tasks at the closing barrier, and the primary works on.
#[test]
fn a_worker_reports_its_untimed_work_at_the_barrier() {
    let starved = |run: Run| {
        let mut threads = run.threads(2);
        let team = begin_region(&mut threads, "solve");
        let task = threads[0].create_task("step");
        threads[1].end_body();
        for number in 0..ROUNDS {
            threads[1].begin_task(7, task);
            run.pass(300 + scattered(number, 600));
            threads[1].end_task(7, true);
            run.pass(if number % 10 == 0 { 3000 } else { 100 });
        }
        threads[0].end_body();
        threads[0].join(team);
        let profile = run.exit();
        (profile.barriers[0].starved as f64 / profile.barriers[0].team_time as f64, profile.estimates.len())
    };
    let ((right, _), (found, estimates)) = (starved(Run::new()), starved(Run::estimating()));
    assert!(estimates == 2 && (found - right).abs() < 0.02, "{found} for {right}, with {estimates} estimates");
}

/// The worker arrives after this time, and the primary after 1,000 ticks.
fn barriers(run: Run, workers_time: impl Fn(u64) -> u64) -> Barrier {
    let mut threads = run.threads(2);
    begin_region(&mut threads, "solve");
    for number in 0..ROUNDS {
        run.pass(1000);
        threads[0].begin_barrier();
        run.pass(workers_time(number) - 1000);
        threads[1].begin_barrier();
        run.pass(200);
        threads.iter_mut().for_each(|thread| thread.events.end_barrier());
    }
    run.exit().barriers[0]
}

#[test]
fn tiny_intervals_are_all_timed_and_some_are_compared() {
    let alternating = |number| if number % 2 == 0 { 1000 } else { 5000 };
    let (right, found) = (barriers(Run::new(), alternating), barriers(Run::estimating(), alternating));
    assert_eq!((found.intervals, found.time, found.team_time), (right.intervals, right.time, right.team_time));
    assert!(right.uncompared == 0 && found.uncompared > ROUNDS * 8 / 10, "{found:?}");
    let error = f64::from_bits(found.variance).sqrt();
    assert!((found.imbalance.abs_diff(right.imbalance) as f64) < 3.0 * error, "{found:?} for {right:?}");
    assert!(error < 0.01 * right.team_time as f64 && found.uneven == found.imbalance);
    assert!(found.scheduling.abs_diff(right.scheduling) < right.scheduling / 100);
}

#[test]
fn one_long_interval_among_tiny_ones_is_compared() {
    let late_once = |number| if number == 77_777 { 1000 + KERNEL_TICK } else { 1000 };
    assert_eq!(barriers(Run::estimating(), late_once).imbalance, KERNEL_TICK);
}
