//! `cargo bench --bench gains [-- FAULT...]`: the gain that a finding predicts, against the gain from running the fixed twin.
//!
//! Both times are of bare runs. The runs are interleaved, and each figure is a median. The noise column is the same
//! difference taken between two series of the unfixed program, so it should be near zero.

use std::time::Instant;

use omprun_tests::{Job, Source, Toolchain, median};

const REPEATS: usize = 5;
const UNIT_MS: &str = "150";
/// Each program, with its kind of finding.
const FAULTS: [(&str, &str); 12] = [
    ("serial", "serial"),
    ("imbalance", "imbalance"),
    ("contention", "contention"),
    ("pthread_mutex", "contention"),
    ("rwlock", "contention"),
    ("rand", "contention"),
    ("spin_wait", "spin_wait"),
    ("atomic_contention", "atomic_contention"),
    ("false_sharing", "false_sharing"),
    ("doacross", "spin_wait"),
    ("page_faults", "page_faults"),
    ("blocked", "blocked"),
];

fn seconds(job: &Job) -> f64 {
    let start = Instant::now();
    assert!(job.bare().status.success(), "{job:?}");
    start.elapsed().as_secs_f64()
}

fn predicted_gain(job: &Job, kind: &str) -> f64 {
    let report = job.profile().report();
    let finding = report["findings"].as_array().into_iter().flatten().find(|finding| finding["kind"] == kind);
    finding.and_then(|finding| finding["gain_s"].as_f64()).unwrap_or(0.0)
}

fn main() {
    println!("| fault | runtime | waiting | slow, s | predicted, s | measured, s | error | noise, s |");
    println!("|---|---|---|---|---|---|---|---|");
    let chosen = Vec::from_iter(std::env::args().skip(1).filter(|argument| !argument.starts_with('-')));
    for (fault, kind) in
        FAULTS.into_iter().filter(|(fault, _)| chosen.is_empty() || chosen.iter().any(|it| it == fault))
    {
        for (toolchain, runtime) in [(Toolchain::Gcc, "libgomp"), (Toolchain::Clang, "libomp")] {
            for policy in ["active", "passive"] {
                let [slow, fixed] = [&[][..], &["-DFIXED"]].map(|flags| {
                    let program = Source::new(format!("findings/{fault}.c")).flags(flags).build(toolchain);
                    program.job().arg(UNIT_MS).env("OMP_WAIT_POLICY", policy)
                });
                let rounds = [(); REPEATS]
                    .map(|()| [seconds(&slow), seconds(&fixed), predicted_gain(&slow, kind), seconds(&slow)]);
                let [slow, fixed, predicted, again] =
                    [0, 1, 2, 3].map(|column| median(rounds.map(|round| round[column])));
                let (measured, noise) = (slow - fixed, slow - again);
                let error = 100.0 * (predicted / measured - 1.0);
                println!(
                    "| {fault} | {runtime} | {policy} | {slow:.3} | {predicted:.3} | {measured:.3} | {error:+.1}% | {noise:+.3} |"
                );
            }
        }
    }
}
