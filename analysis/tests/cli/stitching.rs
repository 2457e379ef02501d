//! How the recorded tree becomes the one that the user wrote.

use omprun_format::record::Counts;
use omprun_format::vocabulary::{Break, NodeKind, Role, Topic, process_flag};

use crate::program::SOLVER;
use crate::run::{Desk, assert_near, costs};
use crate::synthetic::{IDLE, LIBC, PROFILER, PROGRAM, ROOT, RUNTIME, Synthetic};

/// Without accounts, so that each sample's time is its own.
fn one_thread(build: impl FnOnce(&mut Synthetic) -> Vec<u64>) -> Synthetic {
    let mut process = Synthetic::new(1, 1000);
    for (node, cpu) in build(&mut process).into_iter().zip([100, 200, 300, 400]) {
        process.ran(0, node, cpu);
    }
    process
}

fn with_runtime_frames() -> Synthetic {
    one_thread(|it| {
        let region = it.solve();
        let (inlined, body) = (it.calls(region, &[22, 8]), it.calls(region, &[25]));
        let runtime = it.frame(body, RUNTIME, 0x10);
        vec![inlined, body, it.frame(runtime, LIBC, 0x20), it.frame(body, LIBC, 0x30)]
    })
}

#[test]
fn constructs_stand_in_for_outlined_and_runtime_frames() {
    let expected = costs([
        ("solve;<omp parallel> solver.c:20;kernel;flux", 100),
        ("solve;<omp parallel> solver.c:20", 200),
        ("solve;<omp parallel> solver.c:20;<omp overhead>", 300),
        ("solve;<omp parallel> solver.c:20;libc.so.6+0x30", 400),
    ]);
    assert_eq!(Desk::with(&[with_runtime_frames()]).folded(""), expected);
}

#[test]
fn runtime_frames_are_shown_on_request_and_change_no_figure() {
    let desk = Desk::with(&[with_runtime_frames()]);
    let path = "solve;<omp parallel> solver.c:20;solve._omp_fn.0;libgomp.so.1+0x10;libc.so.6+0x20";
    assert_eq!(desk.folded("--runtime-frames").get(path), Some(&300), "{:#?}", desk.folded("--runtime-frames"));
    assert_eq!(desk.json("report --runtime-frames")["thread_time_s"], desk.json("report")["thread_time_s"]);
}

#[test]
fn an_unstitched_run_shows_the_implementation_and_claims_no_efficiency() {
    let mut process = Synthetic::new(2, 400);
    process.process.flags = process_flag::LAUNCHED | process_flag::TOOL_DISABLED | process_flag::REGION_SEEN;
    (process.process.peak_workers, process.threads[1].role) = (0, Role::Other as u64);
    let root = process.node(0, NodeKind::ThreadRoot, 0, 0);
    let start = [(LIBC, 1), (LIBC, 2), (PROFILER, 3), (RUNTIME, 4)]
        .into_iter()
        .fold(root, |at, it| process.frame(at, it.0, it.1));
    let body = process.calls(start, &[22]);
    process.ran(1, body, 400);
    let desk = Desk::with(&[process]);
    assert_eq!(desk.folded(""), costs([("<thread root>;libgomp.so.1+0x4;solve._omp_fn.0", 400)]));
    let report = desk.json("report");
    assert!(
        report["efficiency"]["parallel"].is_null() && report["warnings"].to_string().contains("OMP_TOOL"),
        "{report:#}"
    );
}

#[test]
fn the_profilers_frames_are_hidden_but_its_time_is_not() {
    let process = one_thread(|it| {
        let caller = it.main(&[45]);
        let interposer = it.frame(caller, PROFILER, 0x10);
        vec![interposer, it.frame(interposer, LIBC, 0x20), it.node(caller, NodeKind::Profiler, 0, 0)]
    });
    assert_eq!(Desk::with(&[process]).folded(""), costs([("<omprun overhead>", 400), ("libc.so.6+0x20", 200)]));
}

#[test]
fn a_broken_walk_stays_below_its_construct() {
    let mut process = Synthetic::new(1, 400);
    let region = process.solve();
    let broken = process.node(region, NodeKind::Broken, 0, Break::NoUnwindInfo as u64);
    let generated = process.frame(broken, 0, 0);
    let kernel = process.calls(generated, &[11]);
    process.ran(0, kernel, 400);
    process.account(0, region, 400);
    let expected = costs([(
        "solve;<omp parallel> solver.c:20;<partial call paths>;<no unwind info>;<generated code>;kernel",
        400,
    )]);
    assert_eq!(Desk::with(&[process]).folded(""), expected);
}

#[test]
fn spinning_gives_a_wait_its_cpu_but_not_its_time() {
    let mut process = Synthetic::new(1, 1000);
    let spin = process.frame(IDLE, RUNTIME, 0x10);
    process.ran(0, spin, 200);
    process.account(0, IDLE, 1000);
    let desk = Desk::with(&[process]);
    assert_eq!([desk.folded(""), desk.folded("-m cpu")], [costs([("<omp idle>", 1000)]), costs([("<omp idle>", 200)])]);
}

#[test]
fn a_function_that_a_tail_call_erased_is_put_back() {
    let process = one_thread(|it| {
        let library = it.main(&[46]);
        let library = it.frame(library, LIBC, 0x10);
        let region = it.construct(library, NodeKind::Parallel, "walk");
        vec![it.construct(region, NodeKind::Task, "spawn"), it.calls(library, &[39])]
    });
    let expected = [
        ("libc.so.6+0x10;walk;<omp parallel> solver.c:40;spawn;<omp task> solver.c:33", 100),
        ("libc.so.6+0x10;walk", 200),
    ];
    let desk = Desk::with(&[process]);
    assert_eq!(desk.folded(""), costs(expected));
    assert_eq!(desk.text("flat").matches(" walk ").count(), 1, "both are one function");
}

#[test]
fn an_opener_is_at_its_pragma_even_if_its_call_lies_in_inlined_code() {
    let process = one_thread(|it| {
        let in_flux = it.main(&[48, 8]);
        vec![it.construct(in_flux, NodeKind::Parallel, "kernel")]
    });
    let desk = Desk::with(&[process]);
    assert_eq!(desk.folded(""), costs([("kernel;<omp parallel> solver.c:13", 100)]));
    assert_eq!(desk.json("tree --focus kernel")["rows"][0]["line"], 13);
}

#[test]
fn partial_paths_at_the_root_and_below_constructs_are_warned_of_together() {
    let desk = Desk::with(&[one_thread(|it| {
        let region = it.solve();
        let [lost, inside] =
            [ROOT, region].map(|parent| it.node(parent, NodeKind::Broken, 0, Break::NoUnwindInfo as u64));
        vec![it.calls(lost, &[16]), it.calls(inside, &[11]), it.main(&[45]), it.main(&[48])]
    })]);
    assert_eq!(desk.folded("")["<partial call paths>;<no unwind info>;read_mesh"], 100);
    assert!(desk.json("report")["warnings"].to_string().contains("30% of the samples lack some of their callers"));
}

#[test]
fn a_host_frame_without_an_inlined_body_shows_nothing() {
    let process = one_thread(|it| {
        let region = it.solve();
        vec![it.node(region, NodeKind::HostFrame, PROGRAM, SOLVER.line(19))]
    });
    assert_eq!(Desk::with(&[process]).folded(""), costs([("solve;<omp parallel> solver.c:20", 100)]));
}

#[test]
fn recursion_counts_once_in_inclusive_costs() {
    let desk = Desk::with(&[one_thread(|it| vec![it.main(&[47, 36, 36, 35]), it.main(&[47, 35])])]);
    let flat = desk.json("flat");
    assert_eq!(flat["rows"][0]["name"], "spawn");
    assert_near(&flat["rows"][0]["inclusive"], 0.3);
    assert_near(&desk.json("callers --focus spawn")["rows"][1]["inclusive"], 0.3);
    assert_near(&desk.json("source --function spawn")["rows"][1]["inclusive"], 0.1);
}

#[test]
fn a_perf_event_is_a_metric_under_any_of_its_names() {
    let mut process = one_thread(|it| vec![it.main(&[45])]);
    process.records.text(Topic::Event, 0, b"page-faults@10");
    let node = process.main(&[45, 16]);
    process.add(Counts { thread: 0, node, event: 0, overflows: 7, total: 70 }, Counts::to_words);
    let desk = Desk::with(&[process]);
    assert_eq!(desk.text("export --format folded -m FAULTS"), "<program root>;main;read_mesh 70\n");
    assert!(desk.error("flat -m cycles").contains("samples, page-faults"));
}

#[test]
fn a_path_of_the_greatest_depth_overflows_no_view() {
    let mut process = Synthetic::new(1, 400);
    let address = SOLVER.line(36);
    let leaf = (0..10_000).fold(ROOT, |parent, _| process.frame(parent, PROGRAM, address));
    process.ran(0, leaf, 400);
    let desk = Desk::with(&[process]);
    assert_eq!(desk.json("tree")["rows"].as_array().unwrap().len(), 10_001);
    assert!(desk.text("tree").lines().all(|line| line.chars().count() < 150));
    for view in ["report", "callers --depth 20000", "flat", "source", "export --format folded"] {
        assert!(desk.text(view).contains("400"), "{view}");
    }
}
