//! What changed between two sets of runs, and why.

mod change;
mod doubt;
mod sides;
mod subject;

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use self::change::growth_by;
pub use self::change::{Change, Direction};
pub use self::doubt::{Doubt, LARGE_MARGIN, Reason};
pub use self::sides::Side;
use self::sides::Sides;
use self::subject::Subject;
use crate::matching::{self, Member};
use crate::runs::is_construct;
use crate::statistics::mean;
use crate::{Budgets, CountChange, Runs, counts};

/// More runs are worth their time until twice the threshold is ruled out with this risk. Runs that take turns share
/// much of their noise, so the true risk is far lower: the benchmark shows how many such slowdowns are missed.
const SETTLING_RISK: f64 = 0.2;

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
    /// The slowdown that a pass rules out.
    pub large_slowdown: f64,
    pub false_alarm_rate: f64,
    /// How many tests share the false alarm rate.
    pub tests: usize,
    pub normalized: bool,
    /// Its function, line and context are those of the largest part of the change.
    pub whole_run: Change,
    /// The changed ones first, by growth. They add up to the whole run, unless the attributions differ: then there are none.
    pub functions: Vec<Change>,
    /// Functions of one side only, whose callers cost the same as before: renamed, split off or inlined.
    pub regrouped: Vec<String>,
    pub counts: Vec<CountChange>,
    /// Why a large slowdown is not ruled out, where no regression was found either.
    pub doubt: Option<Doubt>,
    /// Whether further runs are unlikely to change the verdict.
    #[serde(skip)]
    pub is_settled: bool,
    #[serde(skip)]
    pub paths: Vec<PathCost>,
}

impl Comparison {
    pub(crate) fn of(old: &Runs, new: &Runs, budgets: &Budgets) -> Self {
        let Sides { runs, figures: [old_side, new_side], doubtful_s } = Sides::of(old, new, budgets);
        let (sides, run_s) = (runs.each_ref(), old_side.cost_s);
        let mut groups = matching::groups(sides);
        let everything: Vec<_> = groups.values().flatten().copied().collect();
        let by_function = old.attribution == new.attribution;
        groups.retain(|_, _| by_function);
        // The whole run gets one half of the risk, and the functions share the other.
        let subject =
            |members, threshold| Subject::of(sides, members, run_s, threshold, budgets.risk_of_a_look() / 2.0);

        let whole = subject(&everything, budgets.threshold());
        let mut interval = whole.interval();
        interval.high += doubtful_s / run_s;
        let mut whole_run = Change::of(None, &everything, &whole, interval);
        let is_open = |subject: &Subject| subject.high(SETTLING_RISK) > 2.0 * subject.threshold;
        let (mut functions, mut regrouped, mut any_open) = (Vec::new(), BTreeSet::new(), is_open(&whole));
        for (&name, members) in &groups {
            let names = members.iter().map(|member| member.function).chain([name]);
            let own_threshold = names.filter_map(|name| budgets.threshold_of(name)).reduce(f64::min);
            let subject = subject(members, own_threshold.unwrap_or(budgets.threshold()));
            let mut change = Change::of(Some(name), members, &subject, subject.interval());
            let counts =
                |whole_run_change| own_threshold.is_some() || !is_made_up_for(&change, whole_run_change, &whole);
            any_open |= counts(whole_run.high) && is_open(&subject);
            change.regression &= counts(whole_run.change);
            if change.direction == Direction::Same {
                let strangers = growth_by(members, |member| member.function).into_iter();
                let seen = strangers.filter(|(it, growth)| *it != name && growth.abs() >= subject.threshold * run_s);
                regrouped.extend(seen.map(|(function, _)| function.to_owned()));
            }
            functions.push(change);
        }
        let rank = |change: &Change| (!change.regression, change.direction == Direction::Same);
        functions.sort_by(|a, b| rank(a).cmp(&rank(b)).then(b.change.total_cmp(&a.change)));
        let sign = whole_run.change.signum();
        match functions.iter().max_by(|a, b| (sign * a.change).total_cmp(&(sign * b.change))).cloned() {
            Some(Change { function, at, context, .. }) => whole_run = Change { function, at, context, ..whole_run },
            None => (whole_run.cause, whole_run.causes, whole_run.at, whole_run.context) = Default::default(),
        }
        let mut comparison = Self {
            threshold: budgets.threshold(),
            large_slowdown: budgets.threshold() + LARGE_MARGIN,
            false_alarm_rate: budgets.false_alarm_rate(),
            tests: 1 + functions.iter().filter(|change| change.matters).count(),
            normalized: budgets.normalize,
            whole_run,
            functions,
            paths: paths(&everything, &regrouped),
            regrouped: regrouped.into_iter().collect(),
            counts: counts::changes([old, new], &budgets.ignore, &budgets.exact_counts),
            doubt: None,
            is_settled: true,
            old: old_side,
            new: new_side,
        };
        if !comparison.has_regression() {
            comparison.doubt = Doubt::of(&whole, doubtful_s / run_s, sides.map(Runs::count));
            comparison.is_settled = !any_open && comparison.doubt.is_none_or(|doubt| doubt.runs_needed.is_none());
        }
        comparison
    }

    pub fn has_regression(&self) -> bool {
        self.functions.iter().chain([&self.whole_run]).any(|change| change.regression)
            || self.counts.iter().any(|count| count.regression)
    }
}

/// A function's growth is no regression in a run that got faster. Nor is it in a run that is no slower, if the function
/// has merely become the one that is waited for.
fn is_made_up_for(function: &Change, whole_run_change: f64, whole: &Subject) -> bool {
    whole_run_change < -whole.threshold || (whole_run_change <= whole.threshold && !function.grew_by_itself())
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
