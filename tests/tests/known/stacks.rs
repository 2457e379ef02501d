//! Walks through code that is hard to unwind still reach the root.

use omprun_format::vocabulary::NodeKind;
use omprun_tests::{Tolerance, Toolchain, for_toolchains};

use crate::regions::CALLERS;
use crate::{Tree, assert_tree, check, profile, source};

pub const PLUGIN: Tree = &[
    ("main;first;call;plugin_run;<omp parallel> @region", 100),
    ("main;first;call;plugin_run;<omp parallel> @region;<omp task> @task", 60),
];

fn library_opened_later(toolchain: Toolchain) {
    let plugin = source("plugin.c").shared().build(toolchain);
    let loader = source("loader.c").without_openmp().build(toolchain);
    let measurement = loader.job().arg(&plugin.path).profile();
    assert_eq!(measurement.outcome.stdout, "4 1\n");
    assert_tree(&plugin, &measurement.folded("cpu"), PLUGIN);
}

fn vdso(toolchain: Toolchain) {
    let program = source("vdso.c").build(toolchain);
    let cpu = profile(&program).folded("cpu");
    let path = program.resolve("<program root>;main;<omp parallel> @team;read_clock");
    cpu.assert_time(&path, 160.0, Tolerance::STRETCHES);
    assert_eq!(cpu.under("*;<partial call paths>"), 0, "{cpu}");
}

fn signal_handler(toolchain: Toolchain) {
    check("signal_handler.c", toolchain, &[("main;<omp parallel> @team;interrupted;*;handler", 120)]);
}

fn realigned(toolchain: Toolchain) {
    check("realigned.c", toolchain, &[("main;<omp parallel> @team;realigned;use", 120)]);
}

/// Here Clang wraps each outlined body in a second function.
fn unoptimized(toolchain: Toolchain) {
    let program = source("callers.c").flags(&["-O0", "-fno-pie", "-no-pie"]).build(toolchain);
    assert_tree(&program, &profile(&program).folded("cpu"), CALLERS);
}

/// A stack that was seen before is recognised and not walked.
fn stacks_that_look_alike_are_told_apart(toolchain: Toolchain) {
    for flags in [&["-O1"][..], &["-O0"]] {
        let profile = profile(&source("lookalikes.c").flags(flags).build(toolchain)).profiles().remove(0);
        let sorted = |mut counts: Vec<u64>| {
            counts.sort();
            counts
        };
        let expected = [vec![3; 512], vec![70, 80, 90, 100]].concat();
        assert_eq!(sorted(profile.regions.iter().map(|region| region.instances).collect()), expected);
        let tasks = profile.nodes.iter().enumerate().filter(|(_, node)| node.kind == NodeKind::Task);
        let ran = |node: usize| profile.accounts.iter().filter(|it| it.node == node as u64).map(|it| it.count).sum();
        assert_eq!(sorted(tasks.map(|(node, _)| ran(node)).collect()), expected);
    }
}

for_toolchains!(all: library_opened_later, stacks_that_look_alike_are_told_apart);
for_toolchains!(native: vdso, signal_handler, realigned, unoptimized);
