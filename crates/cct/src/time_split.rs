//! Thread time by what the thread was doing.

use std::iter::Sum;
use std::ops::{AddAssign, Index, IndexMut};

use omprun_format::state::{Activity, Part};
use serde::{Deserialize, Serialize};

/// Nanoseconds by activity.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TimeSplit([f64; Activity::ALL.len()]);

impl TimeSplit {
    pub fn total(&self) -> f64 {
        self.0.iter().sum()
    }

    pub fn part(&self, part: Part) -> f64 {
        self.sum(|activity| activity.part() == part)
    }

    /// The time in the program's own code, on a CPU or not, or in MPI, or waiting for a device.
    pub fn useful(&self) -> f64 {
        self.sum(|activity| activity.part().is_useful())
    }

    /// The time spent waiting for teammates, at barriers or for tasks.
    pub fn team_wait(&self) -> f64 {
        self.sum(|activity| activity.state().awaits_teammates())
    }

    fn sum(&self, is_wanted: impl Fn(Activity) -> bool) -> f64 {
        Activity::ALL.into_iter().filter(|&activity| is_wanted(activity)).map(|activity| self[activity]).sum()
    }
}

impl Index<Activity> for TimeSplit {
    type Output = f64;

    fn index(&self, activity: Activity) -> &f64 {
        &self.0[activity as usize]
    }
}

impl IndexMut<Activity> for TimeSplit {
    fn index_mut(&mut self, activity: Activity) -> &mut f64 {
        &mut self.0[activity as usize]
    }
}

impl AddAssign for TimeSplit {
    fn add_assign(&mut self, other: Self) {
        self.0.iter_mut().zip(other.0).for_each(|(sum, part)| *sum += part);
    }
}

impl Sum for TimeSplit {
    fn sum<I: Iterator<Item = Self>>(splits: I) -> Self {
        let mut sum = Self::default();
        splits.for_each(|split| sum += split);
        sum
    }
}
