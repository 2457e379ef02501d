//! Tiny tasks and intervals of which only some were timed.

use omprun_format::record::{Barrier, Untimed};
use omprun_format::vocabulary::NodeKind;
use serde_json::Value;

use crate::findings::{assert_findings, producer};
use crate::run::{Desk, assert_near};
use crate::synthetic::{MS, Synthetic};

fn variance(standard_error_ms: u64) -> u64 {
    ((standard_error_ms * MS) as f64).powi(2).to_bits()
}

/// The worker's batches take 900 ms, and ended in its barrier or its task. By its draws, 300 ms of them are the task's.
fn with_batches() -> Synthetic {
    let mut process = producer(2_000_000, 800);
    let untimed = Untimed { thread: 1, timed_stays: 100, untimed_stays: 9900, ..Untimed::default() };
    for (kind, batches, estimate) in [(NodeKind::Task, 150, 300), (NodeKind::BarrierWait, 750, 600)] {
        let (node, batches, estimate) = (process.last_of(kind), batches * MS, estimate * MS);
        process.add(Untimed { node, batches, estimate, squares: variance(10), ..untimed }, Untimed::to_words);
    }
    process
}

fn row(desk: &Desk, folder: &str, kind: &str) -> Value {
    let table = desk.json(&format!("regions {folder}"));
    table["rows"].as_array().unwrap().iter().find(|row| row["kind"] == kind).unwrap().clone()
}

#[test]
fn batches_are_shared_out_and_marked_with_their_errors() {
    let desk = Desk::with(&[with_batches()]);
    desk.text("merge m -o merged");
    for folder in ["m", "merged"] {
        let (report, task) = (desk.json(&format!("report {folder}")), row(&desk, folder, "task"));
        assert_near(&report["thread_time_s"]["total"], 2.0);
        assert_near(&report["thread_time_s"]["imbalance"], 0.65);
        assert_near(&report["estimated"]["untimed_s"], 0.9);
        assert_near(&report["estimated"]["timed_share"], 0.01);
        // Their sum is known, which leaves each with about 1 / √2 of its own standard error.
        let error_s = report["estimated"]["barrier_wait_error_s"].as_f64().unwrap();
        assert!((0.014..0.017).contains(&error_s) && report["efficiency"]["estimated"] == true, "{report}");
        assert_near(&task["elapsed_s"], 0.175);
        assert_near(&task["elapsed_error_s"], error_s / 2.0);
        assert!(task["instances"] == 2_000_000 && task["is_estimate"] == true, "{task}");
    }
    let text = desk.text("report m").replace('\n', " ");
    assert!(text.contains("barrier wait  ~650 ms") && text.contains("1 in 100 was timed"), "{text}");
    assert!(desk.text("regions m").contains("~175 ms ± 7."));
}

#[test]
fn a_run_in_which_all_was_timed_has_no_marks() {
    let desk = Desk::with(&[producer(2_000_000, 800)]);
    assert_eq!(desk.json("report m")["estimated"], Value::Null);
    assert!(!desk.text("report m").contains('~') && !desk.text("regions m").contains('~'));
}

#[test]
fn forged_batches_cannot_change_a_threads_life() {
    let mut process = with_batches();
    let forged = Untimed { thread: 0, batches: 1 << 56, excess: 1 << 56, estimate: 1 << 56, ..Untimed::default() };
    for node in 1..=process.last_of(NodeKind::Task) {
        process.add(Untimed { node, squares: f64::MAX.to_bits(), ..forged }, Untimed::to_words);
        process.add(Untimed { node, thread: 1, ..forged }, Untimed::to_words);
    }
    assert_near(&Desk::with(&[process]).json("report m")["thread_time_s"]["total"], 2.0);
}

#[test]
fn imbalance_from_some_intervals_has_its_error() {
    let mut process = Synthetic::serial_then(0, &[400, 1000]);
    let node = process.last_of(NodeKind::BarrierWait);
    let thinned = Barrier { node, intervals: 3999, uncompared: 3800, variance: variance(10), ..Barrier::default() };
    process.add(thinned, Barrier::to_words);
    let desk = Desk::with(&[process]);
    assert_near(&desk.json("report m")["estimated"]["imbalance_error_s"], 0.02);
    assert_near(&row(&desk, "m", "parallel")["imbalance_error"], 0.01);
    let text = desk.text("report m").replace('\n', " ");
    assert!(text.contains("1 in 20 of the intervals") && text.contains("~30.0% ± 1.0%"), "{text}");
}

#[test]
fn the_gain_of_larger_tasks_leaves_out_what_omprun_took_in_the_waits() {
    let mut process = producer(2_000_000, 800);
    let ours = process.node(process.last_of(NodeKind::BarrierWait), NodeKind::Profiler, 0, 0);
    process.ran(1, ours, 200);
    assert_findings(&[process], &["fine_tasks spawn:33 700"]);
}
