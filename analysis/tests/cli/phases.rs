//! Set-up and the part that repeats, and a report on one part.

use omprun_format::vocabulary::NodeKind;
use serde_json::{Value, json};

use crate::run::{Desk, assert_near};
use crate::synthetic::{ROOT, Synthetic};

/// `drive` reads for 10 s, runs the region in `solve` five times for 200 ms, and keeps books for 1 s.
fn short_test_run() -> Synthetic {
    let mut process = Synthetic::new(2, 12_000);
    let [reading, opener, books] = [[73, 16], [75, 19], [76, 53]].map(|[call, line]| process.main(&[46, call, line]));
    process.ran(0, reading, 10_000);
    process.ran(0, books, 1000);
    process.account(0, ROOT, 11_000);
    let region = process.construct(opener, NodeKind::Parallel, "solve");
    (0..5).for_each(|_| process.uneven_instance(region, &[200, 80]));
    process
}

fn findings(report: &Value) -> Vec<Value> {
    let findings = report["findings"].as_array().unwrap().iter();
    findings.map(|it| json!([it["function"], it["phase"], (it["gain_s"].as_f64().unwrap() * 1e3).round()])).collect()
}

#[test]
fn set_up_is_told_from_the_part_that_repeats_whose_top_finding_is_kept() {
    let desk = Desk::with(&[short_test_run()]);
    let report = desk.json("report");
    let expected =
        [json!(["read_mesh", "before", 5000.0]), json!(["book", "after", 500.0]), json!(["solve", "repeating", 300.0])];
    assert_eq!(findings(&report), expected);
    assert_eq!(report["repeating_part"]["name"], "<loop> solver.c:74");
    assert_near(&report["repeating_part"]["elapsed_s"], 1.0);
    assert_eq!(report["findings"], desk.json("report --loops")["findings"]);
    let text = desk.text("report").split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(
        text.contains("comes once, before the part that repeats") && text.contains("Its top finding is 3"),
        "{text}"
    );
}

#[test]
fn a_run_in_which_nothing_repeats_has_no_phases() {
    let report = Desk::with(&[crate::synthetic::textbook()]).json("report");
    assert!(report["repeating_part"].is_null() && report["findings"][0]["phase"].is_null(), "{report:#}");
}

#[test]
fn a_focus_holds_for_the_whole_report() {
    let desk = Desk::with(&[short_test_run()]);
    let report = desk.json("report --focus solve");
    assert_eq!(findings(&report), [json!(["solve", "repeating", 300.0])]);
    for (figure, expected) in [
        (&report["elapsed_s"], 1.0),
        (&report["thread_time_s"]["total"], 2.0),
        (&report["thread_time_s"]["serial_idle"], 0.0),
        (&report["efficiency"]["parallel"], 0.7),
        (&report["regions"][0]["elapsed_s"], 1.0),
        (&report["hot_spots"]["total"], 2.0),
    ] {
        assert_near(figure, expected);
    }
    let serial = desk.json("report --focus book");
    assert_near(&serial["thread_time_s"]["serial_idle"], 1.0);
    assert!(serial["regions"] == json!([]) && serial["findings"][0]["function"] == "book", "{serial:#}");
    let inside = desk.json("report --focus kernel");
    assert_near(&inside["thread_time_s"]["total"], 1.4);
    assert_eq!(inside["findings"], json!([]));
    assert!(desk.error("report --focus nowhere").contains("no frame has nowhere"));
}

#[test]
fn a_focus_on_repeated_runs_takes_those_that_have_it() {
    let desk = Desk::with(&[]);
    desk.write("r/run-1/0.omprun", &crate::synthetic::textbook().packed());
    desk.write("r/run-2/0.omprun", &short_test_run().packed());
    let report = desk.json("report r --focus book");
    assert_eq!([&report["runs"], &report["elapsed_s"]], [&json!(1), &json!(1.0)]);
}
