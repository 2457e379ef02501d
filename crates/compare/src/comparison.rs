//! What changed between two sets of runs, and why.

mod noise;
mod subject;

use std::collections::{BTreeMap, BTreeSet};

use omprun_cct::ratio;
use serde::Serialize;

use self::noise::Judge;
use self::subject::Subject;
use crate::matching::{self, Member};
use crate::runs::{Cost, is_construct};
use crate::statistics::{Interval, mean};
use crate::{Budgets, Cause, CountChange, Line, Runs, counts};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Direction {
    Grew,
    Shrank,
    Appeared,
    Went,
    /// Below the threshold, or within the noise.
    Same,
}

/// `change`, `low`, `high`, `detectable`, `threshold` and `causes` are fractions of the old runs' cost.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Change {
    pub function: String,
    #[serde(flatten)]
    pub at: Line,
    pub direction: Direction,
    pub cause: Cause,
    pub causes: BTreeMap<Cause, f64>,
    /// The calling context that changed most.
    pub context: Vec<String>,
    /// For a function that appeared or went: the caller whose figures these are.
    pub counted_with: Option<String>,
    pub old_s: f64,
    pub new_s: f64,
    pub change: f64,
    pub low: f64,
    pub high: f64,
    pub detectable: f64,
    pub threshold: f64,
    pub regression: bool,
}

/// Means over a side's runs.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Side {
    pub runs: usize,
    pub threads: u32,
    pub elapsed_s: f64,
    pub cost_s: f64,
    pub preempted_s: f64,
}

impl Side {
    fn of(runs: &Runs) -> Self {
        Self {
            runs: runs.count(),
            threads: runs.setup.threads,
            elapsed_s: runs.mean_of(|run| run.elapsed),
            cost_s: runs.mean_cost(),
            preempted_s: runs.mean_of(|run| run.preempted),
        }
    }
}

/// A calling context's own mean cost.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct PathCost {
    pub path: Vec<String>,
    pub old_s: f64,
    pub new_s: f64,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Comparison {
    pub old: Side,
    pub new: Side,
    pub threshold: f64,
    pub false_alarm_rate: f64,
    /// How many tests share the false alarm rate.
    pub tests: usize,
    pub normalized: bool,
    /// Its function, line and context are those of the largest part of the change.
    pub whole_run: Change,
    /// Those large enough to pass their thresholds: the changed ones first, by growth.
    pub functions: Vec<Change>,
    /// Functions of one side only, whose callers cost the same as before: renamed, split off or inlined.
    pub regrouped: Vec<String>,
    pub counts: Vec<CountChange>,
    #[serde(skip)]
    pub paths: Vec<PathCost>,
}

impl Comparison {
    pub(crate) fn of(old: &Runs, new: &Runs, budgets: &Budgets) -> Self {
        let (old_side, new_side) = (Side::of(old), Side::of(new));
        let counts = counts::changes([old, new], &budgets.ignore, &budgets.exact_counts);
        let mut sides = [old, new].map(|runs| {
            let mut runs = runs.condensed();
            runs.contexts.retain(|context, _| !context.path.iter().any(|step| budgets.ignore.contains(step)));
            runs
        });
        if budgets.normalize {
            subject::normalize(&mut sides);
        }
        let (sides, run_cost) = (sides.each_ref(), old_side.cost_s);
        let groups = matching::groups(sides);
        let everything: Vec<_> = groups.values().flatten().copied().collect();
        let whole = Subject::of(sides, &everything, budgets.threshold() * run_cost);
        let subjects = groups.iter().map(|(&name, members)| {
            let own_thresholds = members.iter().filter_map(|member| budgets.threshold_of(member.function));
            let threshold = own_thresholds.chain(budgets.threshold_of(name)).reduce(f64::min);
            (name, members, Subject::of(sides, members, threshold.unwrap_or(budgets.threshold()) * run_cost))
        });
        let subjects: Vec<_> = subjects.filter(|(_, _, subject)| subject.matters()).collect();
        let functions = subjects.iter().map(|(_, _, subject)| subject).collect();
        let judge = Judge::new(sides, &whole, functions, run_cost, budgets.false_alarm_rate());

        let describe = |owner, members: &[Member], subject: &Subject| {
            explain(owner, members, judge.interval(subject), subject.threshold, run_cost)
        };
        let mut functions = Vec::new();
        let mut regrouped = BTreeSet::new();
        for (name, members, subject) in &subjects {
            let change = describe(Some(*name), members, subject);
            if change.direction == Direction::Same {
                let strangers = growth_by(members, |member| member.function).into_iter();
                let seen = strangers.filter(|(function, growth)| function != name && growth.abs() >= subject.threshold);
                regrouped.extend(seen.map(|(function, _)| function.to_owned()));
            }
            functions.push(change);
        }
        let is_same = |change: &Change| change.direction == Direction::Same;
        functions.sort_by(|a, b| is_same(a).cmp(&is_same(b)).then(b.change.total_cmp(&a.change)));
        let mut whole_run = describe(None, &everything, &whole);
        let sign = whole_run.change.signum();
        if let Some(most) = functions.iter().max_by(|a, b| (sign * a.change).total_cmp(&(sign * b.change))) {
            let Change { function, at, context, .. } = most.clone();
            whole_run = Change { function, at, context, ..whole_run };
        }
        Self {
            old: old_side,
            new: new_side,
            threshold: budgets.threshold(),
            false_alarm_rate: budgets.false_alarm_rate(),
            tests: judge.tests(),
            normalized: budgets.normalize,
            whole_run,
            functions,
            paths: paths(&everything, &regrouped),
            regrouped: regrouped.into_iter().collect(),
            counts,
        }
    }

    pub fn has_regression(&self) -> bool {
        self.functions.iter().chain([&self.whole_run]).any(|change| change.regression)
            || self.counts.iter().any(|count| count.regression)
    }
}

fn growth(member: &Member) -> f64 {
    mean(&member.cost.by_run) * if member.side == 0 { -1.0 } else { 1.0 }
}

fn growth_by<'a, Key: Ord>(members: &[Member<'a>], key: impl Fn(&Member<'a>) -> Key) -> BTreeMap<Key, f64> {
    let mut sums = BTreeMap::new();
    members.iter().for_each(|member| *sums.entry(key(member)).or_default() += growth(member));
    sums
}

fn largest<Key>(growths: impl IntoIterator<Item = (Key, f64)>, sign: f64) -> Option<Key> {
    growths.into_iter().max_by(|a, b| (sign * a.1).total_cmp(&(sign * b.1))).map(|(key, _)| key)
}

/// Finds the function, cause, context and line behind a change. The whole run has no `owner`.
fn explain(owner: Option<&str>, members: &[Member], interval: Interval, threshold: f64, run_cost: f64) -> Change {
    let sign = interval.value.signum();
    let is_change = interval.excludes_zero() && interval.value.abs() > threshold;
    let mut by_function = growth_by(members, |member| member.function);
    let own_growth = owner.and_then(|owner| by_function.remove(owner)).unwrap_or(0.0);
    let strangers_did_it = owner.is_some() && is_change && sign * by_function.values().sum::<f64>() > sign * own_growth;
    let stranger = largest(by_function, sign).filter(|_| strangers_did_it);
    let causes = growth_by(members, |member| member.context.cause);
    let cause = largest(causes.clone(), sign).unwrap_or(Cause::Work);

    let named = stranger.or(owner.filter(|&owner| is_change && members.iter().any(|it| it.function == owner)));
    let is_behind = |it: &&Member| it.context.cause == cause && named.is_none_or(|named| it.function == named);
    let behind: Vec<_> = members.iter().filter(is_behind).copied().collect();
    let mut lines = [Cost::default(), Cost::default()];
    behind.iter().for_each(|member| lines[member.side].add(member.cost, 0));
    let side_cost = |side| members.iter().filter(|it| it.side == side).fold(0.0, |sum, it| sum + growth(it).abs());
    let share = |cost| ratio(cost, run_cost);
    Change {
        function: stranger.or(owner).unwrap_or_default().to_owned(),
        at: matching::line_of_change(&lines, sign),
        direction: match (stranger.is_some(), sign > 0.0) {
            _ if !is_change => Direction::Same,
            (true, true) => Direction::Appeared,
            (true, false) => Direction::Went,
            (false, true) => Direction::Grew,
            (false, false) => Direction::Shrank,
        },
        cause,
        causes: causes.into_iter().map(|(cause, growth)| (cause, share(growth))).collect(),
        context: largest(growth_by(&behind, |member| &member.context.path), sign).cloned().unwrap_or_default(),
        counted_with: stranger.and(owner).map(str::to_owned),
        old_s: side_cost(0),
        new_s: side_cost(1),
        change: share(interval.value),
        low: share(interval.low),
        high: share(interval.high),
        detectable: share(interval.detectable(threshold)),
        threshold: share(threshold),
        regression: is_change && sign > 0.0,
    }
}

fn paths(members: &[Member], regrouped: &BTreeSet<String>) -> Vec<PathCost> {
    let mut costs = BTreeMap::<Vec<String>, [f64; 2]>::new();
    for member in members {
        let mut path: Vec<_> = member.context.path.iter().filter(|step| !regrouped.contains(*step)).cloned().collect();
        path.dedup_by(|a, b| is_construct(a) && a == b);
        costs.entry(path).or_default()[member.side] += mean(&member.cost.by_run);
    }
    costs.into_iter().map(|(path, [old_s, new_s])| PathCost { path, old_s, new_s }).collect()
}
