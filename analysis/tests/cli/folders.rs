//! Folders as users really have them: damaged, mixed, moved, or with other processes' files.

use std::io::Read;
use std::process::{Command, Stdio};
use std::time::{Duration, SystemTime};

use omprun_format::vocabulary::{Ending, process_flag};

use crate::program::SOLVER;
use crate::run::{Desk, assert_near, stdout};
use crate::synthetic::{LIBC, PROGRAM, ROOT, Synthetic, textbook};

#[test]
fn the_newest_measurement_is_the_default_and_one_file_will_do() {
    let desk = Desk::with(&[textbook()]);
    desk.write("older/0.omprun", &Synthetic::serial_then(400, &[400]).packed());
    let older = std::fs::File::options().write(true).open(desk.path("older/0.omprun")).unwrap();
    older.set_modified(SystemTime::now() - Duration::from_secs(60)).unwrap();
    desk.write("newer/notes.txt", b"");
    assert_near(&desk.json("")["elapsed_s"], 8.0);
    assert_near(&desk.json("older")["elapsed_s"], 0.8);
    assert_near(&desk.json("report older/0.omprun")["elapsed_s"], 0.8);
}

#[test]
fn what_is_no_measurement_is_refused_with_the_cause() {
    let desk = Desk::with(&[]);
    assert!(desk.error("").contains("no measurement in the current folder"));
    assert!(desk.error("tree gone").contains("cannot read gone"));
    desk.write("runs/first/0.omprun", &textbook().packed());
    assert!(desk.error("runs").contains("Did you mean runs/first?"));
    desk.write("notes.txt", b"hello");
    assert!(desk.error("notes.txt").contains("not an omprun measurement"));
    let mut newer = textbook().packed();
    newer[16] += 1;
    desk.write("newer/0.omprun", &newer);
    assert!(desk.error("newer").contains("format version 2"));
}

#[test]
fn a_damaged_file_is_named_and_spoils_no_other() {
    let (desk, whole) = (Desk::with(&[textbook()]), textbook().packed());
    desk.write("m/cut.omprun", &whole[..whole.len() - 10]);
    desk.write("m/empty.omprun", b"");
    desk.write("m/._0.omprun", b"a Mac's notes");
    let report = desk.json("report");
    assert_eq!(report["warning_codes"], serde_json::json!(["damaged-file", "unreadable-file"]));
    assert!(report["warnings"][0].as_str().unwrap().contains("m/cut.omprun is cut short"));
    assert_eq!((&report["complete"], &report["processes"]), (&false.into(), &2.into()));
    assert_near(&report["thread_time_s"]["work"], 14.0);
}

#[test]
fn a_journal_is_read_until_its_packed_file_replaces_it() {
    let (desk, mut running) = (Desk::with(&[]), Synthetic::serial_then(400, &[400]));
    running.process.ending = Ending::Unfinished as u64;
    desk.write("m/0.journal", &running.builder().journal());
    assert_eq!(desk.json("report")["warning_codes"][0], "incomplete-run");

    let listed = omprun_cct::Folder::open(&desk.path("m")).unwrap();
    desk.write("m/0.omprun", &textbook().packed());
    assert_near(&desk.json("report")["thread_time_s"]["total"], 32.0);
    std::fs::remove_file(desk.path("m/0.journal")).unwrap();
    assert!(omprun_cct::load(&listed, &Default::default(), |_| ()).unwrap().is_complete());
}

#[test]
fn two_runs_in_one_folder_and_a_run_without_samples_are_warned_of() {
    let mut runs = [Synthetic::new(1, 1), Synthetic::new(1, 1)];
    runs[1].process.run = 1;
    assert_eq!(Desk::with(&runs).json("report")["warning_codes"], serde_json::json!(["mixed-runs", "no-samples"]));
}

#[test]
fn wrappers_and_helpers_count_only_where_there_is_nothing_else() {
    let (mut shell, mut helper, mut program) = (Synthetic::new(1, 9000), Synthetic::new(1, 2), textbook());
    shell.account(0, ROOT, 9000);
    shell.ran(0, ROOT, 4);
    (shell.process.flags, helper.process.flags) = (process_flag::LAUNCHED, 0);
    program.process.flags = process_flag::GOMP_ACTIVE;
    let counts = |processes: &[Synthetic]| {
        let report = Desk::with(processes).json("report");
        ["processes", "helper_processes", "threads", "elapsed_s"].map(|field| report[field].as_f64().unwrap())
    };
    assert_eq!(counts(&[shell.clone(), helper.clone(), program]), [1.0, 2.0, 4.0, 8.0]);
    assert_eq!(counts(&[shell, helper]), [1.0, 1.0, 1.0, 9.0]);
}

#[test]
fn a_moved_binary_is_found_through_the_search_path_and_then_stored() {
    let mut process = textbook();
    process.program = std::path::Path::new("/gone/solver").into();
    let desk = Desk::with(&[process]);
    assert_eq!(desk.json("report")["warning_codes"][0], "missing-binary");
    assert!(desk.text("flat").contains("solver+0x"));
    assert!(desk.error("flat --search-path bin").contains("not a folder"));
    desk.write("bin/solver", &std::fs::read(&SOLVER.path).unwrap());
    assert!(desk.text("flat --search-path bin").contains("read_mesh"));
    assert!(desk.text("store-symbols --search-path bin").starts_with("Stored 1 file"));
    std::fs::remove_dir_all(desk.path("bin")).unwrap();
    assert!(desk.text("flat").contains("read_mesh"));
}

#[test]
fn binaries_with_one_trouble_share_a_warning_and_long_names_fit_the_report() {
    let mut processes = [textbook(), textbook()];
    processes[0].program = std::path::Path::new("/gone/first").into();
    processes[1].program = std::path::Path::new(&format!("/gone/{}", "x".repeat(200))).into();
    let desk = Desk::with(&processes);
    let report = desk.json("report");
    assert_eq!(report["warning_codes"], serde_json::json!(["missing-binary"]));
    assert!(report["warnings"][0].as_str().unwrap().contains("(likewise /gone/xxx"));
    assert!(
        desk.text("report")
            .lines()
            .skip_while(|line| *line != "Parallel regions")
            .map(|line| line.chars().count())
            .max()
            .unwrap()
            <= 120
    );
}

#[test]
fn names_are_data_in_every_format() {
    let mut process = textbook();
    process.program = std::path::Path::new("/gone/=SUM(1);\x1b[31m\u{9b}\n\u{202e}x").into();
    process.command = "\x1b]0;title\x07\0";
    let desk = Desk::with(&[process]);
    for view in ["", "tree", "callers", "flat", "regions", "flat --format csv", "export --format folded"] {
        let output = desk.command(view).output().unwrap();
        let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert!(text.contains("=SUM(1)") && !text.contains(['\x1b', '\x07', '\u{9b}', '\u{202e}']), "{view}: {text}");
    }
    for view in ["report", "flat", "regions"] {
        let text = desk.text(&format!("{view} --format csv"));
        assert!(text.contains(",'=SUM") && !text.contains(",=SUM"), "{text}");
    }
    assert!(desk.folded("").keys().all(|path| !path.contains("=SUM(1);")));
}

#[test]
fn a_closed_pipe_is_no_error() {
    let mut process = Synthetic::new(1, 400);
    let caller = process.main(&[45]);
    for address in 0..5000 {
        let node = process.frame(caller, LIBC, address);
        process.ran(0, node, 4);
    }
    let desk = Desk::with(&[process]);
    for view in ["flat --threshold 0", "tree --format json", "flat --format csv", "export --format folded"] {
        let mut child = desk.command(view).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        child.stdout.take().unwrap().read_exact(&mut [0; 10]).unwrap();
        let output = child.wait_with_output().unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{view}: {output:?}");
    }
}

#[test]
fn input_past_a_limit_is_refused_under_a_memory_cap() {
    let (desk, mut deep) = (Desk::with(&[]), Synthetic::new(1, 400));
    (0..10_001).fold(ROOT, |parent, _| deep.frame(parent, PROGRAM, 0x10));
    desk.write("deep/0.omprun", &deep.packed());
    desk.write("huge/0.journal", &textbook().builder().journal());
    std::fs::File::options().write(true).open(desk.path("huge/0.journal")).unwrap().set_len(2 << 30).unwrap();
    for (folder, limit) in [("deep", "10000 frames"), ("huge", "1073741824 bytes")] {
        let mut capped = Command::new("sh");
        capped.args(["-c", "ulimit -d 200000; \"$@\" 2>&1; echo status $?", "sh", env!("CARGO_BIN_EXE_ompanalyze")]);
        let message = stdout(capped.arg(desk.path(folder)).env("RAYON_NUM_THREADS", "2").output().unwrap());
        assert!(message.contains(limit) && message.ends_with("status 2\n"), "{message}");
    }
}
