//! What a run of `omprun --threads` says of a machine with a CPU for each of its threads.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::construct::add_all;
use crate::{Construct, Site};

/// Times are nanoseconds. All but `sweep` is empty unless the threads outnumbered the CPUs.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Forecast {
    pub sweep: Option<Sweep>,
    /// The wall time of the threads that opened regions. Their serial work and the intervals stand for it.
    pub openers_time: f64,
    pub serial: f64,
    pub has_doacross: bool,
    /// By barrier, or by region where that has none.
    pub intervals: BTreeMap<Construct, IdealIntervals>,
    /// By task construct, or region that creates tasks.
    pub tasks: BTreeMap<Construct, IdealCosts>,
    /// By lock. A task construct stands for the lock of the runtime's queue.
    pub locks: BTreeMap<Construct, IdealCosts>,
    /// By region: the CPU time of waiting loops, which has been taken out of its intervals.
    pub spinning: BTreeMap<Site, f64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Sweep {
    pub threads: u64,
    pub cpus: u64,
}

/// [`omprun_format::record::IdealInterval`] defines the fields.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct IdealIntervals {
    pub count: f64,
    pub largest_team: u64,
    pub work: f64,
    pub with_tasks: f64,
    pub busy_threads: f64,
    pub even: f64,
    pub alone: f64,
    pub uneven: f64,
    pub uneven_chunks: f64,
    pub synchronization: f64,
    /// The uneven time, by the loop that the runtime says was the interval's only one.
    pub loops: BTreeMap<Site, f64>,
}

/// [`omprun_format::record::IdealCost`] defines the fields.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct IdealCosts {
    pub count: f64,
    pub work: f64,
    pub on_chain: f64,
    pub cost: f64,
}

impl IdealIntervals {
    pub fn length(&self) -> f64 {
        self.even + self.alone + self.uneven + self.uneven_chunks + self.synchronization
    }

    pub(crate) fn merge(&mut self, other: Self) {
        self.count += other.count;
        self.largest_team = self.largest_team.max(other.largest_team);
        self.work += other.work;
        self.with_tasks += other.with_tasks;
        self.busy_threads += other.busy_threads;
        self.even += other.even;
        self.alone += other.alone;
        self.uneven += other.uneven;
        self.uneven_chunks += other.uneven_chunks;
        self.synchronization += other.synchronization;
        add_all(&mut self.loops, other.loops);
    }
}

impl IdealCosts {
    pub fn merge(&mut self, other: Self) {
        self.count += other.count;
        self.work += other.work;
        self.on_chain += other.on_chain;
        self.cost += other.cost;
    }
}

impl Forecast {
    /// Whether its threads were made to wait passively and to read extra clocks, so that its times are no measurement.
    pub fn is_crowded(&self) -> bool {
        self.sweep.is_some_and(|sweep| sweep.threads > sweep.cpus)
    }

    pub(crate) fn merge(&mut self, other: Self) {
        self.sweep = self.sweep.max(other.sweep);
        self.openers_time += other.openers_time;
        self.serial += other.serial;
        self.has_doacross |= other.has_doacross;
        other.intervals.into_iter().for_each(|(at, more)| self.intervals.entry(at).or_default().merge(more));
        other.tasks.into_iter().for_each(|(at, more)| self.tasks.entry(at).or_default().merge(more));
        other.locks.into_iter().for_each(|(at, more)| self.locks.entry(at).or_default().merge(more));
        add_all(&mut self.spinning, other.spinning);
    }
}
