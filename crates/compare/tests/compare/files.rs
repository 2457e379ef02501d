use crate::*;

/// Written by commit f199a4b.
const VERSION_1: &str = include_str!("baseline-v1.json");

/// The same figures, as this release would have written them.
fn current(change: impl Fn(&mut Value)) -> Runs {
    let mut document: Value = serde_json::from_str(&baseline::write(&baseline::read(VERSION_1).unwrap())).unwrap();
    document["attribution"] = json!(2);
    change(&mut document);
    read(&document)
}

#[test]
fn a_released_baseline_opens_whole() {
    let (runs, stored) = (baseline::read(VERSION_1).unwrap(), serde_json::from_str::<Value>(VERSION_1).unwrap());
    let mean_s = |values: Vec<&Value>| values.iter().map(|it| it.as_f64().unwrap()).sum::<f64>() / 3e6;
    let comparison = judge(&runs, &runs, "").comparison.unwrap();
    let elapsed = mean_s(stored["runs"].as_array().unwrap().iter().map(|run| &run["elapsed_us"]).collect());
    assert!((comparison.old.cost_s - elapsed).abs() < 1e-9 && comparison.old.attribution == 1);
    for function in ["react", "diffuse", "histogram"] {
        let contexts = stored["contexts"].as_array().unwrap().iter();
        let contexts = contexts.filter(|it| it["path"].as_array().unwrap().contains(&json!(function)));
        let cost = mean_s(contexts.flat_map(|it| it["cost_us"].as_array().unwrap()).collect());
        let found = comparison.functions.iter().find(|change| change.function == function).unwrap();
        assert!((found.old_s / cost - 1.0).abs() < 0.01 && found.at.line > 0, "{found:?} {cost}");
    }
    let written: Value = serde_json::from_str(&baseline::write(&runs)).unwrap();
    assert_eq!(written["counts"], stored["counts"]);
    let extended = VERSION_1.replace("\"threads\"", "\"later\": 1, \"threads\"").replace('\n', "\r\n");
    assert_eq!(baseline::read(&extended).unwrap(), runs);
}

#[test]
fn a_baseline_is_written_back_unchanged() {
    let text = baseline::write(&current(|it| it["settings"] = json!({"OMP_SCHEDULE": "static"})));
    assert_eq!(baseline::write(&baseline::read(&text).unwrap()), text);
}

/// A second of elapsed time, of which attribution 1 kept so much.
fn of_attribution_1(cost_ms: f64) -> Runs {
    let mut document = document(&[("solve", "work", &steady(cost_ms))], (1000.0 - cost_ms) as u64);
    document.as_object_mut().unwrap().remove("attribution");
    read(&document)
}

#[test]
fn across_attributions_the_elapsed_time_is_compared() {
    let new = |work, waiting, helpers| {
        let causes = [("work", work), ("oversubscription", waiting), ("helpers", helpers)];
        let costs = causes.map(|(cause, cost)| (cause, steady(cost)));
        let mut document = document(&costs.each_ref().map(|(cause, costs)| ("solve", *cause, &costs[..])), 0);
        document["runs"].as_array_mut().unwrap().iter_mut().for_each(|run| run["around_us"] = json!(500_000));
        read(&document)
    };
    // Attribution 1 took a program's own crowding for other jobs', and did not see its script.
    let unchanged = judge(&of_attribution_1(100.0), &new(100.0, 900.0, 500.0), "");
    assert!(unchanged.passes() && unchanged.warnings.iter().any(|it| it.code == "different-attribution"));
    assert!(unchanged.comparison.unwrap().functions.is_empty());
    let slower = judge(&of_attribution_1(1000.0), &new(1100.0, 0.0, 0.0), "");
    assert!(slower.fails() && slower.comparison.unwrap().whole_run.cause.is_none());
    // It did see the time between a script's programs.
    assert!(judge(&of_attribution_1(1000.0), &new(700.0, 0.0, 1000.0), "").fails());
    // This one was made on a busy machine, and so says little.
    assert_eq!(judge(&of_attribution_1(500.0), &new(900.0, 0.0, 0.0), "").decision(), Decision::Inconclusive);
    assert!(judge(&of_attribution_1(1000.0), &new(1500.0, 0.0, 0.0), "normalize = true").passes());
}

#[test]
fn a_bad_baseline_is_refused_with_its_cause() {
    for (good, bad, said) in [
        ("\"version\": 1", "\"version\": 2", "has version 2"),
        ("omprun-baseline", "other", "not a baseline"),
        ("[40,40,40]", "[40]", "3 runs, but 1 values for diffuse"),
        ("\"threads\": 2", "\"threads\": -1", "line 6"),
        ("heat.c:28", "heat.c", "not FILE:LINE"),
        ("\"function\":\"react\"", "\"function\":\"diffuse\"", "twice"),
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
    let [old, new] = [1, 2].map(|side| {
        current(|it| {
            it["counts"][0]["counts"] = json!([7, 8, 9]);
            it["settings"] =
                json!([{"OMP_PLACES": "cores", "KMP_A": "1"}, {"KMP_A": "1", "KMP_B": "2"}])[side - 1].clone();
            (it["threads"], it["events"]) = (json!(side), json!([format!("cputime@f{side}")]));
            ["binding", "arguments_digest", "cpu_model"].iter().for_each(|field| it[field] = json!(side.to_string()));
        })
    });
    let verdict = judge(&old, &new, "exact_counts = ['regions', 'tasks']\nthreshold_percent = 100");
    let codes = Vec::from_iter(verdict.warnings.iter().map(|it| it.code.trim_start_matches("different-")));
    assert_eq!(codes, ["threads", "binding", "settings", "command", "cpu", "events", "varying-count"]);
    let said = r#"KMP_B is not set, and then "2"; OMP_PLACES is "cores", and then not set"#;
    assert!(verdict.passes() && verdict.warnings[2].message.ends_with(said), "{:?}", verdict.warnings);
}

#[test]
fn counts_are_exact_on_request_and_survive_a_renaming_and_an_upgrade() {
    let old = baseline::read(VERSION_1).unwrap();
    let one_more = current(|it| it["counts"][0]["counts"][1] = json!(41));
    assert!(!judge(&old, &one_more, "").fails() && judge(&old, &one_more, "exact_counts = ['regions']").fails());
    let renamed = baseline::read(&VERSION_1.replace("react", "burn")).unwrap();
    assert!(judge(&old, &renamed, "exact_counts = ['regions']\nthreshold_percent = 100").passes());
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
        ("threshold_percent =\u{a0}5", "a special space, U+00A0"),
        ("threshold_percent = 5", "nothing to check"),
    ] {
        let error = Budgets::read(text).and_then(|budgets| Verdict::of(None, &runs, &budgets)).unwrap_err().to_string();
        assert!(error.contains(said), "{text}: {error}");
    }
}
