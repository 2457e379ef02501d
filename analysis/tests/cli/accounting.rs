//! Every thread-second has its place, and waits are blamed on their cause.

use omprun_format::record::{Barrier, Samples};
use omprun_format::vocabulary::{NodeKind, Role};

use crate::run::{Desk, assert_near, costs};
use crate::synthetic::{IDLE, MPI, MS, ROOT, Synthetic, textbook};

const KERNEL: &str = "solve;<omp parallel> solver.c:20;kernel";
const OFF_CPU: &str = "solve;<omp parallel> solver.c:20;<off cpu>";

#[test]
fn the_textbook_case_has_the_textbook_figures() {
    let desk = Desk::with(&[textbook()]);
    let report = desk.json("report");
    for (part, seconds) in [("total", 32.0), ("work", 14.0), ("serial_idle", 12.0), ("imbalance", 6.0)] {
        assert_near(&report["thread_time_s"][part], seconds);
    }
    for (factor, value) in
        [("serialization", 0.538), ("load_balance", 0.8125), ("scheduling", 1.0), ("parallel", 0.4375)]
    {
        assert_near(&report["efficiency"][factor], value);
    }
    assert_near(&report["regions"][0]["potential_gain_s"], 1.5);
    assert_eq!(desk.folded("-m idle-blame"), costs([("read_mesh", 12_000), (KERNEL, 6000)]));
}

#[test]
fn preemption_is_off_cpu_and_inflates_no_function() {
    let mut process = Synthetic::new(1, 1400);
    let (serial, region) = (process.main(&[45, 16]), process.solve());
    let kernel = process.calls(region, &[22, 11]);
    for (account, wall, node, cpu) in [(ROOT, 400, serial, 400), (region, 1000, kernel, 600)] {
        process.account(0, account, wall);
        process.ran(0, node, cpu);
    }
    assert_eq!(Desk::with(&[process]).folded(""), costs([("read_mesh", 400), (KERNEL, 600), (OFF_CPU, 400)]));
}

#[test]
fn an_account_that_every_sample_missed_is_not_taken_for_sleep() {
    let mut process = Synthetic::new(1, 1104);
    let (serial, missed, opener) = (process.main(&[45, 16]), process.solve(), process.main(&[47, 39]));
    let hit = process.construct(opener, NodeKind::Parallel, "walk");
    [(serial, 500), (hit, 104)].into_iter().for_each(|(node, cpu)| process.ran(0, node, cpu));
    [(ROOT, 1000), (missed, 4), (hit, 100)].into_iter().for_each(|(node, time)| process.account(0, node, time));
    let expected = costs([
        ("<program root>;<off cpu>", 500),
        ("read_mesh", 500),
        ("solve;<omp parallel> solver.c:20", 4),
        ("walk;<omp parallel> solver.c:40", 100),
    ]);
    assert_eq!(Desk::with(&[process]).folded(""), expected);
}

#[test]
fn wall_clock_samples_say_where_a_thread_slept() {
    let mut process = Synthetic::new(1, 1000);
    let (sleeper, worker) = (process.main(&[45, 16]), process.main(&[48, 11]));
    process.sampled(Samples { node: sleeper, asleep_ns: 600 * MS, ..Samples::default() });
    process.ran(0, worker, 400);
    process.account(0, ROOT, 1000);
    assert_eq!(Desk::with(&[process]).folded(""), costs([("read_mesh;<off cpu>", 600), ("kernel", 400)]));
}

#[test]
fn a_sleeping_straggler_is_blamed_and_its_time_is_useful() {
    let mut process = Synthetic::new(2, 1000);
    let region = process.solve();
    let barrier = process.wait(region, NodeKind::BarrierWait);
    [(0, region, 1000), (1, region, 200), (1, barrier, 800)]
        .into_iter()
        .for_each(|it| process.account(it.0, it.1, it.2));
    process.instances(region, 1, 1000, 2);
    let interval = Barrier { node: barrier, intervals: 1, time: 1000 * MS, ..Barrier::default() };
    process.add(Barrier { imbalance: 800 * MS, uneven: 800 * MS, ..interval }, Barrier::to_words);
    let desk = Desk::with(&[process]);
    assert_eq!(desk.folded("-m idle-blame"), costs([(OFF_CPU, 800)]));
    assert_near(&desk.json("report")["efficiency"]["load_balance"], 0.6);
}

#[test]
fn workers_that_took_turns_are_idle_only_once() {
    let mut process = Synthetic::new(3, 1000);
    process.process.peak_workers = 1;
    [(0, ROOT, 1000), (1, IDLE, 300), (2, IDLE, 300)].into_iter().for_each(|it| process.account(it.0, it.1, it.2));
    assert_near(&Desk::with(&[process]).json("report")["thread_time_s"]["serial_idle"], 1.0);
}

#[test]
fn a_nested_teams_losses_count_once() {
    let mut process = Synthetic::new(2, 1000);
    let outer = process.solve();
    let opener = process.calls(outer, &[22, 39]);
    let inner = process.construct(opener, NodeKind::Parallel, "walk");
    process.instances(outer, 1, 1000, 1);
    process.uneven_instance(inner, &[500, 1000]);
    let report = Desk::with(&[process]).json("report");
    assert_near(&report["thread_time_s"]["total"], 2.0);
    assert_near(&report["efficiency"]["parallel"], 0.75);
    assert_near(&report["efficiency"]["imbalance_s"], 0.5);
}

#[test]
fn time_in_the_mpi_library_is_not_work_and_other_threads_are_not_counted() {
    let mut process = Synthetic::new(2, 1000);
    (process.process.peak_workers, process.threads[1].role) = (0, Role::Other as u64);
    let (work, other) = (process.main(&[45]), process.node(0, NodeKind::ThreadRoot, 0, 0));
    let mpi = process.frame(work, MPI, 0x10);
    let callback = process.calls(mpi, &[11]);
    [(work, 600), (mpi, 300), (callback, 100)].into_iter().for_each(|(node, cpu)| process.ran(0, node, cpu));
    process.account(0, ROOT, 1000);
    process.account(1, other, 1000);
    let report = Desk::with(&[process]).json("report");
    assert_near(&report["thread_time_s"]["mpi"], 0.3);
    assert_near(&report["thread_time_s"]["total"], 1.0);
}

#[test]
fn ranks_add_up_their_thread_time_but_not_their_gains() {
    let mut ranks = [textbook(), Synthetic::serial_then(4000, &[4000; 4])];
    (ranks[0].process.rank, ranks[1].process.rank) = (1, 2);
    let desk = Desk::with(&ranks);
    let report = desk.json("report");
    assert_near(&report["thread_time_s"]["total"], 64.0);
    assert_near(&report["findings"][0]["gain_s"], 3.0);
    assert_near(&report["regions"][0]["elapsed_s"], 4.0);
    assert_eq!((&report["rank_spread"][0]["most_rank"], &report["rank_spread"][0]["most"]), (&1.into(), &20.0.into()));
    assert_eq!(desk.folded("--rank 0 --thread 2-3 -m cpu"), costs([(KERNEL, 3000)]));
    assert!(desk.error("tree --rank 7").contains("--rank"));
}

#[test]
fn scaling_names_the_context_whose_work_grows() {
    let desk = Desk::with(&[Synthetic::serial_then(1000, &[3000; 4])]);
    desk.write("one/0.omprun", &Synthetic::serial_then(1000, &[7000]).packed());
    let scaling = desk.json("scaling m one");
    assert_near(&scaling["runs"][1]["speedup"], 2.0);
    assert_near(&scaling["runs"][1]["scaling_efficiency"], 0.5);
    assert_eq!(scaling["growing"].as_array().unwrap().len(), 1);
    assert_eq!(scaling["growing"][0]["function"], "kernel");
    assert_near(&scaling["growing"][0]["growth_s"], 5.0);
    assert!(desk.error("scaling m m").contains("OMP_NUM_THREADS"));
    insta::assert_snapshot!(desk.text("scaling m one"));
}
