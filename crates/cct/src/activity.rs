//! What a thread was doing. At every moment it does exactly one of these.

use std::iter::Sum;
use std::ops::{AddAssign, Index, IndexMut};

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Activity {
    Work,
    /// A worker in no team.
    Idle,
    BarrierWait,
    MutexWait,
    TaskWait,
    /// A worker on its way into a region.
    ForkWait,
    /// Sampled in the OpenMP runtime, outside any wait.
    Runtime,
    /// Sampled in omprun's library.
    Profiler,
    Mpi,
    /// In a target construct, an offload runtime or a vendor's library.
    DeviceWait,
    /// Asleep or descheduled in the program's own code.
    OffCpu,
}

const ACTIVITIES: usize = Activity::OffCpu as usize + 1;

/// Nanoseconds by activity.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TimeSplit([f64; ACTIVITIES]);

impl TimeSplit {
    pub fn total(&self) -> f64 {
        self.0.iter().sum()
    }

    /// All the time that OpenMP and its measurement cost, waiting aside.
    pub fn overhead(&self) -> f64 {
        self[Activity::ForkWait] + self[Activity::Runtime] + self[Activity::Profiler]
    }

    /// The time in the program's own code, on a CPU or not, or in MPI, or waiting for a device.
    pub fn useful(&self) -> f64 {
        self[Activity::Work] + self[Activity::Mpi] + self[Activity::DeviceWait] + self[Activity::OffCpu]
    }

    /// The time spent waiting for teammates, at barriers or for tasks.
    pub fn team_wait(&self) -> f64 {
        self[Activity::BarrierWait] + self[Activity::TaskWait]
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
