use omprun_compare::Standing;

use crate::*;

/// A second of work, and `more`.
fn program(solve: f64, more: &[Entry]) -> Runs {
    let usual = [
        ("main;solve", "work", steady(solve)),
        ("main;mix", "work", steady(350.0)),
        ("main;pack", "work", steady(350.0)),
    ];
    runs(&[&usual, more].concat())
}

#[test]
fn a_change_must_pass_the_threshold_and_the_noise() {
    let old = program(300.0, &[]);
    assert!(judge(&old, &program(340.0, &[]), "").passes());
    assert!(!judge(&old, &program(340.0, &[]), "[[function]]\nname = 'solve'\nthreshold_percent = 3").passes());
    let slower = judge(&old, &program(400.0, &[]), "");
    assert_eq!((slower.passes(), changes(&slower)), (false, vec!["solve Grew Work".into()]));
    let solve = &slower.comparison.unwrap().functions[0];
    assert!(solve.low < 0.1 && 0.1 < solve.high && (0.05..0.07).contains(&solve.detectable), "{solve:?}");

    let erratic = |costs| program(1.0, &[("main;search", "work", costs)]);
    let noisy = judge(&erratic([100.0, 500.0, 300.0, 200.0, 400.0]), &erratic([600.0, 200.0, 400.0, 500.0, 300.0]), "");
    assert!(noisy.passes() && noisy.comparison.unwrap().whole_run.detectable > 0.3);
    assert_eq!(changes(&judge(&old, &program(200.0, &[]), "")), ["solve Shrank Work"]);
}

#[test]
fn a_slowdown_spread_thinly_fails_the_whole_run() {
    let names = ["a", "b", "c", "d"];
    let [old, new] = [250.0, 275.0].map(|cost| runs(&names.map(|name| (name, "work", steady(cost)))));
    let verdict = judge(&old, &new, "");
    assert!(!verdict.passes() && changes(&verdict).is_empty());
    assert!(judge(&old, &new, "normalize = true").passes());
}

#[test]
fn a_slower_machine_is_scaled_away_on_request() {
    let new = runs(&[
        ("main;solve", "work", steady(600.0)),
        ("main;mix", "work", steady(525.0)),
        ("main;pack", "work", steady(525.0)),
    ]);
    assert_eq!(changes(&judge(&program(300.0, &[]), &new, "normalize = true")), ["solve Grew Work"]);
}

#[test]
fn noise_that_hits_all_functions_alike_does_not_hide_one() {
    let at = |speeds: [f64; 5], solve| {
        runs(
            &[("solve", solve), ("mix", 350.0), ("pack", 350.0)]
                .map(|(name, cost)| (name, "work", speeds.map(|it| it * cost))),
        )
    };
    let (old, speeds) = (at([0.8, 1.2, 1.0, 0.9, 1.1], 300.0), [1.2, 0.9, 0.8, 1.1, 1.0]);
    assert_eq!(changes(&judge(&old, &at(speeds, 400.0), "")), ["solve Grew Work"]);
    assert!(judge(&old, &at(speeds, 300.0), "").passes());
}

#[test]
fn a_drift_that_both_sides_share_does_not_hide_a_change() {
    let at = |cost: f64| runs(&[("solve", "work", [0.0, 100.0, 200.0, 300.0, 400.0].map(|drift| cost + drift))]);
    assert_eq!(changes(&judge(&at(800.0), &at(900.0), "")), ["solve Grew Work"]);
}

#[test]
fn a_gain_elsewhere_is_no_loss_here() {
    let at = |speeds: [f64; 5], mix| {
        runs(&[("solve", 600.0), ("mix", mix)].map(|(name, cost)| (name, "work", speeds.map(|it| it * cost))))
    };
    assert!(judge(&at([0.8, 1.2, 1.0, 0.9, 1.1], 400.0), &at([1.2, 0.9, 0.9, 1.1, 1.0], 320.0), "").passes());
}

#[test]
fn a_function_is_measured_against_one_that_shares_its_noise() {
    let at = |memory: [f64; 5], other: [f64; 5], solve, pack| {
        let scaled = |speeds: [f64; 5], cost: f64| speeds.map(|it| it * cost);
        let (solve, pack) = (("solve", "work", scaled(memory, solve)), ("pack", "work", scaled(memory, pack)));
        runs(&[solve, pack, ("mix", "work", scaled(other, 350.0))])
    };
    let old = at([0.8, 1.2, 1.0, 0.9, 1.1], [1.2, 1.1, 0.8, 0.9, 1.0], 500.0, 150.0);
    let other = [0.9, 1.0, 1.2, 1.1, 0.8];
    assert_eq!(changes(&judge(&old, &at([1.2, 0.9, 0.8, 1.1, 1.0], other, 600.0, 150.0), "")), ["solve Grew Work"]);
    // The machine is a little slower, and `pack` a little faster.
    assert!(judge(&old, &at([1.25, 0.95, 0.85, 1.15, 1.05], other, 500.0, 125.0), "").passes());
}

#[test]
fn renaming_and_inlining_are_no_change() {
    let split = program(100.0, &[("main;solve;sweep", "work", steady(200.0))]);
    for other in [program(300.0, &[]), program(100.0, &[("main;solve;relax", "work", steady(200.0))])] {
        for verdict in [judge(&split, &other, ""), judge(&other, &split, "")] {
            assert!(verdict.passes() && changes(&verdict).is_empty());
            assert!(verdict.comparison.unwrap().regrouped.contains(&"sweep".into()));
        }
    }
}

#[test]
fn new_code_is_named_and_a_librarys_time_is_its_callers() {
    let (old, new) = (program(300.0, &[]), program(300.0, &[("main;solve;verify", "serial", steady(100.0))]));
    assert_eq!(changes(&judge(&old, &new, "")), ["verify Appeared Serial"]);
    assert_eq!(changes(&judge(&new, &old, "")), ["verify Went Serial"]);
    assert!(judge(&old, &new, "ignore = ['verify']").passes());
    let [old, new] = [50.0, 150.0].map(|cost| program(300.0, &[("main;mix;exp", "work", steady(cost))]));
    assert_eq!(changes(&judge(&old, &new, "")), ["mix Grew Work"]);
}

#[test]
fn waiting_is_a_cause_unless_it_replaces_more_work() {
    let old = program(300.0, &[]);
    for (cause, said) in [("imbalance", "solve Grew Imbalance"), ("contention", "solve Grew Contention")] {
        let waits = [("main;solve;<omp parallel>", cause, steady(100.0))];
        assert_eq!(changes(&judge(&old, &program(300.0, &waits), "")), [said]);
        assert!(judge(&old, &program(150.0, &waits), "").passes());
    }
}

#[test]
fn waiting_that_a_busy_machine_hid_from_the_baseline_is_no_regression() {
    let work = ("solve", "work", steady(900.0));
    let new = runs(&[work, ("solve", "contention", steady(100.0))]);
    assert!(!judge(&runs(&[work]), &new, "").passes());
    assert!(judge(&preempted_runs(&[work], 300), &new, "").passes());
}

#[test]
fn a_share_breaks_its_budget_only_beyond_the_noise() {
    let runs = program(200.0, &[("main;solve;sweep", "work", steady(100.0))]);
    let standing = |limit: &str| {
        let budgets = Budgets::read(&format!("[[function]]\nname = 'solve'\nmax_share_percent = {limit}")).unwrap();
        let verdict = Verdict::of(None, &runs, &budgets).unwrap();
        (verdict.limits[0].standing, verdict.passes())
    };
    assert_eq!(
        ["31", "29.9", "'25 %'"].map(standing),
        [(Standing::Kept, true), (Standing::Unsure, true), (Standing::Broken, false)]
    );
}

/// With every threshold at 0, only the statistics stand between noise and an alarm.
#[test]
fn many_noisy_functions_share_one_false_alarm_rate() {
    let mut state = 1_u64;
    let mut uniform = || {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (state >> 11) as f64 / (1_u64 << 53) as f64
    };
    let names: Vec<_> = (0..10).map(|number| format!("f{number}")).collect();
    let mut side = || {
        let mut cost = || 70.0 + 10.0 * (0..6).map(|_| uniform()).sum::<f64>();
        runs(&names.iter().map(|name| (name.as_str(), "work", [(); 5].map(|()| cost()))).collect::<Vec<_>>())
    };
    let alarms = (0..500).filter(|_| !judge(&side(), &side(), "threshold_percent = 0").passes()).count();
    assert!(alarms <= 5, "{alarms}");
}
