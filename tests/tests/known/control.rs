//! A program chooses which of its phases are measured.

use omprun_tests::{Folded, Program, Toolchain, for_toolchains, repository};

use crate::{Tree, assert_tree, source};

const CHOSEN: Tree =
    &[("main;solve;phase;<omp parallel> @phase", 100), ("main;resume;phase;<omp parallel> @phase", 100)];

/// The program must also run without `omprun`.
fn cpu(program: &Program, options: &[&str]) -> Folded {
    let job = program.job().env("OMP_WAIT_POLICY", "passive").options(options);
    let measurement = job.profile();
    measurement.outcome.assert_same_as(&job.bare());
    assert_eq!(measurement.report()["complete"], true);
    measurement.folded("cpu")
}

fn omprun_control(toolchain: Toolchain) {
    let program = source("control.c").build(toolchain);
    assert_tree(&program, &cpu(&program, &["--start-paused"]), CHOSEN);
}

#[test]
fn omp_control_tool() {
    for toolchain in Toolchain::all().filter(|it| !it.is_gcc()) {
        let program = source("control.c").flags(&["-DSTANDARD"]).build(toolchain);
        assert_tree(&program, &cpu(&program, &["--start-paused"]), CHOSEN);
    }
}

#[test]
fn measurement_starts_at_once_unless_paused() {
    let program = source("control.c").build(Toolchain::Gcc);
    let tree = [CHOSEN, &[("main;set_up;phase;<omp parallel> @phase", 100)]].concat();
    assert_tree(&program, &cpu(&program, &[]), &tree);
}

#[test]
fn fortran_module() {
    let source = source("control_module.f90").after(repository().join("include/omprun.f90"));
    let cpu = cpu(&source.build(Toolchain::Gcc), &["--start-paused"]);
    cpu.assert_share("<program root>;*;control_module::solve", "*", 0.9);
    assert_eq!(cpu.under("*;control_module::set_up"), 0, "{cpu}");
}

for_toolchains!(native: omprun_control);
