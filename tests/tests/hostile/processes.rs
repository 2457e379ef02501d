//! Which processes are measured.

use omprun_tests::{Job, Measurement, Tolerance, Toolchain, hostile, scratch};

use crate::SIZE;

const WORK: &str = "<program root>;main;*;stress";

#[test]
fn no_children_measures_only_the_launched_process() {
    let job = hostile::job("children", Toolchain::Gcc, SIZE).options(&["--no-children"]);
    let measurement = job.profile();
    measurement.outcome.assert_same_as(&job.bare());
    assert_eq!(measurement.files().len(), 1);
    let cpu = measurement.folded("cpu");
    cpu.assert_time(WORK, f64::from(4 * SIZE), Tolerance::STRETCHES);
    assert_eq!(cpu.under("*;in_child"), 0, "{cpu}");
}

#[test]
fn a_forked_child_does_not_repeat_its_parent() {
    let cpu = hostile::job("large_fork", Toolchain::Gcc, SIZE).profile().folded("cpu");
    cpu.assert_time(WORK, f64::from(2 * SIZE), Tolerance::STRETCHES);
    cpu.assert_time("<program root>;main;in_child", f64::from(SIZE), Tolerance::STRETCHES);
}

#[test]
fn a_wrapper_script_and_its_helpers_do_not_clutter_the_report() {
    let program = hostile::source("changed_directory.c").build(Toolchain::Gcc);
    let script = r#"for i in 1 2 3 4 5 6 7 8 9 10; do /bin/true; done; "$0" "$1"; echo done"#;
    let measurement = Job::new("sh").args(&["-c", script]).arg(&program.path).arg(SIZE.to_string()).profile();
    measurement.folded("cpu").assert_time(WORK, f64::from(2 * SIZE), Tolerance::STRETCHES);
    // Now and then a helper lives long enough to take a sample.
    let processes = measurement.report()["processes"].as_u64().unwrap();
    assert!((1..=5).contains(&processes), "{processes} of 12 processes are reported");
}

#[test]
fn a_relative_folder_survives_a_change_of_directory() {
    let parent = scratch();
    let job = hostile::job("changed_directory", Toolchain::Gcc, SIZE);
    let job = job.under(&["env", "--chdir", parent.path().to_str().unwrap()]);
    let outcome = job.start_measured(Measurement::folder_in(&parent).file_name().unwrap().as_ref()).wait();
    let measurement = Measurement::new(parent, outcome);
    measurement.folded("cpu").assert_time(WORK, f64::from(2 * SIZE), Tolerance::STRETCHES);
    assert_eq!(measurement.report()["complete"], true);
}
