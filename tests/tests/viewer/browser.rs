//! Measures, and hands over to the scripts in `tests/browser`.

use std::fs;
use std::path::Path;

use omprun_tests::{Job, Measurement, Source, Toolchain, offloading, ompanalyze, repository, scratch};

use crate::{beside_tests, on_two_ranks, scene, stdout, tool, with_timeline};

/// A name that `tests/browser/harness.js` knows.
#[derive(Clone, Copy)]
pub struct Browser(pub &'static str);

impl Browser {
    pub fn script(self, name: &str, measurement: &Path) -> Job {
        let job = Job::new("node").arg(repository().join("tests/browser").join(name)).env("BROWSER", self.0);
        job.env("NODE_PATH", tool("node_modules")).env("OMPANALYZE", ompanalyze()).env("MEASUREMENT", measurement)
    }
}

/// Makes two tests of each function of a [`Browser`]. The one in Firefox is slow.
macro_rules! in_each_browser {
    ($($test:ident),* $(,)?) => {
        mod chromium {
            $(#[test]
            fn $test() {
                super::$test(crate::browser::Browser("chromium"));
            })*
        }
        mod firefox {
            $(#[test]
            #[ignore = "slow"]
            fn $test() {
                super::$test(crate::browser::Browser("firefox"));
            })*
        }
    };
}
pub(crate) use in_each_browser;

in_each_browser!(
    every_view_shows_ompanalyzes_numbers,
    a_finding_links_to_its_context_and_line,
    a_range_of_the_timeline_filters_the_flame_graph,
    a_range_of_the_whole_run_has_the_trees_costs,
    markup_in_names_paths_and_source_stays_text,
    the_differential_flame_graph_shows_what_appeared,
    a_run_without_openmp_or_samples_has_a_page_that_says_so,
    a_scripts_page_has_its_steps_and_sets_sleeping_threads_aside,
    an_mpi_jobs_page_has_the_table_of_calls,
    the_views_share_the_selection_and_agree_on_it,
    filters_hold_across_links_and_say_what_they_lack,
    tables_sort_and_fit_a_narrow_window,
    keys_links_and_the_back_button_keep_ones_place,
    an_offload_runs_page_says_that_it_has_only_host_time,
    a_runtimes_idle_helpers_are_folded_away_and_cost_nothing_in_a_range,
    tasks_have_ompanalyzes_totals,
    nested_regions_have_ompanalyzes_totals,
    a_page_without_timeline_or_source_has_ompanalyzes_totals,
    estimates_are_marked_as_in_the_text,
);

fn every_view_shows_ompanalyzes_numbers(browser: Browser) {
    let measurement = on_two_ranks(with_timeline(scene().job())).profile();
    stdout(browser.script("views.js", &measurement.folder()));
}

fn a_finding_links_to_its_context_and_line(browser: Browser) {
    stdout(browser.script("findings.js", &with_timeline(scene().job().arg("serial")).profile().folder()));
}

fn a_range_of_the_timeline_filters_the_flame_graph(browser: Browser) {
    let measurement = with_timeline(scene().job().arg("tiny")).profile();
    stdout(browser.script("timeline.js", &measurement.folder()));
}

fn a_range_of_the_whole_run_has_the_trees_costs(browser: Browser) {
    stdout(browser.script("range.js", &with_timeline(scene().job().arg("nap")).profile().folder()));
}

fn markup_in_names_paths_and_source_stays_text(browser: Browser) {
    let folder = scratch();
    let source = folder.path().join("<img src=x onerror=alert(1)>&amp;'é.c");
    fs::copy(beside_tests("scene.c"), &source).unwrap();
    let program = Source::new(&source).build(Toolchain::Gcc);
    let job = program.job().arg("</title></script><img src=x>").env("OMP_WAIT_POLICY", "passive");
    stdout(browser.script("text.js", &job.profile().folder()).env("SOURCE", source));
}

fn the_differential_flame_graph_shows_what_appeared(browser: Browser) {
    let [old, new] = [&[][..], &["-DSERIAL"]].map(|flags| {
        let program = Source::new("gate/builds.c").flags(flags).build(Toolchain::Gcc);
        program.job().env("OMP_WAIT_POLICY", "passive").profile()
    });
    let page = old.folder().with_file_name("diff.html");
    stdout(Job::new(ompanalyze()).arg("diff").arg(old.folder()).arg(new.folder()).arg("-o").arg(&page));
    stdout(browser.script("diff.js", &old.folder()).env("PAGE", page));
}

fn a_run_without_openmp_or_samples_has_a_page_that_says_so(browser: Browser) {
    stdout(browser.script("empty.js", &Job::new("true").profile().folder()));
}

fn a_scripts_page_has_its_steps_and_sets_sleeping_threads_aside(browser: Browser) {
    let program = Source::new(beside_tests("sleepers.c")).build(Toolchain::Gcc);
    let steps = "awk 'BEGIN { for (i = 0; i < 8000000; i++) sum += i }'; \"$0\"; exit";
    let measurement = Job::new("bash").args(&["-c", steps]).arg(&program.path).options(&["-t"]).profile();
    let report = measurement.report();
    assert!(report["command"][0] == "bash" && report["openmp_threads"] == 2, "{report}");
    let (asleep, step) = (&report["set_aside"]["off_cpu_s"], &report["steps"][1]["elapsed_s"]);
    assert!(asleep.as_f64().unwrap() > 2.0 * step.as_f64().unwrap(), "{report}");
    stdout(browser.script("job.js", &measurement.folder()));
}

fn an_mpi_jobs_page_has_the_table_of_calls(browser: Browser) {
    let mpi = omprun_tests::Mpi::Open;
    let program = mpi.compiling("mpicc", Source::new("mpi/steps.c").after("mpi/plan.c")).build(Toolchain::Gcc);
    let measurement = mpi.on_two_ranks(program.job().arg("1").env("OMP_NUM_THREADS", "1").options(&["-t"])).profile();
    stdout(browser.script("mpi.js", &measurement.folder()));
}

fn the_views_share_the_selection_and_agree_on_it(browser: Browser) {
    stdout(browser.script("selection.js", &with_timeline(scene().job()).profile().folder()));
}

fn filters_hold_across_links_and_say_what_they_lack(browser: Browser) {
    stdout(browser.script("filters.js", &on_two_ranks(with_timeline(scene().job())).profile().folder()));
}

/// Serial code, and then more regions than a window has room for, in a long file with a long name.
fn many_regions(folder: &Path) -> Measurement {
    let mut text = String::from("#include \"work.h\"\n#include <omp.h>\n");
    let mut calls = String::from("burn(200);\n");
    for region in 0..24 {
        let name = format!("calculate_forces_for_element_{region}");
        let work = format!("burn(1 + omp_get_thread_num() * {});", if region == 0 { 30 } else { region % 4 });
        let body = format!("#pragma omp parallel\n{{\n{work}\n#pragma omp critical\nSPIN(1);\n}}\nSPIN(1);");
        text += &format!("\nstatic FRAME void {name}(void) {{\n{body}\n}}\n");
        calls += &format!("{name}();\n").repeat(1 + region % 3);
    }
    let source = folder.join("hydrodynamics_on_an_unstructured_mesh.c");
    fs::write(&source, format!("{text}\nint main(void) {{\n{calls}}}\n")).unwrap();
    with_timeline(Source::new(&source).build(Toolchain::Gcc).job()).profile()
}

fn tables_sort_and_fit_a_narrow_window(browser: Browser) {
    let folder = scratch();
    stdout(browser.script("tables.js", &many_regions(folder.path()).folder()));
}

fn keys_links_and_the_back_button_keep_ones_place(browser: Browser) {
    let folder = scratch();
    stdout(browser.script("navigation.js", &many_regions(folder.path()).folder()));
}

fn an_offload_runs_page_says_that_it_has_only_host_time(browser: Browser) {
    let program = offloading(Source::new("gpu/transfers.c"));
    stdout(browser.script("offload.js", &with_timeline(program.job()).profile().folder()));
}

fn a_runtimes_idle_helpers_are_folded_away_and_cost_nothing_in_a_range(browser: Browser) {
    let program = offloading(Source::new("gpu/helpers.c"));
    stdout(browser.script("helpers.js", &with_timeline(program.job()).profile().folder()));
}

fn tasks_have_ompanalyzes_totals(browser: Browser) {
    let program = Source::new("known/tasks.c").build(Toolchain::Clang);
    stdout(browser.script("totals.js", &with_timeline(program.job()).profile().folder()));
}

fn nested_regions_have_ompanalyzes_totals(browser: Browser) {
    let program = Source::new("known/nested.c").build(Toolchain::Gcc);
    stdout(browser.script("totals.js", &with_timeline(program.job()).profile().folder()));
}

fn a_page_without_timeline_or_source_has_ompanalyzes_totals(browser: Browser) {
    let measurement = scene().job().env("OMP_WAIT_POLICY", "passive").profile();
    stdout(browser.script("totals.js", &measurement.folder()).args(&["--no-timeline", "--no-source"]));
}

fn estimates_are_marked_as_in_the_text(browser: Browser) {
    let program = Source::new("findings/tiny.c").build(Toolchain::Gcc);
    stdout(browser.script("estimates.js", &program.job().arg("own_tasks").profile().folder()));
}
