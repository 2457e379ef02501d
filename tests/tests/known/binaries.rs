//! Binaries that say less about themselves, or that changed after the run.

use std::fs;
use std::path::Path;

use omprun_tests::{Folded, Job, Program, Tolerance, Toolchain, for_toolchains, scratch};

use crate::regions::CALLERS;
use crate::{assert_stitched, assert_tree, profile, source};

fn copy_to(folder: &Path, mut program: Program) -> Program {
    let copy = Job::new("cp").arg(&program.path).arg(folder.join("app")).bare();
    assert!(copy.status.success(), "{copy:?}");
    program.path = folder.join("app");
    program
}

fn objcopy(options: &[&str], files: &[&Path]) {
    let outcome = files.iter().fold(Job::new("objcopy").args(options), Job::arg).bare();
    assert!(outcome.status.success(), "{outcome:?}");
}

/// The three regions of `callers.c` do 320 ms of work.
#[track_caller]
fn assert_regions_reach_the_root(cpu: &Folded) {
    let in_regions = cpu.sum_where(|path| path.starts_with("<program root>;") && path.contains(";<omp parallel>"));
    assert!(Tolerance::STRETCHES.allows(in_regions as f64 / 1e3, 320.0), "{cpu}");
    // The compiler's own code that runs at exit has no unwind tables, and a sample may meet it.
    let is_partial = |path: &str| path.contains("<partial call paths>");
    assert_eq!(cpu.sum_where(|path| is_partial(path) && !path.starts_with("<partial")), 0, "{cpu}");
    assert!(cpu.sum_where(is_partial) <= 10_000, "{cpu}");
}

fn no_debug_info_or_frame_pointers(toolchain: Toolchain) {
    let cpu = profile(&source("callers.c").flags(&["-g0", "-fomit-frame-pointer"]).build(toolchain)).folded("cpu");
    cpu.assert_time("<program root>;main;coarse;solve;*;kernel;burn", 60.0, Tolerance::STRETCHES);
    cpu.assert_time("<program root>;main;fine;solve;*;kernel;burn", 180.0, Tolerance::STRETCHES);
    assert_regions_reach_the_root(&cpu);
    assert_stitched(&cpu);
}

fn stripped(toolchain: Toolchain) {
    let program = source("callers.c").build(toolchain);
    let symbols = Job::new("nm").arg(&program.path).bare().stdout;
    let burn = symbols.lines().find_map(|line| line.strip_suffix(" t burn")).expect("burn's symbol");
    let folder = scratch();
    let program = copy_to(folder.path(), program);
    objcopy(&["--strip-all"], &[&program.path]);

    let cpu = profile(&program).folded("cpu");
    assert_regions_reach_the_root(&cpu);
    let is_burn = |frame: &&str| frame.contains("app") && frame.contains(burn.trim_start_matches('0'));
    let frame = cpu.frames().find(is_burn).unwrap_or_else(|| panic!("no frame starts at {burn} in\n{cpu}"));
    cpu.assert_time(&format!("*;{frame}"), 370.0, Tolerance::STRETCHES);
}

fn separate_debug_file(toolchain: Toolchain) {
    let folder = scratch();
    let program = copy_to(folder.path(), source("callers.c").build(toolchain));
    let debug = folder.path().join("app.debug");
    objcopy(&["--only-keep-debug"], &[&program.path, &debug]);
    objcopy(&["--strip-all", "--add-gnu-debuglink"], &[&debug, &program.path]);
    assert_tree(&program, &profile(&program).folded("cpu"), CALLERS);
}

fn assert_rebuild_is_detected(link_flag: &str) {
    let folder = scratch();
    let build = |file| copy_to(folder.path(), source(file).flags(&[link_flag]).build(Toolchain::Gcc));
    let measurement = profile(&build("callers.c"));
    build("tasks.c");
    let cpu = measurement.folded("cpu");
    assert_regions_reach_the_root(&cpu);
    let misread = cpu.frames().find(|frame| frame.contains("tasks.c") || ["burn", "spawn", "main"].contains(frame));
    assert_eq!(misread, None, "{cpu}");
    assert!(measurement.warnings().contains("/app"), "{}", measurement.warnings());
}

#[test]
fn rebuilt() {
    assert_rebuild_is_detected("-Wl,--build-id");
}

#[test]
fn rebuilt_without_a_build_id() {
    assert_rebuild_is_detected("-Wl,--build-id=none");
}

#[test]
fn deleted() {
    let folder = scratch();
    let program = copy_to(folder.path(), source("callers.c").build(Toolchain::Gcc));
    let measurement = profile(&program);
    fs::remove_file(&program.path).unwrap();
    assert_regions_reach_the_root(&measurement.folded("cpu"));
    assert!(measurement.warnings().contains("/app"), "{}", measurement.warnings());
}

#[test]
fn the_file_is_zstd_and_holds_only_openmp_settings() {
    let job = source("callers.c").build(Toolchain::Gcc).job().arg("an-argument");
    let measurement = job.env("OMP_SCHEDULE", "guided,17").env("PRIVATE_NOTE", "not-for-the-file").profile();
    let [file] = &measurement.files()[..] else { panic!("one process left {:?}", measurement.files()) };
    assert!(Job::new("zstd").arg("-t").arg(file).bare().status.success());
    let content = Job::new("zstd").arg("-dc").arg(file).bare().stdout;
    assert!(content.contains("OMP_SCHEDULE=guided,17") && content.contains("an-argument"));
    assert!(!content.contains("not-for-the-file") && !content.contains("PRIVATE_NOTE"));

    let profile = &measurement.profiles()[0];
    let names: Vec<_> = profile.settings.iter().map(|(name, _)| name).collect();
    assert_eq!(names.len(), 2, "{names:?}");
    assert!(profile.modules.iter().any(|module| module.path.ends_with("callers") && !module.build_id.is_empty()));
}

for_toolchains!(native: no_debug_info_or_frame_pointers, stripped, separate_debug_file);
