//! The two executables are the whole installation.

mod launch_support;

use launch_support::*;
use omprun_tests::{Job, Toolchain, ompanalyze, omprun, scratch};

#[test]
fn copies_of_the_tools_work_elsewhere_with_a_new_home_and_no_environment() {
    let home = scratch();
    succeeds(Job::new("cp").arg(omprun()).arg(ompanalyze()).arg(team(Toolchain::Gcc).path).arg(home.path()));
    let variable = format!("HOME={}", text(home.path()));
    let run = |job: Job| succeeds(job.under(&["env", "-i", "-C", text(home.path()), &variable, "OMP_NUM_THREADS=2"]));

    run(Job::new("./omprun").args(&["--", "./team"]));
    assert_eq!(entries(home.path().join(".cache/omprun")).len(), 2, "the library, and the binaries");
    let report = run(Job::new("./ompanalyze").args(&["report", "--format", "json"])).stdout;
    let report: serde_json::Value = serde_json::from_str(&report).unwrap();
    assert_eq!(report["regions"][0]["function"], "main", "{report:#}");
}
