//! Measures a program until the machine has left one run alone. What disturbed a run is asked of the kernel, not of omprun.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use omprun_tests::Measurement;

/// For how long the whole suite may go on discarding runs. After that each program gets [`LEAST_TRIES`].
const PATIENCE: Duration = Duration::from_secs(120);
const LEAST_TRIES: usize = 3;

/// While it is held, no other test of the suite compiles, measures or analyzes.
pub struct Turn {
    discarded: MutexGuard<'static, Duration>,
}

impl Turn {
    pub fn take() -> Self {
        static DISCARDED: Mutex<Duration> = Mutex::new(Duration::ZERO);
        Self { discarded: DISCARDED.lock().unwrap_or_else(PoisonError::into_inner) }
    }

    /// The program prints the seconds for which its threads were kept from their CPUs. Returns the first run in which
    /// that and the hypervisor's share come to no more than `most_s`, and what they came to.
    pub fn undisturbed(&mut self, most_s: f64, measure: impl Fn() -> Measurement) -> (Measurement, f64) {
        let mut delays = Vec::new();
        while delays.len() < LEAST_TRIES || *self.discarded < PATIENCE {
            let (began, stolen) = (Instant::now(), stolen_s());
            let measurement = measure();
            let delay = measurement.outcome.stdout.parse::<f64>().expect("the run delay") + stolen_s() - stolen;
            if delay <= most_s {
                return (measurement, delay);
            }
            delays.push(delay);
            *self.discarded += began.elapsed();
        }
        panic!("the machine is too busy for this test: every run lost over {most_s} s to other jobs: {delays:.3?}");
    }
}

/// What the hypervisor has taken from two average CPUs.
fn stolen_s() -> f64 {
    const STEAL_FIELD: usize = 8;
    const TICK_S: f64 = 0.01;
    let stat = std::fs::read_to_string("/proc/stat").expect("/proc/stat");
    let cpus = stat.lines().skip(1).take_while(|line| line.starts_with("cpu")).count() as f64;
    let ticks = stat.split_whitespace().nth(STEAL_FIELD).and_then(|ticks| ticks.parse::<f64>().ok());
    ticks.expect("the steal time") * TICK_S * 2.0 / cpus
}
