use omprun_compare::{Compliance, Reason};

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
    assert!(judge(&old, &program(340.0, &[]), "[[function]]\nname = 'solve'\nthreshold_percent = 3").fails());
    let slower = judge(&old, &program(400.0, &[]), "");
    assert_eq!((slower.fails(), changes(&slower)), (true, vec!["solve Grew Work".into()]));
    let solve = &slower.comparison.unwrap().functions[0];
    assert!(solve.low < 0.1 && 0.1 < solve.high && (0.05..0.07).contains(&solve.detectable), "{solve:?}");

    let erratic = |costs| program(1.0, &[("main;search", "work", costs)]);
    let noisy = judge(&erratic([100.0, 500.0, 300.0, 200.0, 400.0]), &erratic([600.0, 200.0, 400.0, 500.0, 300.0]), "");
    assert!(noisy.decision() == Decision::Inconclusive && noisy.comparison.unwrap().whole_run.detectable > 0.3);
    assert_eq!(changes(&judge(&old, &program(200.0, &[]), "")), ["solve Shrank Work"]);
}

#[test]
fn a_slowdown_spread_thinly_fails_the_whole_run() {
    let names = ["a", "b", "c", "d"];
    let [old, new] = [250.0, 275.0].map(|cost| runs(&names.map(|name| (name, "work", steady(cost)))));
    let verdict = judge(&old, &new, "");
    assert!(verdict.fails() && changes(&verdict).is_empty());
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

/// `solve` takes so many times 600 ms in each run, beside 700 ms of other work.
fn factors(factors: &[f64], preempted_ms: u64) -> Runs {
    let jitter = || steady(1.0).into_iter().cycle();
    let solve = Vec::from_iter(factors.iter().zip(jitter()).map(|(factor, jitter)| 600.0 * factor * jitter));
    let assemble = Vec::from_iter(jitter().take(factors.len()).map(|jitter| 700.0 * jitter));
    read(&document(&[("solve", "work", &solve), ("assemble", "work", &assemble)], preempted_ms))
}

fn decision(old: &[f64], new: &[f64]) -> Decision {
    judge(&factors(old, 0), &factors(new, 0), "").decision()
}

#[test]
fn an_erratic_slowdown_fails() {
    for new in [[2.0, 3.0, 2.2, 6.0, 2.5], [1.5, 1.5, 1.5, 1.5, 4.0], [1.2, 1.2, 30.0, 1.2, 9.0]] {
        let verdict = judge(&factors(&[1.0; 5], 0), &factors(&new, 0), "");
        assert_eq!((verdict.fails(), changes(&verdict)), (true, vec!["solve Grew Work".into()]), "{new:?}");
    }
}

#[test]
fn a_steady_slowdown_of_a_half_fails_on_three_runs_or_one_noisy_side() {
    assert_eq!(decision(&[1.0; 3], &[2.08; 3]), Decision::Fail);
    assert_eq!(decision(&[0.9, 1.0, 1.1], &[2.0, 2.1, 2.2]), Decision::Fail);
}

#[test]
fn a_slow_old_run_hides_nothing_and_is_named() {
    let old = [1.0, 1.0, 4.0, 1.0, 1.0];
    assert_eq!([decision(&old, &[1.2; 5]), decision(&old, &[1.0; 5])], [Decision::Fail, Decision::Pass]);
    let side = judge(&factors(&old, 0), &factors(&[1.0; 5], 0), "").comparison.unwrap().old;
    assert!(side.runs == 5 && (side.set_aside_s.unwrap() - 3.1).abs() + (side.cost_s - 1.3).abs() < 1e-5, "{side:?}");
    // Too few runs, or too many slow ones, to tell which are disturbed.
    assert_eq!(decision(&[1.0, 5.0, 1.0], &[2.1; 3]), Decision::Inconclusive);
    assert_eq!(decision(&[1.0, 5.0, 1.0, 5.0, 1.0], &[2.1; 5]), Decision::Inconclusive);
}

#[test]
fn a_slow_new_run_is_neither_a_failure_nor_a_pass_until_more_runs_settle_it() {
    let new = |runs: usize| factors(&[&[4.0], &vec![1.0; runs - 1][..]].concat(), 0);
    let verdict = judge(&factors(&[1.0; 5], 0), &new(5), "");
    let doubt = verdict.comparison.as_ref().unwrap().doubt.unwrap();
    assert_eq!(
        (verdict.decision(), doubt.reason, verdict.is_settled()),
        (Decision::Inconclusive, Reason::Noise, false)
    );
    let runs = doubt.runs_needed.unwrap();
    assert!(judge(&factors(&vec![1.0; runs], 0), &new(runs), "").passes(), "{runs}");
}

#[test]
fn one_slow_run_does_not_make_a_drift_a_regression() {
    assert_ne!(decision(&[1.0, 1.0, 1.0, 1.0, 1.5], &[1.05, 1.05, 1.05, 1.05, 1.5]), Decision::Fail);
}

#[test]
fn a_speed_up_does_not_fail_for_being_uncertain() {
    let old = preempted_runs(&[("solve", "work", steady(1000.0))], 250);
    let new = preempted_runs(&[("solve", "work", steady(700.0)), ("set_up", "work", steady(100.0))], 250);
    assert!(judge(&old, &new, "").passes());
}

#[test]
fn each_doubt_has_its_reason_and_the_runs_that_would_settle_it() {
    let doubt = |old: &Runs, new: &Runs| {
        let doubt = judge(old, new, "").comparison.unwrap().doubt.unwrap();
        (doubt.reason, doubt.runs_needed)
    };
    assert_eq!(doubt(&factors(&[1.0], 0), &factors(&[1.0], 0)), (Reason::FewRuns, Some(3)));
    assert!(judge(&factors(&[1.0], 0), &factors(&[1.0], 0), "threshold_percent = 100").passes());
    assert_eq!(doubt(&factors(&[1.0; 5], 0), &factors(&[1.0; 5], 700)), (Reason::BusyMachine, None));
    // Four samples a run.
    let short = runs(&[("solve", "work", steady(0.2)), ("mix", "work", steady(0.2))]);
    assert_eq!(doubt(&short, &short), (Reason::FewSamples, Some(8)));
}

#[test]
fn a_function_that_grew_fails_unless_the_run_got_faster() {
    let at = |solve, mix| runs(&[("solve", "work", steady(solve)), ("mix", "work", steady(mix))]);
    let old = at(400.0, 600.0);
    assert!(judge(&old, &at(600.0, 400.0), "").fails());
    let faster = judge(&old, &at(600.0, 100.0), "");
    assert!(faster.passes() && changes(&faster) == ["solve Grew Work", "mix Shrank Work"]);
    assert!(judge(&old, &at(600.0, 100.0), "[[function]]\nname = 'solve'\nthreshold_percent = 5").fails());
}

#[test]
fn a_function_that_is_waited_for_because_another_got_faster_is_no_regression() {
    let old = runs(&[("left", "work", steady(500.0)), ("right", "work", steady(500.0))]);
    let left = [("left", "work", steady(500.0)), ("left", "imbalance", steady(400.0))];
    assert!(judge(&old, &runs(&[left[0], left[1], ("right", "work", steady(100.0))]), "").passes());
}

#[test]
fn the_same_work_on_fewer_threads_is_not_more_work() {
    let serial = |cost| {
        let mut document =
            document(&[("solve", "serial", &steady(cost)), ("child", "work", &steady(1000.0 - cost))], 0);
        document["contexts"][0]["thread_us"] = json!(1_000_000);
        read(&document)
    };
    // The child that ran beside it has got faster.
    assert!(judge(&serial(500.0), &serial(750.0), "").passes());
    let at = |cost, thread_ms: u64| {
        let mut document = document(&[("solve", "work", &steady(cost))], 0);
        document["contexts"][0]["thread_us"] = json!(thread_ms * 1000);
        read(&document)
    };
    assert_eq!(changes(&judge(&at(400.0, 800), &at(800.0, 800), "")), ["solve Grew Parallelism"]);
    assert_eq!(changes(&judge(&at(400.0, 800), &at(800.0, 1600), "")), ["solve Grew Work"]);
}

#[test]
fn a_gain_elsewhere_is_no_loss_here() {
    let at = |speeds: [f64; 5], mix| {
        runs(&[("solve", 600.0), ("mix", mix)].map(|(name, cost)| (name, "work", speeds.map(|it| it * cost))))
    };
    assert!(!judge(&at([0.8, 1.2, 1.0, 0.9, 1.1], 400.0), &at([1.2, 0.9, 0.9, 1.1, 1.0], 320.0), "").fails());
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
    assert!(judge(&runs(&[work]), &new, "").fails());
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
        [(Compliance::Kept, true), (Compliance::Unsure, true), (Compliance::Broken, false)]
    );
}

#[test]
fn a_share_that_may_be_far_over_its_budget_is_inconclusive() {
    let runs = program(1.0, &[("main;search", "work", [50.0, 3000.0, 700.0, 100.0, 4000.0])]);
    let budgets = Budgets::read("[[function]]\nname = 'search'\nmax_share_percent = 30").unwrap();
    assert_eq!(Verdict::of(None, &runs, &budgets).unwrap().decision(), Decision::Inconclusive);
}

/// With every threshold at 0, only the statistics stand between noise and an alarm.
#[test]
fn many_noisy_functions_share_one_false_alarm_rate() {
    let mut random = fastrand::Rng::with_seed(1);
    let names: Vec<_> = (0..10).map(|number| format!("f{number}")).collect();
    let mut side = || {
        let mut cost = || 70.0 + 10.0 * (0..6).map(|_| random.f64()).sum::<f64>();
        runs(&names.iter().map(|name| (name.as_str(), "work", [(); 5].map(|()| cost()))).collect::<Vec<_>>())
    };
    let alarms = (0..500).filter(|_| judge(&side(), &side(), "threshold_percent = 0").fails()).count();
    assert!(alarms <= 5, "{alarms}");
}
