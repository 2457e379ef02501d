//! A script's steps are one job: while only steps without a team run, the threads of the others are idle.

use std::collections::{BTreeMap, BTreeSet};

use crate::marks::{MARKS, mark};
use crate::{FrameKind, Measurement, Metric, ProcessSummary, SerialStep, Slices, ratio};

impl Measurement {
    /// Finds the serial steps, and puts the idle time that they cause on the tree.
    pub(crate) fn charge_serial_steps(&mut self) {
        if self.processes.iter().any(|process| !process.has_all_threads || process.is_excerpt) {
            return;
        }
        let mut jobs = BTreeMap::<_, Vec<&mut ProcessSummary>>::new();
        for process in &mut self.processes {
            jobs.entry((process.run, process.launch, process.host.clone())).or_default().push(process);
        }
        jobs.values_mut().filter(|steps| steps.len() > 1).for_each(|steps| find_serial_steps(steps));
        for process in self.processes.iter().filter(|process| process.serial_step.idle > 0.0) {
            let step = mark(FrameKind::Idle, &format!("<serial step> {}", process.program()));
            let (step, idle) = (self.tree.child(None, step), self.tree.child(None, MARKS.idle.clone()));
            for (metric, node) in [(Metric::Time, idle), (Metric::IdleBlame, step), (Metric::SerialBlame, step)] {
                self.tree.charge(metric, [(node, process.serial_step.idle)]);
            }
        }
    }
}

fn find_serial_steps(steps: &mut [&mut ProcessSummary]) {
    let first = steps.iter().map(|step| step.start_unix_ns).min().unwrap_or(0);
    let start = |step: &ProcessSummary| (step.start_unix_ns - first) as f64;
    let slices = Slices::of(steps.iter().map(|step| [start(step), start(step) + step.elapsed]));
    let has_team = |step: &ProcessSummary| step.usable_threads > 1.0 || step.unfollowed;
    let in_teams = slices.sums(steps.iter().map(|step| if has_team(step) { step.usable_threads } else { 0.0 }));
    let job_threads = in_teams.iter().copied().fold(0.0, f64::max);
    let with_teams = slices.integrals(|slice| f64::from(in_teams[slice] > 0.0));
    // A step's weight is the CPUs that it kept busy, so a parent that waits for its child gets next to none of their time.
    // An OpenMP process beside a team, such as a rank with one thread, is part of the same step.
    let weight = |(step, with_teams): (&&mut ProcessSummary, f64)| match step.is_openmp() && with_teams > 0.0 {
        true => 0.0,
        false => in_exact_steps(ratio(step.threads.iter().map(|it| it.cpu + it.run_delay).sum(), step.elapsed)),
    };
    let weights: Vec<_> = steps.iter().zip(with_teams).map(weight).collect();
    let busy = slices.sums(weights.iter().copied());
    let per_weight = |slice: usize| if in_teams[slice] > 0.0 { 0.0 } else { ratio(1.0, busy[slice]) };
    let alone = slices.integrals(per_weight);
    let idle = slices.integrals(|slice| per_weight(slice) * (job_threads - busy[slice].max(1.0)).max(0.0));
    for (at, step) in steps.iter_mut().enumerate().filter(|(at, _)| job_threads > 1.0 && weights[*at] > 0.0) {
        let [alone, idle] = [alone[at], idle[at]].map(|time| (time * weights[at]).round());
        step.serial_step = SerialStep { alone, idle, job_threads };
    }
}

/// Running totals of these come back to exactly 0.
fn in_exact_steps(weight: f64) -> f64 {
    const STEPS: f64 = 1024.0;
    (weight * STEPS).round().max(1.0) / STEPS
}

impl Measurement {
    /// Moves the parts of a script's steps that are in focus together, so that what lay between them takes no time.
    pub fn close_gaps(&mut self, whole: &Self) {
        let lengths: BTreeMap<_, _> = whole.processes.iter().map(|it| (&it.file, it.elapsed)).collect();
        let mut steps = Vec::from_iter(&mut self.processes);
        steps.sort_by_key(|step| (step.run, step.launch, step.start_unix_ns));
        for job in steps.chunk_by_mut(|a, b| (a.run, a.launch) == (b.run, b.launch)) {
            // The real ends of the steps so far, each with its new end.
            let mut running = BTreeSet::<(u64, u64)>::new();
            let mut earliest = job[0].start_unix_ns;
            for step in job {
                while let Some(&(_, end)) = running.first().filter(|(real_end, _)| *real_end <= step.start_unix_ns) {
                    earliest = earliest.max(end);
                    running.pop_first();
                }
                let real_end = step.start_unix_ns + lengths.get(&step.file).map_or(0, |length| *length as u64);
                running.insert((real_end, earliest + step.elapsed as u64));
                step.start_unix_ns = earliest;
            }
        }
    }
}
