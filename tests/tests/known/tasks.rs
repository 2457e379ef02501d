//! A task's time appears under the code that created it.

use omprun_tests::{Toolchain, for_toolchains};

use crate::{Tree, assert_stitched, assert_tree, check, profile, source};

pub const CREATORS: Tree = &[
    ("main;<omp parallel> @team;few;spawn;<omp task> @spawn", 50),
    ("main;<omp parallel> @team;many;spawn;<omp task> @spawn", 150),
    ("main;<omp parallel> @team;parent;<omp task> @parent", 40),
    ("main;<omp parallel> @team;parent;<omp task> @parent;spawn;<omp task> @spawn", 50),
    ("main;<omp parallel> @team;wait_for_all", 40),
];

fn creators(toolchain: Toolchain) {
    check("tasks.c", toolchain, CREATORS);
}

fn kinds(toolchain: Toolchain) {
    let tree = [
        ("main;outside;<omp task> @outside", 50),
        ("main;<omp parallel> @team;undeferred;<omp task> @undeferred", 60),
        ("main;<omp parallel> @team;undeferred", 40),
        ("main;<omp parallel> @team;untied;<omp task> @untied", 80),
        ("main;<omp parallel> @team;untied;<omp task> @untied;<omp task> @child", 50),
        ("main;<omp parallel> @team;dependent;<omp task> @first", 40),
        ("main;<omp parallel> @team;dependent;<omp task> @second", 70),
    ];
    check("task_kinds.c", toolchain, &tree);
}

fn taskloop(toolchain: Toolchain) {
    let tree = [
        ("main;<omp parallel> @team;few;sweep;<omp task> @taskloop", 80),
        ("main;<omp parallel> @team;many;sweep;<omp task> @taskloop", 192),
    ];
    check("taskloop.c", toolchain, &tree);
}

#[test]
fn libgomps_target_regions_on_the_host_are_work() {
    let program = source("host_target.c").build(Toolchain::Gcc);
    let measurement = profile(&program);
    assert_eq!(measurement.outcome.stdout, "21 2\n");
    let tree = [
        ("main;<omp parallel> @team;deferred;<omp target> @deferred", 120),
        ("main;<omp parallel> @team;dependent;<omp task> @producer", 40),
        ("main;<omp parallel> @team;dependent;<omp target> @consumer", 50),
        ("main;in_place;<omp target> @in_place", 40),
        ("main;in_place;<omp target> @in_place;<omp parallel> @inner", 80),
    ];
    assert_tree(&program, &measurement.folded("cpu"), &tree);
    let time = measurement.folded("time");
    assert!(!time.frames().any(|frame| frame.starts_with("<gpu") || frame.contains("device")), "{time}");
}

fn recursion_is_folded(toolchain: Toolchain) {
    let program = source("recursion.c").build(toolchain);
    let measurement = program.job().arg("22").profile();
    assert_eq!(measurement.outcome.stdout, "17711\n");
    let cpu = measurement.folded("cpu");
    cpu.assert_share(&program.resolve("<program root>;main;<omp parallel> @team;fib;*;leaf"), "*;leaf", 1.0);
    assert_stitched(&cpu);
    for (path, _) in &cpu.paths {
        assert!(path.matches("<omp task> ").count() <= 2, "a construct repeats in {path}");
    }
    let nodes = measurement.profiles()[0].nodes.len();
    assert!(nodes < 2000, "57,312 tasks left {nodes} nodes");
}

fn work_below_the_deepest_nesting_is_work(toolchain: Toolchain) {
    let program = source("deep_tasks.c").build(toolchain);
    let measurement = profile(&program);
    let path = "<thread root>;run;<omp parallel> @team;descend;<omp task> @task;descend";
    assert_tree(&program, &measurement.folded("cpu"), &[(path, 150)]);
    assert!(measurement.warnings().contains("nested too deep"), "{}", measurement.warnings());
}

for_toolchains!(native: work_below_the_deepest_nesting_is_work);
for_toolchains!(all: creators, kinds, taskloop, recursion_is_folded);
