//! `cargo bench --bench gate [-- OPTIONS]`: how often the gate cries wolf, and how often it catches a slowdown.
//!
//! A round is two calls of `ompanalyze alternate`, each with runs of its own: one against the same code with its lines
//! and addresses shifted, and one against that with one kernel called more often, so that the run costs 10% more.

use std::path::{Path, PathBuf};
use std::{fs, thread};

use clap::Parser;
use omprun_tests::{Job, Source, Toolchain, ompanalyze, repository, scratch};
use serde_json::Value;

/// Each with its kernels' functions, in the order of their numbers.
const PROGRAMS: [(&str, Toolchain, [&str; 3]); 3] = [
    ("heat", Toolchain::Gcc, ["react", "diffuse", "histogram"]),
    ("ranking", Toolchain::Clang, ["gather", "measure_entropy", "merge_sort"]),
    ("bodies", Toolchain::Gcc, ["forces", "potential", "count_neighbours"]),
];
const SLOWDOWN: f64 = 0.1;
const TRIALS: usize = 4;
const EVENT: &str = "task-clock@f5000";

#[derive(Parser)]
struct Options {
    #[arg(default_value_t = 100)]
    rounds: usize,
    /// Keeps the runs. Those that it holds already are judged again, which tries a change to the statistics
    folder: Option<PathBuf>,
    /// A run's work, in units of about 0.13 s of CPU time
    #[arg(long, default_value_t = 2)]
    length: usize,
    /// Rounds that run side by side, and disturb each other
    #[arg(long, default_value_t = 1)]
    at_once: usize,
    /// Cargo passes this.
    #[arg(long, hide = true)]
    bench: bool,
}

struct Case {
    function: &'static str,
    old: PathBuf,
    same: PathBuf,
    slow: PathBuf,
}

fn alternate(old: &Path, new: &Path, folder: &Path, options: &Options) -> Value {
    let job = match folder.exists() {
        true => Job::new(ompanalyze()).args(&["check", "--baseline"]).arg(folder.join("old")).arg(folder.join("new")),
        false => Job::new(ompanalyze()).args(&["alternate", "-e", EVENT]).arg(old).arg(new).arg("--keep").arg(folder),
    };
    // With more threads than CPUs, spinning would only add to the load.
    let job = if options.at_once > 1 { job.env("OMP_WAIT_POLICY", "passive") } else { job };
    let outcome = job.args(&["--format", "json"]).bare();
    serde_json::from_str(&outcome.stdout).unwrap_or_else(|_| panic!("{outcome:#?}"))
}

fn functions(result: &Value) -> impl Iterator<Item = &Value> {
    result["comparison"]["functions"].as_array().into_iter().flatten()
}

fn number(value: &Value) -> f64 {
    value.as_f64().expect("a number")
}

/// How much the function's plain cost grew, as a share of the old run.
fn growth(result: &Value, function: &str) -> f64 {
    let row = functions(result).find(|row| row["function"] == function).expect("the kernel's row");
    (number(&row["new_s"]) - number(&row["old_s"])) / number(&result["comparison"]["old"]["cost_s"])
}

fn cases(folder: &Path, runs: &Path, options: &Options) -> Vec<Case> {
    let length = &format!("-DLENGTH={}", options.length);
    let sources = repository().join("tests/programs/gate");
    fs::copy(sources.join("planted.h"), folder.join("planted.h")).expect("a copy of the header");
    let mut cases = Vec::new();
    for (name, toolchain, kernels) in PROGRAMS {
        let (original, shifted) = (sources.join(format!("{name}.c")), folder.join(format!("{name}.c")));
        let text = fs::read_to_string(&original).expect("the source").replace("\n\n", "\n\n// Moved.\n\n\n");
        let unused =
            "void unused(double *a, int n) {\n#pragma omp parallel for\nfor (int i = 0; i < n; i++) a[i] *= i;\n}\n";
        fs::write(&shifted, format!("{unused}{text}")).expect("the shifted source");
        let [old, same] = [&original, &shifted].map(|it| Source::new(it).flags(&[length]).build(toolchain).path);
        for (kernel, function) in kernels.into_iter().enumerate() {
            let build = |extra: f64| {
                let flags = [length, &format!("-DSLOW={kernel}"), &format!("-DEXTRA={extra:.4}")];
                Source::new(&shifted).flags(&flags.map(String::as_str)).build(toolchain).path
            };
            // A repeated call finds its data in the cache, so what it costs has to be measured.
            let (twice, trial) = (build(1.0), |number| runs.join(format!("trial-{number}-{function}")));
            let trials = (0..TRIALS).map(|number| growth(&alternate(&old, &twice, &trial(number), options), function));
            let repeat = trials.sum::<f64>() / TRIALS as f64;
            eprintln!("calling {function} twice adds {:.0}% to {name}", repeat * 100.0);
            let slow = build(SLOWDOWN / repeat);
            cases.push(Case { function, old: old.clone(), same: same.clone(), slow });
        }
    }
    cases
}

fn play<'a>(cases: &'a [Case], runs: &Path, options: &Options) -> Vec<(&'a Case, [Value; 2])> {
    let Options { rounds, at_once, .. } = *options;
    let round = |number: usize| {
        let case = &cases[number % cases.len()];
        let results = [("same", &case.same), ("slow", &case.slow)].map(|(side, new)| {
            alternate(&case.old, new, &runs.join(format!("{number}-{side}-{}", case.function)), options)
        });
        eprintln!("round {number}, {}: passed: {}, {}", case.function, results[0]["passed"], results[1]["passed"]);
        (case, results)
    };
    thread::scope(|scope| {
        let lane = |first| scope.spawn(move || (first..rounds).step_by(at_once).map(round).collect::<Vec<_>>());
        let lanes: Vec<_> = (0..at_once).map(lane).collect();
        lanes.into_iter().flat_map(|lane| lane.join().expect("the rounds end")).collect()
    })
}

fn spread(mut values: Vec<f64>) -> String {
    values.sort_by(f64::total_cmp);
    let [low, median, high] = [0.05, 0.5, 0.95].map(|at| 100.0 * values[(at * values.len() as f64) as usize]);
    format!("{median:+.1}% ({low:+.1}% to {high:+.1}%)")
}

fn main() {
    let options = Options::parse();
    let sources = scratch();
    let runs = options.folder.as_ref().map_or(sources.path().join("runs"), |folder| repository().join(folder));
    let cases = cases(sources.path(), &runs, &options);
    let (mut false_alarms, mut failed, mut named, mut named_alone) = (0, 0, 0, 0);
    let mut figures: [Vec<f64>; 5] = Default::default();
    for (case, [same, slow]) in play(&cases, &runs, &options) {
        let blamed: Vec<_> =
            functions(&slow).filter(|row| row["regression"] == true).map(|row| &row["function"]).collect();
        let is_named = blamed.first().is_some_and(|function| *function == case.function);
        false_alarms += usize::from(same["passed"] == false);
        failed += usize::from(slow["passed"] == false);
        named += usize::from(is_named);
        named_alone += usize::from(is_named && blamed.len() == 1);
        let planted = growth(&slow, case.function);
        let growth = |result: &Value, field| {
            number(&result["comparison"]["new"][field]) / number(&result["comparison"]["old"][field]) - 1.0
        };
        let old = &same["comparison"]["old"];
        let preempted = number(&old["preempted_s"]) / number(&old["cost_s"]);
        let seen = [growth(&same, "elapsed_s"), growth(&same, "cost_s"), growth(&slow, "cost_s"), planted, preempted];
        figures.iter_mut().zip(seen).for_each(|(all, figure)| all.push(figure));
    }
    println!("| of {} comparisons each | |\n|---|---|", options.rounds);
    println!("| false alarms | {false_alarms} |\n| slowdowns that failed the check | {failed} |");
    println!("| with the right function first | {named} |\n| with no other function blamed | {named_alone} |");
    let titles = [
        "elapsed time, unchanged code",
        "cost, unchanged code",
        "cost, slowed code",
        "the slowed kernel's part of that",
        "added by preemption",
    ];
    titles.into_iter().zip(figures).for_each(|(title, values)| println!("| {title} | {} |", spread(values)));
}
