use std::fs;
use std::path::{Path, PathBuf};

use omprun_tests::{Job, Program, Source, Toolchain, for_toolchains, scratch};
use serde_json::json;

use crate::{analyze, assert_error, functions, machine, regression, repeated, result, result_of_any, succeed};

fn build(toolchain: Toolchain, flags: &[&str]) -> Program {
    Source::new("gate/builds.c").flags(flags).build(toolchain)
}

fn measure(program: &Path, folder: PathBuf, runs: &str, arguments: &[&str]) -> PathBuf {
    succeed(repeated(&folder, runs).arg(program).args(arguments));
    folder
}

fn a_baseline_needs_no_binary_and_only_real_change_shows(toolchain: Toolchain) {
    let _machine = machine();
    let place = scratch();
    let (program, baseline) = (place.path().join("builds"), place.path().join("baseline.json"));
    fs::copy(build(toolchain, &[]).path, &program).unwrap();
    let old = measure(&program, place.path().join("old"), "5", &[]);
    assert!(analyze("baseline").arg(&old).arg("-o").arg(&baseline).bare().status.success());

    let slower = build(toolchain, &["-DMOVED", "-DSLOWER"]);
    fs::copy(&slower.path, &program).unwrap();
    let new = measure(&program, place.path().join("new"), "5", &[]);
    assert_error(analyze("diff").arg(&old).arg(&new).bare(), "was rebuilt since the run");
    let found = result(analyze("check").arg("--baseline").arg(&baseline).arg(&new).args(&["--threshold", "30"]), 1);
    let solve = regression(&found, "solve");
    assert_eq!(solve["cause"], "work", "{found:#}");
    // `#line 100` makes line 6 the 100th.
    assert_eq!(solve["line"], slower.line("slower") + 94, "{found:#}");
    assert_eq!(functions(&found).filter(|change| change["direction"] != "same").count(), 1, "{found:#}");
    assert_eq!(found["comparison"]["counts"], json!([]));
}

for_toolchains!(native: a_baseline_needs_no_binary_and_only_real_change_shows);

#[test]
fn alternate_names_new_serial_code_in_every_format() {
    let _machine = machine();
    let (place, new) = (scratch(), build(Toolchain::Gcc, &["-DSERIAL"]));
    let files = ["a.json", "a.md", "a.xml", "a.html"].map(|name| place.path().join(name));
    let job = analyze("alternate").arg(build(Toolchain::Gcc, &[]).path).arg(&new.path);
    let outcome = files.iter().fold(job, |job, file| job.arg("-o").arg(file)).bare();
    assert!(outcome.status.code() == Some(1) && outcome.stdout.starts_with("FAIL"), "{outcome:#?}");
    let order: Vec<_> = outcome
        .stderr
        .lines()
        .filter(|line| line.contains(" run "))
        .filter_map(|line| line.rsplit_once(": "))
        .map(|it| it.1)
        .collect();
    assert_eq!(order[..4], ["old", "new", "new", "old"]);
    assert!(outcome.stderr.contains("all runs are sampled with -e task-clock@"), "{outcome:#?}");
    let [json, markdown, junit, page] = files.map(|file| fs::read_to_string(file).unwrap());
    assert!(page.contains("<title>FAIL") && page.contains("flameGraph("));
    let found = serde_json::from_str(&json).unwrap();
    let change = regression(&found, "write_output");
    assert_eq!([&change["direction"], &change["cause"]], ["appeared", "serial"]);
    let said = format!("output (builds.c:{}) appeared: more serial code", new.line("serial"));
    assert!(outcome.stdout.contains(&said) && markdown.contains(&said), "{markdown}");
    assert!(junit.contains(&format!("<failure message=\"write_{said}")), "{junit}");
}

#[test]
fn a_new_critical_section_is_contention() {
    let _machine = machine();
    let place = scratch();
    let [old, new] = [("old", &[][..]), ("new", &["-DLOCKED"])].map(|(side, flags)| {
        measure(&build(Toolchain::Gcc, flags).path, place.path().join(side), "1", &["0", "append"])
    });
    let found = result(analyze("diff").arg(old).arg(new), 0);
    let change = &found["comparison"]["functions"][0];
    assert_eq!([&change["function"], &change["cause"]], ["append", "contention"], "{found:#}");
}

#[test]
fn counts_budgets_and_differing_setups() {
    let _machine = machine();
    let (place, program) = (scratch(), build(Toolchain::Gcc, &[]).path);
    let [old, new] =
        [("old", "4"), ("new", "5")].map(|(side, steps)| measure(&program, place.path().join(side), "1", &[steps]));
    let check = || analyze("check").arg(&new).arg("--baseline").arg(&old).args(&["--threshold", "100"]);
    // Other jobs can leave it inconclusive.
    let codes = result_of_any(check(), &[0, 3])["warning_codes"].to_string();
    assert!(codes.contains("different-command") && codes.contains("few-runs"), "{codes}");
    let count = &result(check().arg("--exact-counts"), 1)["comparison"]["counts"][0];
    assert_eq!([&count["function"], &count["old"], &count["new"]], [&json!("solve"), &json!([4, 4]), &json!([5, 5])]);

    let with_budgets = |text: &str| {
        fs::write(place.path().join("budgets.toml"), text).unwrap();
        analyze("check").arg(&new).arg("--budgets").arg(place.path().join("budgets.toml"))
    };
    let text =
        "\u{feff}min_parallel_efficiency_percent = 2\r\n[[region]]\r\nname = 'solve'\r\nmax_share_percent = 5\r\n";
    let budgets = &result(with_budgets(text), 1)["budgets"];
    assert_eq!([&budgets[0]["standing"], &budgets[1]["standing"]], ["kept", "broken"]);
    assert_error(with_budgets(&text.replace("solve", "slove")).bare(), "Did you mean solve?");
    assert_error(analyze("baseline").arg(&new).arg(new.join("run-1")).bare(), "given twice");
}

#[test]
fn runs_that_prove_nothing_are_errors() {
    let _machine = machine();
    let killed = Job::new("sh").args(&["-c", "kill -KILL $$"]).measure();
    assert_error(analyze("baseline").arg(killed.folder()).bare(), "incomplete");
    let idle = Job::new("true").options(&["-e", "cputime@f1"]).profile();
    assert_error(analyze("baseline").arg(idle.folder()).bare(), "empty");
    assert_error(analyze("alternate").args(&["true", "false"]).bare(), "false failed");
}

#[test]
fn an_inconclusive_check_shows_in_every_format() {
    let _machine = machine();
    let (place, program) = (scratch(), build(Toolchain::Gcc, &[]).path);
    // One run, against itself.
    let run = measure(&program, place.path().join("run"), "1", &[]);
    let files = ["a.json", "a.md", "a.xml", "a.html"].map(|name| place.path().join(name));
    let outcome = files.iter().fold(crate::check(&run, &run), |job, file| job.arg("-o").arg(file)).bare();
    assert!(outcome.status.code() == Some(3) && outcome.stdout.starts_with("INCONCLUSIVE"), "{outcome:#?}");
    let [json, markdown, junit, page] = files.map(|file| fs::read_to_string(file).unwrap());
    let found: serde_json::Value = serde_json::from_str(&json).unwrap();
    assert_eq!([&found["verdict"], &found["passed"]], [&json!("inconclusive"), &json!(false)]);
    assert!(markdown.starts_with("### INCONCLUSIVE") && markdown.contains("would settle it"), "{markdown}");
    assert!(junit.contains("errors=\"1\"") && junit.contains("type=\"inconclusive\""), "{junit}");
    assert!(page.contains("<title>INCONCLUSIVE"));
}

#[test]
#[ignore = "slow"]
fn alternate_adds_runs_up_to_its_limit() {
    let _machine = machine();
    let (place, program) = (scratch(), build(Toolchain::Gcc, &[]).path);
    // Only its first run is slow, so no few runs can show either that it is slower or that it is not.
    let commands = format!("[ -e seen ] || sleep 1; : >seen; exec {} 1", program.display());
    let new = crate::script(place.path().join("new"), &commands);
    let old = crate::script(place.path().join("old"), &format!("exec {} 1", program.display()));
    let found = result(analyze("alternate").arg(old).arg(&new).args(&["--repeat", "3", "--max-repeat", "4"]), 3);
    assert_eq!([&found["comparison"]["old"]["runs"], &found["comparison"]["new"]["runs"]], [4, 4]);
    assert_error(
        analyze("alternate").args(&["true", "true", "--repeat", "6", "--max-repeat", "4"]).bare(),
        "is below the 6 runs",
    );
}
