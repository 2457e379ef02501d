//! Divides the time in which processes ran side by side: ranks, a pipeline, or a parent and its children.
//!
//! A moment belongs in equal parts to the processes that are awake, and counts as sleep only if none is. When a process
//! slept is not recorded. It is taken to have slept while others were there to wait for, and evenly so.

use omprun_cct::ratio;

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
    let slices = Slices::of(lifetimes);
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

/// The stretches in which no process starts or ends. Running totals keep 10,000 ranks from taking 10,000² steps.
struct Slices {
    bounds: Vec<f64>,
    /// For each process, the positions of its start and its end among the bounds.
    spans: Vec<[usize; 2]>,
}

impl Slices {
    fn of(lifetimes: &[Lifetime]) -> Self {
        let mut bounds: Vec<_> = lifetimes.iter().flat_map(|life| [life.start, life.end]).collect();
        bounds.sort_by(f64::total_cmp);
        bounds.dedup();
        let position = |moment| bounds.partition_point(|bound| *bound < moment);
        Self { spans: lifetimes.iter().map(|life| [life.start, life.end].map(position)).collect(), bounds }
    }

    /// For each slice, the sum of the values of the processes that run in it.
    fn sums(&self, values: impl Iterator<Item = f64>) -> Vec<f64> {
        let mut steps = vec![0.0; self.bounds.len()];
        for (&[start, end], value) in self.spans.iter().zip(values) {
            steps[start] += value;
            steps[end] -= value;
        }
        running_totals(steps.into_iter())
    }

    /// For each process, the sum of its slices' lengths, each times its weight.
    fn integrals(&self, weight: impl Fn(usize) -> f64) -> Vec<f64> {
        let weighted = self.bounds.windows(2).enumerate().map(|(slice, ends)| (ends[1] - ends[0]) * weight(slice));
        let totals = running_totals([0.0].into_iter().chain(weighted));
        self.spans.iter().map(|&[start, end]| totals[end] - totals[start]).collect()
    }
}

fn running_totals(values: impl Iterator<Item = f64>) -> Vec<f64> {
    let add = |total: &mut f64, value| {
        *total += value;
        Some(*total)
    };
    values.scan(0.0, add).collect()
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
