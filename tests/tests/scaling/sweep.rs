//! The sweep's folders, messages and refusals, and how its runs are shown.

use std::fs;

use omprun_tests::{Job, Outcome, Toolchain, ompanalyze, omprun, scratch};

use crate::{number, program, scaling, sweep};

fn shell(script: &str, options: &[&str]) -> (Outcome, tempfile::TempDir) {
    let place = scratch();
    let job = Job::new(omprun()).arg("-o").arg(place.path().join("s")).args(options).args(&["--", "sh", "-c", script]);
    (
        job.on_one_cpu()
            .env("OMP_NUM_THREADS", "7,3")
            .env("OMP_WAIT_POLICY", "active")
            .env("KMP_LIBRARY", "turnaround")
            .bare(),
        place,
    )
}

#[test]
fn each_run_has_its_count_and_only_a_crowd_waits_passively() {
    let (outcome, place) =
        shell("echo $OMP_NUM_THREADS $OMP_WAIT_POLICY $KMP_LIBRARY", &["--threads", "16, 1", "--repeat", "2"]);
    assert_eq!(outcome.stdout, "1,3 active turnaround\n16,3 passive\n".repeat(2));
    assert!(outcome.stderr.contains("run 4 of 4 (16 threads, predicted from 1 CPU)"), "{}", outcome.stderr);
    assert_eq!(outcome.stderr.matches("no parallel region was seen").count(), 2);
    assert!(["threads-1/run-1", "threads-16/run-2"].iter().all(|run| place.path().join("s").join(run).is_dir()));
}

#[test]
fn a_run_that_fails_ends_the_sweep() {
    let script = "echo $OMP_NUM_THREADS; [ $OMP_NUM_THREADS != 2,3 ] || exit 9";
    let (outcome, _) = shell(script, &["--threads", "1,2,4"]);
    assert_eq!((outcome.status.code(), outcome.stdout.as_str()), (Some(9), "1,3\n2,3\n"));
    assert!(
        outcome.stderr.contains("run 2 of 3 (2 threads, predicted from 1 CPU) ended with status 9"),
        "{}",
        outcome.stderr
    );
    assert!(shell(script, &["--threads", "1,2,4", "--allow-status", "9"]).0.status.success());
}

#[test]
fn a_bad_list_is_refused_before_any_run() {
    let not_counts = ["", "0", "1,,2", "-4", "1-8", "two", "1.5", "1 2", "4097", "99999999999999999999"];
    for (list, message) in
        not_counts.map(|list| (list, "is not a thread count")).into_iter().chain([("2,1,2", "2 is there twice")])
    {
        let (outcome, place) = shell("echo ran", &["--threads", list]);
        assert_eq!((outcome.status.code(), outcome.stdout.as_str()), (Some(125), ""), "{list}");
        assert!(outcome.stderr.contains(message) && !place.path().join("s").exists(), "{list}: {}", outcome.stderr);
    }
    assert_eq!(shell("true", &["--threads", "1,2", "--delay", "1"]).0.status.code(), Some(125));
}

#[test]
fn a_program_that_sets_its_own_count_is_told_apart() {
    let measurement = sweep(&program(Toolchain::Gcc), "own_count", "1,8").profile();
    let told = "the program sets its own thread count: it was given OMP_NUM_THREADS=1, and its largest team had 2";
    assert!(measurement.outcome.stderr.contains(told), "{}", measurement.outcome.stderr);
    let outcome = Job::new(ompanalyze()).arg("scaling").arg(measurement.folder()).bare();
    assert!(outcome.status.code() == Some(2) && outcome.stderr.contains(told), "{outcome:#?}");
}

#[test]
fn a_prediction_never_passes_as_a_measurement() {
    let measurement =
        sweep(&program(Toolchain::Gcc), "few_iterations", "1,4,64").options(&["-e", "cputime@f100"]).profile();
    let (document, crowded) = (scaling(&measurement), measurement.folder().join("threads-64"));
    let runs = document["runs"].as_array().unwrap();
    assert_eq!(Vec::from_iter(runs.iter().map(|run| run["predicted"] == true)), [false, true, true]);
    assert!((number(&runs[2]["speedup"]) * number(&runs[2]["elapsed_s"]) - number(&runs[0]["elapsed_s"])).abs() < 1e-9);
    assert_eq!(document["stops_paying_at"], 4);

    let text = measurement.view("scaling", &[]).split_whitespace().collect::<Vec<_>>().join(" ");
    let page = measurement.view("scaling", &["--format", "html"]);
    for said in [
        "At 64 threads, predicted",
        "it has work for only 4 threads; try collapse(2)",
        "stop paying past 4 threads",
        "Counts between 4 and 64 were not tried",
        "NUMA",
    ] {
        assert!(text.contains(said) && page.contains(said), "{said}: {text}");
    }
    assert_eq!(
        ["measured", "predicted"].map(|class| page.matches(&format!("<circle class=\"{class}\"")).count()),
        [1, 2]
    );

    let analyze = |command: &str| Job::new(ompanalyze()).arg(command).arg(&crowded);
    let report: serde_json::Value =
        serde_json::from_str(&analyze("report").args(&["--format", "json"]).bare().stdout).unwrap();
    assert_eq!((&report["predicted"], &report["warning_codes"][0]), (&true.into(), &"predicted-run".into()));
    assert_eq!(
        (&report["prediction"]["elapsed_s"], &report["findings"]),
        (&runs[2]["elapsed_s"], &serde_json::json!([]))
    );
    assert!(analyze("report").bare().stdout.contains("Predicted for 64 threads with a CPU each"));
    for gate in [
        analyze("baseline").args(&["-o", "b.json"]),
        analyze("check").arg("--baseline").arg(measurement.folder().join("threads-1")),
        analyze("diff").arg(&crowded),
    ] {
        let outcome = gate.bare();
        assert!(
            outcome.status.code() == Some(2) && outcome.stderr.contains("made to predict a larger machine"),
            "{outcome:#?}"
        );
    }
}

#[test]
fn a_merged_sweep_predicts_the_same_and_the_page_shows_a_command_as_text() {
    let measurement = sweep(&program(Toolchain::Gcc), "undeferred", "2,8").arg("<script>&").profile();
    let place = scratch();
    let (merged, page) = (place.path().join("merged"), place.path().join("page.html"));
    measurement.view("merge", &["-o", merged.to_str().unwrap()]);
    let analyze = || Job::new(ompanalyze()).arg("scaling").arg(&merged).arg("--format");
    let again: serde_json::Value = serde_json::from_str(&analyze().arg("json").bare().stdout).unwrap();
    for field in ["elapsed_s", "limits", "tasks"] {
        assert_eq!(again["runs"][1][field], scaling(&measurement)["runs"][1][field]);
    }
    assert!(analyze().args(&["html", "-o"]).arg(&page).bare().status.success());
    let page = fs::read_to_string(page).unwrap();
    assert!(page.contains("&lt;script&gt;&amp;") && !page.contains("<script"));
}
