//! Each kind of finding, and its look-alikes that must not be reported.

use omprun_format::record::{Barrier, LockSite, Loop, MutexBlame, Samples};
use omprun_format::vocabulary::{Ending, NodeKind};

use crate::program::SOLVER;
use crate::run::{Desk, costs};
use crate::synthetic::{IDLE, LIBC, MPI, MS, PROGRAM, ROOT, RUNTIME, Synthetic, textbook};

/// Each finding's kind, place and gain in milliseconds.
#[track_caller]
pub fn assert_findings(processes: &[Synthetic], expected: &[&str]) -> String {
    let report = Desk::with(processes).json("report");
    let findings = report["findings"].as_array().unwrap().iter().map(|it| {
        let text = |field: &str| it[field].as_str().unwrap();
        format!("{} {}:{} {:.0}", text("kind"), text("function"), it["line"], it["gain_s"].as_f64().unwrap() * 1e3)
    });
    assert_eq!(findings.collect::<Vec<_>>(), expected, "{report:#}");
    format!("{} {}", report["findings"], report["warnings"])
}

#[test]
fn serial_code_and_imbalance_are_ranked_by_gain() {
    assert_findings(&[textbook()], &["serial read_mesh:16 3000", "imbalance solve:20 1500"]);
}

#[test]
fn a_healthy_program_has_none_and_says_so() {
    let healthy = Synthetic::serial_then(40, &[4000, 3960, 4000, 3980]);
    assert!(Desk::with(std::slice::from_ref(&healthy)).text("report").contains("No findings"));
    assert_eq!(assert_findings(&[healthy], &[]), "[] []");
}

#[test]
fn a_serial_call_of_a_parallel_helper_is_reported_at_the_call() {
    let mut process = Synthetic::serial_then(0, &[1000, 1000]);
    let helper = process.main(&[48, 11]);
    process.ran(0, helper, 1000);
    process.account(0, ROOT, 1000);
    process.process.end = 2000 * MS;
    assert!(assert_findings(&[process], &["serial main:48 500"]).contains("mostly in kernel"));
}

#[test]
fn serial_time_in_a_library_is_named_by_the_function_that_the_program_called() {
    let mut process = Synthetic::serial_then(0, &[1000, 1000]);
    let caller = process.main(&[45, 16]);
    let inner = [0x10, 0x20].into_iter().fold(caller, |parent, address| process.frame(parent, LIBC, address));
    process.ran(0, inner, 1000);
    process.account(0, ROOT, 1000);
    process.process.end = 2000 * MS;
    assert!(assert_findings(&[process], &["serial read_mesh:16 500"]).contains("mostly in libc.so.6+0x10"));
}

#[test]
fn serial_time_in_mpi_has_its_own_remedy_whatever_the_function_is_called() {
    for (module, remedy) in [(MPI, "even out the ranks"), (LIBC, "parallelize it")] {
        let mut process = Synthetic::serial_then(0, &[1000, 1000]);
        let caller = process.main(&[45, 16]);
        let inner = process.frame(caller, module, 0x10);
        process.ran(0, inner, 1000);
        process.account(0, ROOT, 1000);
        process.process.end = 2000 * MS;
        assert!(assert_findings(&[process], &["serial read_mesh:16 500"]).contains(remedy));
    }
}

#[test]
fn a_small_team_is_blamed_for_the_workers_that_it_leaves_idle() {
    let mut process = Synthetic::new(4, 1000);
    let region = process.solve();
    process.uneven_instance(region, &[1000, 1000]);
    process.account(2, IDLE, 1000);
    assert!(assert_findings(&[process], &["serial solve:20 500"]).contains("2 of the 4 threads"));
}

/// Two instances of the region in `solve`, in which the threads wait for so long in all at the loop's barrier.
pub fn uneven_loop(waits: [u64; 2]) -> Synthetic {
    let mut process = Synthetic::new(2, 2000);
    let region = process.solve();
    let (kernel, caller) = (process.calls(region, &[25, 8]), process.calls(region, &[25]));
    let barrier = process.wait(caller, NodeKind::BarrierWait);
    let worksharing = process.node(region, NodeKind::Loop, PROGRAM, SOLVER.line(22));
    for (thread, wait) in (0..).zip(waits) {
        process.ran(thread, kernel, 2000 - wait);
        process.account(thread, region, 2000 - wait);
        process.account(thread, barrier, wait);
        process.add(
            Loop { thread, node: worksharing, count: 2, time: (2000 - wait) * MS, ..Loop::default() },
            Loop::to_words,
        );
    }
    process.instances(region, 2, 2000, 2);
    let uneven = (waits[0] + waits[1]) * MS;
    let intervals = Barrier { node: barrier, worksharing, intervals: 2, time: 2000 * MS, ..Barrier::default() };
    process.add(Barrier { imbalance: uneven, uneven, ..intervals }, Barrier::to_words);
    process
}

#[test]
fn imbalance_points_at_the_loop_and_says_whether_the_straggler_moves() {
    assert!(assert_findings(&[uneven_loop([0, 1000])], &["imbalance solve:22 500"]).contains("always thread 0"));
    assert!(assert_findings(&[uneven_loop([500, 500])], &["imbalance solve:22 500"]).contains("thread changes"));
}

#[test]
fn a_region_that_never_ended_still_shows_its_imbalance() {
    let mut process = Synthetic::new(2, 1000);
    process.process.ending = Ending::Unfinished as u64;
    let region = process.solve();
    let (kernel, barrier) = (process.calls(region, &[22, 11]), process.wait(region, NodeKind::BarrierWait));
    for (thread, work) in [(0, 1000), (1, 200)] {
        process.ran(thread, kernel, work);
        process.account(thread, region, work);
    }
    process.account(1, barrier, 800);
    assert!(assert_findings(&[process], &["imbalance solve:20 400"]).contains("incomplete"));
}

/// All threads have the same work, but thread 0 is off the CPU for as long again, `run_delay` of it ready to run.
pub fn held_up(threads: u64, run_delay: u64) -> Synthetic {
    let mut process = Synthetic::new(threads, 2000);
    let region = process.solve();
    let (kernel, barrier) = (process.calls(region, &[22, 11]), process.wait(region, NodeKind::BarrierWait));
    (0..threads).for_each(|thread| process.ran(thread, kernel, 1000));
    process.account(0, region, 2000);
    (1..threads).for_each(|thread| [region, barrier].into_iter().for_each(|node| process.account(thread, node, 1000)));
    process.instances(region, 1, 2000, threads);
    let uneven = (threads - 1) * 1000 * MS;
    let interval = Barrier { node: barrier, intervals: 1, time: 2000 * MS, ..Barrier::default() };
    process.add(Barrier { imbalance: uneven, uneven, ..interval }, Barrier::to_words);
    process.threads[0].run_delay_ns = run_delay * MS;
    process
}

fn preempted(allowed_cpus: u64) -> Synthetic {
    let mut process = held_up(2, 1000);
    process.allowed_cpus.fill(allowed_cpus);
    process
}

#[test]
fn outside_load_is_a_warning_and_no_imbalance() {
    assert!(assert_findings(&[preempted(0b11)], &[]).contains("the machine was busy"));
    assert!(Desk::with(&[preempted(0b11)]).text("report").contains("No findings: waiting for a CPU"));
}

#[test]
fn threads_on_one_cpu_are_oversubscribed() {
    assert!(assert_findings(&[preempted(0b10)], &["oversubscription :0 500"]).contains("over 2 CPUs"));
    assert!(Desk::with(&[preempted(0b10)]).text("threads").contains("1 !"));
}

#[test]
fn delay_that_a_crowd_cannot_have_caused_is_outside_load() {
    let mut process = preempted(0b10);
    (process.threads[0].run_delay_ns, process.threads[1].run_delay_ns) = (1500 * MS, 1500 * MS);
    let text = assert_findings(&[process], &["oversubscription :0 1000"]);
    assert!(text.contains("waited 1.00 s for a CPU"), "{text}");
    // The program had its one CPU throughout.
    assert!(text.contains("CPU quota") && !text.contains("the machine was busy"), "{text}");
}

/// Both threads are in a loop for 2 s and wait for 400 ms in turn. Thread 0 runs for 800 ms less, and waits for a CPU
/// for `run_delay` of that.
fn one_runs_less(run_delay: u64) -> Synthetic {
    let mut process = Synthetic::new(2, 2400);
    let region = process.solve();
    let (kernel, barrier) = (process.calls(region, &[22, 11]), process.wait(region, NodeKind::BarrierWait));
    for (thread, ran) in [(0, 1200), (1, 2000)] {
        process.ran(thread, kernel, ran);
        process.account(thread, region, 2000);
        process.account(thread, barrier, 400);
    }
    process.instances(region, 10, 2400, 2);
    let intervals = Barrier { node: barrier, intervals: 10, time: 2400 * MS, ..Barrier::default() };
    process.add(Barrier { imbalance: 800 * MS, uneven: 800 * MS, ..intervals }, Barrier::to_words);
    process.threads[0].run_delay_ns = run_delay * MS;
    process
}

#[test]
fn less_cpu_time_proves_no_imbalance_if_the_thread_was_preempted_meanwhile() {
    assert_findings(&[one_runs_less(0)], &["blocked solve:20 800", "imbalance solve:20 400"]);
    assert_findings(&[one_runs_less(800)], &[]);
}

#[test]
fn one_ranks_wait_for_a_cpu_does_not_excuse_anothers_sleep() {
    let mut ranks = [0, 1].map(|_| Synthetic::serial_then(0, &[1000, 1000]));
    ranks[0].account(0, ROOT, 1000);
    ranks[0].process.end = 2000 * MS;
    (ranks[1].process.pid, ranks[1].threads[0].run_delay_ns) = (101, 1000 * MS);
    let report = Desk::with(&ranks).json("report");
    assert!(report["findings"][0]["evidence"].to_string().contains("sleeps or does I/O"), "{report:#}");
}

/// The milliseconds that the gate gives to this cause.
fn gate_cost(process: Synthetic, cause: &str) -> u64 {
    let baseline: serde_json::Value = serde_json::from_str(&Desk::with(&[process]).text("baseline m")).unwrap();
    let contexts = baseline["contexts"].as_array().unwrap().iter().filter(|context| context["cause"] == cause);
    contexts.map(|context| context["cost_us"][0].as_u64().unwrap()).sum::<u64>() / 1000
}

#[test]
fn the_gate_and_the_findings_agree_that_unequal_work_is_imbalance_in_a_crowd_too() {
    let mut process = Synthetic::serial_then(0, &[2000, 1000]);
    process.allowed_cpus.fill(0b1);
    process.process.host_cpus = 2;
    process.threads[1].run_delay_ns = 1000 * MS;
    assert_findings(&[process.clone()], &["imbalance solve:20 500", "oversubscription :0 500"]);
    assert_eq!(gate_cost(process, "imbalance"), 500);
}

#[test]
fn the_gate_too_counts_the_barrier_wait_that_a_lock_causes_as_contention() {
    let mut process = contended();
    // On another line than the pragma's, a sample sees the wait at the barrier.
    let kernel = process.calls(process.last_of(NodeKind::Parallel), &[27, 8]);
    process.sampled(Samples { thread: 1, node: kernel, cpu_ns: 4 * MS, idle_ns: 1000 * MS, ..Samples::default() });
    assert_eq!([gate_cost(process.clone(), "contention"), gate_cost(process, "imbalance")], [1000, 0]);
}

#[test]
fn ranks_are_oversubscribed_only_if_they_share_cpus_at_one_time() {
    let mut ranks = [preempted(0b11), preempted(0b11)];
    (ranks[1].process.pid, ranks[1].process.host_cpus) = (101, 4);
    assert!(assert_findings(&ranks, &["oversubscription :0 500"]).contains("4 threads of 2 processes on node1"));
    ranks[1].process.start_unix_ns += 2000 * MS;
    assert_findings(&ranks, &[]);
}

/// Each thread holds the lock for a second: one waits for it first, and the other waits at the barrier afterwards.
pub fn contended() -> Synthetic {
    let mut process = Synthetic::new(2, 2000);
    let region = process.solve();
    let (kernel, taker) = (process.calls(region, &[27, 8]), process.calls(region, &[26]));
    let (lock, barrier) = (process.wait(taker, NodeKind::MutexWait), process.wait(region, NodeKind::BarrierWait));
    for (thread, wait) in [(0, barrier), (1, lock)] {
        process.ran(thread, kernel, 1000);
        process.account(thread, region, 1000);
        process.account(thread, wait, 1000);
        process.add(
            LockSite { thread, module: PROGRAM, address: SOLVER.line(26), kind: 1, acquisitions: 1 },
            LockSite::to_words,
        );
    }
    process.add(MutexBlame { thread: 0, node: lock, time: 900 * MS }, MutexBlame::to_words);
    process.instances(region, 1, 2000, 2);
    let interval = Barrier { node: barrier, intervals: 1, time: 2000 * MS, ..Barrier::default() };
    process.add(Barrier { scheduling: 2000 * MS, caused_by_locks: 1000 * MS, ..interval }, Barrier::to_words);
    process
}

#[test]
fn contention_includes_the_barrier_wait_that_it_causes() {
    assert_findings(&[contended()], &["contention solve:26 1000"]);
    assert_eq!(
        Desk::with(&[contended()]).folded("-m mutex-blame"),
        costs([("solve;<omp parallel> solver.c:20", 1000)])
    );
}

#[test]
fn short_regions_are_too_fine_but_not_long_or_preempted_ones_with_the_same_loss() {
    let too_fine = &["fine_regions solve:20 600"][..];
    for (instances, run_delay, expected) in [(10_000, 0, too_fine), (10, 0, &[]), (10_000, 300, &[])] {
        let mut process = Synthetic::new(2, 1000);
        process.threads.iter_mut().for_each(|thread| thread.run_delay_ns = run_delay * MS);
        let region = process.solve();
        let (kernel, barrier) = (process.calls(region, &[22, 11]), process.wait(region, NodeKind::BarrierWait));
        let fork = process.wait(region, NodeKind::ForkWait);
        for (thread, wait) in [(0, barrier), (1, fork)] {
            process.ran(thread, kernel, 400);
            process.account(thread, region, 400);
            process.account(thread, wait, 600);
        }
        process.instances(region, instances, 1000, 2);
        let intervals = Barrier { node: barrier, intervals: instances, time: 1000 * MS, ..Barrier::default() };
        process.add(Barrier { scheduling: 1200 * MS, ..intervals }, Barrier::to_words);
        assert_findings(&[process], expected);
    }
}

/// Thread 0 makes tasks for a second, `overhead` of it in the runtime. Thread 1 runs them for 200 ms and else waits.
pub fn producer(tasks: u64, overhead: u64) -> Synthetic {
    let mut process = Synthetic::new(2, 1000);
    let opener = process.main(&[47, 39]);
    let region = process.construct(opener, NodeKind::Parallel, "walk");
    let (creator, barrier) = (process.calls(region, &[41, 32]), process.wait(region, NodeKind::BarrierWait));
    let (runtime, task) = (process.frame(creator, RUNTIME, 0x10), process.construct(creator, NodeKind::Task, "spawn"));
    let kernel = process.calls(task, &[34, 11]);
    [(0, creator, 1000 - overhead), (0, runtime, overhead), (1, kernel, 200)]
        .into_iter()
        .for_each(|it| process.ran(it.0, it.1, it.2));
    process.account(0, region, 1000);
    process.counted_account(1, task, 200, tasks);
    process.account(1, barrier, 800);
    process.instances(region, 1, 1000, 2);
    let interval = Barrier { node: barrier, intervals: 1, time: 1000 * MS, ..Barrier::default() };
    process.add(Barrier { imbalance: 800 * MS, starved: 800 * MS, ..interval }, Barrier::to_words);
    process
}

#[test]
fn a_slow_creator_starves_the_team_unless_its_tasks_are_merely_too_fine() {
    assert_findings(&[producer(100, 0)], &["task_starvation spawn:33 400"]);
    assert_findings(&[producer(2_000_000, 800)], &["fine_tasks spawn:33 800"]);
}

#[test]
fn waiting_for_tasks_while_nobody_works_is_no_starvation() {
    let mut process = producer(100, 0);
    let barrier = Barrier { scheduling: 5000 * MS, starved: 5000 * MS, ..Barrier::default() };
    process.add(Barrier { node: process.last_of(NodeKind::BarrierWait), ..barrier }, Barrier::to_words);
    assert_findings(&[process], &["task_starvation spawn:33 600"]);
}
