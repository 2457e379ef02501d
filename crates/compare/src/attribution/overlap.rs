//! Divides the time in which processes ran side by side: ranks, a pipeline, or a parent and its children.
//!
//! A moment belongs in equal parts to the processes that are awake, and counts as sleep only if none is. When a process
//! slept is not recorded. It is taken to have slept while others were there to wait for, and evenly so.

use omprun_cct::{Slices, ratio};

#[derive(Clone, Copy, Debug)]
pub struct Lifetime {
    pub start: f64,
    pub end: f64,
    /// For how much of it the process was awake.
    pub awake: f64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Share {
    pub awake: f64,
    pub asleep: f64,
}

/// The shares add up to the time in which any of the processes ran.
pub fn shares(lifetimes: &[Lifetime]) -> Vec<Share> {
    let slices = Slices::of(lifetimes.iter().map(|life| [life.start, life.end]));
    let alive = slices.sums(lifetimes.iter().map(|_| 1.0));
    let is_shared = |slice: usize| alive[slice] > 1.0;
    let alone = slices.integrals(|slice| f64::from(!is_shared(slice)));
    let density = |(life, alone): (&Lifetime, &f64)| ratio(life.awake - alone, life.end - life.start - alone);
    let densities: Vec<_> = lifetimes.iter().zip(&alone).map(|it| density(it).clamp(0.0, 1.0)).collect();
    let awake = slices.sums(densities.iter().copied());
    let if_shared = |slice, share| if is_shared(slice) { share } else { 0.0 };
    let working = slices.integrals(|slice| if_shared(slice, 1.0 / awake[slice].max(1.0)));
    let sleeping = slices.integrals(|slice| if_shared(slice, (1.0 - awake[slice]).max(0.0) / alive[slice]));
    let share = |(at, life): (usize, &Lifetime)| Share {
        awake: life.awake.min(alone[at]) + densities[at] * working[at],
        asleep: (alone[at] - life.awake).max(0.0) + sleeping[at],
    };
    lifetimes.iter().enumerate().map(share).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shares_of(lifetimes: &[(f64, f64, f64)]) -> Vec<(f64, f64)> {
        let lifetimes: Vec<_> = lifetimes.iter().map(|&(start, end, awake)| Lifetime { start, end, awake }).collect();
        shares(&lifetimes).into_iter().map(|share| (share.awake, share.asleep)).collect()
    }

    #[test]
    fn a_parent_that_waits_for_its_child_costs_only_its_own_work() {
        assert_eq!(shares_of(&[(0.0, 5.0, 1.0), (1.0, 5.0, 4.0)]), [(1.0, 0.0), (4.0, 0.0)]);
    }

    #[test]
    fn processes_that_work_side_by_side_share_the_time() {
        assert_eq!(
            shares_of(&[(0.0, 4.0, 4.0), (0.0, 2.0, 2.0), (6.0, 7.0, 1.0)]),
            [(3.0, 0.0), (1.0, 0.0), (1.0, 0.0)]
        );
    }

    #[test]
    fn sleep_counts_only_where_nothing_runs() {
        assert_eq!(shares_of(&[(0.0, 8.0, 2.0), (0.0, 8.0, 2.0)]), [(2.0, 2.0), (2.0, 2.0)]);
        assert_eq!(shares_of(&[(0.0, 8.0, 2.0)]), [(2.0, 6.0)]);
    }
}
