//! Tells the waiting that the program causes from the waiting that other processes cause.
//!
//! The kernel counts how long each thread was ready to run but had no CPU. That time explains as much time off the CPU,
//! and as much waiting by each teammate. Only what it cannot explain is the program's. Unequal CPU work is no proof
//! of imbalance: with tasks or a dynamic schedule, a preempted thread's teammates take its work.

use omprun_cct::{Activity, Measurement, ProcessSummary, TimeSplit, ratio};

/// Each is the share of that kind of time which counts.
pub struct Credible {
    pub off_cpu: f64,
    pub waits: f64,
}

impl Credible {
    pub fn of(measurement: &Measurement) -> Self {
        let processes = &measurement.processes;
        let time: TimeSplit = processes.iter().map(ProcessSummary::time).sum();
        let delay = |process: &ProcessSummary| process.openmp_threads().map(|thread| thread.run_delay).sum::<f64>();
        let own_delay: f64 = processes.iter().map(delay).sum();
        let team_delay: f64 = processes.iter().map(|process| delay(process) * process.peak_threads).sum();
        let waits = time.team_wait() + time[Activity::MutexWait] + time.overhead();
        let preempted = own_delay.min(time[Activity::OffCpu]);
        let waits = 1.0 - ratio(team_delay - preempted, waits).min(1.0);
        Self { off_cpu: 1.0 - ratio(preempted, time[Activity::OffCpu]), waits }
    }
}
