//! Folders of repeated runs, and work that moves between the runs that `scaling` compares.

use omprun_format::vocabulary::Ending;
use serde_json::json;

use crate::run::{Desk, assert_near};
use crate::synthetic::{ROOT, Synthetic};
use crate::whole_run::{assert_has_line, findings};

fn write_runs(desk: &Desk, folder: &str, runs: &[Synthetic]) {
    for (number, run) in (1..).zip(runs) {
        desk.write(&format!("{folder}/run-{number}/0.omprun"), &run.packed());
    }
}

/// Each has serial code, and the last one alone has a far larger imbalance.
fn three_runs() -> Desk {
    let desk = Desk::with(&[]);
    let runs = [(400, [1000, 1000]), (600, [1000, 1000]), (500, [4000, 1000])];
    write_runs(&desk, "r", &runs.map(|(serial, work)| Synthetic::serial_then(serial, &work)));
    desk
}

#[test]
fn the_report_has_medians_and_ranges_and_ranks_what_stays_first() {
    let desk = three_runs();
    let report = desk.json("report r");
    assert_eq!(findings(&report), ["serial read_mesh 250", "imbalance solve 1500"]);
    let (first, second) = (&report["findings"][0], &report["findings"][1]);
    assert_eq!(json!([report["runs"], first["seen_in"], second["seen_in"]]), json!([3, 3, 1]));
    assert_eq!(json!([report["ranges"]["elapsed_s"], first["gain_range_s"]]), json!([[1.4, 4.5], [0.2, 0.3]]));
    assert_near(&report["elapsed_s"], 1.6);
    assert_near(&report["regions"][0]["elapsed_s"], 1.0);
    for (part, seconds) in [("work", 2.6), ("serial_idle", 0.5), ("imbalance", 0.0), ("total", 3.1)] {
        assert_near(&report["thread_time_s"][part], seconds);
    }
    assert_near(&report["hot_spots"]["rows"][1]["exclusive"], 0.5);
    assert!(desk.text("report r --format csv").contains("finding_seen_in,imbalance,solve,/src/solver.c,20,1"));
    assert_eq!(desk.text("report"), desk.text("report r"));
    insta::assert_snapshot!(desk.text("report r"));
}

#[test]
fn one_bad_run_is_not_lost_in_the_medians() {
    let (desk, mut killed) = (three_runs(), Synthetic::serial_then(400, &[1000; 4]));
    killed.process.ending = Ending::Unfinished as u64;
    desk.write("r/run-4/0.omprun", &killed.packed());
    let report = desk.json("report r");
    assert_eq!(json!([report["complete"], report["warning_codes"]]), json!([false, ["incomplete-run", "unlike-runs"]]));
    assert!(report["warnings"][0].to_string().contains("in 1 of 4 runs, first in run-4"));
    std::fs::create_dir(desk.path("r/run-5")).unwrap();
    assert!(desk.error("report r").contains("r/run-5 is not a measurement"));
}

#[test]
fn commands_that_read_one_run_say_which_to_name() {
    let desk = three_runs();
    for command in ["tree r", "regions", "html r -o page.html"] {
        let error = desk.error(command);
        assert!(error.contains("r holds 3 repeated runs") && error.contains("such as r/run-1"), "{error}");
    }
}

#[test]
fn scaling_takes_the_medians_of_repeats_so_one_slow_run_is_no_growth() {
    let desk = Desk::with(&[]);
    write_runs(&desk, "s/one", &[4000, 4100, 3900].map(|work| Synthetic::serial_then(0, &[work])));
    write_runs(&desk, "s/two", &[3000, 2000, 1900].map(|work| Synthetic::serial_then(0, &[work; 2])));
    let scaling = desk.json("scaling s/two s/one");
    assert_near(&scaling["runs"][1]["speedup"], 2.0);
    assert_eq!(json!([scaling["runs"][1]["runs"], scaling["growing"]]), json!([3, []]));
    assert_eq!(desk.json("scaling s"), scaling);
    assert_has_line(&desk.text("scaling s"), "3 runs, 1.90 s to 3.00 s s/two");
}

/// The growing functions, with their moved work and growth, from one thread that runs `before` to two that run `after`.
/// Each is a list of a path's lines and its milliseconds; `after` has the region's `kernel` first.
fn growth(before: &[(&[u32], u64)], kernel: u64, after: &[(&[u32], u64)]) -> Vec<String> {
    let add = |mut process: Synthetic, work: &[(&[u32], u64)]| {
        for &(lines, time) in work {
            let node = process.main(lines);
            process.ran(0, node, time);
            process.account(0, ROOT, time);
            process.process.end += time * 1_000_000;
        }
        process
    };
    let desk = Desk::with(&[add(Synthetic::serial_then(0, &[kernel / 2; 2]), after)]);
    desk.write("one/0.omprun", &add(Synthetic::new(1, 0), before).packed());
    let scaling = desk.json("scaling one m");
    let short = |it: &serde_json::Value| format!("{} {} {}", it["function"], it["moved_s"], it["growth_s"]);
    scaling["growing"].as_array().unwrap().iter().map(short).collect()
}

#[test]
fn work_that_moved_has_not_grown() {
    let (kernel, read_mesh) = (&[48, 11][..], &[45, 16][..]);
    assert_eq!(growth(&[(kernel, 2000)], 2000, &[]), [""; 0]);
    assert_eq!(growth(&[(read_mesh, 2000)], 2000, &[]), [""; 0]);
    assert_eq!(growth(&[(read_mesh, 2000)], 3000, &[]), ["\"kernel\" 2.0 1.0"]);
    // A function that only got faster hides nothing.
    assert_eq!(growth(&[(kernel, 2000), (read_mesh, 4000)], 3000, &[(read_mesh, 3000)]), ["\"kernel\" 2.0 1.0"]);
}
