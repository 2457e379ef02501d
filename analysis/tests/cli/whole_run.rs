//! One denominator for a whole run: its sleeping threads, its helpers, its CPUs and its steps.

use omprun_format::record::Barrier;
use omprun_format::vocabulary::{Ending, NodeKind, Role, process_flag};
use serde_json::{Value, json};

use crate::run::{Desk, assert_near, costs};
use crate::synthetic::{IDLE, MS, ROOT, RUNTIME, Synthetic};

/// Each finding's kind, function and gain in milliseconds.
pub fn findings(report: &Value) -> Vec<String> {
    let short = |it: &Value| {
        let gain = it["gain_s"].as_f64().unwrap() * 1e3;
        format!("{} {} {gain:.0}", it["kind"].as_str().unwrap(), it["function"].as_str().unwrap())
    };
    report["findings"].as_array().unwrap().iter().map(short).collect()
}

#[track_caller]
pub fn assert_has_line(text: &str, words: &str) {
    let has = |line: &str| line.split_whitespace().collect::<Vec<_>>().join(" ").contains(words);
    assert!(text.lines().any(has), "no line has \"{words}\":\n{text}");
}

/// Two OpenMP threads work for a second. Four others live as long, and run for `busy` of it.
fn with_other_threads(busy: u64) -> Synthetic {
    let mut process = Synthetic::new(6, 1000);
    process.process.peak_workers = 1;
    let (region, root) = (process.solve(), process.node(0, NodeKind::ThreadRoot, 0, 0));
    process.uneven_instance(region, &[1000, 1000]);
    let code = process.calls(root, &[16]);
    for thread in 2..6 {
        process.threads[thread as usize].role = Role::Other as u64;
        process.account(thread, root, 1000);
        process.ran(thread, code, busy);
    }
    process
}

#[test]
fn threads_that_only_sleep_are_set_aside_for_people_and_kept_for_programs() {
    let desk = Desk::with(&[with_other_threads(0)]);
    let (report, tree) = (desk.text("report"), desk.text("tree"));
    for words in ["Thread time: 2.00 s on 2 OpenMP threads", "work 2.00 s 100.0%", "2.00 s 100.0% 2.00 s kernel"] {
        assert_has_line(&report, words);
    }
    assert_has_line(&tree, "time: 2.00 s in all");
    assert!([&report, &tree].iter().all(|text| text.contains("Set aside: 4.00 s") && !text.contains("<thread root>")));
    assert_eq!(desk.folded("")["<thread root>;<off cpu>"], 4000);
    assert_eq!(desk.folded("-m set-aside"), costs([("<thread root>;<off cpu>", 4000)]));
    assert_near(&desk.json("tree")["total"], 6.0);
    desk.text("merge m -o merged");
    assert_eq!(desk.text("tree merged"), tree);
}

#[test]
fn the_work_of_other_threads_is_in_the_breakdown_and_in_the_hot_spots_alike() {
    let report = Desk::with(&[with_other_threads(500)]).text("report");
    for words in [
        "Thread time: 4.00 s on 2 OpenMP threads and 4 others",
        "work 2.00 s 50.0%",
        "not OpenMP 2.00 s 50.0%",
        "2.00 s 50.0% 2.00 s kernel",
        "Set aside: 2.00 s",
    ] {
        assert_has_line(&report, words);
    }
}

#[test]
fn ranks_figures_are_not_shown_beside_a_row_that_lacks_part_of_them() {
    let mut ranks = [with_other_threads(500), with_other_threads(500)];
    (ranks[0].process.rank, ranks[1].process.rank) = (1, 2);
    let tree = Desk::with(&ranks).text("tree");
    assert_has_line(&tree, "4.00 s 50.0% <thread root>");
    assert_has_line(&tree, "4.00 s 50.0% 2.00 s 2.00 s 0 <program root>");
}

/// A process without OpenMP, which runs for `busy` of its time.
pub fn command(name: &'static str, start: u64, elapsed: u64, busy: u64) -> Synthetic {
    let mut process = Synthetic::new(1, elapsed);
    (process.command, process.process.flags, process.process.pid) = (name, 0, 200 + start);
    process.process.start_unix_ns += start * MS;
    let code = process.main(&[45, 16]);
    process.account(0, ROOT, elapsed);
    process.ran(0, code, busy);
    process
}

/// It keeps its threads at work for a second.
fn solver(start: u64, threads: usize) -> Synthetic {
    let mut process = Synthetic::serial_then(0, &vec![1000; threads]);
    process.process.start_unix_ns += start * MS;
    process.process.flags = process_flag::GOMP_ACTIVE;
    process.allowed_cpus.fill((1 << threads) - 1);
    process
}

fn script(elapsed: u64) -> Synthetic {
    let mut shell = command("bash\0job.sh\0", 0, elapsed, 0);
    shell.process.flags = process_flag::LAUNCHED;
    shell
}

#[test]
fn the_daemon_of_mpi_is_no_part_of_the_run() {
    let mut daemon = command("/usr/bin/orted\0", 0, 1000, 200);
    (daemon.process.ending, daemon.process.rank) = (Ending::Unfinished as u64, 1);
    let desk = Desk::with(&[solver(0, 2), daemon]);
    let report = desk.json("report");
    let facts = ["processes", "helper_processes", "openmp_threads", "complete", "warnings"].map(|it| &report[it]);
    assert_eq!(json!(facts), json!([1, 1, 2, true, []]));
    assert!(!desk.text("threads").contains('!'));
}

#[test]
fn a_parent_that_waits_for_the_program_is_no_openmp_thread_and_no_loss() {
    let mut parent = command("python3\0", 0, 1000, 200);
    parent.allowed_cpus.fill(0b11);
    let desk = Desk::with(&[solver(0, 2), parent]);
    let report = desk.json("report");
    assert_eq!((&report["openmp_threads"], findings(&report)), (&json!(2), vec![]));
    assert_near(&report["thread_time_s"]["total"], 2.0);
    assert_near(&report["set_aside"]["off_cpu_s"], 0.8);
    assert_has_line(&desk.text("tree"), "time: 2.20 s in all");
    assert!(!desk.text("threads").contains('!'));
}

#[test]
fn a_scripts_steps_are_one_job_whose_serial_step_is_a_loss() {
    let desk = Desk::with(&[script(4000), command("awk\0", 0, 3000, 3000), solver(3000, 4)]);
    let (report, text) = (desk.json("report"), desk.text("report"));
    assert_eq!((text.lines().next(), findings(&report)), (Some("bash job.sh"), vec!["serial awk 2250".into()]));
    assert_near(&report["efficiency"]["serialization"], 7.0 / 16.0);
    for words in ["0 3.00 s 75.0% 1 awk", "3.00 s 1.00 s 25.0% 4 ./solver mesh.dat", "Thread time: 16.0 s"] {
        assert_has_line(&text, words);
    }
    assert_has_line(&desk.text("tree"), "time: 16.0 s in all");
    assert_eq!(desk.folded("-m idle-blame"), costs([("<serial step> awk", 9000)]));
}

#[test]
fn a_step_is_serial_only_as_far_as_it_leaves_the_jobs_threads_unused() {
    let gains = |steps: &[Synthetic]| findings(&Desk::with(steps).json("report"));
    let awk = || command("awk\0", 0, 2000, 2000);
    assert_eq!(gains(&[awk(), awk(), solver(2000, 4)]), ["serial awk 1000"]);
    assert_eq!(gains(&[awk(), awk(), solver(2000, 2)]), [""; 0]);
    assert_eq!(gains(&[awk(), solver(1000, 4)]), ["serial awk 750"]);
    assert_eq!(gains(&[solver(0, 1), solver(1000, 4)]), ["serial solver 750"]);
    assert_eq!(gains(&[awk(), solver(2000, 1)]), [""; 0]);
}

/// One empty region on 16 threads, then `serial` and a second of work on two, with so many CPUs.
fn shrinking_team(cpus: u32, serial: u64) -> Synthetic {
    let mut process = Synthetic::new(16, serial + 1000);
    process.allowed_cpus.fill((1 << cpus) - 1);
    let (read_mesh, region) = (process.main(&[45, 16]), process.solve());
    process.ran(0, read_mesh, serial);
    process.account(0, ROOT, serial);
    process.uneven_instance(region, &[1000, 1000]);
    (2..16).for_each(|thread| process.account(thread, IDLE, 1000));
    process
}

#[test]
fn idle_workers_are_a_loss_only_as_far_as_there_are_cpus_for_them() {
    for (cpus, serial, expected, efficiency) in [
        (2, 0, &[][..], 1.0),
        (2, 1000, &["serial read_mesh 500"], 0.75),
        (4, 0, &["serial solve 500"], 0.5),
        (16, 0, &["serial solve 875"], 0.125),
    ] {
        let desk = Desk::with(&[shrinking_team(cpus, serial)]);
        let report = desk.json("report");
        assert_eq!(findings(&report), expected);
        assert_near(&report["efficiency"]["parallel"], efficiency);
        assert!(!desk.text("threads").contains('!'));
        let total = f64::from(cpus) * (1.0 + serial as f64 / 1e3);
        assert_near(&report["thread_time_s"]["total"], total);
        assert_has_line(&desk.text("tree"), &format!("time: {} in all", omprun_diagnose::units::duration(total)));
    }
}

/// Eight threads on two CPUs are in a region for 800 ms. Each runs for 200 ms, `overhead` of it in the runtime.
fn crowded(overhead: u64, host_cpus: u64) -> Synthetic {
    let mut process = Synthetic::new(8, 800);
    process.allowed_cpus.fill(0b11);
    process.process.host_cpus = host_cpus;
    let region = process.solve();
    let (kernel, runtime) = (process.calls(region, &[22, 11]), process.frame(region, RUNTIME, 0x10));
    for thread in 0..8 {
        process.ran(thread, kernel, 200 - overhead);
        process.ran(thread, runtime, overhead);
        process.account(thread, region, 800);
        process.threads[thread as usize].run_delay_ns = 600 * MS;
    }
    let barrier = process.wait(region, NodeKind::BarrierWait);
    process.add(Barrier { node: barrier, intervals: 1, time: 800 * MS, ..Barrier::default() }, Barrier::to_words);
    process.instances(region, 1, 800, 8);
    process
}

#[test]
fn the_gain_of_oversubscription_is_that_of_its_remedy() {
    let cure = |overhead, host_cpus| {
        let report = Desk::with(&[crowded(overhead, host_cpus)]).json("report");
        let finding = report["findings"].as_array().unwrap().iter().find(|it| it["kind"] == "oversubscription")?;
        let remedy = finding["remedy"].as_str().unwrap().split(" (").next().unwrap();
        Some(format!("{:.0}: {remedy}", finding["gain_s"].as_f64().unwrap() * 1e3))
    };
    assert_eq!(cure(0, 2).unwrap(), "0: set OMP_NUM_THREADS=2");
    assert_eq!(cure(100, 2).unwrap(), "400: set OMP_NUM_THREADS=2");
    assert_eq!(cure(0, 4).unwrap(), "400: spread them over 4 CPUs");
    assert_eq!(cure(0, 64).unwrap(), "600: spread them over 8 CPUs");
}

#[test]
fn preemption_in_a_region_does_not_shorten_the_sleep_before_it() {
    let mut process = Synthetic::new(2, 2200);
    let region = process.solve();
    let kernel = process.calls(region, &[22, 11]);
    process.account(0, ROOT, 1200);
    for thread in 0..2 {
        process.ran(thread, kernel, 600);
        process.account(thread, region, 1000);
        process.threads[thread as usize].run_delay_ns = 400 * MS;
    }
    process.instances(region, 1, 1000, 2);
    let desk = Desk::with(&[process]);
    assert_eq!(desk.folded("")["<program root>;<off cpu>"], 1200);
    assert_has_line(&desk.text("report"), "sleeps or does I/O for 1.20 s");
}

#[test]
fn overhead_outside_regions_lowers_the_efficiency() {
    let mut process = Synthetic::new(1, 1000);
    let (caller, region) = (process.main(&[45, 16]), process.solve());
    let runtime = process.frame(caller, RUNTIME, 0x10);
    process.ran(0, runtime, 250);
    process.account(0, ROOT, 250);
    process.uneven_instance(region, &[750]);
    let report = Desk::with(&[process]).json("report");
    assert_near(&report["thread_time_s"]["overhead"], 0.25);
    assert_near(&report["efficiency"]["scheduling"], 0.75);
}

#[test]
fn a_count_of_several_regions_is_not_pinned_on_one_line() {
    let desk = Desk::with(&[solver(0, 2)]);
    let mut baseline: Value = serde_json::from_str(&desk.text("baseline m")).unwrap();
    for (file, second) in [("old.json", 4), ("new.json", 9)] {
        baseline["counts"][0]["counts"] = json!([1 + second]);
        baseline["counts"][0]["lines"] = json!([["solver.c:20", 1], ["solver.c:26", second]]);
        desk.write(file, baseline.to_string().as_bytes());
    }
    let text = desk.text("diff old.json new.json").replace('\n', " ");
    assert_has_line(&text, "solve, on 2 lines together, were 5, and are now 10. They changed most at solver.c:26.");
}
