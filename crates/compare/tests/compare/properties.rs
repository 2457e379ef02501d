//! The gate's rules, over runs that are drawn from a seed.

use std::collections::BTreeSet;

use fastrand::Rng;
use omprun_compare::{Change, Comparison};

use crate::*;

const CASES: u64 = 400;
const CONTEXTS: [(&str, &str); 6] = [
    ("main;solve", "work"),
    ("main;solve", "imbalance"),
    ("main;mix", "work"),
    ("main;mix", "contention"),
    ("main;pack", "serial"),
    ("main", "off_cpu"),
];

/// The milliseconds of each context in each run, and those that other jobs took.
#[derive(Clone, Debug)]
struct Side(Vec<Vec<f64>>, u64);

impl Side {
    /// Steady or noisy, with or without outliers, on a quiet or a busy machine.
    fn drawn(random: &mut Rng, costs: &[f64]) -> Self {
        let (runs, noise) = (random.usize(1..10), [0.0, 0.02, 0.1, 0.5][random.usize(..4)]);
        let speeds = Vec::from_iter((0..runs).map(|_| if random.u8(..12) == 0 { 3.0 } else { 1.0 }));
        let by_run = |cost| Vec::from_iter(speeds.iter().map(|speed| cost * speed * (1.0 + noise * random.f64())));
        Self(costs.iter().map(by_run).collect(), [0, 0, 0, 50, 800][random.usize(..5)])
    }

    fn runs(&self) -> Runs {
        let entries = CONTEXTS.iter().zip(&self.0).map(|(&(path, cause), costs)| (path, cause, &costs[..]));
        read(&document(&Vec::from_iter(entries), self.1))
    }

    fn mean_cost(&self) -> f64 {
        self.0.iter().flatten().sum::<f64>() / self.0[0].len() as f64
    }
}

fn pair(random: &mut Rng) -> [Side; 2] {
    let old = CONTEXTS.map(|_| 20.0 + 400.0 * random.f64().powi(2));
    let new = old.map(|cost| cost * [1.0, 1.0, 1.0, 1.0, 0.4, 1.3, 3.0][random.usize(..7)]);
    [old, new].map(|costs| Side::drawn(random, &costs))
}

fn for_each_comparison(check: impl Fn(&Comparison, Decision, &[Side; 2])) {
    for seed in 0..CASES {
        let sides = pair(&mut Rng::with_seed(seed));
        let verdict = judge(&sides[0].runs(), &sides[1].runs(), "");
        println!("seed {seed}");
        check(verdict.comparison.as_ref().unwrap(), verdict.decision(), &sides);
    }
}

#[track_caller]
fn assert_equal(a: f64, b: f64) {
    assert!((a - b).abs() < 1e-9, "{a} is not {b}");
}

#[test]
fn costs_add_up_to_the_elapsed_time() {
    for_each_comparison(|Comparison { old, new, whole_run, functions, .. }, _, _| {
        let sum = |of: fn(&Change) -> f64| functions.iter().map(of).sum::<f64>();
        for (side, whole, parts) in
            [(old, whole_run.old_s, sum(|it| it.old_s)), (new, whole_run.new_s, sum(|it| it.new_s))]
        {
            assert_equal(parts, whole);
            assert_equal(whole + side.preempted_s, side.elapsed_s);
        }
    });
}

#[test]
fn a_change_follows_from_its_inputs_and_lies_in_its_interval() {
    for_each_comparison(|comparison, _, _| {
        for it in comparison.functions.iter().chain([&comparison.whole_run]) {
            assert_equal(it.change, (it.new_s - it.old_s) / comparison.old.cost_s);
            assert_equal(it.change, it.causes.values().sum());
            assert!(-1.0 - 1e-12 <= it.low && it.low <= it.change && it.change <= it.high, "{it:?}");
            assert!(!it.regression || (it.low > 0.0 && it.change > it.threshold), "{it:?}");
        }
    });
}

#[test]
fn a_large_slowdown_never_passes() {
    for_each_comparison(|_, decision, [old, new]| {
        let elapsed = new.mean_cost() + new.1 as f64;
        assert!(decision != Decision::Pass || elapsed < 1.3 * old.mean_cost(), "{old:?} {new:?}");
    });
}

#[test]
fn a_slower_new_side_never_gets_a_better_verdict() {
    let mut steps = BTreeSet::new();
    for seed in 0..CASES {
        let random = &mut Rng::with_seed(seed);
        let [old, mut new] = pair(random);
        let decide = |new: &Side| judge(&old.runs(), &new.runs(), "").decision();
        let mut before = decide(&new);
        for _ in 0..4 {
            // One context or all of them, in one run or in all.
            let (context, run) = (random.usize(..2 * CONTEXTS.len()), random.usize(..2 * new.0[0].len()));
            let factor = [1.02, 1.2, 2.0, 20.0][random.usize(..4)];
            for (_, costs) in new.0.iter_mut().enumerate().filter(|it| it.0 == context || context >= CONTEXTS.len()) {
                let chosen = if run < costs.len() { run..run + 1 } else { 0..costs.len() };
                costs[chosen].iter_mut().for_each(|cost| *cost *= factor);
            }
            let after = decide(&new);
            assert!(after >= before, "seed {seed}: {before:?} became {after:?}");
            steps.insert((std::mem::replace(&mut before, after), after));
        }
    }
    assert_eq!(steps.len(), 6, "the cases must meet every step that is allowed: {steps:?}");
}
