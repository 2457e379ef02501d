//! Compares the threads of each interval: which is the slowest, and how much of each sum of samples is its own.

use std::collections::BTreeSet;
use std::ops::Range;

use super::intervals::Sampled;
use crate::ratio;

/// One thread's part of a sum of samples.
#[derive(Clone, Copy)]
pub struct Load {
    /// See [`Sampled::sum`].
    pub sum: u32,
    pub count: f64,
    pub cpu: f64,
}

pub struct Loads {
    pub all: Vec<Load>,
    pub by_thread: Vec<Range<usize>>,
    pub sums: usize,
}

/// What a sum of samples in shared code counts for.
#[derive(Clone, Copy)]
pub struct Part {
    pub interval: u32,
    /// Each thread gets the same share of the code, however fast it is.
    pub is_fixed: bool,
}

pub struct Comparison {
    /// By interval: the thread with the most CPU time, and the last of equal ones.
    pub slowest: Vec<Option<u32>>,
    /// By sum: the count and the CPU time of its interval's slowest thread.
    own: Vec<[f64; 2]>,
    /// By thread: its CPU time in fixed shares, over all intervals.
    in_fixed_shares: Vec<f64>,
}

impl Loads {
    pub fn compare<'a>(&self, intervals: usize, shared: impl Iterator<Item = (&'a Sampled, Part)>) -> Comparison {
        // All other sums are in one more interval, so that the loops over the loads need no branch.
        let mut parts = vec![Part { interval: intervals as u32, is_fixed: false }; self.sums];
        shared.for_each(|(sampled, part)| parts[sampled.sum as usize] = part);
        let (mut slowest, mut most) = (vec![None; intervals + 1], vec![0.0; intervals]);
        // By interval: a thread's CPU time in other shares and in fixed ones, and whether it has any samples.
        let mut sums = vec![([0.0; 2], false); intervals + 1];
        let mut in_fixed_shares = vec![0.0; self.by_thread.len()];
        for (thread, in_fixed_shares) in (0..).zip(&mut in_fixed_shares) {
            for load in self.of_thread(thread) {
                let Part { interval, is_fixed } = parts[load.sum as usize];
                let (cpu, is_present) = &mut sums[interval as usize];
                cpu[usize::from(is_fixed)] += load.cpu;
                *is_present = true;
            }
            for ((sum, most), slowest) in sums.iter_mut().zip(&mut most).zip(&mut slowest) {
                let ([other, fixed], is_present) = std::mem::take(sum);
                *in_fixed_shares += fixed;
                if is_present && other + fixed >= *most {
                    (*most, *slowest) = (other + fixed, Some(thread));
                }
            }
        }
        let wanted = Vec::from_iter(parts.iter().map(|part| slowest[part.interval as usize].unwrap_or(u32::MAX)));
        let mut own = vec![[0.0; 2]; self.sums];
        for thread in BTreeSet::from_iter(slowest.iter().flatten().copied()) {
            for load in self.of_thread(thread) {
                let weight = f64::from(wanted[load.sum as usize] == thread);
                let [count, cpu] = &mut own[load.sum as usize];
                (*count, *cpu) = (*count + weight * load.count, *cpu + weight * load.cpu);
            }
        }
        Comparison { slowest, own, in_fixed_shares }
    }

    fn of_thread(&self, thread: u32) -> &[Load] {
        &self.all[self.by_thread[thread as usize].clone()]
    }
}

impl Comparison {
    /// How many of these samples in shared code are the slowest thread's.
    pub fn own_count(&self, sampled: &Sampled) -> f64 {
        self.own[sampled.sum as usize][0]
    }

    /// The slowest thread's CPU time in these samples in shared code, and the mean of its teammates'.
    pub fn against_others(&self, samples: &[&Sampled], team: f64) -> (f64, f64) {
        let (own, others) = samples.iter().fold((0.0, 0.0), |(own, others), sampled| {
            let [_, cpu] = self.own[sampled.sum as usize];
            (own + cpu, others + (sampled.cpu - cpu))
        });
        (own, ratio(others, team - 1.0))
    }

    /// Likewise for any thread, in all of the process's fixed shares.
    pub fn in_fixed_shares(&self, thread: u32, team: f64) -> (f64, f64) {
        let own = self.in_fixed_shares[thread as usize];
        (own, ratio(self.in_fixed_shares.iter().sum::<f64>() - own, team - 1.0))
    }
}
