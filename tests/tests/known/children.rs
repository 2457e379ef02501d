//! Children that are started in ways which only some C libraries have.

use omprun_tests::Toolchain;

use crate::{assert_tree, profile, source};

#[test]
fn children_of_pidfd_spawn_are_measured() {
    let library = source("pidfd_library.c").without_openmp().shared().build(Toolchain::Gcc).path;
    let flags = ["-Wl,--no-as-needed", library.to_str().unwrap()];
    let program = source("pidfd_children.c").without_openmp().flags(&flags).build(Toolchain::Gcc);
    let measurement = profile(&program);
    assert_eq!(measurement.outcome.stdout, "ran\nran\n");
    assert_tree(&program, &measurement.folded("cpu"), &[("main;by_path", 60), ("main;by_name", 90)]);
}

#[test]
fn pidfd_spawn_works_only_where_the_c_library_has_it() {
    let job = source("pidfd_children.c").without_openmp().build(Toolchain::Gcc).job();
    job.profile().outcome.assert_same_as(&job.bare());
}
