//! MPI's call sites, efficiencies and findings. The functions at the end of `solver.c` stand for MPI's.

use omprun_format::record::{Barrier, Samples};
use omprun_format::vocabulary::{NodeKind, Role};
use serde_json::Value;

use crate::program::SOLVER;
use crate::run::{Desk, assert_near};
use crate::synthetic::{LIBC, MPI, MS, PROGRAM, ROOT, Synthetic};

/// A call from a line of `main`, and its time.
type Call = (u32, &'static str, u64);

/// Runs `read_mesh` alone, then the region in `solve` on two threads, and makes the calls.
fn rank(number: u64, serial: u64, region: u64, calls: &[Call]) -> Synthetic {
    let mut process = Synthetic::serial_then(serial, &[region; 2]);
    process.process.rank = number + 1;
    process.allowed_cpus = vec![3 << (number % 32 * 2); 2];
    for &(line, call, time) in calls.iter().filter(|call| call.2 > 0) {
        let caller = process.main(&[line]);
        let entered = process.frame(caller, PROGRAM, SOLVER.function(call));
        let inner = process.frame(entered, MPI, 0x10);
        process.ran(0, inner, time);
        process.account(0, ROOT, time);
        process.process.end += time * MS;
    }
    process
}

/// The example in `docs/mpi.md`.
fn worked_example() -> [Synthetic; 2] {
    let calls = |reducing| [(45, "PMPI_Init", 1000), (47, "PMPI_Allreduce", reducing)];
    [rank(0, 1000, 1000, &calls(8000)), rank(1, 1000, 7000, &calls(2000))]
}

/// Each as its kind, its site and its gain in milliseconds.
fn findings(report: &Value) -> Vec<String> {
    let brief = |it: &Value| {
        let [kind, function] = [&it["kind"], &it["site"]["function"]].map(|text| text.as_str().unwrap());
        format!("{kind} {function}:{} {:.0}", it["site"]["line"], it["gain_s"].as_f64().unwrap() * 1e3)
    };
    report["findings"].as_array().unwrap().iter().map(brief).collect()
}

fn evidence(report: &Value, position: usize) -> &str {
    report["findings"][position]["evidence"].as_str().unwrap()
}

#[test]
fn the_worked_example_has_its_figures_also_when_merged() {
    let desk = Desk::with(&worked_example());
    desk.text("merge m -o merged");
    for folder in ["m", "merged"] {
        let report = desk.json(&format!("report {folder}"));
        for (field, share) in
            [("mpi_load_balance", 0.625), ("mpi_communication", 0.8), ("openmp_outside_mpi", 0.9), ("overall", 0.45)]
        {
            assert_near(&report["efficiency"][field], share);
        }
        assert_near(&report["efficiency"]["parallel"], 30.0 / 44.0);
        assert_eq!(
            findings(&report),
            ["rank_imbalance solve:20 3000", "mpi_wait main:47 2000", "serial read_mesh:16 500"]
        );
        assert_eq!(
            evidence(&report, 0),
            "rank 1 computes for 8.00 s, against a mean of 5.00 s on 2 ranks. 100% of the difference is in this region, \
             mostly in kernel. The others wait in MPI_Allreduce at solver.c:47"
        );
        assert_eq!(
            Vec::from_iter(desk.text(&format!("mpi {folder} --format csv")).lines().skip(1)),
            [
                "MPI_Allreduce,main,/src/solver.c,47,10.0,10.0,false,2.0,1,5.0,3.0,8.0,0",
                "MPI_Init,main,/src/solver.c,45,2.0,2.0,true,1.0,0,1.0,0.0,1.0,0"
            ]
        );
    }
    insta::assert_snapshot!(desk.text("mpi m") + &desk.text("report m") + &desk.text("tree m"));
}

#[test]
fn only_text_has_one_frame_for_a_call() {
    let desk = Desk::with(&worked_example());
    let shows_inside = |line: &str| desk.text(line).contains("libmpi.so.40+0x10");
    assert!(
        !["report", "tree", "flat", "callers", "tree --no-loops", "report --focus main"].into_iter().any(shows_inside)
    );
    let opened = ["tree --runtime-frames", "tree --format json", "flat --format csv", "export --format folded"];
    assert!(opened.into_iter().all(shows_inside));
}

#[test]
fn a_few_late_ranks_among_many_are_named_with_their_serial_code() {
    let late = |number| [3, 4, 5, 40].contains(&number);
    let job = (0..64).map(|number| match late(number) {
        true => rank(number, 1600, 4000, &[]),
        false => rank(number, 0, 4000, &[(47, "PMPI_Allreduce", 1600)]),
    });
    let report = Desk::with(&Vec::from_iter(job)).json("report");
    assert_eq!(findings(&report), ["rank_imbalance read_mesh:16 1500"]);
    assert!(
        evidence(&report, 0).starts_with("ranks 3-5, 40 compute for up to 5.60 s, against a mean of 4.10 s"),
        "{report}"
    );
    assert_near(&report["efficiency"]["mpi_communication"], 1.0);
}

#[test]
fn ranks_that_wait_for_each_other_at_two_calls_have_both_as_findings() {
    let job = [rank(0, 0, 4000, &[(47, "PMPI_Allreduce", 2000)]), rank(1, 0, 4000, &[(48, "PMPI_Allreduce", 2000)])];
    assert_eq!(findings(&Desk::with(&job).json("report")), ["mpi_wait main:47 1000", "mpi_wait main:48 1000"]);
}

#[test]
fn teammates_that_wait_for_a_call_inside_a_region_are_charged_to_it() {
    let job = [0, 1].map(|number| {
        let mut process = Synthetic::new(2, 4000);
        (process.process.rank, process.allowed_cpus) = (number + 1, vec![3 << (2 * number); 2]);
        let region = process.solve();
        let (kernel, caller) = (process.calls(region, &[22, 11]), process.calls(region, &[27]));
        let call = process.frame(caller, PROGRAM, SOLVER.function("PMPI_Allreduce"));
        let barrier = process.wait(region, NodeKind::BarrierWait);
        (0..2).for_each(|thread| process.ran(thread, kernel, 1000));
        process.sampled(Samples { thread: 0, node: call, cpu_ns: 3000 * MS, idle_ns: 3000 * MS, ..Samples::default() });
        [(0, region, 4000), (1, region, 1000), (1, barrier, 3000)]
            .into_iter()
            .for_each(|it| process.account(it.0, it.1, it.2));
        process.instances(region, 1, 4000, 2);
        let interval =
            Barrier { node: barrier, intervals: 1, time: 4000 * MS, team_time: 8000 * MS, ..Barrier::default() };
        process.add(Barrier { imbalance: 3000 * MS, uneven: 3000 * MS, ..interval }, Barrier::to_words);
        process
    });
    let report = Desk::with(&job).json("report");
    assert_eq!(findings(&report), ["mpi_wait solve:27 3000"]);
    assert_near(&report["efficiency"]["mpi_communication"], 0.25);
    assert_near(&report["efficiency"]["openmp_outside_mpi"], 1.0);
}

#[test]
fn the_gate_blames_a_late_ranks_code_and_a_slower_call() {
    let job = |late: u64, sent: u64| {
        [
            rank(0, 0, 1000, &[(47, "PMPI_Allreduce", late + sent)]),
            rank(1, 0, 1000 + late, &[(47, "PMPI_Allreduce", sent)]),
        ]
    };
    let desk = Desk::with(&job(0, 100));
    for (folder, ranks) in [("old", job(0, 100)), ("late", job(2000, 100)), ("slow", job(0, 2100))] {
        for (run, (number, rank)) in (1..=3).flat_map(|run| ranks.iter().enumerate().map(move |it| (run, it))) {
            let mut rank = rank.clone();
            rank.process.run = run;
            rank.process.start_unix_ns += run * 60_000 * MS;
            desk.write(&format!("{folder}/run-{run}/{number}.omprun"), &rank.packed());
        }
    }
    desk.text("baseline old -o baseline.json");
    for (folder, named) in [("late", "solver.c:11"), ("slow", "solver.c:47")] {
        let output = desk.command(&format!("check {folder} --baseline baseline.json")).output().unwrap();
        let text = String::from_utf8_lossy(&output.stdout);
        assert!(output.status.code() == Some(1) && text.contains(named), "{output:?}");
    }
}

#[test]
fn a_difference_within_the_error_of_sampling_is_no_imbalance() {
    let job = [rank(0, 0, 200, &[(47, "PMPI_Allreduce", 240)]), rank(1, 0, 240, &[(47, "PMPI_Allreduce", 200)])];
    assert_eq!(findings(&Desk::with(&job).json("report")), ["mpi_wait main:47 220"]);
}

#[test]
fn starting_and_ending_mpi_is_no_finding_and_lowers_no_efficiency() {
    let mut job = [0, 1].map(|number| rank(number, 0, 400, &[(45, "PMPI_Init", 2000)]));
    for process in &mut job {
        process.account(0, ROOT, 300);
        process.process.end += 300 * MS;
    }
    let report = Desk::with(&job).json("report");
    assert!(findings(&report).is_empty(), "{report}");
    assert_near(&report["efficiency"]["overall"], 1.0);
    assert_near(&report["mpi"]["unplaced_s"], 0.3);
}

#[test]
fn a_progress_thread_is_in_no_call() {
    let mut job = worked_example();
    let mut thread = job[0].threads[1];
    (thread.index, thread.role, thread.cpu_ns) = (2, Role::Other as u64, 0);
    job[0].threads.push(thread);
    job[0].allowed_cpus.push(1 << 8);
    let root = job[0].node(0, NodeKind::ThreadRoot, 0, 0);
    let start = job[0].frame(root, LIBC, 0x300);
    let polling = job[0].frame(start, MPI, 0x20);
    job[0].ran(2, polling, 5000);
    job[0].account(2, root, 5000);
    let desk = Desk::with(&job);
    assert_near(&desk.json("mpi")["progress_threads_s"], 5.0);
    assert_near(&desk.json("report")["efficiency"]["overall"], 0.45);
    assert!(desk.text("tree").contains("<mpi progress>"));
}

#[test]
fn one_rank_or_a_run_without_mpi_has_no_mpi_efficiency() {
    assert!(Desk::with(&worked_example()).json("report --rank 1")["efficiency"]["overall"].is_null());
    let desk = Desk::with(&[rank(0, 0, 1000, &[]), rank(1, 0, 3000, &[])]);
    assert!(desk.json("report")["efficiency"]["mpi_load_balance"].is_null());
    assert_eq!(desk.text("mpi"), "No sample fell in an MPI call.\n");
}

#[test]
fn scaling_tells_more_ranks_from_more_threads() {
    let desk = Desk::with(&worked_example());
    desk.write("threads/0.omprun", &Synthetic::serial_then(1000, &[4000; 4]).packed());
    let runs = &desk.json("scaling m threads")["runs"];
    let shape = |run: &Value| ["threads", "ranks", "threads_per_rank"].map(|field| run[field].as_u64().unwrap());
    assert_eq!([shape(&runs[0]), shape(&runs[1])], [[4, 1, 4], [4, 2, 2]]);
    assert_near(&runs[1]["efficiency"]["mpi_load_balance"], 0.625);
    assert!(!desk.text("scaling m threads").contains("libmpi"));
}
