use crate::*;

const VERSION_1: &str = include_str!("baseline-v1.json");

#[test]
fn version_1_reads_and_is_written_back_unchanged() {
    let runs = baseline::read(VERSION_1).unwrap();
    assert_eq!(baseline::write(&runs).replace("  \"counts_devices\": false,\n", ""), VERSION_1);
    assert!((judge(&runs, &runs, "").comparison.unwrap().old.cost_s - 0.04).abs() < 1e-9);
    let extended = VERSION_1.replace("\"threads\"", "\"later\": 1, \"threads\"").replace('\n', "\r\n");
    assert_eq!(baseline::read(&extended).unwrap(), runs);
}

#[test]
fn a_bad_baseline_is_refused_with_its_cause() {
    for (good, bad, said) in [
        ("\"version\": 1", "\"version\": 2", "has version 2"),
        ("omprun-baseline", "other", "not a baseline"),
        ("[15000,14000,16000]", "[15000]", "3 runs, but 1 values for histogram"),
        ("[15000,", "[-1,", "line 20"),
        ("heat.c:27", "heat.c", "not FILE:LINE"),
        ("\"tasks\"", "\"regions\"", "twice"),
        ("  \"threads\"", "<<<<<<< HEAD\n  \"threads\"", "merge conflict"),
    ] {
        let error = baseline::read(&VERSION_1.replace(good, bad)).unwrap_err().to_string();
        assert!(error.contains(said), "{error}");
    }
}

#[test]
fn a_baseline_stays_small_and_keeps_its_total() {
    let paths: Vec<_> = (0..3000).map(|number| format!("main;solve;part{number}")).collect();
    let many = runs(&paths.iter().map(|path| (path.as_str(), "work", [1.0; 5])).collect::<Vec<_>>());
    let text = baseline::write(&many);
    assert!(text.len() < 1000 && text.contains("[3000000,3000000,"), "{text}");
}

#[test]
fn setups_that_differ_and_counts_that_vary_are_warned_of() {
    let old = baseline::read(VERSION_1).unwrap();
    let changed =
        VERSION_1.replace("EPYC", "Ryzen").replace("\"400\"", "\"500\"").replace("\"threads\": 2", "\"threads\": 4");
    let verdict = judge(&old, &baseline::read(&changed).unwrap(), "exact_counts = ['regions', 'tasks']");
    let codes: Vec<_> = verdict.warnings.iter().map(|warning| warning.code).collect();
    assert_eq!(codes, ["different-threads", "different-command", "different-cpu", "varying-count"]);
    assert!(verdict.passes());
}

#[test]
fn counts_are_exact_on_request_and_survive_a_renaming() {
    let passes = |from, to, budgets| {
        let [old, new] = [VERSION_1, &VERSION_1.replace(from, to)].map(|text| baseline::read(text).unwrap());
        judge(&old, &new, budgets).passes()
    };
    assert!(
        passes("[40,40,40]", "[40,41,40]", "") && !passes("[40,40,40]", "[40,41,40]", "exact_counts = ['regions']")
    );
    assert!(passes("react", "burn", "exact_counts = ['regions']"));
}

#[test]
fn a_baseline_without_device_counts_is_not_taken_to_have_had_none() {
    let counting = VERSION_1.replace("\"counts\": [\n", "\"counts_devices\": true, \"counts\": [\n");
    let launch = r#"{"kind": "launches", "function": "react", "counts": [4, 4, 4], "lines": []},"#;
    let new = baseline::read(&counting.replace("\"counts\": [\n", &format!("\"counts\": [{launch}"))).unwrap();
    let [older, newer] =
        [VERSION_1, &counting].map(|old| judge(&baseline::read(old).unwrap(), &new, "exact_counts = ['launches']"));
    assert!(older.passes() && older.warnings.iter().any(|warning| warning.code == "uncounted-devices"));
    assert!(!newer.passes() && newer.warnings.is_empty());
}

#[test]
fn a_mistake_in_the_budgets_is_named() {
    let runs = baseline::read(VERSION_1).unwrap();
    for (text, said) in [
        ("\ntreshold_percent = 5", "line 2, `treshold_percent = 5`: unknown field"),
        ("threshold_percent = 500", "from 0 to 100"),
        ("threshold_percent = nan", "from 0 to 100"),
        ("min_parallel_efficiency_percent = 0.8", "write 80"),
        ("false_alarm_percent = 0", "must be from"),
        ("exact_counts = ['task']", "`tasks`"),
        ("ignore = ['histogramm']", "Did you mean histogram?"),
        ("[[function]]\nname = 'react'", "has no budget"),
        ("[[function]]\nname = 'react'\nmax_share = 5", "unknown field `max_share`"),
        ("[[region]]\nname = 'heat.c:1'\nmax_share_percent = 5", "matches no parallel region"),
        ("", "is empty"),
        ("threshold_percent = 5", "nothing to check"),
    ] {
        let error = Budgets::read(text).and_then(|budgets| Verdict::of(None, &runs, &budgets)).unwrap_err().to_string();
        assert!(error.contains(said), "{text}: {error}");
    }
}
