//! `cargo bench --bench gate [-- OPTIONS]`: how often the gate cries wolf, and how often it lets a slowdown through.
//!
//! Each comparison is a call of `ompanalyze alternate` with runs of its own, and the sampling that it chooses itself.

mod cases;

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::{fs, thread};

use clap::Parser;
use omprun_tests::{Job, median, ompanalyze, scratch, shared_cache};
use serde_json::Value;

use self::cases::{Case, Cases};

#[derive(Parser)]
struct Options {
    /// Comparisons of unchanged code, and of slowdowns of 10%. The other rows get a fifth as many
    #[arg(default_value_t = 100)]
    rounds: usize,
    /// A run's work, in units of about a quarter of a second of CPU time
    #[arg(long, default_value_t = 1)]
    length: usize,
    /// Another program: absolute paths of a build, an equal one, and one in which FUNCTION adds 10%; may be repeated
    #[arg(long, value_name = "OLD,SAME,SLOW,FUNCTION", value_parser = cases::outside)]
    outside: Vec<[Case; 2]>,
    /// Only the rows with this text in their titles
    #[arg(long, default_value = "")]
    rows: String,
    /// Cargo passes this.
    #[arg(long, hide = true)]
    bench: bool,
}

fn number(value: &Value) -> f64 {
    value.as_f64().expect("a number")
}

fn result(job: Job) -> Value {
    let outcome = job.args(&["--format", "json"]).with_cache(shared_cache()).patient().bare();
    serde_json::from_str(&outcome.stdout).unwrap_or_else(|_| panic!("{outcome:#?}"))
}

/// On a busy machine, two other threads compute all the while.
fn alternate(case: &Case, options: &str, keep: Option<&Path>, is_busy: bool) -> Value {
    let job = Job::new(ompanalyze()).arg("alternate").arg(&case.old).arg(&case.new);
    let job = options.split_whitespace().fold(job, Job::arg);
    let job = keep.into_iter().fold(job, |job, folder| job.arg("--keep").arg(folder));
    // With more threads than CPUs, spinning would only add to the load.
    let job = if is_busy { job.env("OMP_WAIT_POLICY", "passive") } else { job };
    let goes_on = AtomicBool::new(is_busy);
    thread::scope(|scope| {
        (0..2).for_each(|_| {
            _ = scope.spawn(|| {
                while goes_on.load(Relaxed) {
                    std::hint::spin_loop()
                }
            })
        });
        let result = scope.spawn(|| result(job)).join();
        goes_on.store(false, Relaxed);
        result.expect("a result")
    })
}

/// What `check` makes of the first five runs of each side.
fn first_five(folder: &Path) -> Value {
    let runs = ["old", "new"].into_iter().flat_map(|side| fs::read_dir(folder.join(side)).expect("the runs").flatten());
    runs.filter(|run| !(1..=5).any(|number| run.file_name() == *format!("run-{number}")))
        .for_each(|run| fs::remove_dir_all(run.path()).expect("a run can be removed"));
    result(Job::new(ompanalyze()).args(&["check", "--baseline"]).arg(folder.join("old")).arg(folder.join("new")))
}

/// Prints a row of the table. With `fixed_runs`, none are added.
fn play(title: &str, cases: &[Case], rounds: usize, fixed_runs: Option<usize>, is_busy: bool) {
    let options = fixed_runs.map(|runs| format!("--repeat {runs} --max-repeat {runs}")).unwrap_or_default();
    let (mut results, mut early, mut named) = (Vec::new(), Vec::new(), 0);
    for case in cases.iter().cycle().take(rounds) {
        let folder = scratch();
        let result = alternate(case, &options, Some(folder.path()), is_busy);
        let (run, first) = (&result["comparison"]["whole_run"], &result["comparison"]["functions"][0]["function"]);
        named += usize::from(result["verdict"] == "fail" && case.function.as_ref().is_some_and(|it| first == it));
        let (verdict, runs) = (&result["verdict"], &result["comparison"]["new"]["runs"]);
        eprintln!("{title}, {}: {verdict}, {first}, {:+.3}, {runs} runs", case.new.display(), number(&run["change"]));
        early.extend(fixed_runs.is_none().then(|| first_five(folder.path())));
        results.push(result);
    }
    let verdicts = |results: &[Value]| {
        let count = |verdict| results.iter().filter(|result| result["verdict"] == verdict).count().to_string();
        if results.is_empty() { String::new() } else { ["pass", "inconclusive", "fail"].map(count).join(" / ") }
    };
    let typical = |pointer| median(results.iter().map(|it| number(it.pointer(pointer).expect("a field"))));
    println!(
        "| {title} | {:+.0}% | {} | {} | {} | {} |",
        typical("/comparison/whole_run/change") * 100.0,
        typical("/comparison/new/runs"),
        verdicts(&results),
        if cases[0].function.is_some() { named.to_string() } else { String::new() },
        verdicts(&early),
    );
}

fn main() {
    let options = Options::parse();
    let sources = scratch();
    let cases = Cases::planted(sources.path(), options.length);
    let (many, few) = (options.rounds, options.rounds.div_ceil(5));
    let row = |title: &str, cases: &[Case], rounds, fixed_runs, is_busy| {
        if title.contains(&options.rows) && !cases.is_empty() {
            play(title, cases, rounds, fixed_runs, is_busy);
        }
    };
    println!("| new build | change | runs | pass / inconclusive / fail | named first | after five runs |");
    println!("|---|---|---|---|---|---|");
    let outside = |which: usize| Vec::from_iter(options.outside.iter().map(|pair| pair[which].clone()));
    row("unchanged", &cases.unchanged, many, None, false);
    row("10% slower", &cases.slowed, many, None, false);
    row("outside programs, unchanged", &outside(0), few, None, false);
    row("outside programs, 10% slower", &outside(1), few, None, false);
    row("an outlier on one side, unchanged", &cases.unchanged_with_outlier, few, None, false);
    row("an outlier on one side, 10% slower", &cases.slowed_with_outlier, few, None, false);
    row("busy, unchanged", &cases.unchanged, few, Some(5), true);
    for (lead, is_busy) in [("", false), ("busy, ", true)] {
        for kind in BTreeSet::from_iter(cases.large.iter().map(|(kind, _)| *kind)) {
            let of_kind = Vec::from_iter(cases.large.iter().filter(|it| it.0 == kind).map(|it| it.1.clone()));
            row(&format!("{lead}large: {kind}"), &of_kind, few.div_ceil(2), Some(3), is_busy);
        }
    }
}
