//! The budgets that need no baseline.

use std::path::Path;

use omprun_cct::ratio;
use serde::Serialize;

use crate::budgets::no_match;
use crate::matching::line_of_change;
use crate::runs::Cost;
use crate::statistics::{Estimate, mean};
use crate::{Budgets, Error, Line, Runs};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum LimitKind {
    MinParallelEfficiency,
    MaxFunctionShare,
    MaxRegionShare,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Standing {
    Kept,
    /// Past the limit, but within the noise.
    Unsure,
    Broken,
}

/// All figures are fractions.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Limit {
    pub kind: LimitKind,
    pub function: String,
    #[serde(flatten)]
    pub at: Line,
    pub limit: f64,
    pub value: f64,
    pub low: f64,
    pub high: f64,
    pub standing: Standing,
}

struct Measured<'a> {
    kind: LimitKind,
    function: &'a str,
    at: Line,
    limit: f64,
    by_run: Vec<f64>,
}

pub(crate) fn check(runs: &Runs, budgets: &Budgets) -> Result<Vec<Limit>, Error> {
    let measured = measure(runs, budgets)?;
    let risk = budgets.false_alarm_rate() / measured.len() as f64;
    let cost = runs.mean_cost();
    let (sample, preempted) = (ratio(runs.mean_of(|it| it.sample), cost), ratio(runs.mean_of(|it| it.preempted), cost));
    let judge = |Measured { kind, function, at, limit, by_run }| {
        let is_floor = kind == LimitKind::MinParallelEfficiency;
        let spread = (mean(&by_run) * (1.0 - mean(&by_run))).max(0.0);
        let mut interval =
            Estimate::of_mean(&by_run, if is_floor { 0.0 } else { spread * sample }, spread).interval(risk);
        if is_floor {
            // Other processes make threads wait for each other.
            interval.high *= 1.0 + preempted;
        }
        let is_past = |value: f64| if is_floor { value < limit } else { value > limit };
        let standing = match (is_past(interval.low) && is_past(interval.high), is_past(interval.value)) {
            (true, _) => Standing::Broken,
            (false, true) => Standing::Unsure,
            (false, false) => Standing::Kept,
        };
        let (low, high) = (interval.low.max(0.0), interval.high.min(1.0));
        Limit { kind, function: function.to_owned(), at, limit, value: interval.value, low, high, standing }
    };
    Ok(measured.into_iter().map(judge).collect())
}

fn measure<'a>(runs: &'a Runs, budgets: &'a Budgets) -> Result<Vec<Measured<'a>>, Error> {
    let totals = runs.sum(|_| true);
    let shares = |costs: &[f64]| costs.iter().zip(&totals).map(|(&cost, &all)| ratio(cost, all).min(1.0)).collect();
    let mut measured = Vec::new();
    if let Some(limit) = budgets.min_efficiency {
        let unknown =
            "the parallel efficiency is unknown, because a run has no OpenMP events. `omprun --doctor` says why.";
        let by_run = runs.runs.iter().map(|run| run.efficiency).collect::<Option<_>>();
        let by_run = by_run.ok_or_else(|| Error::BadBudgets(unknown.into()))?;
        let kind = LimitKind::MinParallelEfficiency;
        measured.push(Measured { kind, function: "", at: Line::default(), limit: limit.0, by_run });
    }
    for (function, limit) in budgets.functions.iter().filter_map(|it| Some((&it.name, it.max_share_percent?.0))) {
        let mut below = Cost::default();
        runs.contexts.iter().filter(|(it, _)| it.path.contains(function)).for_each(|(_, cost)| below.add(cost, 0));
        below.by_run.resize(runs.count(), 0.0);
        let (by_run, at) = (shares(&below.by_run), line_of_change(&[Cost::default(), below], 1.0));
        measured.push(Measured { kind: LimitKind::MaxFunctionShare, function, at, limit, by_run });
    }
    for budget in &budgets.regions {
        let before = measured.len();
        for ((function, at), cost) in runs.regions.iter().filter(|(region, _)| is_named(region, &budget.name)) {
            let (limit, by_run) = (budget.max_share_percent.0, shares(&cost.by_run));
            measured.push(Measured { kind: LimitKind::MaxRegionShare, function, at: at.clone(), limit, by_run });
        }
        if measured.len() == before {
            let names: Vec<_> =
                runs.regions.keys().flat_map(|(function, at)| [function.clone(), at.to_string()]).collect();
            return Err(no_match("parallel region", &budget.name, names.iter().map(String::as_str), "regions"));
        }
    }
    Ok(measured)
}

fn is_named((function, at): &(String, Line), name: &str) -> bool {
    let place = name.trim_start_matches("<omp parallel> ").rsplit_once(':');
    function == name
        || place.is_some_and(|(file, line)| line.parse() == Ok(at.line) && Path::new(&at.file).ends_with(file))
}
