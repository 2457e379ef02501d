//! Welch's test, with the sampling error as a floor under each side's variance.

use statrs::distribution::{ContinuousCDF, StudentsT};
use statrs::statistics::Statistics;

/// With fewer runs than this, a side's own variation says too little.
pub const ENOUGH_RUNS: usize = 3;
/// The least run-to-run deviation of a cost that is assumed then, as a share of it.
const ASSUMED_DEVIATION: f64 = 0.1;
/// Stands for a variance that is given and not estimated.
const KNOWN_FREEDOM: f64 = 1000.0;
/// How often a change of the detectable size is caught.
const POWER: f64 = 0.95;

pub fn mean(values: &[f64]) -> f64 {
    values.mean()
}

pub fn variance(values: &[f64]) -> f64 {
    values.variance()
}

/// A mean, or a difference of means.
#[derive(Clone, Copy, Debug)]
pub struct Estimate {
    pub value: f64,
    variance: f64,
    freedom: f64,
}

impl Estimate {
    /// `least_variance` is that of one run. `scale` is the amount that varies, where there are too few runs to tell.
    pub fn of_mean(values: &[f64], least_variance: f64, scale: f64) -> Self {
        let runs = values.len() as f64;
        let seen = if values.len() > 1 { values.variance() } else { 0.0 };
        let (least, freedom) = match values.len() {
            ENOUGH_RUNS.. => (least_variance, runs - 1.0),
            _ => (least_variance + (ASSUMED_DEVIATION * scale).powi(2), KNOWN_FREEDOM),
        };
        Self { value: mean(values), variance: seen.max(least) / runs, freedom }
    }

    pub fn minus(self, old: Self) -> Self {
        let variance = self.variance + old.variance;
        let spread = self.variance.powi(2) / self.freedom + old.variance.powi(2) / old.freedom;
        let freedom = if spread > 0.0 { variance.powi(2) / spread } else { KNOWN_FREEDOM };
        Self { value: self.value - old.value, variance, freedom }
    }

    /// The growth from the first side to the second at equal values of `yardsticks`, by analysis of covariance.
    /// `None` unless the values rise with the yardsticks, in enough runs.
    pub fn adjusted(values: [&[f64]; 2], yardsticks: [&[f64]; 2], least_variance: f64) -> Option<Self> {
        let runs = values.map(|side| side.len() as f64);
        let within = |a: [&[f64]; 2], b: [&[f64]; 2]| {
            (0..2).map(|side| a[side].covariance(b[side]) * (runs[side] - 1.0)).sum::<f64>()
        };
        let (spread, together) = (within(yardsticks, yardsticks), within(yardsticks, values));
        let growth = |sides: [&[f64]; 2]| mean(sides[1]) - mean(sides[0]);
        let (slope, freedom) = (together / spread, runs[0] + runs[1] - 3.0);
        let residual = ((within(values, values) - slope * together) / freedom).max(least_variance);
        let variance = residual * (1.0 / runs[0] + 1.0 / runs[1] + growth(yardsticks).powi(2) / spread);
        let is_sound = together > 0.0 && values.iter().all(|side| side.len() >= ENOUGH_RUNS);
        is_sound.then_some(Self { value: growth(values) - slope * growth(yardsticks), variance, freedom })
    }

    /// Noise alone puts the value this far above the truth with the chance `risk`, and as often this far below it.
    pub fn margin(&self, risk: f64) -> f64 {
        let quantile = StudentsT::new(0.0, 1.0, self.freedom).map_or(f64::INFINITY, |it| -it.inverse_cdf(risk));
        quantile * self.variance.sqrt()
    }

    pub fn interval(&self, risk: f64) -> Interval {
        let margin = self.margin(risk);
        Interval {
            value: self.value,
            low: self.value - margin,
            high: self.value + margin,
            slack: self.margin(1.0 - POWER),
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Interval {
    pub value: f64,
    pub low: f64,
    pub high: f64,
    /// How far the truth must be above a bound for the value to pass it with [`POWER`].
    slack: f64,
}

impl Interval {
    pub fn excludes_zero(&self) -> bool {
        self.low > 0.0 || self.high < 0.0
    }

    pub fn width(&self) -> f64 {
        self.high - self.low
    }

    /// The least true growth that would be found above `threshold` and beyond the noise.
    pub fn detectable(&self, threshold: f64) -> f64 {
        (self.value - self.low).max(threshold) + self.slack
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn equal_variances_give_students_interval() {
        let [old, new] =
            [[1.0, 2.0, 3.0, 4.0, 5.0], [4.0, 5.0, 6.0, 7.0, 8.0]].map(|it| Estimate::of_mean(&it, 0.0, 0.0));
        // The standard error is 1, and t(0.975, 8) is 2.306.
        let interval = new.minus(old).interval(0.025);
        assert!((interval.low - 0.694).abs() < 1e-3 && (interval.high - 5.306).abs() < 1e-3, "{interval:?}");
    }

    #[test]
    fn runs_that_agree_by_chance_keep_their_sampling_error() {
        let margin = Estimate::of_mean(&[1.0; 4], 4.0, 1.0).margin(0.025);
        assert!((margin - 3.182).abs() < 1e-3, "{margin}");
    }

    #[test]
    fn one_run_is_assumed_to_vary() {
        let margin = Estimate::of_mean(&[10.0], 0.0, 10.0).margin(0.025);
        assert!((margin - 1.962).abs() < 1e-3, "{margin}");
    }
}
