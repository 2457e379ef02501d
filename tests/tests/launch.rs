//! `omprun` hands the program what it would get alone, or refuses before the start.

mod launch_support;

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};

use launch_support::*;
use omprun_tests::{Job, Source, Toolchain, omprun, scratch};
use serde_json::Value;

/// Written by another process: a descriptor of ours, inherited by a parallel test's child, would keep the file busy.
fn executable(folder: &Path, name: &str, content: &[u8]) -> PathBuf {
    let (source, path) = (folder.join("source"), folder.join(name));
    fs::write(&source, content).unwrap();
    succeeds(Job::new("install").arg(&source).arg(&path));
    path
}

#[test]
fn ends_as_the_program_does() {
    let status = |script| Job::new("sh").args(&["-c", script]).measure().outcome.status;
    assert_eq!(status("exit 42").code(), Some(42));
    assert_eq!(status("kill -TERM $$").signal(), Some(libc::SIGTERM));
}

#[test]
fn usage_errors_are_125() {
    for arguments in [
        &[][..],
        &["--bogus", "--", "echo", "ran"],
        &["-o"],
        &["--runtime", "other", "echo", "ran"],
        &["--json", "echo", "ran"],
        &["--list-events", "echo", "ran"],
        &["--ranks", "7-4", "echo", "ran"],
    ] {
        assert_refused(&omprun_with(arguments).bare(), 125, &["--help"]);
    }
    assert!(succeeds(omprun_with(&["--help"])).stdout.contains("EINTR"));
}

#[test]
fn a_program_that_cannot_run_is_126_or_127_and_leaves_no_folder() {
    let (files, output) = (scratch(), scratch());
    let dos_script = executable(files.path(), "dos", b"#!/bin/sh\r\necho ran\r\n");
    for (program, status, phrase) in [
        ("no-such-program", 127, "PATH"),
        ("dos", 127, "write ./dos"),
        ("./source", 126, "Permission denied"),
        ("/", 126, "Permission denied"),
        (text(&dos_script), 127, "DOS line ending"),
    ] {
        let job = omprun_with(&["-o", text(&output.path().join("a/b")), "--", program]);
        assert_refused(&within(&files, job).bare(), status, &["cannot run", phrase]);
        assert_eq!(entries(&output), [] as [PathBuf; 0]);
    }
}

#[test]
fn a_script_without_a_first_line_runs_as_under_env() {
    let folder = scratch();
    let script = executable(folder.path(), "script", b"echo ran\n");
    assert_eq!(Job::new(script).profile().outcome.stdout, "ran\n");
}

#[test]
fn the_program_inherits_its_name_signals_and_descriptors() {
    let inherit = helper("inherit");
    let plain = Job::new("inherit").env("PATH", inherit.parent().unwrap());
    let odd = plain.clone().under(&[text(&inherit)]);
    let (plain_bare, odd_bare) = (plain.bare(), odd.bare());
    assert!(plain_bare.stdout.starts_with("name inherit\n") && !plain_bare.stdout.contains("ignored 13"));
    assert!(odd_bare.stdout.contains("ignored 13") && !odd_bare.stdout.contains("open 0"));
    plain.profile().outcome.assert_same_as(&plain_bare);
    odd.profile().outcome.assert_same_as(&odd_bare);
}

#[test]
fn a_broken_stderr_does_not_keep_the_program_from_running() {
    let script = r#"mkfifo pipe; exec 3<>pipe 4>pipe 3<&-; exec "$0" echo ran 2>&4"#;
    assert_eq!(succeeds(Job::new("sh").args(&["-c", script]).arg(omprun())).stdout, "ran\n");
}

#[test]
fn arguments_are_bytes() {
    let job = Job::new("sh").args(&["-c", r#"printf '%s|' "$@" | od -An -tx1"#, "sh", "", "--help"]);
    let job = job.arg(OsStr::from_bytes(b"\xff a"));
    let outcome = job.profile().outcome;
    assert!(outcome.stdout.contains("ff 20 61"));
    outcome.assert_same_as(&job.bare());
}

#[test]
fn the_program_sees_the_users_environment() {
    let job = Job::new("env").env("OMPRUN_UNRELATED", "kept");
    let sorted = |text: String| text.lines().map(str::to_owned).collect::<std::collections::BTreeSet<_>>();
    assert_eq!(sorted(job.profile().outcome.stdout), sorted(job.bare().stdout));
}

#[test]
fn the_users_own_preload_stays() {
    let library = Source::new("launch/announce.c").without_openmp().shared().build(Toolchain::Gcc).path;
    let measurement = Job::new("printenv").arg("LD_PRELOAD").env("LD_PRELOAD", &library).profile();
    assert_eq!(measurement.outcome.stdout, format!("preloaded into printenv\n{}\n", library.display()));
    assert_eq!(measurement.files().len(), 1);
}

#[test]
fn a_program_with_address_sanitizer_runs() {
    let program = Source::new("launch/team.c").flags(&["-fsanitize=address"]).build(Toolchain::Gcc);
    // Some kernels' address randomisation crashes the sanitizer, and leak checks need ptrace.
    let job = program.job().under(&["setarch", "-R"]).env("ASAN_OPTIONS", "detect_leaks=0");
    let measurement = job.profile();
    measurement.outcome.assert_same_as(&job.bare());
    assert!(measurement.profiles()[0].is_stitched());
}

#[test]
fn under_another_omprun_the_inner_one_measures() {
    let inner = scratch();
    let outer = omprun_with(&["-q", "-o", text(inner.path())]).arg(team(Toolchain::Gcc).path).profile();
    assert_eq!(outer.outcome.stderr, "");
    let profiles = profiles_in(&inner);
    assert!(profiles.len() == 1 && profiles[0].is_stitched() && profiles[0].is_complete(), "{profiles:?}");
    assert!(outer.profiles().iter().all(|profile| !profile.is_stitched()));
}

#[test]
fn children_are_measured_unless_that_is_turned_off() {
    let job = Job::new("sh").args(&["-c", r#""$0"; true"#]).arg(team(Toolchain::Gcc).path);
    let stitched = |job: Job| job.profile().profiles().iter().filter(|profile| profile.is_stitched()).count();
    assert_eq!(stitched(job.clone()), 1);
    assert_eq!(stitched(job.options(&["--no-children"])), 0);
}

#[test]
fn a_static_program_is_refused() {
    for linking in ["-static", "-static-pie"] {
        let program = Source::new("launch/inherit.c").without_openmp().flags(&[linking]).build(Toolchain::Gcc);
        assert_refused(&program.job().measure().outcome, 125, &["statically linked", "without -static"]);
    }
}

#[test]
fn a_foreign_program_is_refused() {
    const MACHINE_AT: usize = 18;
    const RISC_V: u8 = 243;
    let folder = scratch();
    let mut bytes = fs::read(helper("inherit")).unwrap();
    bytes[MACHINE_AT] = RISC_V;
    let outcome = Job::new(executable(folder.path(), "foreign", &bytes)).measure().outcome;
    assert_refused(&outcome, 125, &["another architecture (Riscv64)"]);
}

#[test]
fn a_musl_program_is_refused() {
    let source = Source::new("launch/inherit.c").without_openmp().flags(&["-Wl,-I/lib/ld-musl-x86_64.so.1"]);
    assert_refused(&source.build(Toolchain::Gcc).job().measure().outcome, 125, &["musl", "glibc"]);
}

#[test]
fn events_reach_the_measurement_in_any_case() {
    let measurement = Job::new("true").options(&["-e", "CPUTIME@5000", "-e", "RealTime@f10"]).profile();
    let events: Vec<_> = measurement.profiles()[0].events.iter().map(ToString::to_string).collect();
    assert_eq!(events, ["cputime@5000", "realtime@f10"]);
}

#[test]
fn switches_reach_the_measurement() {
    use omprun_format::vocabulary::process_flag::{STARTED_PAUSED, TIMELINE};
    let flags = |options| Job::new("true").options(options).profile().profiles()[0].process.flags;
    for (options, expected) in [(&[][..], 0), (&["-t"], TIMELINE), (&["--start-paused"], STARTED_PAUSED)] {
        assert_eq!(flags(options) & (TIMELINE | STARTED_PAUSED), expected, "{options:?}");
    }
}

#[test]
fn a_misspelt_event_is_refused_before_a_folder_is_made() {
    let measurement = Job::new("echo").options(&["-e", "cputime,page-fualts"]).measure();
    assert_refused(&measurement.outcome, 125, &["unknown event 'page-fualts'", "did you mean page-faults?"]);
    assert!(!measurement.folder().exists());
}

#[test]
fn where_perf_is_blocked_only_perf_events_are_refused() {
    let job = Job::new("echo").under(&[text(&helper("no_perf"))]);
    assert_eq!(job.profile().files().len(), 1);
    let outcome = job.options(&["-e", "task-clock"]).measure().outcome;
    assert_refused(&outcome, 125, &["cannot sample task-clock", "use cputime"]);
}

#[test]
fn the_list_of_events_agrees_with_what_runs() {
    let listing: Value = serde_json::from_str(&succeeds(omprun_with(&["--list-events", "--json"])).stdout).unwrap();
    let as_text = succeeds(omprun_with(&["--list-events"])).stdout;
    let events = listing["events"].as_array().unwrap();
    assert_eq!(events[0]["name"], "cputime");
    for event in events {
        let name = event["name"].as_str().unwrap();
        assert!(as_text.contains(&format!("  {name} ")));
        let outcome = Job::new("true").options(&["-e", name]).measure().outcome;
        match event["reason"].as_str() {
            Some(reason) => assert_refused(&outcome, 125, &[reason]),
            None => assert!(outcome.status.success() && event["available"] == true, "{outcome:?}"),
        }
    }
}

#[test]
fn names_reach_the_terminal_as_text() {
    let outcome = omprun_with(&["--", "\x1b[31m\nred"]).bare();
    assert_refused(&outcome, 127, &[r"\u{1b}[31m\nred"]);
    assert_refused(&omprun_with(&["left\u{202e}right"]).bare(), 127, &[r"left\u{202e}right"]);
}
