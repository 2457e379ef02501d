//! Libraries that are opened in unusual ways, or again and again.

use omprun_format::vocabulary::NodeKind;
use omprun_tests::Toolchain;

use crate::source;

/// Together the rounds need more thunks than there are.
#[track_caller]
fn assert_every_task_has_its_context(arguments: &[&str]) {
    let plugin = source("reloaded.c").shared().flags(&["-O1"]).build(Toolchain::Gcc);
    let job = source("reloader.c").build(Toolchain::Gcc).job().env("OMP_WAIT_POLICY", "passive");
    let measurement = job.arg(&plugin.path).args(arguments).profile();
    assert_eq!(measurement.outcome.stdout, "20480\n");
    let profile = &measurement.profiles()[0];
    let mut counts = vec![0; profile.nodes.len()];
    profile.accounts.iter().for_each(|account| counts[account.node as usize] += account.count);
    let tasks = counts.into_iter().zip(&profile.nodes).filter(|(_, node)| node.kind == NodeKind::Task);
    assert_eq!(profile.losses, []);
    assert_eq!(Vec::from_iter(tasks.map(|(count, _)| count)), [40; 512]);
}

#[test]
fn a_plugin_that_is_loaded_again_and_again_keeps_its_tasks() {
    assert_every_task_has_its_context(&[]);
}
