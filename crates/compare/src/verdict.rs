//! The whole result of a check or a comparison.

use omprun_cct::Warning;
use omprun_diagnose::units::percent;
use serde::Serialize;

use crate::{Budgets, Comparison, Compliance, ENOUGH_RUNS, Error, Limit, Runs, limits};

/// From the best to the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Decision {
    Pass,
    /// The runs show no regression beyond their noise, but cannot rule out a large one.
    Inconclusive,
    Fail,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Verdict {
    pub comparison: Option<Comparison>,
    pub limits: Vec<Limit>,
    pub warnings: Vec<Warning>,
}

impl Verdict {
    pub fn of(old: Option<&Runs>, new: &Runs, budgets: &Budgets) -> Result<Self, Error> {
        let sides = || old.into_iter().chain([new]);
        let mut functions: std::collections::BTreeSet<_> = sides().flat_map(Runs::functions).collect();
        functions.extend(sides().flat_map(|runs| runs.counts.keys()).map(|(_, function)| function.as_str()));
        budgets.check_function_names(&functions)?;
        let limits = limits::check(new, budgets)?;
        if old.is_none() && limits.is_empty() {
            let mistake =
                "it sets no efficiency and no share, so there is nothing to check. Add one, or add --baseline.";
            return Err(Error::BadBudgets(mistake.into()));
        }
        let comparison = old.map(|old| Comparison::of(old, new, budgets));
        let mut warnings = old.map(|old| old.setup.differences(&new.setup)).unwrap_or_default();
        if sides().any(|runs| runs.count() < ENOUGH_RUNS) {
            let message = format!("a side has fewer than {ENOUGH_RUNS} runs, so its noise is assumed and not measured");
            warnings.push(Warning::new("few-runs", message, "Measure with `omprun --repeat 5`."));
        }
        warnings.extend(busy_machine(sides()));
        if sides().any(|runs| runs.attribution != new.attribution) {
            let message = "the baseline is from a release that attributes time in another way, so only the elapsed time \
                           and the counts are compared";
            let cure = "Write it again with `ompanalyze baseline` to compare each function too.";
            warnings.push(Warning::new("different-attribution", message, cure));
        }
        let varying = comparison.iter().flat_map(|it| &it.counts).filter(|count| !count.is_deterministic());
        for count in varying.filter(|count| budgets.exact_counts.contains(&count.kind)) {
            let message = format!("the {} of {} vary between the old runs", count.kind.name(), count.function);
            warnings.push(Warning::new("varying-count", message, "They are not checked."));
        }
        Ok(Self { comparison, limits, warnings })
    }

    pub fn decision(&self) -> Decision {
        let comparison = self.comparison.as_ref();
        if comparison.is_some_and(Comparison::has_regression)
            || self.limits.iter().any(|limit| limit.standing == Compliance::Broken)
        {
            Decision::Fail
        } else if comparison.is_some_and(|it| it.doubt.is_some()) || self.limits.iter().any(Limit::is_doubtful) {
            Decision::Inconclusive
        } else {
            Decision::Pass
        }
    }

    /// Whether further runs are unlikely to change the decision.
    pub fn is_settled(&self) -> bool {
        self.decision() == Decision::Fail
            || self.comparison.iter().all(|it| it.is_settled) && !self.limits.iter().any(Limit::is_doubtful)
    }
}

fn busy_machine<'a>(sides: impl Iterator<Item = &'a Runs>) -> Option<Warning> {
    const LEAST_SHARE: f64 = 0.1;
    let share = sides.map(|runs| runs.mean_of(|run| run.left_out) / runs.mean_cost()).fold(0.0, f64::max);
    let message = format!("other jobs took the CPUs, which added up to {} to the runs", percent(share));
    let cure = "That time is left out, and it can hide a change in imbalance, contention or overhead.";
    (share >= LEAST_SHARE).then(|| Warning::new("busy-machine", message, cure))
}
