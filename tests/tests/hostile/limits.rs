//! The program's limits are the program's, and what we take does not grow with the run.

use omprun_sys::arch::page_bytes;
use omprun_tests::hostile::{self, EVENTS};
use omprun_tests::processor::MOST_KB_FOR_A_THREAD;
use omprun_tests::{Outcome, Toolchain};

fn figure(outcome: &Outcome) -> i64 {
    outcome.stdout.parse().unwrap_or_else(|_| panic!("{outcome:#?}"))
}

#[test]
fn little_address_space_is_reserved() {
    let [for_one, for_many] = ["1", "41"].map(|threads| {
        let job = hostile::job("address_space", Toolchain::Gcc, 5).arg(threads);
        figure(&job.profile().outcome) - figure(&job.bare())
    });
    assert!(for_one <= 64 << 10, "{for_one} kB");
    assert!((for_many - for_one) / 40 <= MOST_KB_FOR_A_THREAD, "{} kB a thread", (for_many - for_one) / 40);
}

#[test]
fn only_the_programs_memory_is_locked() {
    let stack = format!("{}B", libc::PTHREAD_STACK_MIN.max(64 << 10));
    let job = hostile::job("locked_memory", Toolchain::Gcc, 30).env("OMP_STACKSIZE", stack);
    let (bare, measurement) = (job.bare(), job.profile());
    measurement.outcome.assert_same_as(&bare);
    let cpu = measurement.folded("cpu");
    assert!(cpu.milliseconds("<program root>;main;*;stress") >= 0.6 * 8.0 * 30.0, "{cpu}");
    assert!(measurement.files()[0].extension().is_some_and(|it| it == "omprun"), "it was not packed");
}

/// One test, since a second such program beside it would make its threads switch often from the start.
#[test]
fn perf_clocks_spare_locked_memory_and_are_given_up_where_threads_switch_often() {
    for clocks in [1, 2] {
        let limit = format!("--memlock={}", (1 << 20) + clocks * 4 * page_bytes());
        let job = hostile::job("switching", Toolchain::Gcc, 150).under(&["prlimit", &limit]);
        assert_eq!(job.profile().outcome.stdout, format!("{clocks} 0"));
    }
}

#[test]
fn a_recursion_ten_times_as_long_takes_no_more_room() {
    let [(short_kb, short_nodes), (long_kb, long_nodes)] = [60, 600].map(|size| {
        let measurement =
            hostile::job("branching_recursion", Toolchain::Gcc, size).arg("peak").options(EVENTS[1]).profile();
        measurement.folded("cpu").assert_share("<program root>;main;*;stress;*;branch;*;compute", "*;compute", 1.0);
        assert!(measurement.warnings().contains("recursion was folded"));
        (figure(&measurement.outcome), measurement.profiles()[0].nodes.len())
    });
    assert!(long_kb <= short_kb + 1024, "memory grew from {short_kb} kB to {long_kb} kB");
    assert!(long_nodes <= short_nodes + 500, "the tree grew from {short_nodes} to {long_nodes} nodes");
}

/// Under this limit the journal's first range of addresses is about a megabyte.
#[test]
fn a_journal_outgrows_its_addresses() {
    let job = hostile::job("many_contexts", Toolchain::Gcc, 300).options(EVENTS[1]);
    let measurement = job.under(&["prlimit", "--as=300000000"]).profile();
    let profile = &measurement.profiles()[0];
    assert!(profile.nodes.len() > 60_000 && profile.losses.is_empty(), "{} {:?}", profile.nodes.len(), profile.losses);
    assert!(measurement.folded("cpu").milliseconds("*;stress;*;level64") > 400.0);
}
