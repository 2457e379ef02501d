//! The breakdown, the efficiencies and the blame metrics have the values that the programs plant.

use omprun_tests::{Toolchain, for_toolchains};

use crate::quiet::Turn;
use crate::{POLICIES, Run, UNIT_MS, number};

fn efficiencies_of_four_threads(toolchain: Toolchain) {
    let run = Run::new("efficiencies", &[], toolchain, "passive");
    let expected =
        [("serialization", 14.0 / 26.0), ("load_balance", 0.8125), ("scheduling", 1.0), ("parallel", 0.4375)];
    for (name, value) in expected {
        let measured = number(&run.report["efficiency"][name]);
        assert!((measured - value).abs() <= 0.03 + run.run_delay_s, "{name} is {measured}, not {value}: {run}");
    }
    run.assert_gain(&run.finding("serial")["gain_s"], 3.0);
    run.assert_gain(&run.finding("imbalance")["gain_s"], 1.5);
    for (part, units) in [("total", 32.0), ("serial_idle", 12.0), ("imbalance", 6.0)] {
        run.assert_units(part, run.thread_time(part), units);
    }
}

fn a_moving_straggler_is_not_averaged_away(toolchain: Toolchain) {
    for policy in POLICIES {
        let run = Run::new("moving_straggler", &[], toolchain, policy);
        for mark in ["instances", "barriers"] {
            let mut regions = run.report["regions"].as_array().unwrap().iter();
            let region = regions.find(|region| region["line"] == run.program.line(mark));
            run.assert_gain(&region.unwrap_or_else(|| panic!("{run}"))["potential_gain_s"], 1.0);
        }
        run.assert_units("barrier wait", run.thread_time("imbalance"), 4.0);
    }
}

fn idle_blame_lands_on_the_code_that_ran(toolchain: Toolchain) {
    for policy in POLICIES {
        for (name, cause, units) in [("serial", "main;prepare", 4.0), ("imbalance", "main;sweep;*;dense", 3.0)] {
            let run = Run::new(name, &[], toolchain, policy);
            let blame = run.measurement.folded("idle-blame");
            blame.assert_time(&format!("<program root>;{cause}"), units * UNIT_MS, run.tolerance());
            run.assert_units("all idle blame", blame.total() as f64 / 1e6, units);
        }
    }
}

fn mutex_blame_lands_on_the_holder(toolchain: Toolchain) {
    for policy in POLICIES {
        let run = Run::new("lock_holder", &[], toolchain, policy);
        run.assert_units("mutex wait", run.thread_time("mutex_wait"), 3.0);
        run.measurement.folded("time").assert_time("*;waiter;<omp mutex wait>", 3.0 * UNIT_MS, run.tolerance());
        let blame = run.measurement.folded("mutex-blame");
        blame.assert_time("<program root>;main;*;holder", 3.0 * UNIT_MS, run.tolerance());
        blame.assert_share("*;holder", "*", 0.99);
    }
}

fn tasks_run_at_a_barrier_are_work(toolchain: Toolchain) {
    for policy in POLICIES {
        let run = Run::new("task_starvation", &["-DFIXED"], toolchain, policy);
        run.assert_units("work", run.thread_time("work") + run.thread_time("off_cpu"), 6.4);
        run.assert_units("waits", run.thread_time("imbalance") + run.thread_time("task_wait"), 0.0);
    }
}

fn nested_teams_count_once(toolchain: Toolchain) {
    let run = Run::new("nested_teams", &[], toolchain, "passive");
    run.assert_units("total", run.thread_time("total"), 12.0);
    run.assert_units("barrier wait", run.thread_time("imbalance"), 4.0);
    run.assert_gain(&run.finding("imbalance")["gain_s"], 1.0);
}

for_toolchains!(native: efficiencies_of_four_threads, a_moving_straggler_is_not_averaged_away,
    idle_blame_lands_on_the_code_that_ran, mutex_blame_lands_on_the_holder, tasks_run_at_a_barrier_are_work,
    nested_teams_count_once);

#[test]
#[ignore = "slow"]
fn children_shorter_than_a_tick_get_their_time() {
    const MOST_WAIT_S: f64 = 0.25;
    let mut turn = Turn::take();
    let program = omprun_tests::Source::new("known/brief_children.c").without_openmp().build(Toolchain::Gcc);
    let (measurement, waited_s) = turn.undisturbed(MOST_WAIT_S, || program.job().profile());
    let (cpu, warnings) = (measurement.folded("cpu"), measurement.warnings());
    // Chance decides which of them are met, by 4% with a tick of 4 ms. Behind other jobs, they run between the ticks.
    let least = 600.0 - waited_s * 1e3;
    assert!((least..1100.0).contains(&cpu.milliseconds("*;main;convert")), "{waited_s}\n{cpu}");
    assert!(warnings.contains("is an estimate") && measurement.report()["complete"] == true, "{warnings}");
}
