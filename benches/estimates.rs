//! `cargo bench --bench estimates [-- KIND...]`: programs of tiny constructs, measured by default and with `--exact`.
//!
//! The runs are interleaved, and each figure is a median, in points of the thread time. A difference is that of the part of
//! the breakdown that differs most, and the noise column has the same between two series of exact runs.
//!
//! Two runs differ by more than the estimates do, so each run is also set against the work that the program timed itself.
//! The thread time is exact, so an error in the waits is one in the work too.

use std::collections::BTreeMap;

use omprun_format::state::Part;
use omprun_tests::{Measurement, Source, Toolchain, median};
use serde_json::Value;

const ROUNDS: usize = 5;
const KINDS: [&str; 6] = [
    "own_tasks",
    "alternating_tasks",
    "recursive_tasks",
    "one_long_taskwait",
    "alternating_barriers",
    "one_long_barrier",
];

/// In points of the thread time.
fn share(reports: &[&Value], pointer: &str) -> f64 {
    let figure = |report: &Value, pointer: &str| report.pointer(pointer).and_then(Value::as_f64).unwrap_or(0.0);
    median(reports.iter().map(|report| 100.0 * figure(report, pointer) / figure(report, "/thread_time_s/total")))
}

fn largest_difference(reports: &[&Value], others: &[&Value]) -> String {
    let difference = |part: Part| {
        let pointer = format!("/thread_time_s/{}", part.field());
        (share(reports, &pointer) - share(others, &pointer), part.name())
    };
    let (points, name) =
        Part::ALL.map(difference).into_iter().max_by(|a, b| a.0.abs().total_cmp(&b.0.abs())).expect("parts");
    format!("{points:+.1} {name}")
}

/// The report, with the time by which its work exceeds the program's own figure.
fn report(measurement: &Measurement) -> Value {
    let mut report = measurement.report();
    let known_s: f64 =
        measurement.outcome.stdout.split_whitespace().nth(1).and_then(|it| it.parse().ok()).expect("seconds");
    let found_s: f64 = ["work", "off_cpu"].iter().filter_map(|part| report["thread_time_s"][part].as_f64()).sum();
    report["beyond_known_s"] = (found_s - known_s).into();
    report
}

/// The kinds that most rounds have.
fn findings(reports: &[&Value]) -> String {
    let mut seen = BTreeMap::<_, usize>::new();
    let kinds = reports.iter().flat_map(|report| report["findings"].as_array().into_iter().flatten());
    kinds.for_each(|finding| *seen.entry(finding["kind"].as_str().expect("a kind")).or_default() += 1);
    Vec::from_iter(seen.into_iter().filter(|(_, rounds)| 2 * rounds > reports.len()).map(|(kind, _)| kind)).join(", ")
}

fn main() {
    println!(
        "| program | runtime | waiting | untimed | from known | with --exact | from --exact | noise | of imbalance | findings | with --exact |"
    );
    println!("|---|---|---|---|---|---|---|---|---|---|---|");
    let chosen = Vec::from_iter(std::env::args().skip(1).filter(|argument| !argument.starts_with('-')));
    for kind in KINDS.into_iter().filter(|kind| chosen.is_empty() || chosen.iter().any(|it| it == kind)) {
        for (toolchain, runtime) in [(Toolchain::Gcc, "libgomp"), (Toolchain::Clang, "libomp")] {
            for policy in ["active", "passive"] {
                let mut job =
                    Source::new("findings/tiny.c").build(toolchain).job().arg(kind).env("OMP_WAIT_POLICY", policy);
                if policy == "passive" && kind.contains("barrier") {
                    // Each has to wake a thread.
                    job = job.arg("40000");
                }
                // Only samples tell work from overhead, and at the usual rate their noise would hide two points.
                let job = job.options(&["-e", "task-clock@f4000"]);
                let exact = job.clone().options(&["--exact"]);
                let rounds = [(); ROUNDS].map(|()| [&exact, &job, &exact].map(|job| report(&job.profile())));
                let [exact, default, again] = [0, 1, 2].map(|column| rounds.each_ref().map(|round| &round[column]));
                println!(
                    "| {kind} | {runtime} | {policy} | {:.0}% | {:+.1} | {:+.1} | {} | {} | {:+.1} | {} | {} |",
                    share(&default, "/estimated/untimed_s"),
                    share(&default, "/beyond_known_s"),
                    share(&exact, "/beyond_known_s"),
                    largest_difference(&default, &exact),
                    largest_difference(&again, &exact),
                    share(&default, "/efficiency/imbalance_s") - share(&exact, "/efficiency/imbalance_s"),
                    findings(&default),
                    findings(&exact),
                );
            }
        }
    }
}
