//! The figures that come from timing only some of a program's tiny tasks and barrier intervals, and how sure they are.

use std::collections::BTreeMap;
use std::ops::AddAssign;

use serde::{Deserialize, Serialize};

use crate::Construct;

/// In nanoseconds. All are whole numbers, which add exactly in any order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Estimate {
    /// The part of the figure that is an estimate, where that is known.
    pub time: f64,
    pub variance: u128,
    pub bias: f64,
    /// The stays that were timed or the intervals that were compared, and those that were not.
    pub measured: f64,
    pub passed_over: f64,
}

impl Estimate {
    pub fn is_empty(&self) -> bool {
        self.time == 0.0 && self.passed_over == 0.0
    }

    /// Two standard errors, and the bias.
    pub fn error(&self) -> f64 {
        2.0 * (self.variance as f64).sqrt() + self.bias
    }
}

impl AddAssign for Estimate {
    fn add_assign(&mut self, other: Self) {
        self.time += other.time;
        self.variance = self.variance.saturating_add(other.variance);
        self.bias += other.bias;
        self.measured += other.measured;
        self.passed_over += other.passed_over;
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Estimates {
    /// The chosen threads' time in tasks and in the code that creates them. Samples divide it into work and overhead.
    pub running: Estimate,
    pub task_wait: Estimate,
    pub barrier_wait: Estimate,
    /// Of the time of a task construct, a wait or a region's own code. As [`crate::Measurement::constructs`], for all threads.
    pub times: BTreeMap<Construct, Estimate>,
    /// Of [`crate::BarrierLosses::imbalance`], by barrier.
    pub imbalances: BTreeMap<Construct, Estimate>,
}

impl Estimates {
    pub(crate) fn merge(&mut self, other: Self) {
        self.running += other.running;
        self.task_wait += other.task_wait;
        self.barrier_wait += other.barrier_wait;
        other.times.into_iter().for_each(|(at, more)| *self.times.entry(at).or_default() += more);
        other.imbalances.into_iter().for_each(|(at, more)| *self.imbalances.entry(at).or_default() += more);
    }
}
