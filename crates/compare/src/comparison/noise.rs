//! How far a function's change can be trusted.

use omprun_cct::ratio;

use crate::matching::{self, Member};
use crate::statistics::{Estimate, Interval, mean};
use crate::{Cause, Runs};

/// No cost repeats more closely than this share of the run.
const LEAST_DEVIATION: f64 = 0.001;
/// The rest of the program measures the machine's speed if it is this share of all computing,
const LEAST_YARDSTICK: f64 = 0.2;
/// and unless it has itself changed, as judged with this risk.
const YARDSTICK_RISK: f64 = 0.005;
/// The share of a change at equal speed that the plain times must show too.
const LEAST_AGREEMENT: f64 = 0.4;

/// One side's cost in each run.
#[derive(Clone)]
struct Series {
    values: Vec<f64>,
    /// Of one run, were the samples independent.
    counting_variance: f64,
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
                Cause::Contention | Cause::Device | Cause::OffCpu => 0.0,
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

type Sides = [Series; 2];

fn both(a: &Sides, b: &Sides, combine: fn(f64, f64) -> f64) -> Sides {
    [0, 1].map(|side| a[side].combined(&b[side], combine))
}

fn means(sides: &Sides) -> [f64; 2] {
    sides.each_ref().map(|series| mean(&series.values))
}

/// A function, or the whole run. Waiting is tested apart, so that its noise does not hide a change in computing.
pub struct Subject {
    computing: Sides,
    waiting: Sides,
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

    fn total(&self) -> Sides {
        both(&self.computing, &self.waiting, |a, b| a + b)
    }

    /// Going by the sum of both sides keeps the choice of tests independent of their results.
    fn can_pass_threshold(&self, part: &Sides) -> bool {
        means(part).iter().sum::<f64>() > self.threshold
    }

    pub fn matters(&self) -> bool {
        self.can_pass_threshold(&self.total())
    }

    pub fn tests(&self) -> usize {
        if self.can_pass_threshold(&self.waiting) { 3 } else { 1 }
    }
}

pub struct Judge<'a> {
    whole: &'a Subject,
    run_cost: f64,
    /// Of each test.
    risk: f64,
    /// How much more was put down to preemption on the old side. So much of its own waiting may have been hidden.
    hidden: f64,
}

impl<'a> Judge<'a> {
    pub fn new(sides: [&Runs; 2], whole: &'a Subject, run_cost: f64, risk: f64) -> Self {
        let [old, new] = sides.map(|runs| runs.mean_of(|run| run.preempted));
        Self { whole, run_cost, risk, hidden: old - new }
    }

    pub fn interval(&self, subject: &Subject, is_function: bool) -> Interval {
        let steadiest = |part: &Sides| {
            let plain = self.difference(part).interval(self.risk);
            let scaled = is_function.then(|| self.at_equal_speed(part, subject)).flatten();
            // A change that the plain times do not bear out is more likely one in the yardstick.
            let is_borne_out = |it: &Interval| !it.excludes_zero() || plain.value / it.value > LEAST_AGREEMENT;
            let is_better = |it: &Interval| it.width() < plain.width() && is_borne_out(it);
            scaled.filter(is_better).unwrap_or(plain)
        };
        if !subject.can_pass_threshold(&subject.waiting) {
            return self.doubted(steadiest(&subject.total()), subject);
        }
        let computing = steadiest(&subject.computing);
        let [waiting, total] = [&subject.waiting, &subject.total()]
            .map(|it| self.doubted(self.difference(it).interval(self.risk), subject));
        let is_change = |it: &Interval| it.excludes_zero() && it.value.abs() > subject.threshold;
        match (computing.excludes_zero(), waiting.excludes_zero()) {
            _ if is_change(&total) => total,
            // One may only have taken the other's place.
            (true, true) if computing.value * waiting.value < 0.0 => total,
            (_, true) if is_change(&waiting) => waiting,
            _ => computing,
        }
    }

    fn least_variance(&self, series: &Series) -> f64 {
        // The clocks give the total. Samples only share it out.
        let sampling = series.counting_variance * (1.0 - ratio(mean(&series.values), self.run_cost)).max(0.0);
        sampling.max((LEAST_DEVIATION * self.run_cost).powi(2))
    }

    fn estimate(&self, series: &Series) -> Estimate {
        Estimate::of_mean(&series.values, self.least_variance(series), mean(&series.values))
    }

    fn difference(&self, [old, new]: &Sides) -> Estimate {
        self.estimate(new).minus(self.estimate(old))
    }

    /// A busy neighbour slows many functions of a run at once, so the others' cost explains much of this one's noise.
    fn at_equal_speed(&self, part: &Sides, subject: &Subject) -> Option<Interval> {
        let rest = both(&self.whole.computing, &subject.computing, |all, own| all - own);
        let is_large = means(&rest)[0] > LEAST_YARDSTICK * means(&self.whole.computing)[0];
        if !is_large || self.difference(&rest).interval(YARDSTICK_RISK).excludes_zero() {
            return None;
        }
        let least_variance = part.iter().map(|series| self.least_variance(series)).sum::<f64>() / 2.0;
        let [values, yardsticks] = [part, &rest].map(|sides| sides.each_ref().map(|series| &series.values[..]));
        Some(Estimate::adjusted(values, yardsticks, least_variance)?.interval(self.risk))
    }

    /// Waiting that shows on a quiet machine may have been there on the busy one too.
    fn doubted(&self, mut interval: Interval, subject: &Subject) -> Interval {
        let [old, new] = means(&subject.waiting);
        interval.low -= self.hidden.clamp(0.0, (new - old).max(0.0));
        interval.high += (-self.hidden).clamp(0.0, (old - new).max(0.0));
        interval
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
