//! Spinning, contended atomics and false sharing. What they cost is up to the processor, so no size is asserted.

use omprun_tests::Toolchain;

use crate::Run;

const KINDS: [&str; 3] = ["spin_wait", "atomic_contention", "false_sharing"];

fn is_the_top_finding(kind: &str, flags: &[&str], marks: &[&str], toolchain: Toolchain) -> Run {
    let run = Run::new(kind, flags, toolchain, "active");
    let finding = run.finding(kind);
    assert!(run.findings()[0] == *finding, "{kind} is not the top finding: {run}");
    assert!(finding["file"].as_str().unwrap().ends_with(&run.program.file_name()), "{run}");
    assert!(marks.iter().any(|mark| finding["line"] == run.program.line(mark)), "wrong line: {run}");
    run
}

fn has_none(name: &str, flags: &[&str], toolchain: Toolchain) {
    let run = Run::new(name, flags, toolchain, "active");
    assert!(run.findings().iter().all(|finding| KINDS.iter().all(|kind| finding["kind"] != *kind)), "{run}");
}

fn names(run: Run, variable: Option<&str>) {
    assert_eq!(run.findings()[0]["evidence"].as_str().unwrap().split('`').nth(1), variable, "{run}");
}

fn spinning(toolchain: Toolchain) {
    let run = is_the_top_finding("spin_wait", &[], &["cause"], toolchain);
    assert!(run.report["efficiency"]["estimated"] == true && run.thread_time("mutex_wait") > 0.25, "{run}");
    drop(run);
    has_none("spin_wait", &["-DFIXED"], toolchain);
}

fn other_ways_to_spin(toolchain: Toolchain) {
    is_the_top_finding("spin_wait", &["-DYIELD"], &["yield"], toolchain);
    is_the_top_finding("spin_wait", &["-DLOCK"], &["lock"], toolchain);
}

fn atomics(toolchain: Toolchain) {
    for flags in [&[][..], &["-DREAL"]] {
        names(is_the_top_finding("atomic_contention", flags, &["pragma", "cause"], toolchain), Some("total"));
    }
    has_none("atomic_contention", &["-DFIXED"], toolchain);
}

fn false_sharing(toolchain: Toolchain) {
    names(is_the_top_finding("false_sharing", &[], &["cause"], toolchain), Some("counts"));
    names(is_the_top_finding("false_sharing", &["-DHEAP"], &["cause"], toolchain), None);
    has_none("false_sharing", &["-DFIXED"], toolchain);
}

fn look_alikes(toolchain: Toolchain) {
    has_none("look_alikes", &[], toolchain);
}

macro_rules! on_both_compilers {
    ($($(#[$mark:meta])? $check:ident),+) => {$(
        mod $check {
            #[test]
            $(#[$mark])?
            fn gcc() {
                super::$check(super::Toolchain::Gcc);
            }

            #[test]
            #[ignore = "slow"]
            fn clang() {
                super::$check(super::Toolchain::Clang);
            }
        }
    )+};
}

on_both_compilers!(
    spinning,
    #[ignore = "slow"]
    other_ways_to_spin,
    #[ignore = "slow"]
    atomics,
    #[ignore = "slow"]
    false_sharing,
    #[ignore = "slow"]
    look_alikes
);
