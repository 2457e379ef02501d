//! Measures, and hands over to the scripts in `tests/browser`.

use std::fs;
use std::path::Path;

use omprun_tests::{Job, Source, Toolchain, ompanalyze, repository, scratch};

use crate::{beside_tests, on_two_ranks, scene, stdout, tool, with_timeline};

pub fn script(name: &str, measurement: &Path) -> Job {
    let job = Job::new("node").arg(repository().join("tests/browser").join(name));
    job.env("NODE_PATH", tool("node_modules")).env("OMPANALYZE", ompanalyze()).env("MEASUREMENT", measurement)
}

#[test]
fn every_view_shows_ompanalyzes_numbers() {
    let measurement = on_two_ranks(with_timeline(scene().job())).profile();
    stdout(script("views.js", &measurement.folder()));
}

#[test]
fn a_finding_links_to_its_context_and_line() {
    stdout(script("findings.js", &with_timeline(scene().job().arg("serial")).profile().folder()));
}

#[test]
fn a_range_of_the_timeline_filters_the_flame_graph() {
    let measurement = with_timeline(scene().job().arg("tiny")).profile();
    stdout(script("timeline.js", &measurement.folder()));
}

#[test]
fn a_range_of_the_whole_run_has_the_trees_costs() {
    stdout(script("range.js", &with_timeline(scene().job().arg("nap")).profile().folder()));
}

#[test]
fn markup_in_names_paths_and_source_stays_text() {
    let folder = scratch();
    let source = folder.path().join("<img src=x onerror=alert(1)>&amp;'é.c");
    fs::copy(beside_tests("scene.c"), &source).unwrap();
    let program = Source::new(&source).build(Toolchain::Gcc);
    let job = program.job().arg("</title></script><img src=x>").env("OMP_WAIT_POLICY", "passive");
    stdout(script("text.js", &job.profile().folder()).env("SOURCE", source));
}

#[test]
fn the_differential_flame_graph_shows_what_appeared() {
    let [old, new] = [&[][..], &["-DSERIAL"]].map(|flags| {
        let program = Source::new("gate/builds.c").flags(flags).build(Toolchain::Gcc);
        program.job().env("OMP_WAIT_POLICY", "passive").profile()
    });
    let page = old.folder().with_file_name("diff.html");
    stdout(Job::new(ompanalyze()).arg("diff").arg(old.folder()).arg(new.folder()).arg("-o").arg(&page));
    stdout(script("diff.js", &old.folder()).env("PAGE", page));
}

#[test]
fn a_run_without_openmp_or_samples_has_a_page_that_says_so() {
    stdout(script("empty.js", &Job::new("true").profile().folder()));
}

#[test]
fn a_scripts_page_has_its_steps_and_sets_sleeping_threads_aside() {
    let program = Source::new(beside_tests("sleepers.c")).build(Toolchain::Gcc);
    let steps = "awk 'BEGIN { for (i = 0; i < 8000000; i++) sum += i }'; \"$0\"; exit";
    let measurement = Job::new("bash").args(&["-c", steps]).arg(&program.path).profile();
    let report = measurement.report();
    assert!(report["command"][0] == "bash" && report["openmp_threads"] == 2, "{report}");
    let (asleep, step) = (&report["set_aside"]["off_cpu_s"], &report["steps"][1]["elapsed_s"]);
    assert!(asleep.as_f64().unwrap() > 2.0 * step.as_f64().unwrap(), "{report}");
    stdout(script("job.js", &measurement.folder()));
}

#[test]
fn an_mpi_jobs_page_has_the_table_of_calls() {
    let mpi = omprun_tests::Mpi::Open;
    let program = mpi.compiling("mpicc", Source::new("mpi/steps.c").after("mpi/plan.c")).build(Toolchain::Gcc);
    let measurement = mpi.on_two_ranks(program.job().arg("1").env("OMP_NUM_THREADS", "1")).profile();
    stdout(script("mpi.js", &measurement.folder()));
}
