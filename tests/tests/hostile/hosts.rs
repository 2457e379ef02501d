//! Programs that bring a runtime of their own: Go's, or a sanitizer's.

use std::process::Command;

use omprun_tests::{Job, Source, Toolchain, repository, scratch};

#[test]
#[ignore = "slow"]
fn go_can_preempt_its_threads() {
    let folder = scratch();
    let program = folder.path().join("preempted");
    let mut go = Command::new("go");
    go.arg("build").arg("-o").arg(&program).arg(repository().join("tests/programs/corners/preempted.go"));
    assert!(go.env("CGO_ENABLED", "1").status().expect("scripts/test installs Go").success());
    let measurement = Job::new(&program).measure();
    measurement.outcome.assert_same_as(&Job::new(&program).bare());
    let cpu = measurement.folded("cpu");
    assert!(cpu.milliseconds("*;in_c") > 120.0, "{cpu}");
    assert!(measurement.warnings().contains("did not report an end"), "{}", measurement.warnings());
}

#[track_caller]
fn assert_unharmed(toolchain: Toolchain, flags: &[&str]) {
    let job = Source::new("corners/sanitized.c").flags(flags).build(toolchain).job();
    let job = job.env("TSAN_OPTIONS", "ignore_noninstrumented_modules=1").env("OMP_WAIT_POLICY", "passive");
    // With this stack, ThreadSanitizer runs the program again by a raw call.
    for job in [job.clone(), job.under(&["prlimit", "--stack=unlimited"])] {
        let measurement = job.profile();
        measurement.outcome.assert_same_as(&job.bare());
        let cpu = measurement.folded("cpu");
        assert!(cpu.milliseconds("<program root>;main;*;burn") > 80.0, "{flags:?}\n{cpu}");
        assert_eq!(measurement.report()["complete"], true, "{flags:?}");
    }
}

#[test]
fn a_static_thread_sanitizer() {
    assert_unharmed(Toolchain::Gcc, &["-fsanitize=thread", "-static-libtsan"]);
}

#[test]
#[ignore = "slow"]
fn every_sanitizer_static_and_shared() {
    let version = Command::new(Toolchain::Clang.compiler("c")).arg("-print-resource-dir").output().unwrap();
    let found = format!("-Wl,-rpath,{}/lib/linux", String::from_utf8_lossy(&version.stdout).trim());
    for kind in ["-fsanitize=address", "-fsanitize=thread", "-fsanitize=leak"] {
        assert_unharmed(Toolchain::Gcc, &[kind]);
        assert_unharmed(Toolchain::Clang, &[kind]);
        assert_unharmed(Toolchain::Clang, &[kind, "-shared-libsan", &found]);
    }
    // GCC 12's static LeakSanitizer fails even without omprun.
    assert_unharmed(Toolchain::Gcc, &["-fsanitize=address", "-static-libasan"]);
}

#[test]
fn early_code_leaves_the_environment_and_the_ending_as_they_are() {
    let job = Source::new("corners/early_code.c").build(Toolchain::Gcc).job();
    for job in [job.clone(), job.arg("exit")] {
        let measurement = job.measure();
        measurement.outcome.assert_same_as(&job.bare());
        // Before glibc 2.34, such code runs before the library has started.
        let is_unmeasured = measurement.files().is_empty() && measurement.outcome.status.code() == Some(66);
        assert!(is_unmeasured || measurement.report()["complete"] == false, "{}", measurement.warnings());
    }
}
