//! Single events on the page, and the sums that stand in where it or the measurement lacks them.

use omprun_tests::{Job, Measurement, Program, Source, Toolchain, ompanalyze};

use crate::browser::{Browser, in_each_browser};
use crate::{beside_tests, stdout, with_timeline};

fn steps(toolchain: Toolchain) -> Program {
    Source::new(beside_tests("steps.c")).build(toolchain)
}

fn run_script(browser: Browser, script: &str, measurement: &Measurement) {
    stdout(browser.script(script, &measurement.folder()).env("SOURCE", beside_tests("steps.c")));
}

in_each_browser!(a_step_is_read_event_by_event, a_measurement_past_its_limit_says_from_when_it_has_only_sums,);

fn a_step_is_read_event_by_event(browser: Browser) {
    run_script(browser, "events.js", &with_timeline(steps(Toolchain::Gcc).job()).profile());
}

#[test]
#[ignore = "slow"]
fn a_step_under_llvms_runtime_is_read_event_by_event() {
    run_script(Browser("chromium"), "events.js", &with_timeline(steps(Toolchain::Clang).job()).profile());
}

fn a_measurement_past_its_limit_says_from_when_it_has_only_sums(browser: Browser) {
    let job = with_timeline(steps(Toolchain::Gcc).job().arg("400000")).options(&["--timeline-limit", "1"]);
    let measurement = job.profile();
    run_script(browser, "limit.js", &measurement);
    let late = (measurement.report()["elapsed_s"].as_f64().unwrap() - 0.01).to_string();
    let threads = ["--thread", "0", "--from", &late];
    assert_refused(&measurement, &threads, &["has only sums from", "Give an earlier time", "--timeline-limit"]);
}

#[track_caller]
fn assert_refused(measurement: &Measurement, options: &[&str], words: &[&str]) {
    let page = measurement.folder().with_file_name("refused.html");
    let outcome =
        Job::new(ompanalyze()).arg("html").arg(measurement.folder()).arg("-o").arg(&page).args(options).bare();
    let said = outcome.stderr.split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(!outcome.status.success() && !page.exists(), "{options:?}: {said}");
    assert!(words.iter().all(|it| said.contains(it)), "{options:?}: {said}");
}

#[test]
fn a_stretch_that_cannot_be_shown_is_refused_with_its_cure() {
    let measurement = Job::new("true").options(&["-t"]).profile();
    for bad in ["-1", "nan", "inf", "2s", ""] {
        assert_refused(&measurement, &["--to", bad], &["--to", "give the seconds"]);
    }
    assert_refused(&measurement, &["--from", "2", "--to", "1.5"], &["from 2 s to 1.5 s is empty", "after --from"]);
    assert_refused(&measurement, &["--from", "1e9"], &["past the run's end at", "Give an earlier time"]);
    assert_refused(&Job::new("true").profile(), &["--to", "1"], &["this run has none", "omprun -t"]);
}
