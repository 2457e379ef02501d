//! Programs whose profile is known in advance come out that way, on every toolchain.

mod binaries;
mod children;
mod control;
mod events;
mod fairness;
mod locks;
mod plugins;
mod regions;
mod runtimes;
mod stacks;
mod stretch;
mod tasks;

use omprun_tests::{Folded, Measurement, Program, Source, Tolerance, Toolchain};

/// Call paths that end in `burn`, less that frame, each with its CPU time in milliseconds. `@MARK` stands for the
/// `file:line` of the source line that ends in it. A path without a root starts at `<program root>`.
type Tree<'paths> = &'paths [(&'paths str, u32)];

/// Tail calls are off, so that every caller keeps its frame.
fn source(file: &str) -> Source {
    Source::new(format!("known/{file}")).flags(&["-fno-optimize-sibling-calls"])
}

fn profile(program: &Program) -> Measurement {
    program.job().env("OMP_WAIT_POLICY", "passive").profile()
}

#[track_caller]
fn check(file: &str, toolchain: Toolchain, tree: Tree) {
    let program = source(file).build(toolchain);
    assert_tree(&program, &profile(&program).folded("cpu"), tree);
}

/// Each path has its time, `burn` was seen on no other path, and the runtime's workings are hidden.
#[track_caller]
fn assert_tree(program: &Program, cpu: &Folded, tree: Tree) {
    let burn = if program.file_name().ends_with(".f90") { "solver::burn" } else { "burn" };
    let mut expected = 0;
    for &(path, milliseconds) in tree {
        let root = if path.starts_with('<') { "" } else { "<program root>;" };
        let path = format!("{root}{};{burn}", program.resolve(path));
        cpu.assert_time(&path, milliseconds.into(), Tolerance::STRETCHES);
        expected += cpu.under(&path);
    }
    assert_eq!(cpu.under(&format!("*;{burn}")), expected, "work on a path that the program does not have:\n{cpu}");
    assert_stitched(cpu);
}

#[track_caller]
fn assert_stitched(folded: &Folded) {
    const INTERNAL: [&str; 9] =
        ["GOMP_", "gomp_", "kmp", "libgomp", "libomp", "libiomp", "_omp_fn", "omp_outlined", "omp_task_entry"];
    let internal = folded.frames().find(|frame| INTERNAL.iter().any(|part| frame.contains(part)));
    assert_eq!(internal, None, "a runtime or outlined frame in\n{folded}");
}
