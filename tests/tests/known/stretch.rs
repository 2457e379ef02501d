//! `--delay` and `--duration` measure a stretch of the run, and nothing else.

use omprun_tests::{Job, Measurement, Program, Toolchain, for_toolchains, ompanalyze, omprun};
use serde_json::Value;

use crate::source;

const STRETCH: [&str; 4] = ["--delay", "0.5", "--duration", "0.6"];

/// The least and the most that the program says can have been in the stretch. Times are milliseconds.
struct Truth {
    steps: [f64; 2],
    cpu: [f64; 2],
    elapsed: [f64; 2],
}

impl Truth {
    /// Each process prints a line.
    fn of(measurement: &Measurement) -> Self {
        let numbers = |line: &str| line.split(' ').map(|it| it.parse().unwrap()).collect();
        let lines: Vec<Vec<f64>> = measurement.outcome.stdout.lines().map(numbers).collect();
        assert!(!lines.is_empty(), "{:#?}", measurement.outcome);
        let column = |at: usize| lines.iter().map(move |line| line[at]);
        let sums = |at| [at, at + 1].map(|at| column(at).sum());
        Self { steps: sums(0), cpu: sums(2), elapsed: [4, 5].map(|at| column(at).fold(0.0, f64::max)) }
    }
}

#[track_caller]
fn assert_within(value: f64, [least, most]: [f64; 2], report: &Value) {
    assert!((least..=most).contains(&value), "{value} is not from {least} to {most} in {report:#}");
}

fn milliseconds(seconds: &Value) -> f64 {
    1e3 * seconds.as_f64().unwrap()
}

fn program(toolchain: Toolchain) -> Program {
    source("stretch.c").build(toolchain)
}

fn with_mode(job: Job, mode: &str) -> Job {
    job.args(&[mode, STRETCH[1], STRETCH[3]]).env("OMP_WAIT_POLICY", "passive")
}

fn measure(toolchain: Toolchain, mode: &str) -> Measurement {
    with_mode(program(toolchain).job(), mode).options(&STRETCH).measure()
}

/// Elapsed time, counts and CPU time are those of the stretch, and nothing is left of what came after.
#[track_caller]
fn assert_only_steps(measurement: &Measurement) -> Value {
    let (truth, report) = (Truth::of(measurement), measurement.report());
    assert_eq!(report["warning_codes"][0], "stretch");
    assert!(report["warnings"][0].as_str().unwrap().contains("0.6 s, from 0.5 s"), "{report:#}");
    assert_eq!(report["complete"], true);
    assert!(!report["warning_codes"].to_string().contains("missing-cpu-time"), "{report:#}");
    assert_within(milliseconds(&report["elapsed_s"]), truth.elapsed, &report);
    let regions = report["regions"].as_array().unwrap();
    assert!(regions.iter().all(|region| region["function"] == "step"), "{report:#}");
    assert_within(regions.iter().map(|it| it["instances"].as_f64().unwrap()).sum(), truth.steps, &report);
    let cpu = measurement.folded("cpu");
    assert_eq!(cpu.under("*;tear_down"), 0, "{cpu}");
    assert_within(cpu.milliseconds("*;step"), [0.85 * truth.cpu[0] - 20.0, 1.15 * truth.cpu[1] + 20.0], &report);
    report
}

fn only_the_stretch_is_measured(toolchain: Toolchain) {
    let measurement = measure(toolchain, "steps");
    let report = assert_only_steps(&measurement);
    assert_eq!(report["exit_status"], 0);
    let peak_workers = measurement.profiles()[0].process.peak_workers;
    assert!(peak_workers <= 1 && report["threads"].as_u64() <= Some(2), "the larger team came later: {report:#}");
    let text = measurement.view("report", &[]).replace('\n', " ");
    assert!(text.contains("only a stretch of the run was measured"), "{text}");
    let gate = Job::new(ompanalyze()).arg("baseline").arg(measurement.folder()).args(&["-o", "new.json"]).bare();
    assert!(gate.status.code() == Some(2) && gate.stderr.contains("--duration"), "{gate:#?}");
}

fn region_that_is_open_at_both_ends(toolchain: Toolchain) {
    let measurement = measure(toolchain, "one-region");
    let (truth, report) = (Truth::of(&measurement), measurement.report());
    let [region] = &report["regions"].as_array().unwrap()[..] else { panic!("{report:#}") };
    assert_eq!(region["instances"], 1);
    assert_within(milliseconds(&region["elapsed_s"]), truth.elapsed, &report);
    assert_within(milliseconds(&report["thread_time_s"]["total"]) / 2.0, truth.elapsed, &report);
}

#[test]
fn sleep_across_both_ends_is_not_interrupted() {
    let measurement = measure(Toolchain::Gcc, "asleep");
    let report = assert_only_steps(&measurement);
    assert_eq!(report["exit_status"], 0);
}

#[test]
fn program_can_pause_inside_but_not_start_outside() {
    assert_only_steps(&measure(Toolchain::Gcc, "controlled"));
}

#[test]
fn kill_after_the_stretch_loses_nothing() {
    assert_eq!(assert_only_steps(&measure(Toolchain::Gcc, "killed"))["exit_status"], Value::Null);
}

/// The first step starts late, and the second when the stretch is over.
#[test]
fn children_share_the_scripts_stretch() {
    let script = Job::new("sh").args(&["-c", r#"sleep 0.3; "$@"; "$@" >/dev/null; true"#, "sh"]);
    let measurement = with_mode(script.arg(program(Toolchain::Gcc).path), "steps").options(&STRETCH).profile();
    assert_eq!(assert_only_steps(&measurement)["processes"], 1);
}

#[test]
fn each_rank_has_the_stretch() {
    let parent = omprun_tests::scratch();
    let ranks = Job::open_mpi(2).arg(omprun()).args(&STRETCH).arg("-o").arg(Measurement::folder_in(&parent));
    let outcome = with_mode(ranks.arg("--").arg(program(Toolchain::Gcc).path), "steps").bare();
    assert_eq!(assert_only_steps(&Measurement::new(parent, outcome))["processes"], 2);
}

#[test]
fn program_that_ends_before_the_delay_is_told_so() {
    let program = source("control.c").build(Toolchain::Gcc);
    let measurement =
        Job::new("sh").args(&["-c", r#""$0"; true"#]).arg(program.path).options(&["--delay", "1000"]).profile();
    assert_eq!(measurement.outcome.stderr.matches("omprun: ").count(), 1, "{:#?}", measurement.outcome);
    for text in [&measurement.outcome.stderr, &measurement.warnings()] {
        assert!(
            text.contains("nothing was measured: the program ended after") && text.contains("shorter delay"),
            "{text}"
        );
    }
    let report = measurement.report();
    assert_eq!((report["samples"].as_u64(), report["regions"].as_array().map(Vec::len)), (Some(0), Some(0)));
}

#[test]
fn bad_seconds_are_refused() {
    let values = ["-1", "5s", "1,5", "nan", "inf", "1e99", ""];
    let cases = values.into_iter().flat_map(|value| [["--delay", value], ["--duration", value]]);
    for option in cases.chain([["--duration", "0"]]) {
        let outcome = Job::new(omprun()).args(&option).args(&["--", "echo", "ran"]).bare();
        assert_eq!((outcome.status.code(), &*outcome.stdout), (Some(125), ""), "{option:?}");
        assert!(outcome.stderr.contains(option[0]) && outcome.stderr.contains("number of seconds"), "{outcome:#?}");
    }
}

for_toolchains!(native: only_the_stretch_is_measured, region_that_is_open_at_both_ends);
