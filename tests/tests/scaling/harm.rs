//! What a run that predicts does beyond a normal one changes no result.

use omprun_tests::{Source, Toolchain};

#[test]
fn cancelled_tasks_are_still_discarded() {
    let job = Source::new("scaling/cancelled.c").build(Toolchain::Gcc).job().env("OMP_CANCELLATION", "true");
    assert_eq!([job.bare().stdout, job.predicted().stdout], ["0\n", "0\n"]);
}

fn deep_tasks_still_fit_their_stack(toolchain: Toolchain) {
    let job = Source::new("scaling/deep.c").build(toolchain).job().under(&["prlimit", "--stack=8388608"]);
    job.predicted().assert_same_as(&job.bare());
}

omprun_tests::for_toolchains!(native: deep_tasks_still_fit_their_stack);
