//! Teams whose threads take turns at one CPU, in the orders that mislead most.

use omprun_format::ideal::barrier_ns;
use omprun_format::read::Profile;
use omprun_format::vocabulary::Schedule;
use omprun_record::{Access, Boundary, Dependence, LoopPlan, Ticket};

use crate::script::{Run, Thread, assert_paths, begin_region, by_path, end_region};

const MS: u64 = 1_000_000;

fn predict(size: usize, body: impl FnOnce(&mut [Thread])) -> Profile {
    let run = Run::predicting();
    let mut threads = run.threads(size);
    let team = begin_region(&mut threads, "solve");
    body(&mut threads);
    end_region(&mut threads, team);
    let profile = run.exit();
    assert_eq!(profile.losses, []);
    profile
}

/// Without the cost of forks and barriers.
fn length(profile: &Profile) -> u64 {
    let intervals =
        profile.ideal_intervals.iter().map(|it| it.even_ns + it.alone_ns + it.uneven_ns + it.uneven_chunks_ns);
    intervals.chain(profile.ideal_costs.iter().map(|it| it.cost_ns)).sum()
}

/// The widths of a task graph are kept in slices.
#[track_caller]
fn assert_about(profile: &Profile, expected: u64) {
    assert!(length(profile).abs_diff(expected) <= expected / 50, "{} ns, not {expected}", length(profile));
}

fn chunks(thread: &mut Thread, lengths: impl IntoIterator<Item = u64>) {
    let plan = LoopPlan { schedule: Some(Schedule::Dynamic), iterations: 0 };
    thread.events.begin_loop(thread.stack.top().return_address, plan);
    for length in lengths {
        thread.work(length).events.foresee(|step| step.begin_chunk());
    }
    thread.events.end_loop();
}

fn create(thread: &mut Thread, dependences: &[(u64, Access)]) -> Ticket {
    let context = thread.create_task("job");
    let mut list = dependences.iter().map(|&(address, access)| Dependence { address, access });
    let ticket = thread.events.foresee(|step| step.create_task(context, false)).unwrap();
    if !dependences.is_empty() {
        thread.events.foresee(|step| step.depend(Some(ticket), &mut list)).unwrap();
    }
    ticket
}

fn run_task(thread: &mut Thread, ticket: Ticket, body: impl FnOnce(&mut Thread)) {
    let (name, context) = (ticket.to_word() as usize, thread.events.consult_forecast(|step| step.context_of(ticket)));
    let boundary = Boundary::called_at(thread.stack.top().stack_pointer());
    thread.events.begin_task(name, context.unwrap(), boundary, Some(ticket));
    body(thread.call("job"));
    thread.back(1).events.end_task(name, true, Some(ticket));
}

fn run_at_once(thread: &mut Thread, dependences: &[(u64, Access)], work: u64) {
    let ticket = create(thread, dependences);
    run_task(thread, ticket, |thread| _ = thread.work(work));
}

fn wait(thread: &mut Thread, ends_group: bool) {
    thread.begin_task_wait();
    thread.events.end_task_wait(ends_group);
}

fn hold(thread: &mut Thread, lock: u64, work: u64) {
    thread.begin_lock_wait(lock);
    thread.work(7 * MS).end_lock_wait();
    thread.work(work).events.release_lock(lock);
}

#[test]
fn an_interval_lasts_as_long_as_its_slowest_thread_even_if_a_worker_runs_ahead() {
    let profile = predict(256, |threads| {
        threads.iter_mut().take(4).for_each(|thread| _ = thread.work(64 * MS));
        threads.iter_mut().for_each(Thread::begin_barrier);
        for thread in threads.iter_mut().rev() {
            thread.events.end_barrier();
            thread.work(3 * MS);
        }
    });
    assert_eq!(length(&profile), 67 * MS);
    let first = profile.ideal_intervals.iter().find(|it| it.uneven_ns > 0).unwrap();
    assert_eq!((first.even_ns, first.busy_threads / first.uneven_ns), (MS, 4));
    let synchronization: u64 = profile.ideal_intervals.iter().map(|it| it.synchronization_ns).sum();
    assert_eq!(synchronization, 3 * barrier_ns(256));
}

#[test]
fn chunks_that_one_thread_took_are_dealt_out_again_in_their_order() {
    let dealt = |lengths: Vec<u64>| length(&predict(8, |threads| chunks(&mut threads[3], lengths)));
    assert_eq!(dealt(vec![MS; 9]), 2 * MS);
    assert_eq!(dealt([vec![5 * MS], vec![MS; 32]].concat()), 5 * MS);
    assert_eq!(dealt([vec![MS; 32], vec![5 * MS]].concat()), 9 * MS);
    assert_eq!(dealt(vec![1000; 80_000]), 10 * MS);
}

#[test]
fn chunks_fill_the_gaps_that_fixed_work_leaves() {
    let profile = predict(4, |threads| chunks(threads[0].work(10 * MS), [MS; 30]));
    assert_eq!(length(&profile), 10 * MS);
}

#[test]
fn a_lock_takes_its_holds_and_what_must_come_before_and_after_but_not_its_waits() {
    let profile = predict(16, |threads| {
        for thread in threads {
            hold(thread.work(5 * MS), 0x40, MS);
            thread.work(2 * MS);
        }
    });
    assert_eq!(length(&profile), (5 + 16 + 2) * MS);
    let costs = by_path(&profile, profile.ideal_costs.iter().map(|it| (it.node, it.cost_ns)));
    assert_paths(costs, &[("main;parallel(solve);body;mutex", 15 * MS)]);
}

#[test]
fn many_locks_do_not_add_up() {
    let profile = predict(200, |threads| (1..).zip(threads).for_each(|(lock, thread)| hold(thread, 64 * lock, MS)));
    assert_eq!(length(&profile), MS);
}

#[test]
fn chains_of_tasks_are_bound_by_their_span_or_by_their_work() {
    for (threads, expected) in [(2, 200), (128, 100)] {
        let profile = predict(threads, |threads| {
            (0..400).for_each(|task| run_at_once(&mut threads[0], &[(8 + task / 100, Access::Out)], MS));
        });
        assert_about(&profile, expected * MS);
        let tasks = profile.ideal_costs.iter().find(|it| it.count > 0).unwrap();
        assert_eq!((tasks.count, tasks.work_ns, tasks.on_chain_ns), (400, 400 * MS, 100 * MS));
    }
}

#[test]
fn readers_and_sets_run_together_and_all_memory_waits_for_everyone() {
    use Access::{In, InOutSet, Out};
    let profile = predict(64, |threads| {
        let order = [(8, Out), (8, In), (8, In), (8, InOutSet), (8, InOutSet), (8, In), (16, Out), (0, Out), (24, In)];
        order.into_iter().for_each(|dependence| run_at_once(&mut threads[0], &[dependence], MS));
    });
    assert_about(&profile, 6 * MS);
}

#[test]
fn a_wavefront_loses_its_corners() {
    let profile = predict(16, |threads| {
        let cell = |row: u64, column: u64| 8 * (100 * row + column);
        for (row, column) in (1..=32).flat_map(|row| (1..=32).map(move |column| (row, column))) {
            let reads = [cell(row - 1, column), cell(row, column - 1)].map(|address| (address, Access::In));
            run_at_once(&mut threads[0], &[reads[0], reads[1], (cell(row, column), Access::Out)], MS);
        }
    });
    assert_about(&profile, (32 * 32 / 16 + 15) * MS);
}

#[test]
fn short_tasks_run_beside_a_long_one() {
    let profile = predict(8, |threads| {
        run_at_once(&mut threads[0], &[], 100 * MS);
        (0..500).for_each(|_| run_at_once(&mut threads[0], &[], MS));
    });
    assert_about(&profile, 100 * MS);
}

#[test]
fn serial_code_between_many_batches_is_not_hidden_among_them() {
    let profile = predict(4, |threads| {
        for _ in 0..1000 {
            threads[0].work(MS);
            (0..6).for_each(|_| run_at_once(&mut threads[0], &[], MS));
            wait(&mut threads[0], false);
        }
    });
    assert_about(&profile, 3000 * MS);
}

#[test]
fn a_group_waits_for_grandchildren_and_a_taskwait_does_not() {
    for (is_group, expected) in [(true, 14), (false, 11)] {
        let profile = predict(8, |threads| {
            is_group.then(|| threads[0].events.foresee(|step| step.begin_group()));
            let child = create(&mut threads[0], &[]);
            run_task(&mut threads[0], child, |thread| run_at_once(thread.work(MS), &[], 10 * MS));
            wait(&mut threads[0], is_group);
            threads[0].work(3 * MS);
        });
        assert_about(&profile, expected * MS);
    }
}

#[test]
fn more_tasks_than_can_be_open_at_once_need_no_more_room() {
    let profile = predict(2, |threads| (0..300_000).for_each(|_| run_at_once(&mut threads[0], &[], 1000)));
    assert_about(&profile, 150 * MS);
}

#[test]
fn a_worker_may_run_tasks_before_its_primary_begins() {
    let run = Run::predicting();
    let mut threads = run.threads(2);
    let team = threads[0].fork("solve", 2);
    threads[1].begin_worker(team, 1);
    run_at_once(&mut threads[1], &[], MS);
    threads[0].begin_primary(2);
    end_region(&mut threads, team);
    assert_eq!(run.exit().ideal_costs.iter().map(|it| it.work_ns).sum::<u64>(), MS);
}

#[test]
fn a_normal_run_foresees_nothing() {
    let run = Run::new();
    let mut threads = run.threads(2);
    let team = begin_region(&mut threads, "solve");
    threads[0].work(MS);
    end_region(&mut threads, team);
    let profile = run.exit();
    assert!(profile.ideal_intervals.is_empty() && profile.ideal_serial.is_empty());
}
