//! Time goes where it was spent, whatever the program's rhythm, and in the kernel too.

use omprun_tests::{Tolerance, Toolchain};

use crate::source;

const CLOCKS: [&[&str]; 2] = [&[], &["-e", "task-clock@f5000"]];

#[test]
fn a_paced_loop_does_not_keep_step_with_the_samples() {
    let program = source("paced.c").without_openmp().build(Toolchain::Gcc);
    for (step_us, clock) in [("4000", CLOCKS[0]), ("1000", CLOCKS[0]), ("200", CLOCKS[1])] {
        let measurement = program.job().arg(step_us).options(clock).profile();
        let (cpu, share) = (measurement.folded("cpu"), measurement.outcome.stdout.parse::<f64>().unwrap());
        let measured = cpu.under("*;quarter") as f64 / cpu.total() as f64;
        // In step, it would be 0 or 1. Interruptions make 230 samples as good as random, with an error of 0.03.
        assert!((measured - share).abs() < 0.13, "{measured} for {share}, with steps of {step_us} µs\n{cpu}");
    }
}

#[test]
fn time_in_the_kernel_goes_to_the_code_that_caused_it() {
    let program = source("in_the_kernel.c").without_openmp().build(Toolchain::Gcc);
    for clock in CLOCKS {
        let cpu = program.job().options(clock).profile().folded("cpu");
        for function in ["calls", "faults", "burn"] {
            cpu.assert_time(&format!("<program root>;main;{function}"), 200.0, Tolerance::STRETCHES);
        }
    }
}

#[test]
fn faults_in_the_middle_of_a_page_are_told_from_system_calls() {
    let program = source("in_the_kernel.c").without_openmp().build(Toolchain::Gcc);
    let faults = program.job().profile().folded("fault-time");
    // Giving the pages back takes a part of the function's 200 ms.
    assert!(faults.milliseconds("<program root>;main;faults") > 50.0, "{faults}");
    faults.assert_share("<program root>;main;faults", "*", 0.9);
}

#[test]
fn cpu_time_that_the_profile_lacks_is_reported() {
    let child = source("unmeasured.c").without_openmp().flags(&["-static"]).build(Toolchain::Gcc);
    let parent = source("brief_children.c").without_openmp().build(Toolchain::Gcc);
    let warnings = parent.job().arg(&child.path).profile().warnings();
    let (before, _) = warnings.split_once(" s of cpu time is missing").unwrap_or_else(|| panic!("{warnings}"));
    let seconds: f64 = before.rsplit([' ', '"']).next().unwrap().parse().unwrap();
    assert!((0.28..0.36).contains(&seconds), "{warnings}");
}
