//! What is tested: the cost of a function, or of the whole run, in each run.

use omprun_cct::ratio;

use crate::matching::Member;
use crate::runs::LEAST_FUNCTION;
use crate::statistics::{Shift, mean};
use crate::{Cause, Runs};

/// No cost repeats more closely than this share of the run.
pub const LEAST_DEVIATION: f64 = 0.005;
/// The chance that the truth is above an interval.
const UPPER_RISK: f64 = 0.01;
/// How often a change of the detectable size is caught.
const POWER: f64 = 0.95;

/// One side's cost, in seconds.
struct Series {
    by_run: Vec<f64>,
    /// The part that a busy machine can hide, because it is left out as other jobs' doing.
    waiting: Vec<f64>,
    /// Of one run, were the samples independent.
    counting_variance: f64,
}

impl Series {
    fn of<'a>(runs: &Runs, members: impl Iterator<Item = &'a Member<'a>>) -> Self {
        let none = vec![0.0; runs.count()];
        let mut series = Self { by_run: none.clone(), waiting: none, counting_variance: 0.0 };
        let sample = runs.mean_of(|run| run.sample);
        for Member { context, cost, .. } in members {
            let add_to = |sums: &mut [f64]| sums.iter_mut().zip(&cost.by_run).for_each(|(sum, more)| *sum += more);
            add_to(&mut series.by_run);
            if context.cause == Cause::Oversubscription || context.cause.follows_from_delay() {
                add_to(&mut series.waiting);
            }
            let weight = match context.cause {
                Cause::Work | Cause::Overhead | Cause::Mpi => 1.0,
                // One sample stands for all the threads that wait for it.
                Cause::Serial | Cause::Imbalance => f64::from(runs.setup.threads),
                _ => 0.0,
            };
            series.counting_variance += weight * sample * mean(&cost.by_run);
        }
        series
    }

    fn with_less_waiting(&self, seconds: f64) -> impl Iterator<Item = f64> {
        self.by_run.iter().zip(&self.waiting).map(move |(all, waiting)| all - waiting.min(seconds.max(0.0)))
    }
}

/// All are shares of the old run.
#[derive(Clone, Copy, Debug)]
pub struct Interval {
    pub change: f64,
    pub low: f64,
    pub high: f64,
}

pub struct Subject {
    sides: [Series; 2],
    /// The old run's cost, of which all changes are shares.
    pub run_s: f64,
    /// How much more of the old runs than of the new ones was put down to other jobs.
    hidden_s: f64,
    /// Of one run, as a share of it.
    least_variance: f64,
    pub threshold: f64,
    /// Its part of the false alarm rate.
    risk: f64,
}

impl Subject {
    /// `risk` is for all functions together, and each gets a part by its share of the old run.
    pub fn of(runs: [&Runs; 2], members: &[Member], run_s: f64, threshold: f64, risk: f64) -> Self {
        let sides = [0, 1].map(|side| Series::of(runs[side], members.iter().filter(|member| member.side == side)));
        let [old_sample, new_sample] = runs.map(|runs| runs.mean_of(|run| run.sample));
        let [old_left_out, new_left_out] = runs.map(|runs| runs.mean_of(|run| run.left_out));
        // This goes by the old cost, so that a slower new side never widens its own interval. The clocks give the total,
        // and samples only share it out.
        let counting = sides[0].counting_variance * ratio(new_sample, old_sample).max(1.0);
        let counting = counting + threshold * run_s * old_sample.max(new_sample);
        let share = mean(&sides[0].by_run) / run_s;
        let least_variance = (counting * (1.0 - share) / run_s.powi(2)).max(LEAST_DEVIATION.powi(2));
        // Noise cannot take a function that is much smaller than the threshold past it, so these parts come free.
        let risk = risk * share.max(threshold / 2.0).max(LEAST_FUNCTION);
        Self { sides, run_s, hidden_s: old_left_out - new_left_out, least_variance, threshold, risk }
    }

    /// The old and the new mean, in seconds.
    pub fn means(&self) -> [f64; 2] {
        self.sides.each_ref().map(|series| mean(&series.by_run))
    }

    fn old_share(&self) -> f64 {
        self.means()[0] / self.run_s
    }

    pub fn change(&self) -> f64 {
        (self.means()[1] - self.means()[0]) / self.run_s
    }

    /// The change, had the slowest new run been no slower than the next. One run alone must not carry a drift of a percent
    /// past the threshold.
    pub fn change_but_for_slowest_run(&self) -> f64 {
        let mut costs = self.sides[1].by_run.clone();
        costs.sort_by(f64::total_cmp);
        match costs[..] {
            [_, .., next, slowest] => self.change() - (slowest - next) / costs.len() as f64 / self.run_s,
            _ => self.change(),
        }
    }

    /// Whether it is large enough for a change to pass the threshold.
    pub fn matters(&self) -> bool {
        self.means().iter().sum::<f64>() > self.threshold * self.run_s
    }

    /// Each run becomes the logarithm of the time that the old run would take with this one cost in place of its own.
    fn shift(&self, less_waiting_s: [f64; 2]) -> Shift {
        let rest = (1.0 - self.old_share()).max(0.0);
        let logarithm = |cost: f64| (rest + cost / self.run_s).max(LEAST_DEVIATION).ln();
        let [old, new] = [0, 1].map(|it| self.sides[it].with_less_waiting(less_waiting_s[it]).map(logarithm).collect());
        Shift { old, new, least_variance: self.least_variance, share: self.old_share() }
    }

    /// Waiting that shows on the quieter side may have been there on the busier one too, so it proves no change.
    pub fn interval(&self) -> Interval {
        let low = self.shift([0.0, self.hidden_s]).low(self.risk).exp_m1();
        Interval {
            change: self.change(),
            low: low.min(self.change()).max(-self.old_share()),
            high: self.high(UPPER_RISK),
        }
    }

    pub fn high(&self, risk: f64) -> f64 {
        self.shift([-self.hidden_s, 0.0]).high(risk).exp_m1().max(self.change())
    }

    /// The interval, if so many runs a side had the same means and the same noise as these.
    pub fn forecast(&self, runs: usize) -> Interval {
        let (shift, change) = (self.shift([0.0; 2]), self.change());
        let bound = |risk, sign: f64| (change.ln_1p() + sign * shift.margin(risk, [runs; 2])).exp_m1();
        Interval { change, low: bound(self.risk, -1.0), high: bound(UPPER_RISK, 1.0) }
    }

    /// The least true growth that would be found above the threshold and beyond the noise.
    pub fn detectable(&self) -> f64 {
        let shift = self.shift([0.0; 2]).capped(self.risk);
        let [margin, slack] = [self.risk, 1.0 - POWER].map(|risk| shift.margin(risk, shift.runs()));
        (margin.max(self.threshold.ln_1p()) + slack).exp_m1()
    }

    /// How far chance in sampling can move the change of a function that has half of this cost.
    pub fn sampling_margin(&self, runs: [usize; 2]) -> f64 {
        const NORMAL_QUANTILE: f64 = 2.33;
        let variance: f64 =
            self.sides.iter().zip(runs).map(|(it, runs)| it.counting_variance / 4.0 / runs as f64).sum();
        NORMAL_QUANTILE * variance.sqrt() / self.run_s
    }
}
