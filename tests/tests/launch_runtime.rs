//! `--runtime libomp`.

mod launch_support;

use std::os::unix::fs::symlink;
use std::path::PathBuf;

use launch_support::*;
use omprun_format::vocabulary::process_flag::{OMPT_ACTIVE, RUNTIME_SWAPPED};
use omprun_tests::{Job, Source, Toolchain, scratch};
use serde_json::Value;

fn swapped(job: Job) -> Job {
    job.options(&["--runtime", "libomp"])
}

fn allocator() -> Source {
    Source::new("launch/allocator.c")
}

fn installed_libomp() -> PathBuf {
    let report: Value = serde_json::from_str(&succeeds(omprun_with(&["--doctor", "--json"])).stdout).unwrap();
    report["machine"]["libomp"].as_str().expect("libomp is installed").into()
}

#[test]
fn a_gcc_program_runs_on_libomp() {
    let job = team(Toolchain::Gcc).job();
    let measurement = swapped(job.clone()).profile();
    measurement.outcome.assert_same_as(&job.bare());
    let profile = &measurement.profiles()[0];
    assert!(profile.has(OMPT_ACTIVE) && profile.has(RUNTIME_SWAPPED) && profile.missing_symbols.is_empty());
    assert!(profile.runtime_version.as_ref().unwrap().contains("LLVM"));
}

/// libgomp is still loaded, and binds the main thread to one place before libomp counts the processors.
#[test]
fn binding_leaves_libomp_all_processors() {
    let job = team(Toolchain::Gcc).job().env("OMP_PROC_BIND", "true");
    swapped(job.clone()).profile().outcome.assert_same_as(&job.bare());
}

#[test]
fn a_named_libomp_may_have_any_path() {
    let (root, libomp) = (scratch(), installed_libomp());
    let folder = root.path().join("my llvm:19");
    std::fs::create_dir(&folder).unwrap();
    symlink(libomp, folder.join("libomp.so")).unwrap();
    for path in [folder.join("libomp.so"), folder] {
        let job = team(Toolchain::Gcc).job().env("XDG_CACHE_HOME", root.path());
        let measurement = job.options(&["--libomp", text(&path)]).profile();
        assert!(measurement.outcome.stderr.is_empty() && measurement.profiles()[0].has(OMPT_ACTIVE));
    }
}

#[test]
fn a_file_that_is_not_libomp_is_refused() {
    let (empty, program) = (scratch(), team(Toolchain::Gcc));
    for (path, reason) in [
        ("/no/such/libomp.so", "No such file"),
        ("/dev/null", "not a library"),
        (text(empty.path()), "holds none"),
        (text(&program.path), "not LLVM's OpenMP runtime"),
    ] {
        assert_refused(&program.job().options(&["--libomp", path]).measure().outcome, 125, &[path, reason]);
    }
}

/// libomp has `omp_alloc`, but not in the version that GCC asks for.
#[test]
fn a_symbol_that_libomp_lacks_is_refused_by_name_and_version() {
    let measurement = swapped(allocator().build(Toolchain::Gcc).job()).measure();
    assert_refused(&measurement.outcome, 125, &["omp_alloc@OMP_5.0.1, omp_free@OMP_5.0.1", "leave out --runtime"]);
    assert!(!measurement.folder().exists());
}

#[test]
fn the_programs_libraries_are_checked_too() {
    let library = allocator().shared().build(Toolchain::Gcc).path;
    let flags = ["-Wl,--no-as-needed", "-L", text(library.parent().unwrap()), "-lallocator"];
    let program = Source::new("launch/team.c").flags(&flags).build(Toolchain::Gcc);
    assert_refused(&swapped(program.job()).measure().outcome, 125, &["cannot check", "liballocator.so"]);

    let root = scratch();
    let folder = root.path().join("lib (new) => here");
    symlink(library.parent().unwrap(), &folder).unwrap();
    let outcome = swapped(program.job().env("LD_LIBRARY_PATH", folder)).measure().outcome;
    assert_refused(&outcome, 125, &["liballocator.so needs omp_alloc@OMP_5.0.1"]);
}

#[test]
fn a_library_opened_later_is_reported() {
    let library = allocator().shared().build(Toolchain::Gcc).path;
    let job = Source::new("launch/opener.c").build(Toolchain::Gcc).job().arg(library);
    let warnings = swapped(job).profile().warnings();
    assert!(warnings.contains("liballocator.so needs omp_alloc"), "{warnings}");
}

#[test]
fn a_program_behind_a_wrapper_is_reported() {
    let job = Job::new("env").arg(allocator().build(Toolchain::Gcc).path);
    let measurement = swapped(job).measure();
    let missing: Vec<_> = measurement.profiles().into_iter().flat_map(|profile| profile.missing_symbols).collect();
    assert!(missing.iter().any(|(module, symbol)| module.ends_with("allocator") && symbol.starts_with("omp_alloc")));
}
