//! The budgets that need no baseline.

use std::path::Path;

use omprun_cct::ratio;
use serde::Serialize;

use crate::budgets::no_match;
use crate::comparison::LARGE_MARGIN;
use crate::matching::line_of_change;
use crate::runs::Cost;
use crate::statistics::{margin_of_mean, mean};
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
pub enum Compliance {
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
    pub standing: Compliance,
}

impl Limit {
    /// Whether it is past its limit within the noise, and may be far past it.
    pub fn is_doubtful(&self) -> bool {
        let is_floor = self.kind == LimitKind::MinParallelEfficiency;
        let worst_excess = if is_floor { self.limit - self.low } else { self.high - self.limit };
        self.standing == Compliance::Unsure && worst_excess >= LARGE_MARGIN
    }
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
    let risk = budgets.risk_of_a_look() / measured.len() as f64;
    let cost = runs.mean_cost();
    let (sample, preempted) = (ratio(runs.mean_of(|it| it.sample), cost), ratio(runs.mean_of(|it| it.left_out), cost));
    let judge = |Measured { kind, function, at, limit, by_run }| {
        let is_floor = kind == LimitKind::MinParallelEfficiency;
        let value = mean(&by_run);
        let spread = (value * (1.0 - value)).max(0.0);
        let margin = margin_of_mean(&by_run, if is_floor { 0.0 } else { spread * sample }, spread, risk);
        // Other jobs make threads wait for each other.
        let (low, high) = (value - margin, (value + margin) * if is_floor { 1.0 + preempted } else { 1.0 });
        let is_past = |value: f64| if is_floor { value < limit } else { value > limit };
        let standing = match (is_past(low) && is_past(high), is_past(value)) {
            (true, _) => Compliance::Broken,
            (false, true) => Compliance::Unsure,
            (false, false) => Compliance::Kept,
        };
        Limit {
            kind,
            function: function.to_owned(),
            at,
            limit,
            value,
            low: low.max(0.0),
            high: high.min(1.0),
            standing,
        }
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
