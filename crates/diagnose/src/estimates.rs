//! Which parts of the breakdown are estimates, because only some tiny tasks or intervals were timed.

use omprun_cct::{Estimate, Measurement, Part, ratio};
use serde::Serialize;

use crate::units::{count, duration, percent, seconds};

/// An error below this share of thread time would show as 0.0%.
pub(crate) const LEAST_ERROR: f64 = 0.0005;

/// An error is how far a figure is likely to be off, at most: two standard errors, and what timing itself may cost.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Estimated {
    /// The thread time that was shared out by estimate.
    pub untimed_s: f64,
    /// The part of the tiny tasks and their waits that was timed; 1 if all were.
    pub timed_share: f64,
    /// Of work and overhead together.
    pub running_error_s: f64,
    pub task_wait_error_s: f64,
    pub barrier_wait_error_s: f64,
    /// The part of the intervals whose threads were compared, at barriers where some were not.
    pub compared_share: f64,
    /// Of [`crate::Efficiency::imbalance_s`].
    pub imbalance_error_s: f64,
}

pub(crate) fn sum<'a>(estimates: impl IntoIterator<Item = &'a Estimate>) -> Estimate {
    let mut sum = Estimate::default();
    estimates.into_iter().for_each(|estimate| sum += *estimate);
    sum
}

fn would_show(error_s: f64, thread_time_s: f64) -> bool {
    ratio(error_s, thread_time_s) >= LEAST_ERROR
}

impl Estimated {
    /// `None` if everything was timed.
    pub fn of(measurement: &Measurement) -> Option<Self> {
        let all = &measurement.estimates;
        let (times, imbalance) = (sum([&all.running, &all.task_wait, &all.barrier_wait]), sum(all.imbalances.values()));
        let measured = |it: Estimate| 1.0 - ratio(it.passed_over, it.measured + it.passed_over);
        (!times.is_empty() || !imbalance.is_empty()).then(|| Self {
            untimed_s: seconds(times.time),
            timed_share: measured(times),
            running_error_s: seconds(all.running.error()),
            task_wait_error_s: seconds(all.task_wait.error()),
            barrier_wait_error_s: seconds(all.barrier_wait.error()),
            compared_share: measured(imbalance),
            imbalance_error_s: seconds(imbalance.error()),
        })
    }

    /// Whether the part has an error that would show, as a share of `thread_time_s`.
    pub fn marks(&self, part: Part, thread_time_s: f64) -> bool {
        let error_s = match part {
            Part::Work | Part::Overhead => self.running_error_s,
            Part::TaskWait => self.task_wait_error_s,
            Part::BarrierWait => self.barrier_wait_error_s,
            _ => 0.0,
        };
        would_show(error_s, thread_time_s)
    }

    /// `None` unless an error would show.
    pub fn sentence(&self, thread_time_s: f64) -> Option<String> {
        let shows = |error_s: f64| would_show(error_s, thread_time_s);
        let one_in = |share: f64| match share < 0.1 {
            true => format!("1 in {}", count(ratio(1.0, share).round())),
            false => percent(share),
        };
        let errors = [
            ("work and overhead together", self.running_error_s),
            ("task wait", self.task_wait_error_s),
            ("barrier wait", self.barrier_wait_error_s),
        ];
        let errors = errors.into_iter().filter(|(_, error_s)| shows(*error_s));
        let errors = Vec::from_iter(errors.map(|(name, error_s)| format!("{name} ± {}", duration(error_s)))).join(", ");
        let tasks = (!errors.is_empty())
            .then(|| format!("~ All tiny tasks were counted, and {} was timed: {errors}. ", one_in(self.timed_share)));
        let intervals = shows(self.imbalance_error_s).then(|| {
            let (share, error) = (one_in(self.compared_share), duration(self.imbalance_error_s));
            format!(
                "At very frequent barriers, {share} of the intervals had its threads compared: imbalance ± {error}. "
            )
        });
        let text: String = [tasks, intervals].into_iter().flatten().collect();
        (!text.is_empty()).then(|| text + "`omprun --exact` measures all.")
    }
}
