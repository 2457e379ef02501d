//! Each rank's time in and outside MPI, and the POP model's efficiencies that follow from it.

use std::collections::BTreeMap;

use omprun_cct::{ProcessSummary, ratio};
use serde::Serialize;

/// Nanoseconds, summed over the rank's processes.
#[derive(Clone, Copy, Default)]
pub(crate) struct Rank {
    pub computing: f64,
    pub in_calls: f64,
    pub unplaced: f64,
    /// The longest that one of its threads waited for a CPU.
    pub delay: f64,
    pub useful_thread_time: f64,
    /// What its threads could have done during `computing`.
    pub capacity: f64,
}

/// At least two, by number.
pub(crate) struct Ranks(pub BTreeMap<u32, Rank>);

impl Ranks {
    /// `None` unless there are several, whole, and one was seen in MPI.
    pub fn of<'a>(processes: impl IntoIterator<Item = &'a ProcessSummary>) -> Option<Self> {
        let (mut ranks, mut in_mpi) = (BTreeMap::<u32, Rank>::new(), 0.0);
        for process in processes {
            if !process.has_all_threads {
                return None;
            }
            let Some(number) = process.rank.filter(|_| process.is_openmp()) else { continue };
            let (rank, time) = (ranks.entry(number).or_default(), process.rank_time);
            rank.computing += time.computing;
            rank.in_calls += time.in_calls;
            rank.unplaced += time.unplaced;
            rank.delay += process.openmp_threads().map(|thread| thread.run_delay).fold(0.0, f64::max);
            rank.useful_thread_time += time.useful_thread_time;
            rank.capacity += time.computing * process.usable_threads;
            in_mpi += time.in_calls + time.in_setup;
        }
        (ranks.len() > 1 && in_mpi > 0.0).then_some(Self(ranks))
    }

    pub fn count(&self) -> f64 {
        self.0.len() as f64
    }

    pub fn mean(&self, of: fn(&Rank) -> f64) -> f64 {
        self.0.values().map(of).sum::<f64>() / self.count()
    }

    /// With its rank: the lowest of equal ones.
    pub fn most(&self, of: fn(&Rank) -> f64) -> (u32, f64) {
        let values = self.0.iter().map(|(&number, rank)| (number, of(rank)));
        values.reduce(|most, next| if next.1 > most.1 { next } else { most }).unwrap_or_default()
    }
}

/// `overall` is the product of the other three. All are `None` unless several ranks used MPI.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct MpiEfficiency {
    pub mpi_load_balance: Option<f64>,
    pub mpi_communication: Option<f64>,
    pub openmp_outside_mpi: Option<f64>,
    pub overall: Option<f64>,
}

impl MpiEfficiency {
    pub(crate) fn of(processes: &[&ProcessSummary]) -> Self {
        let Some(ranks) = Ranks::of(processes.iter().copied()) else { return Self::default() };
        let share = |part: f64, whole: f64| Some(1.0 - ratio((whole - part).max(0.0), whole));
        let longest = ranks.most(|rank| rank.computing).1;
        let openmp = share(ranks.mean(|rank| rank.useful_thread_time), ranks.mean(|rank| rank.capacity));
        Self::with_factors([
            share(ranks.mean(|rank| rank.computing), longest),
            share(longest, ranks.most(|rank| rank.computing + rank.in_calls).1),
            openmp.filter(|_| !processes.iter().any(|process| process.unfollowed)),
        ])
    }

    pub(crate) fn with_factors(factors: [Option<f64>; 3]) -> Self {
        let [mpi_load_balance, mpi_communication, openmp_outside_mpi] = factors;
        Self { mpi_load_balance, mpi_communication, openmp_outside_mpi, overall: factors.into_iter().product() }
    }
}
