//! Shares a thread's batches of untimed stays out among the accounts that had them.
//!
//! Each account has an estimate from its drawn stays, and their sum is known, since the batches were timed whole. The
//! difference goes where the estimates are least sure, by least squares. They have two kinds of error. One is chance, which
//! the draws' own spread tells. The other is common to all: timing adds the same to every drawn stay, so that their sum can be
//! too large, and the draws may miss rare interruptions, which leaves it too small. Excess is shared out by time.

use std::collections::HashMap;

use crate::record::{Account, Untimed};

/// About what timing adds to a stay, in nanoseconds.
const TIMING_COST: f64 = 25.0;
/// About what interruptions may add to all stays, as a share.
const INTERRUPTIONS: f64 = 0.04;
/// Draws that all took the same time do not rule out rare ones that did not, such as those with an interrupt.
const LEAST_ERROR: f64 = 0.01;

/// The part of one account's time that is an estimate.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Estimate {
    pub thread: u64,
    pub node: u64,
    pub time: u64,
    /// Of `time`, by chance.
    pub variance: f64,
    /// By how much the cost of timing may still put `time` out.
    pub bias: f64,
    pub timed_stays: u64,
    pub untimed_stays: u64,
}

pub fn share_out(mut records: Vec<Untimed>, accounts: &mut [Account]) -> Vec<Estimate> {
    if records.is_empty() {
        return Vec::new();
    }
    // An account's first record is the one that its thread wrote.
    let mut positions: HashMap<_, _> =
        accounts.iter().enumerate().rev().map(|(at, it)| ((it.thread, it.node), at)).collect();
    records.sort_by_key(|record| (record.thread, record.node));
    let held = records.into_iter().filter_map(|record| {
        let position = positions.remove(&(record.thread, record.node))?;
        Some((position, Untimed { batches: record.batches.min(accounts[position].time), ..record }))
    });
    let held: Vec<_> = held.collect();
    let mut estimates = Vec::new();
    for of_thread in held.chunk_by(|a, b| a.1.thread == b.1.thread) {
        let (positions, records): (Vec<_>, Vec<_>) = of_thread.iter().copied().unzip();
        for ((position, record), estimate) in positions.into_iter().zip(&records).zip(reconciled(&records)) {
            accounts[position].time = accounts[position].time - record.batches + estimate.time;
            estimates.extend((estimate.time > 0 || record.untimed_stays > 0).then_some(estimate));
        }
    }
    estimates
}

/// The times add up to the batches exactly.
fn reconciled(records: &[Untimed]) -> Vec<Estimate> {
    let sum = |of: &dyn Fn(&Untimed) -> f64| records.iter().map(of).sum::<f64>();
    let share = |part: f64, whole: f64| if whole > 0.0 { part / whole } else { 0.0 };
    let total = records.iter().map(|it| it.batches).fold(0, u64::saturating_add).min(1 << 56);
    let excess = sum(&|it| it.excess.min(it.batches) as f64);
    let timing = |it: &Untimed| TIMING_COST * it.untimed_stays as f64;
    let variance = |it: &Untimed| f64::from_bits(it.squares) + (LEAST_ERROR * it.estimate as f64).powi(2);
    let (all_timing, missing) = (sum(&timing), total as f64 - excess - sum(&|it| it.estimate as f64));
    // The covariance of an estimate with the sum of all.
    let common = |it: &Untimed| if missing < 0.0 { timing(it) } else { INTERRUPTIONS * it.estimate as f64 };
    let all_common = sum(&common);
    let doubt = |it: &Untimed| variance(it) + common(it) * all_common;
    let (all_doubt, all_variance) = (sum(&doubt), sum(&variance));
    let gain = |it: &Untimed| share(doubt(it), all_doubt);
    // Before the first draw there is nothing better than the accounts that the batches ended in.
    let weight = |it: &Untimed| match all_doubt > 0.0 {
        true => (it.estimate as f64 + missing * gain(it)).max(0.0),
        false => it.batches as f64,
    };
    let (weights, mut weights_so_far, mut given) = (sum(&weight), 0.0, 0);
    let estimates = records.iter().enumerate().map(|(position, it)| {
        weights_so_far += weight(it);
        let due =
            if position + 1 == records.len() { total } else { (total as f64 * share(weights_so_far, weights)) as u64 };
        let due = due.clamp(given, total);
        let (part, others) = (share(weight(it), weights), all_variance - variance(it));
        Estimate {
            thread: it.thread,
            node: it.node,
            time: due - std::mem::replace(&mut given, due),
            variance: variance(it) * (1.0 - gain(it)).powi(2)
                + others * gain(it).powi(2)
                + excess.powi(2) * part * (1.0 - part),
            bias: (timing(it) - all_timing * gain(it)).abs(),
            timed_stays: it.timed_stays,
            untimed_stays: it.untimed_stays,
        }
    });
    estimates.collect()
}
