//! Why runs that show no regression may still not deserve a pass.

use serde::Serialize;

use super::subject::Subject;
use crate::ENOUGH_RUNS;

/// A slowdown is large if it is this share of the run above the threshold. A pass rules that out.
pub const LARGE_MARGIN: f64 = 0.25;
/// The most that `--repeat` takes.
const MOST_RUNS: usize = 1000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    FewRuns,
    FewSamples,
    Noise,
    BusyMachine,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Doubt {
    pub reason: Reason,
    /// How many runs a side would settle it, if they were like these. `None` if no number would.
    pub runs_needed: Option<usize>,
}

impl Doubt {
    /// `doubtful` is the share of the run that other jobs may or may not have caused.
    pub(super) fn of(whole: &Subject, doubtful: f64, runs: [usize; 2]) -> Option<Self> {
        let large = whole.threshold + LARGE_MARGIN;
        let (high, fewest) = (whole.interval().high, runs[0].min(runs[1]));
        let reason = match () {
            () if high + doubtful < large && whole.sampling_margin(runs) < large => return None,
            () if high + doubtful < large => Reason::FewSamples,
            () if doubtful > high - whole.change() => Reason::BusyMachine,
            () if fewest < ENOUGH_RUNS => Reason::FewRuns,
            () => Reason::Noise,
        };
        let settles = |&runs: &usize| {
            let forecast = whole.forecast(runs);
            let would_pass = forecast.high + doubtful < large && whole.sampling_margin([runs; 2]) < large;
            would_pass || (reason != Reason::BusyMachine && forecast.low > 0.0 && forecast.change > whole.threshold)
        };
        Some(Self { reason, runs_needed: ((fewest + 1).max(ENOUGH_RUNS)..=MOST_RUNS).find(settles) })
    }
}
