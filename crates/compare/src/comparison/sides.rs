//! Makes two sets of runs fit to be compared.

use omprun_cct::ratio;
use serde::Serialize;

use super::subject::LEAST_DEVIATION;
use crate::matching::{self, Member};
use crate::runs::Context;
use crate::statistics::{mean, outlier};
use crate::{Budgets, Cause, Runs};

/// Means over a side's runs, but for one that is set aside.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Side {
    pub runs: usize,
    pub threads: u32,
    /// The sum of the next two.
    pub elapsed_s: f64,
    pub cost_s: f64,
    /// What other jobs took.
    pub preempted_s: f64,
    /// The cost of an old run that was far slower than the others.
    pub set_aside_s: Option<f64>,
    /// The version of the attribution.
    pub attribution: u32,
}

pub struct Sides {
    pub runs: [Runs; 2],
    pub figures: [Side; 2],
    /// Time that is not in the new side's cost or is in the old side's, and may or may not have been other jobs' doing.
    pub doubtful_s: f64,
}

impl Sides {
    pub fn of(old: &Runs, new: &Runs, budgets: &Budgets) -> Self {
        let mut sides = [old, new].map(Runs::condensed);
        let set_aside_s = [set_aside_disturbed_run(&mut sides[0]), None];
        let by_elapsed_time = old.attribution != new.attribution;
        if by_elapsed_time && [old, new].iter().any(|runs| runs.attribution == 1) {
            sides.iter_mut().for_each(leave_out_time_around);
        }
        let figures = [0, 1].map(|side| Side {
            runs: [old, new][side].count(),
            threads: sides[side].setup.threads,
            elapsed_s: sides[side].mean_of(|run| run.elapsed),
            cost_s: sides[side].mean_cost(),
            preempted_s: sides[side].mean_of(|run| run.left_out),
            set_aside_s: set_aside_s[side],
            attribution: sides[side].attribution,
        });
        // What the new runs wait for of their own accord, the old ones presumably did too.
        let new_waiting = mean(&sides[1].sum(|context| !context.cause.is_computing()));
        let doubtful_s = figures[1].preempted_s + (sides[0].mean_of(|run| run.unexplained) - new_waiting).max(0.0);
        for runs in &mut sides {
            runs.contexts.retain(|context, _| !context.path.iter().any(|step| budgets.ignore.contains(step)));
        }
        if budgets.normalize {
            normalize(&mut sides);
        }
        if by_elapsed_time {
            let whole = Context { path: vec!["<elapsed time>".into()], cause: Cause::OffCpu };
            sides = sides.map(|runs| runs.regrouped(|_, _| whole.clone()));
        }
        Self { runs: sides, figures, doubtful_s }
    }
}

/// One slow old run would raise the mark and widen the interval, and so let a slowdown through. A slow new run always
/// counts, since it may be the regression.
fn set_aside_disturbed_run(old: &mut Runs) -> Option<f64> {
    const LEAST_RUNS: usize = 5;
    const RISK: f64 = 0.01;
    let costs = Some(old.sum(|_| true)).filter(|costs| costs.len() >= LEAST_RUNS)?;
    let run = outlier(&Vec::from_iter(costs.iter().map(|cost| cost.ln())), LEAST_DEVIATION.powi(2), RISK)?;
    old.runs.remove(run);
    old.contexts.values_mut().for_each(|cost| cost.change(|by_run| _ = by_run.remove(run)));
    Some(costs[run])
}

/// The elapsed time of attribution 1 runs from the first measured process to the last.
fn leave_out_time_around(runs: &mut Runs) {
    let helpers = runs.sum(|context| context.cause == Cause::Helpers);
    let mut factors = Vec::new();
    for (run, helpers) in runs.runs.iter_mut().zip(helpers) {
        run.elapsed -= run.around.min(helpers);
        factors.push(1.0 - ratio(run.around, helpers).min(1.0));
    }
    runs.contexts.iter_mut().filter(|it| it.0.cause == Cause::Helpers).for_each(|(_, cost)| cost.scale(&factors));
}

/// Scales each run so that its typical function costs what it does in the mean old run.
fn normalize(sides: &mut [Runs; 2]) {
    let counts = sides.each_ref().map(Runs::count);
    let computing = |members: &Vec<Member>| {
        let mut costs = counts.map(|runs| vec![0.0; runs]);
        for member in members.iter().filter(|member| member.context.cause.is_computing()) {
            costs[member.side].iter_mut().zip(&member.cost.by_run).for_each(|(sum, more)| *sum += more);
        }
        costs
    };
    let functions: Vec<_> = matching::groups(sides.each_ref()).values().map(computing).collect();
    for (side, runs) in sides.iter_mut().enumerate() {
        let factor = |run: usize| {
            let slowdowns = functions.iter().map(|it| (ratio(it[side][run], mean(&it[0])), mean(&it[0])));
            ratio(1.0, weighted_median(slowdowns.filter(|(slowdown, _)| *slowdown > 0.0).collect()))
        };
        let factors: Vec<_> = (0..runs.count()).map(factor).collect();
        runs.scale(&factors);
        runs.runs.iter_mut().zip(factors).for_each(|(run, factor)| run.sample *= factor);
    }
}

/// Of values with their weights. 1 if there are none.
fn weighted_median(mut values: Vec<(f64, f64)>) -> f64 {
    values.sort_by(|a, b| a.0.total_cmp(&b.0));
    let mut left = values.iter().map(|(_, weight)| weight).sum::<f64>() / 2.0;
    let middle = values.into_iter().find(|(_, weight)| {
        left -= weight;
        left <= 0.0
    });
    middle.map_or(1.0, |(value, _)| value)
}
