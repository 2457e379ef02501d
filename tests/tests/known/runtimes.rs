//! Runtimes that tell less, are linked differently, or are shared with another tool.

use std::fs;
use std::path::Path;

use omprun_tests::{Job, Measurement, Tolerance, Toolchain, for_toolchains, scratch};

use crate::regions::CALLERS;
use crate::stacks::PLUGIN;
use crate::tasks::CREATORS;
use crate::{assert_tree, profile, source};

/// Guards the other tests against running five times on one runtime, and against counting a region twice.
fn the_intended_runtime_runs_each_region_once(toolchain: Toolchain) {
    let program = source("callers.c").build(toolchain);
    let measurement = profile(&program);
    let profile = &measurement.profiles()[0];
    // conda-forge's libomp calls itself Intel's, and can be loaded by that name too. Only the real files tell them apart.
    assert_eq!(profile.runtime_version.is_some(), toolchain != Toolchain::Gcc);
    let file = |start: &str| {
        let mut paths = profile.modules.iter().filter_map(|module| module.path.canonicalize().ok());
        paths.find(|path| path.file_name().is_some_and(|name| name.to_string_lossy().starts_with(start)))
    };
    assert_eq!(file("libomp.").is_some(), !matches!(toolchain, Toolchain::Gcc | Toolchain::ClangOnIntel));
    assert_eq!(file("libiomp5.").is_some(), toolchain == Toolchain::ClangOnIntel);
    if let Some(compilers) = std::env::var_os("OMPRUN_TEST_COMPILERS") {
        let runtime = file("libomp.").or(file("libgomp.")).unwrap();
        assert!(runtime.starts_with(Path::new(&compilers).parent().unwrap().canonicalize().unwrap()), "{runtime:?}");
    }
    let is_old = profile.modules.iter().any(|module| module.path.ends_with("old-libomp/libomp.so.5"));
    assert_eq!(is_old, toolchain == Toolchain::ClangOnOldLibomp);

    let report = measurement.report();
    let instances = |mark| -> u64 {
        let regions = report["regions"].as_array().unwrap().iter();
        regions.filter(|region| region["line"] == program.line(mark)).map(|x| x["instances"].as_u64().unwrap()).sum()
    };
    assert_eq!((instances("solve"), instances("smooth")), (2, 1), "{report:#}");
    assert_eq!(report["threads"], 2, "{report:#}");
}

/// Of the 370 ms in `callers.c`, the primary thread does 210 and the worker 160.
#[track_caller]
fn assert_unstitched(measurement: &Measurement, reason: &str) {
    let cpu = measurement.folded("cpu");
    cpu.assert_time("<program root>;main;*;burn", 210.0, Tolerance::STRETCHES);
    cpu.assert_time("<thread root>;*;burn", 160.0, Tolerance::STRETCHES);
    assert!(measurement.warnings().contains(reason), "no {reason:?} in {}", measurement.warnings());
}

fn tool_disabled(toolchain: Toolchain) {
    let job = source("callers.c").build(toolchain).job().env("OMP_TOOL", "disabled");
    assert_unstitched(&job.profile(), "omp_tool");
}

/// No runtime here refuses these callbacks, so `refusing_runtime.c` plays one.
fn refusing(file: &str, callbacks: &str) -> (omprun_tests::Program, Measurement) {
    let program = source(file).after("known/refusing_runtime.c").build(Toolchain::Clang);
    let measurement = program.job().env("REFUSE", callbacks).env("OMP_WAIT_POLICY", "passive").profile();
    (program, measurement)
}

#[test]
fn refused_wait_and_lock_callbacks_leave_the_tree() {
    // sync_region_wait, mutex_released, work, sync_region, mutex_acquire, mutex_acquired and dispatch.
    let (program, measurement) = refusing("tasks.c", "16 17 20 23 26 27 32");
    assert_tree(&program, &measurement.folded("cpu"), CREATORS);
    assert!(measurement.warnings().contains("sync_region_wait"), "{}", measurement.warnings());
}

#[test]
fn refused_task_callbacks_leave_the_regions() {
    // task_create and task_schedule.
    let (program, measurement) = refusing("tasks.c", "5 6");
    let path = program.resolve("<program root>;main;<omp parallel> @team;*;burn");
    measurement.folded("cpu").assert_time(&path, 330.0, Tolerance::STRETCHES);
    assert!(measurement.warnings().contains("task"), "{}", measurement.warnings());
}

#[test]
fn refused_region_callbacks_leave_the_samples() {
    // parallel_begin, parallel_end and implicit_task.
    let (_, measurement) = refusing("callers.c", "3 4 7");
    measurement.folded("cpu").assert_time("*;kernel;burn", 370.0, Tolerance::STRETCHES);
    assert!(measurement.warnings().contains("parallel_begin"), "{}", measurement.warnings());
}

#[test]
fn a_tool_in_the_program_wins_and_is_named() {
    let measurement = profile(&source("callers.c").after("known/other_tool.c").build(Toolchain::Clang));
    assert_eq!(measurement.outcome.stdout, "the other tool runs\n");
    assert_unstitched(&measurement, "/callers");
}

#[test]
fn a_tool_in_omp_tool_libraries_loses_and_is_named() {
    let tool = source("other_tool.c").shared().build(Toolchain::Clang);
    let program = source("callers.c").build(Toolchain::Clang);
    let measurement = program.job().env("OMP_TOOL_LIBRARIES", &tool.path).profile();
    assert_eq!(measurement.outcome.stdout, "");
    assert_tree(&program, &measurement.folded("cpu"), CALLERS);
    assert!(measurement.warnings().contains("libother_tool.so"), "{}", measurement.warnings());
}

#[test]
fn static_libgomp_is_sampled_and_explained() {
    let flags = ["-Wno-unknown-pragmas", "-fopenmp", "-Wl,--as-needed", "-l:libgomp.a"];
    assert_unstitched(&profile(&source("callers.c").flags(&flags).build(Toolchain::Gcc)), "static");
}

/// No other runtime with OMPT comes as an archive.
#[cfg(target_arch = "x86_64")]
#[test]
fn static_libiomp5_is_stitched() {
    let archive = omprun_tests::runtimes("intel").join("libiomp5.a");
    let flags = ["-Wl,--as-needed", archive.to_str().unwrap()];
    let program = source("callers.c").flags(&flags).build(Toolchain::ClangOnIntel);
    let measurement = profile(&program);
    let modules = &measurement.profiles()[0].modules;
    assert!(!modules.iter().any(|module| module.path.ends_with("libiomp5.so")), "the runtime is not static");
    assert_tree(&program, &measurement.folded("cpu"), CALLERS);
}

/// Copies a library with each mention of libgomp's name replaced, as the tools that build Python wheels do.
pub fn copy_renaming_libgomp(from: &Path, to: &Path, name: &[u8; 12]) {
    let mut bytes = fs::read(from).unwrap();
    while let Some(start) = bytes.windows(12).position(|window| window == b"libgomp.so.1") {
        bytes[start..start + 12].copy_from_slice(name);
    }
    fs::write(to, bytes).unwrap();
}

#[test]
fn two_renamed_copies_of_libgomp() {
    let libgomp = Job::new(Toolchain::Gcc.compiler("c")).arg("-print-file-name=libgomp.so.1").bare().stdout;
    let plugin = source("plugin.c").shared().flags(&["-Wl,-rpath,$ORIGIN"]).build(Toolchain::Gcc);
    let folder = scratch();
    let mut job = source("loader.c").without_openmp().build(Toolchain::Gcc).job();
    for name in [b"libgomp-a.so", b"libgomp-b.so"] {
        let runtime = folder.path().join(str::from_utf8(name).unwrap());
        let copy = folder.path().join(format!("plugin-{}.so", char::from(name[8])));
        copy_renaming_libgomp(libgomp.trim().as_ref(), &runtime, name);
        copy_renaming_libgomp(&plugin.path, &copy, name);
        job = job.arg(copy);
    }
    assert_eq!(job.bare().stdout, "4 1\n4 1\n");
    let measurement = job.profile();
    assert_eq!(measurement.outcome.stdout, "4 1\n4 1\n");
    let second: Vec<_> = PLUGIN.iter().map(|&(path, time)| (path.replace("first", "second"), time)).collect();
    let tree: Vec<_> = second.iter().map(|(path, time)| (path.as_str(), *time)).chain(PLUGIN.iter().copied()).collect();
    assert_tree(&plugin, &measurement.folded("cpu"), &tree);
}

#[test]
fn a_prediction_releases_a_lock_in_the_runtime_that_took_it() {
    let libgomp = Job::new(Toolchain::Gcc.compiler("c")).arg("-print-file-name=libgomp.so.1").bare().stdout;
    let wheel =
        omprun_tests::Source::new("scaling/wheel.c").shared().flags(&["-Wl,-rpath,$ORIGIN"]).build(Toolchain::Gcc);
    let folder = scratch();
    let mut job = omprun_tests::Source::new("scaling/wheels.c").without_openmp().build(Toolchain::Gcc).job();
    for name in [b"libgomp-a.so", b"libgomp-b.so"] {
        let copy = folder.path().join(format!("wheel-{}.so", char::from(name[8])));
        copy_renaming_libgomp(libgomp.trim().as_ref(), &folder.path().join(str::from_utf8(name).unwrap()), name);
        copy_renaming_libgomp(&wheel.path, &copy, name);
        job = job.arg(copy);
    }
    job.predicted().assert_same_as(&job.bare());
}

#[test]
fn code_like_flangs_has_its_lines_and_no_warning_from_the_runtime() {
    let program = source("like_flang.c").build(Toolchain::Clang);
    let measurement = profile(&program);
    assert_eq!((&*measurement.outcome.stdout, &*measurement.outcome.stderr), ("30\n", ""));
    assert_eq!(measurement.profiles()[0].loops.iter().map(|it| it.count).sum::<u64>(), 6);
    let tree = [("main;solve;<omp parallel> @together", 80), ("main;solve;<omp parallel> @alone", 50)];
    assert_tree(&program, &measurement.folded("cpu"), &tree);
}

fn a_runtime_that_starts_again_is_followed(toolchain: Toolchain) {
    let program = source("paused_runtime.c").build(toolchain);
    let measurement = profile(&program);
    assert_eq!(measurement.outcome.stderr, "");
    if toolchain != Toolchain::GccOnLibomp {
        measurement.outcome.assert_same_as(&program.job().bare());
    }
    let paths = ["before", "between", "after"].map(|part| format!("main;{part};solve;<omp parallel> @solve"));
    let tasks = paths.clone().map(|region| region + ";<omp task> @task");
    let tree = Vec::from_iter(paths.iter().map(|it| (&**it, 60)).chain(tasks.iter().map(|it| (&**it, 40))));
    assert_tree(&program, &measurement.folded("cpu"), &tree);
}

for_toolchains!(all: the_intended_runtime_runs_each_region_once, a_runtime_that_starts_again_is_followed);
for_toolchains!(native: tool_disabled);
