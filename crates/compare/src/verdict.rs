//! The whole result of a check or a comparison.

use omprun_cct::Warning;
use omprun_diagnose::units::percent;

use crate::{Budgets, Comparison, ENOUGH_RUNS, Error, Limit, Runs, Standing, limits};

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
        let is_older_baseline = sides().any(|runs| !runs.counts_devices);
        let comparison = old.map(|old| match is_older_baseline {
            true => Comparison::of(&old.without_device_counts(), &new.without_device_counts(), budgets),
            false => Comparison::of(old, new, budgets),
        });
        let mut warnings = old.map(|old| old.setup.differences(&new.setup)).unwrap_or_default();
        if sides().any(|runs| runs.count() < ENOUGH_RUNS) {
            let message = format!("a side has fewer than {ENOUGH_RUNS} runs, so its noise is assumed and not measured");
            warnings.push(Warning::new("few-runs", message, "Measure with `omprun --repeat 5`."));
        }
        warnings.extend(busy_machine(sides()));
        let mut counted = sides().flat_map(|runs| runs.counts.keys()).map(|(kind, _)| kind);
        if is_older_baseline && counted.any(|kind| kind.is_of_devices() && budgets.exact_counts.contains(kind)) {
            let message = "the baseline has no counts of launches and bytes, so they are not checked";
            warnings.push(Warning::new("uncounted-devices", message, "Write it again with `ompanalyze baseline`."));
        }
        let varying = comparison.iter().flat_map(|it| &it.counts).filter(|count| !count.is_deterministic());
        for count in varying.filter(|count| budgets.exact_counts.contains(&count.kind)) {
            let message = format!("the {} of {} vary between the old runs", count.kind.name(), count.function);
            warnings.push(Warning::new("varying-count", message, "They are not checked."));
        }
        Ok(Self { comparison, limits, warnings })
    }

    pub fn passes(&self) -> bool {
        !self.comparison.as_ref().is_some_and(Comparison::has_regression)
            && self.limits.iter().all(|limit| limit.standing != Standing::Broken)
    }
}

fn busy_machine<'a>(sides: impl Iterator<Item = &'a Runs>) -> Option<Warning> {
    const LEAST_SHARE: f64 = 0.1;
    let share = sides.map(|runs| runs.mean_of(|run| run.preempted) / runs.mean_cost()).fold(0.0, f64::max);
    let message = format!("the threads had to wait for CPUs, which added {} to the runs", percent(share));
    let cure = "That time is left out, and it can hide a change in imbalance, contention or overhead.";
    (share >= LEAST_SHARE).then(|| Warning::new("busy-machine", message, cure))
}
