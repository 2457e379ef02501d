//! The costs that are tested, run by run.

use omprun_cct::ratio;

use crate::matching::{self, Member};
use crate::statistics::{mean, variance};
use crate::{Cause, Runs};

/// One side's cost in each run.
#[derive(Clone)]
pub struct Series {
    pub values: Vec<f64>,
    /// Of one run, were the samples independent.
    pub counting_variance: f64,
}

impl Series {
    fn of(runs: &Runs, members: &[Member], wanted: impl Fn(&Member) -> bool) -> Self {
        let (mut values, mut counting_variance) = (vec![0.0; runs.count()], 0.0);
        let sample = runs.mean_of(|run| run.sample);
        for member in members.iter().filter(|member| wanted(member)) {
            values.iter_mut().zip(&member.cost.by_run).for_each(|(sum, more)| *sum += more);
            let weight = match member.context.cause {
                Cause::Work | Cause::Overhead | Cause::Mpi => 1.0,
                // One sample stands for all the threads that wait for it.
                Cause::Serial | Cause::Imbalance => f64::from(runs.setup.threads),
                Cause::Contention | Cause::Device | Cause::Transfers | Cause::OffCpu => 0.0,
            };
            counting_variance += weight * sample * mean(&member.cost.by_run);
        }
        Self { values, counting_variance }
    }

    fn combined(&self, other: &Self, combine: impl Fn(f64, f64) -> f64) -> Self {
        let values = self.values.iter().zip(&other.values).map(|(&a, &b)| combine(a, b)).collect();
        Self { values, counting_variance: combine(self.counting_variance, other.counting_variance) }
    }
}

pub type Sides = [Series; 2];

pub fn both(a: &Sides, b: &Sides, combine: fn(f64, f64) -> f64) -> Sides {
    [0, 1].map(|side| a[side].combined(&b[side], combine))
}

pub fn means(sides: &Sides) -> [f64; 2] {
    sides.each_ref().map(|series| mean(&series.values))
}

/// A function, or the whole run. Waiting is tested apart, so that its noise does not hide a change in computing.
pub struct Subject {
    pub computing: Sides,
    pub waiting: Sides,
    /// In seconds.
    pub threshold: f64,
}

impl Subject {
    pub fn of(sides: [&Runs; 2], members: &[Member], threshold: f64) -> Self {
        let part = |computing| {
            let wanted = |side, it: &Member| it.side == side && it.context.cause.is_computing() == computing;
            [0, 1].map(|side| Series::of(sides[side], members, |member| wanted(side, member)))
        };
        Self { computing: part(true), waiting: part(false), threshold }
    }

    pub fn total(&self) -> Sides {
        both(&self.computing, &self.waiting, |a, b| a + b)
    }

    /// Going by the sum of both sides keeps the choice of tests independent of their results.
    pub fn can_pass_threshold(&self, part: &Sides) -> bool {
        means(part).iter().sum::<f64>() > self.threshold
    }

    pub fn matters(&self) -> bool {
        self.can_pass_threshold(&self.total())
    }

    pub fn tests(&self) -> usize {
        if self.can_pass_threshold(&self.waiting) { 3 } else { 1 }
    }

    /// The variance over all runs, whichever side they are on.
    pub fn spread(&self) -> f64 {
        variance(&self.total().map(|series| series.values).concat())
    }
}

/// Scales each run so that its typical function costs what it does in the mean old run.
pub fn normalize(sides: &mut [Runs; 2]) {
    let views = sides.each_ref();
    let functions: Vec<_> = matching::groups(views).values().map(|it| Subject::of(views, it, 0.0).computing).collect();
    for (side, runs) in sides.iter_mut().enumerate() {
        for run in 0..runs.count() {
            let slowdown = |costs: &Sides| (ratio(costs[side].values[run], means(costs)[0]), means(costs)[0]);
            let factor = ratio(1.0, weighted_median(functions.iter().map(slowdown).filter(|it| it.0 > 0.0).collect()));
            runs.contexts.values_mut().for_each(|cost| cost.by_run[run] *= factor);
            runs.runs[run].sample *= factor;
        }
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
