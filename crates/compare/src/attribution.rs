//! Shares a run's elapsed time out among its calling contexts, so that their costs add up to it.
//!
//! Each step hands on wall time that adds up: [`process`] follows a process's main thread, [`overlap`] divides the time
//! in which several processes ran, and what other jobs took is then taken off the waiting.

mod blame;
mod overlap;
mod process;

use std::collections::BTreeMap;

use omprun_cct::{Measurement, NodeId, ProcessSummary, ratio};
use omprun_diagnose::{Crowds, delay_by_other_jobs};

use self::blame::Blame;
use self::overlap::Lifetime;
use crate::Cause;
use crate::paths::NamedPaths;

/// Raise this whenever unchanged code would get other costs. Baselines of other versions are compared by elapsed time.
///
/// Version 1 divided thread time by the number of threads, left out all waiting for a CPU, and did not count the time
/// outside the measured processes. Version 2 took an interpreter for the user's code, and stopped blame at a team of one.
pub const VERSION: u32 = 3;

/// In nanoseconds.
#[derive(Clone, Copy, Debug)]
pub struct Charge {
    /// `None` for time outside any measured code.
    pub node: Option<NodeId>,
    pub cause: Cause,
    pub wall: f64,
    /// Summed over the threads that shared it.
    pub thread_time: f64,
}

impl Charge {
    fn unplaced(cause: Cause, wall: f64) -> Self {
        Self { node: None, cause, wall, thread_time: 0.0 }
    }
}

pub struct Attribution {
    /// They add up to `elapsed` less `left_out`.
    pub charges: Vec<Charge>,
    /// From the launch until the last process ended.
    pub elapsed: f64,
    /// What other jobs took.
    pub left_out: f64,
}

impl Attribution {
    pub fn of(measurement: &Measurement, names: &NamedPaths) -> Self {
        let (blame, crowds) = (Blame::of(measurement, names), Crowds::of(measurement));
        // A very large run does not keep its processes' costs apart, and is treated as if they were alike.
        let groups: Vec<(&[ProcessSummary], _)> = match measurement.processes.iter().all(|it| it.costs.is_empty()) {
            true => vec![(&measurement.processes, blame.times_of_all())],
            false => measurement.processes.chunks(1).map(|it| (it, Blame::times_of(&it[0].costs))).collect(),
        };
        let groups = groups.into_iter().map(|(it, times)| (it, process::charges(it, &times, &blame, &crowds)));
        let groups: Vec<_> = groups.collect();

        let (launches, mut lifetimes) = (launches(measurement), Vec::new());
        for (processes, charges) in &groups {
            let awake = ratio(sum(charges, is_awake), sum(charges, |_| true));
            lifetimes.extend(processes.iter().map(|process| {
                let start = (process.start_unix_ns - launches[&(process.launch, &*process.host)].0) as f64;
                Lifetime { start, end: start + process.elapsed, awake: awake * process.elapsed }
            }));
        }
        let mut shares = overlap::shares(&lifetimes).into_iter();
        let mut all = Vec::new();
        for (processes, mut charges) in groups {
            let shares: Vec<_> = shares.by_ref().take(processes.len()).collect();
            fit(&mut charges, is_awake, shares.iter().map(|share| share.awake).sum());
            fit(&mut charges, |cause| !is_awake(cause), shares.iter().map(|share| share.asleep).sum());
            all.extend(charges);
        }
        if !is_excerpt(measurement) {
            let ends = launches.values().map(|(start, end)| end.saturating_sub(*start) as f64);
            let end = ends.chain(lifetimes.iter().map(|it| it.end)).fold(0.0, f64::max);
            all.push(Charge::unplaced(Cause::Helpers, (end - sum(&all, |_| true)).max(0.0)));
        }
        let elapsed = sum(&all, |_| true);
        let left_out = leave_out(&mut all, delay_by_other_jobs(measurement));
        all.retain(|charge| charge.wall > 0.0);
        Self { charges: all, elapsed, left_out }
    }
}

/// Whether the program has chosen what is measured. The time around that does not count then.
fn is_excerpt(measurement: &Measurement) -> bool {
    measurement.processes.iter().any(|process| process.is_excerpt)
}

/// The start and the end of each `omprun` command, by its own host's clock.
fn launches(measurement: &Measurement) -> BTreeMap<(u64, &str), (u64, u64)> {
    let scripts = measurement.launched.iter().map(|it| ((it.launch, &*it.host), it.launch_unix_ns, it.end_unix_ns));
    let processes = measurement.processes.iter().map(|it| ((it.launch, &*it.host), it.start_unix_ns, 0));
    let mut launches = BTreeMap::new();
    for (launch, start, end) in processes.chain(scripts) {
        let span = launches.entry(launch).or_insert((start, end));
        *span = (span.0.min(start), span.1.max(end));
    }
    launches
}

/// Takes up to `delay` off the time without a CPU, and then off the waits that this can have caused. Computing and
/// sleep are never touched. Returns how much was taken.
fn leave_out(charges: &mut Vec<Charge>, delay: f64) -> f64 {
    let mut left = delay;
    for wanted in [|cause| cause == Cause::Oversubscription, Cause::follows_from_delay] {
        let before = sum(charges, wanted);
        fit(charges, wanted, (before - left).max(0.0));
        left = (left - before).max(0.0);
    }
    delay - left
}

fn is_awake(cause: Cause) -> bool {
    cause != Cause::OffCpu
}

fn sum(charges: &[Charge], wanted: fn(Cause) -> bool) -> f64 {
    charges.iter().filter(|charge| wanted(charge.cause)).fold(0.0, |sum, charge| sum + charge.wall)
}

/// Scales the wanted charges so that they add up to `wall`. If there are none, it is time that nothing explains.
fn fit(charges: &mut Vec<Charge>, wanted: fn(Cause) -> bool, wall: f64) {
    let before = sum(charges, wanted);
    charges.iter_mut().filter(|charge| wanted(charge.cause)).for_each(|charge| charge.wall *= ratio(wall, before));
    charges.extend((before == 0.0 && wall > 0.0).then(|| Charge::unplaced(Cause::OffCpu, wall)));
}
