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
