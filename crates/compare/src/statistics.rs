//! Student's intervals, made so that a slower run never counts in a build's favour.

use statrs::distribution::{ContinuousCDF, StudentsT};
use statrs::statistics::Statistics;

/// With fewer runs than this, a side's own variation says too little.
pub const ENOUGH_RUNS: usize = 3;
/// The least run-to-run deviation of a cost that is assumed then, as a share of it.
const ASSUMED_DEVIATION: f64 = 0.1;
/// Stands for a variance that is given and not estimated.
const KNOWN_FREEDOM: f64 = 1000.0;
/// Noise passes a bound up to this many times as often once the best cap is chosen for it. A test measures that.
const PRICE_OF_CAPPING: f64 = 4.0;

pub fn mean(values: &[f64]) -> f64 {
    values.mean()
}

/// The sum of the squared deviations from the mean.
fn squares(values: &[f64]) -> f64 {
    let mean = mean(values);
    values.iter().map(|value| (value - mean).powi(2)).sum()
}

fn quantile(risk: f64, freedom: f64) -> f64 {
    StudentsT::new(0.0, 1.0, freedom).map_or(f64::INFINITY, |it| -it.inverse_cdf(risk))
}

/// How far noise puts the mean of one side above the truth with the chance `risk`. `least_variance` is that of one run,
/// and `scale` is the amount that varies, where there are too few runs to tell.
pub fn margin_of_mean(values: &[f64], least_variance: f64, scale: f64, risk: f64) -> f64 {
    let runs = values.len() as f64;
    let (least, freedom) = match values.len() {
        ENOUGH_RUNS.. => (least_variance, runs - 1.0),
        _ => (least_variance + (ASSUMED_DEVIATION * scale).powi(2), KNOWN_FREEDOM),
    };
    quantile(risk, freedom) * ((squares(values) / (runs - 1.0).max(1.0)).max(least) / runs).sqrt()
}

/// The position of the largest value, if noise like that of the others would give it with less than the chance `risk`.
pub fn outlier(values: &[f64], least_variance: f64, risk: f64) -> Option<usize> {
    let largest = (0..values.len()).max_by(|&a, &b| values[a].total_cmp(&values[b]))?;
    let others = [&values[..largest], &values[largest + 1..]].concat();
    let runs = others.len() as f64;
    let variance = (squares(&others) / (runs - 1.0)).max(least_variance) * (1.0 + 1.0 / runs);
    let margin = quantile(risk / values.len() as f64, runs - 1.0) * variance.sqrt();
    (values[largest] > mean(&others) + margin).then_some(largest)
}

/// How far the new runs lie above the old ones. The values are logarithms.
#[derive(Clone, Debug)]
pub struct Shift {
    pub old: Vec<f64>,
    pub new: Vec<f64>,
    /// Of one run. Runs can agree more closely than this only by chance.
    pub least_variance: f64,
    /// The part of a run that varies, where there are too few runs to tell.
    pub share: f64,
}

impl Shift {
    /// Noise alone puts this above the true shift with at most the chance `risk`.
    pub fn low(&self, risk: f64) -> f64 {
        let capped = self.capped(risk);
        mean(&capped.new) - mean(&capped.old) - capped.margin(risk, self.runs())
    }

    /// A very slow new run raises the variance more than the mean, so it would lower a plain bound and hide the slowdown
    /// that it shows. Therefore the new runs are capped, at the level that gives the highest bound. That is the best
    /// bound which any faster set of runs could have, so it never falls when a new run gets slower.
    pub fn capped(&self, risk: f64) -> Self {
        const STEPS: usize = 60;
        let [factor, least] = self.margin_parts(risk, self.runs());
        let capped_at = |cap: f64| Vec::from_iter(self.new.iter().map(|value| value.min(cap)));
        let bound = |cap| {
            let new = capped_at(cap);
            mean(&new) - (factor * self.deviation(&new)).max(least)
        };
        // As the cap rises, the bound rises and then falls.
        let (mut lowest, mut highest) = (Statistics::min(&self.new), Statistics::max(&self.new));
        for _ in 0..STEPS {
            let third = (highest - lowest) / 3.0;
            if bound(lowest + third) < bound(highest - third) { lowest += third } else { highest -= third }
        }
        Self { old: self.old.clone(), new: capped_at(highest), ..*self }
    }

    /// The mirror image of [`Self::low`]: the fastest new runs are raised.
    pub fn high(&self, risk: f64) -> f64 {
        let mirrored = |values: &[f64]| values.iter().map(|value| -value).collect();
        -Self { old: mirrored(&self.old), new: mirrored(&self.new), ..*self }.low(risk)
    }

    pub fn runs(&self) -> [usize; 2] {
        [self.old.len(), self.new.len()]
    }

    /// How far a bound would be from the shift, with so many runs that are as noisy as these.
    pub fn margin(&self, risk: f64, runs: [usize; 2]) -> f64 {
        let [factor, least] = self.margin_parts(risk, runs);
        (factor * self.deviation(&self.new)).max(least)
    }

    /// The margin for each unit of deviation between the runs, and the least margin.
    fn margin_parts(&self, risk: f64, runs: [usize; 2]) -> [f64; 2] {
        let spread = runs.iter().map(|&runs| 1.0 / runs as f64).sum::<f64>().sqrt();
        let factor = |freedom| quantile(risk / PRICE_OF_CAPPING, freedom) * spread;
        let freedom = if is_enough(runs) { freedoms(runs).iter().sum() } else { KNOWN_FREEDOM };
        let assumed = if is_enough(self.runs()) { 0.0 } else { (ASSUMED_DEVIATION * self.share).powi(2) };
        [factor(freedom), factor(KNOWN_FREEDOM) * (self.least_variance + assumed).sqrt()]
    }

    fn deviation(&self, new: &[f64]) -> f64 {
        let [of_old, of_new] = freedoms(self.runs());
        let new_squares = squares(new) * of_new / (new.len() as f64 - 1.0).max(1.0);
        ((squares(&self.old) + new_squares) / (of_old + of_new).max(1.0)).sqrt()
    }
}

fn is_enough(runs: [usize; 2]) -> bool {
    runs.iter().all(|&runs| runs >= ENOUGH_RUNS)
}

/// The sides' weights in the variance. Capping can take all of the new side's, so it never outweighs the old one.
fn freedoms([old, new]: [usize; 2]) -> [f64; 2] {
    [old, new.min(old)].map(|runs| runs as f64 - 1.0)
}

#[cfg(test)]
mod tests {
    use statrs::distribution::Normal;

    use super::*;

    fn shift(old: &[f64], new: &[f64]) -> Shift {
        Shift { old: old.to_vec(), new: new.to_vec(), least_variance: 0.0, share: 1.0 }
    }

    #[test]
    fn without_a_cap_the_interval_is_students() {
        // The pooled variance is 1.25, and t(0.975, 8) is 2.306.
        let shift = shift(&[1.0, 2.0, 3.0, 4.0, 5.0], &[6.0; 5]);
        let (risk, margin) = (0.025 * PRICE_OF_CAPPING, 2.306 * 0.5_f64.sqrt());
        assert!((shift.low(risk) - (3.0 - margin)).abs() < 1e-3 && (shift.high(risk) - (3.0 + margin)).abs() < 1e-3);
    }

    #[test]
    fn a_very_slow_run_does_not_lower_the_bound() {
        let old = [0.0, 0.01, -0.01, 0.0, 0.0];
        let [steady, erratic] = [0.4, 9.0].map(|last| shift(&old, &[0.4, 0.4, 0.4, 0.4, last]).low(0.001));
        assert!(steady > 0.35 && erratic >= steady - 1e-9, "{steady} {erratic}");
    }

    #[test]
    fn capping_keeps_within_the_risk() {
        const RISK: f64 = 0.01;
        const TRIALS: usize = 4000;
        let mut random = fastrand::Rng::with_seed(1);
        for runs in [[3, 3], [5, 5], [3, 12], [12, 3]] {
            let mut side = |runs| Vec::from_iter((0..runs).map(|_| Normal::standard().inverse_cdf(random.f64())));
            let alarms = (0..TRIALS).filter(|_| shift(&side(runs[0]), &side(runs[1])).low(RISK) > 0.0).count();
            assert!((1..=(RISK * TRIALS as f64) as usize).contains(&alarms), "{runs:?}: {alarms}");
        }
    }

    #[test]
    fn runs_that_agree_by_chance_keep_their_sampling_error() {
        let margin = margin_of_mean(&[1.0; 4], 4.0, 1.0, 0.025);
        assert!((margin - 3.182).abs() < 1e-3, "{margin}");
    }

    #[test]
    fn one_run_is_assumed_to_vary() {
        let margin = margin_of_mean(&[10.0], 0.0, 10.0, 0.025);
        assert!((margin - 1.962).abs() < 1e-3, "{margin}");
    }

    #[test]
    fn only_a_run_far_outside_the_noise_is_an_outlier() {
        assert_eq!(outlier(&[0.0, 0.01, 0.3, -0.01, 0.0], 0.0, 0.01), Some(2));
        assert_eq!(outlier(&[0.0, 0.1, 0.3, -0.1, 0.0], 0.0, 0.01), None);
    }
}
