//! Events other than the default one, alone and together.

use omprun_tests::{Measurement, Tolerance, Toolchain, for_toolchains};

use crate::regions::CALLERS;
use crate::{assert_tree, source};

fn task_clock(toolchain: Toolchain) {
    let program = source("callers.c").build(toolchain);
    assert_tree(&program, &program.job().options(&["-e", "task-clock@f5000"]).profile().folded("cpu"), CALLERS);
}

fn several_events(toolchain: Toolchain) {
    let program = source("events.c").build(toolchain);
    let measurement = program.job().options(&["-e", "CPUTIME@5000", "-e", "page-faults@10"]).profile();
    let team = program.resolve("<program root>;main;<omp parallel> @team");
    measurement.folded("cpu").assert_time(&format!("{team};compute"), 160.0, Tolerance::STRETCHES);
    let faults = measurement.folded("page-faults");
    assert!(faults.under(&format!("{team};touch")).abs_diff(8000) <= 400, "not 8000 faults within 5%:\n{faults}");
    assert!(faults.under("*;compute") <= 40, "{faults}");
}

fn sleeper(toolchain: Toolchain, options: &[&str]) -> (Measurement, f64) {
    let job = source("events.c").build(toolchain).job().env("OMP_WAIT_POLICY", "passive");
    let measurement = job.options(options).profile();
    let slept_ms = measurement.outcome.stdout.parse().expect("the time slept");
    (measurement, slept_ms)
}

fn realtime_shows_where_a_thread_slept(toolchain: Toolchain) {
    let (measurement, slept_ms) = sleeper(toolchain, &["-e", "realtime"]);
    measurement.folded("time").assert_time("<program root>;main;doze", slept_ms, Tolerance::STRETCHES);
    let cpu = measurement.folded("cpu");
    cpu.assert_time("<program root>;main;*;compute", 160.0, Tolerance::STRETCHES);
    assert!(cpu.milliseconds("*;doze") < 25.0, "{cpu}");
}

fn cputime_does_not_guess_where_a_thread_slept(toolchain: Toolchain) {
    let (measurement, slept_ms) = sleeper(toolchain, &[]);
    let time = measurement.folded("time");
    assert!(time.milliseconds("<program root>;<off cpu>") >= 0.9 * slept_ms, "slept {slept_ms} ms:\n{time}");
    assert!(time.milliseconds("*;doze") < 25.0, "{time}");
}

for_toolchains!(native: task_clock, several_events, realtime_shows_where_a_thread_slept,
    cputime_does_not_guess_where_a_thread_slept);
