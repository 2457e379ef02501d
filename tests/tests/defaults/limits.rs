//! The analyzer under the limits of a login node.

use crate::Project;

/// Many cores, as such a node has.
const ANALYZE: &str = "env RAYON_NUM_THREADS=64 OMPRUN_CACHE_MB=0 ./ompanalyze report run --format json";

fn measured() -> (Project, String) {
    let project = Project::built("");
    project.run("omprun -o run -- ./app && cp \"$(command -v ompanalyze)\" . && chmod -R a+rX .");
    let report = project.run(ANALYZE);
    (project, report)
}

#[test]
fn few_processes_change_no_result() {
    let (project, expected) = measured();
    // The limit does not bind root, and counts all of a user's processes.
    let as_user = "$([ $(id -u) != 0 ] || echo setpriv --reuid 54321 --regid 54321 --clear-groups)";
    for processes in [1, 2, 3, 20] {
        assert_eq!(project.run(&format!("{as_user} prlimit --nproc={processes} {ANALYZE}")), expected);
    }
}

#[test]
fn little_address_space_gives_the_same_report_or_the_name_of_the_limit() {
    let (project, expected) = measured();
    for megabytes in [400, 1100] {
        assert_eq!(project.run(&format!("ulimit -v {}; {ANALYZE}", megabytes << 10)), expected);
    }
    // A program that is larger than the limit cannot be read.
    project.run("truncate -s 500M app");
    let stopped = project.job(&format!("ulimit -v 409600; {ANALYZE}")).bare();
    assert_eq!((stopped.status.code(), &*stopped.stdout), (Some(2), ""), "{stopped:?}");
    assert!(stopped.stderr.contains("out of memory under `ulimit -v 409600`"), "{stopped:?}");
}
