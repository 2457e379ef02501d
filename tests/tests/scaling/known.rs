//! Programs whose time with a CPU for each thread is known get that time, and the right first limit.

use omprun_tests::{Tolerance, Toolchain};
use serde_json::Value;

use crate::{number, program, scaling, sweep};

const TOLERANCE: Tolerance = Tolerance { milliseconds: 0.0, fraction: 0.1 };
/// Starting a process takes a few milliseconds, which the known times leave out, but can wait much longer for a busy disk.
const LONGEST_START_MS: f64 = 120.0;

/// Gives the comparison. The first limit must be of this kind, at the case's mark.
fn predicts(case: &str, kind: &str, counts: &str, toolchain: Toolchain) -> Value {
    let program = program(toolchain);
    let measurement = sweep(&program, case, counts).profile();
    let (document, known) = (scaling(&measurement), Vec::from_iter(measurement.outcome.stdout.lines()));
    let runs = document["runs"].as_array().unwrap();
    assert_eq!((runs.len(), known.len()), (counts.split(',').count(), runs.len()));
    for (run, known) in runs.iter().zip(known) {
        assert_eq!(run["predicted"], true);
        println!("{case} at {}: {:.1} ms for {known}", run["threads"], number(&run["elapsed_s"]) * 1e3);
        let unsampled = run["limits"].as_array().unwrap().iter().find(|it| it["kind"] == "serial" && it["line"] == 0);
        let start_ms = unsampled.map_or(0.0, |limit| number(&limit["cost_s"]) * 1e3).min(LONGEST_START_MS);
        let (time_ms, known_ms): (_, f64) = (number(&run["elapsed_s"]) * 1e3, known.parse().unwrap());
        let without_start = (time_ms - start_ms).max(known_ms.min(time_ms));
        assert!(TOLERANCE.allows(without_start, known_ms), "{case}: not {known} ms: {run:#}");
        let first = &run["limits"][0];
        assert_eq!(first["kind"], kind, "{case}: {run:#}");
        // No sample shows where a thread sleeps.
        if case != "asleep" {
            // Inside a region, a compiler may give a construct the line next to it.
            let leeway = u64::from(["ordered", "mix", "leaving"].contains(&case));
            assert!(first["line"].as_u64().unwrap().abs_diff(program.line(case)) <= leeway, "{case}: {run:#}");
        }
        let costs: f64 = run["limits"].as_array().unwrap().iter().map(|limit| number(&limit["cost_s"])).sum();
        let even = number(&run["thread_time_s"]["work"]) / number(&run["threads"]);
        assert!(
            ((even + costs) / number(&run["elapsed_s"]) - 1.0).abs() < 0.01,
            "{case}: the parts do not add up: {run:#}"
        );
    }
    document
}

const CASES: [(&str, &str); 20] = [
    ("few_iterations", "imbalance"),
    ("few_chunks", "imbalance"),
    ("long_chunk", "imbalance"),
    ("serial", "serial"),
    ("asleep", "serial"),
    ("critical", "contention"),
    ("merge", "contention"),
    ("mutex", "contention"),
    ("chains", "span"),
    ("wavefront", "span"),
    ("batches", "serial"),
    ("tree", "span"),
    ("undeferred", "span"),
    ("mix", "imbalance"),
    ("nested", "imbalance"),
    ("ordered", "contention"),
    ("early_tasks", "span"),
    ("lock_after_tasks", "contention"),
    ("serial_constructs", "serial"),
    ("leaving", "imbalance"),
];

fn at_8_and_32_threads(toolchain: Toolchain) {
    for (case, kind) in
        CASES.into_iter().filter(|(case, _)| ["few_chunks", "merge", "mutex", "batches", "tree", "mix"].contains(case))
    {
        predicts(case, kind, "8,32", toolchain);
    }
}

fn task_graph(toolchain: Toolchain) {
    let document = predicts("chains", "span", "8,128", toolchain);
    let graph = &document["runs"][1]["tasks"][0];
    let about = |value: &Value, expected: f64| (number(value) / expected - 1.0).abs() < 0.1;
    assert!(
        about(&graph["work_s"], 0.45) && about(&graph["span_s"], 0.15) && about(&graph["parallelism"], 3.0),
        "{graph:#}"
    );
    let on_path = &graph["constructs"][0];
    assert_eq!(
        (on_path["line"].as_u64(), on_path["tasks"].as_u64()),
        (Some(program(toolchain).line("chains")), Some(450))
    );
    assert_eq!(document["stops_paying_at"], 8);
}

omprun_tests::for_toolchains!(native: at_8_and_32_threads, task_graph);

#[test]
fn spinning_is_not_work() {
    let measurement = sweep(&program(Toolchain::Gcc), "spinning", "2,8").profile();
    let document = scaling(&measurement);
    let run = &document["runs"][1];
    // Only samples tell spinning from work.
    assert!(
        Tolerance { milliseconds: 40.0, fraction: 0.25 }.allows(number(&run["thread_time_s"]["work"]) * 1e3, 200.0),
        "{run:#}"
    );
    assert!(document["warnings"].to_string().contains("threads spin for each other"), "{document:#}");
}

#[test]
#[ignore = "slow"]
fn every_case_from_8_to_128_threads_on_every_runtime() {
    for toolchain in Toolchain::all() {
        println!("{toolchain:?}");
        CASES.into_iter().for_each(|(case, kind)| _ = predicts(case, kind, "8,32,128", toolchain));
    }
}
