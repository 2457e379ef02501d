//! The function, cause, context and line behind a change.

use std::collections::BTreeMap;

use serde::Serialize;

use super::subject::{Interval, Subject};
use crate::matching::{self, Member};
use crate::runs::Cost;
use crate::statistics::mean;
use crate::{Cause, Line};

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
    /// Unknown where only elapsed times are compared.
    pub cause: Option<Cause>,
    /// They add up to `change`.
    pub causes: BTreeMap<Cause, f64>,
    /// The calling context that changed most.
    pub context: Vec<String>,
    /// For a function that appeared or went: the caller whose figures these are.
    pub counted_with: Option<String>,
    pub old_s: f64,
    pub new_s: f64,
    /// `new_s` less `old_s`.
    pub change: f64,
    pub low: f64,
    pub high: f64,
    pub detectable: f64,
    pub threshold: f64,
    pub regression: bool,
    /// Whether it is large enough to pass its threshold.
    #[serde(skip)]
    pub matters: bool,
}

impl Change {
    /// The whole run has no `owner`.
    pub(super) fn of(owner: Option<&str>, members: &[Member], subject: &Subject, interval: Interval) -> Self {
        let Interval { change, low, high } = interval;
        let sign = change.signum();
        let has_grown = low > 0.0 && subject.change_but_for_slowest_run() > subject.threshold;
        let is_change = has_grown || (high < 0.0 && change < -subject.threshold);
        let mut by_function = growth_by(members, |member| member.function);
        let own_growth = owner.and_then(|owner| by_function.remove(owner)).unwrap_or(0.0);
        let strangers_did_it =
            owner.is_some() && is_change && sign * by_function.values().sum::<f64>() > sign * own_growth;
        let stranger = largest(by_function, sign).filter(|_| strangers_did_it);
        let causes = causes(members);
        let cause = largest(causes.clone(), sign).unwrap_or(Cause::Work);

        let named = stranger.or(owner.filter(|&owner| is_change && members.iter().any(|it| it.function == owner)));
        let has_cause = |other: Cause| other == cause || (cause == Cause::Parallelism && other.is_computing());
        let is_behind = |it: &&Member| has_cause(it.context.cause) && named.is_none_or(|named| it.function == named);
        let behind: Vec<_> = members.iter().filter(is_behind).copied().collect();
        let [old_s, new_s] = subject.means();
        Self {
            function: stranger.or(owner).unwrap_or_default().to_owned(),
            at: matching::line_of_change(&sums(behind.iter()), sign),
            direction: match (stranger.is_some(), sign > 0.0) {
                _ if !is_change => Direction::Same,
                (true, true) => Direction::Appeared,
                (true, false) => Direction::Went,
                (false, true) => Direction::Grew,
                (false, false) => Direction::Shrank,
            },
            cause: Some(cause),
            causes: causes.into_iter().map(|(cause, growth)| (cause, growth / subject.run_s)).collect(),
            context: largest(growth_by(&behind, |member| &member.context.path), sign).cloned().unwrap_or_default(),
            counted_with: stranger.and(owner).map(str::to_owned),
            old_s,
            new_s,
            change,
            low,
            high,
            detectable: subject.detectable(),
            threshold: subject.threshold,
            regression: is_change && sign > 0.0,
            matters: subject.matters(),
        }
    }

    /// Whether it would have passed its threshold without what comes from other threads' finishing sooner.
    pub(super) fn grew_by_itself(&self) -> bool {
        let by_others = [Cause::Imbalance, Cause::Parallelism].iter().filter_map(|cause| self.causes.get(cause));
        self.change - by_others.sum::<f64>() > self.threshold
    }
}

/// Computing costs more either because there is more of it, or because fewer threads share it.
fn causes(members: &[Member]) -> BTreeMap<Cause, f64> {
    const ROUNDING_S: f64 = 1e-9;
    let mut causes = growth_by(members, |member| member.context.cause);
    for cause in [Cause::Work, Cause::Serial] {
        let [old, new] = sums(members.iter().filter(|member| member.context.cause == cause));
        if old.thread_time > 0.0 && new.thread_time > 0.0 {
            let more_of_it = mean(&old.by_run) * (new.mean_thread_time() / old.mean_thread_time() - 1.0);
            let rest = causes.insert(cause, more_of_it).unwrap_or(0.0) - more_of_it;
            if rest.abs() > ROUNDING_S {
                *causes.entry(Cause::Parallelism).or_default() += rest;
            }
        }
    }
    causes
}

fn sums<'a>(members: impl Iterator<Item = &'a Member<'a>>) -> [Cost; 2] {
    let mut sums = [Cost::default(), Cost::default()];
    members.for_each(|member| sums[member.side].add(member.cost, 0));
    sums
}

pub fn growth_by<'a, Key: Ord>(members: &[Member<'a>], key: impl Fn(&Member<'a>) -> Key) -> BTreeMap<Key, f64> {
    let mut sums = BTreeMap::new();
    for member in members {
        *sums.entry(key(member)).or_default() += mean(&member.cost.by_run) * if member.side == 0 { -1.0 } else { 1.0 };
    }
    sums
}

fn largest<Key>(growths: impl IntoIterator<Item = (Key, f64)>, sign: f64) -> Option<Key> {
    growths.into_iter().max_by(|a, b| (sign * a.1).total_cmp(&(sign * b.1))).map(|(key, _)| key)
}
