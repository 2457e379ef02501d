//! A run that is killed, or that still goes on, has a stitched profile and is marked as incomplete.

use std::os::unix::process::ExitStatusExt;

use omprun_tests::{Folded, Job, Measurement, Tolerance, Toolchain, for_toolchains, hostile, ompanalyze, scratch};

const SIZE: u32 = 150;

#[track_caller]
fn assert_has_all_the_work(toolchain: Toolchain, cpu: &Folded) {
    let program = hostile::source("endings.c").build(toolchain);
    let path = program.resolve("<program root>;main;<omp parallel> @unended;stress");
    cpu.assert_time(&path, f64::from(2 * SIZE), Tolerance::STRETCHES);
}

fn a_running_job_can_be_analyzed_and_then_killed(toolchain: Toolchain) {
    let parent = scratch();
    let folder = Measurement::folder_in(&parent);
    let running = hostile::job("ending_wait", toolchain, SIZE).start_measured(&folder);
    running.await_output("the work is done");
    let export = Job::new(ompanalyze()).arg("export").arg(&folder).args(&["--format", "folded", "--metric", "cpu"]);
    assert_has_all_the_work(toolchain, &Folded::parse(&export.bare().stdout));

    running.signal(libc::SIGKILL);
    let measurement = Measurement::new(parent, running.wait());
    assert_eq!(measurement.outcome.status.signal(), Some(libc::SIGKILL));
    assert_has_all_the_work(toolchain, &measurement.folded("cpu"));
    assert_eq!(measurement.report()["complete"], false);
    assert!(measurement.view("report", &[]).to_lowercase().contains("incomplete"));
}

fn an_exit_inside_a_region_is_complete(toolchain: Toolchain) {
    for ending in ["ending_exit", "ending__exit", "ending_exec"] {
        let measurement = hostile::job(ending, toolchain, SIZE).measure();
        assert_has_all_the_work(toolchain, &measurement.folded("cpu"));
        assert_eq!(measurement.report()["complete"], true, "{ending}");
    }
}

for_toolchains!(native: a_running_job_can_be_analyzed_and_then_killed, an_exit_inside_a_region_is_complete);
