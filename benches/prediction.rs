//! `cargo bench --bench prediction -- [OPTIONS] PROGRAM [ARG]...`: a predicted time against a real run's.
//!
//! The real runs are bare, with a CPU for each thread. The runs are interleaved, and each figure is a median. The noise
//! column compares two series of real runs.

use clap::Parser;
use omprun_tests::{Job, median};

#[derive(Parser)]
struct Options {
    /// The CPUs to predict from, as taskset takes them
    #[arg(long, default_value = "0")]
    from: String,
    /// The machine must have that many CPUs
    #[arg(long, default_value = "2")]
    threads: String,
    #[arg(long, default_value_t = 5)]
    rounds: usize,
    /// With its full path
    #[arg(required = true, trailing_var_arg = true)]
    program: Vec<String>,
}

fn real(job: &Job) -> f64 {
    let outcome = job.bare();
    assert!(outcome.status.success(), "{outcome:#?}");
    outcome.wall.as_secs_f64()
}

fn predicted(job: &Job, Options { from, threads, .. }: &Options) -> f64 {
    let measurement = job.clone().under(&["taskset", "-c", from]).options(&["--threads", threads]).profile();
    let run = measurement.folder().join(format!("threads-{threads}"));
    let report = Job::new(omprun_tests::ompanalyze()).arg(run).args(&["--format", "json"]).bare().stdout;
    let report: serde_json::Value = serde_json::from_str(&report).expect("a report");
    report["prediction"]["elapsed_s"].as_f64().expect("more threads than CPUs")
}

fn main() {
    let options = Options::parse_from(std::env::args().filter(|argument| argument != "--bench"));
    let job = options.program[1..].iter().fold(Job::new(&options.program[0]), Job::arg);
    let job = job.env("OMP_NUM_THREADS", &options.threads).patient();
    let rounds = Vec::from_iter((0..options.rounds).map(|_| [real(&job), predicted(&job, &options), real(&job)]));
    let [real, predicted, again] = [0, 1, 2].map(|column| median(rounds.iter().map(|round| round[column])));
    let [error, noise] = [predicted, again].map(|time| 100.0 * (time / real - 1.0));
    println!("| program | real, s | predicted, s | error | noise |\n|---|---|---|---|---|");
    println!("| {} | {real:.3} | {predicted:.3} | {error:+.0}% | {noise:+.0}% |", options.program.join(" "));
}
