//! Runs every hostile program again and again, and compares each run with a bare one. `scripts/soak` starts it.
//!
//! A round is every program once. The runtime and the event change from round to round, and a third of the rounds
//! record a timeline.

use std::process::ExitCode;
use std::time::{Duration, Instant};
use std::{env, panic};

use omprun_tests::hostile::{self, CASES, Case, EVENTS};
use omprun_tests::{Job, Outcome, Toolchain};

const TOOLCHAINS: [Toolchain; 2] = [Toolchain::Gcc, Toolchain::Clang];
/// Milliseconds of work for each thread: a kernel tick's worth, so that the default timer fires too.
const SIZE: u32 = 4;

struct Subject {
    case: &'static Case,
    job: Job,
    bare: Outcome,
}

impl Subject {
    fn new(case: &'static Case, toolchain: Toolchain) -> Self {
        let job = hostile::job(case.name, toolchain, SIZE);
        Self { case, bare: case.bare(&job), job }
    }

    /// Returns the CPU time used and the samples taken. Panics on a hang, a difference or an unreadable file.
    fn check(&self, options: &[&str]) -> (Duration, u64) {
        let measurement = self.job.clone().options(options).measure();
        measurement.outcome.assert_same_as(&self.bare);
        let profiles = measurement.profiles();
        assert!(profiles.iter().any(|profile| profile.is_stitched()), "the region was not followed");
        let samples = profiles.iter().flat_map(|profile| &profile.samples).map(|samples| samples.count).sum();
        (measurement.outcome.cpu, samples)
    }
}

fn main() -> ExitCode {
    let Ok(rounds) = env::args().nth(1).map_or(Ok(1000), |rounds| rounds.parse::<usize>()) else {
        eprintln!("usage: scripts/soak [ROUNDS]");
        return ExitCode::from(2);
    };
    let subjects =
        TOOLCHAINS.map(|toolchain| CASES.iter().map(|case| Subject::new(case, toolchain)).collect::<Vec<_>>());
    let start = Instant::now();
    let (mut failures, mut cpu, mut samples) = (0, Duration::ZERO, 0);
    for round in 1..=rounds {
        let (toolchain, event) = (round % TOOLCHAINS.len(), EVENTS[round / TOOLCHAINS.len() % EVENTS.len()]);
        let options = [event, if round % 3 == 0 { &["-t"] } else { &[] }].concat();
        for subject in &subjects[toolchain] {
            match panic::catch_unwind(|| subject.check(&options)) {
                Ok((used, taken)) => (cpu, samples) = (cpu + used, samples + taken),
                Err(_) => {
                    failures += 1;
                    println!(
                        "FAILED in round {round}: {} with {:?} {options:?}",
                        subject.case.name, TOOLCHAINS[toolchain]
                    );
                }
            }
        }
        if round % 20 == 0 || round == rounds {
            let (runs, elapsed) = (round * CASES.len(), start.elapsed());
            println!(
                "{round} rounds, {runs} runs, {failures} failures, {samples} samples, {cpu:.0?} of CPU in {elapsed:.0?}"
            );
        }
    }
    if failures == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
