//! `cargo bench --bench gate [-- ROUNDS [FOLDER]]`: how often the gate cries wolf, and how often it catches a slowdown.
//!
//! A round is two calls of `ompanalyze alternate`, each with runs of its own: one against the same code with its lines
//! and addresses shifted, and one against that with one kernel called more often, so that the run costs 10% more.
//! `FOLDER` keeps the runs. Those that it holds already are judged again, which tries a change to the statistics.

use std::path::{Path, PathBuf};
use std::{env, fs, thread};

use omprun_tests::{Job, Source, Toolchain, ompanalyze, repository, scratch};
use serde_json::Value;

/// Each with its kernels' functions, in the order of their numbers.
const PROGRAMS: [(&str, Toolchain, [&str; 3]); 3] = [
    ("heat", Toolchain::Gcc, ["react", "diffuse", "histogram"]),
    ("ranking", Toolchain::Clang, ["gather", "measure_entropy", "merge_sort"]),
    ("bodies", Toolchain::Gcc, ["forces", "potential", "count_neighbours"]),
];
const SLOWDOWN: f64 = 0.1;
/// Rounds that run side by side, and disturb each other.
const AT_ONCE: usize = 4;
const EVENT: &str = "task-clock@f5000";

struct Case {
    function: &'static str,
    old: PathBuf,
    same: PathBuf,
    slow: PathBuf,
}

fn json(job: Job) -> Value {
    // Spinning would only add to the load.
    let outcome = job.env("OMP_WAIT_POLICY", "passive").bare();
    serde_json::from_str(&outcome.stdout).unwrap_or_else(|_| panic!("{outcome:#?}"))
}

fn alternate(old: &Path, new: &Path, folder: &Path) -> Value {
    let job = match folder.exists() {
        true => Job::new(ompanalyze()).args(&["check", "--baseline"]).arg(folder.join("old")).arg(folder.join("new")),
        false => Job::new(ompanalyze()).args(&["alternate", "-e", EVENT]).arg(old).arg(new).arg("--keep").arg(folder),
    };
    json(job.args(&["--format", "json"]))
}

/// Of all computing in a baseline.
fn share(baseline: &Value, function: &str) -> f64 {
    let list = |value: &Value| value.as_array().cloned().unwrap_or_default();
    let computing =
        list(&baseline["contexts"]).into_iter().filter(|it| it["cause"] == "work" || it["cause"] == "serial");
    let cost = |context: Value| list(&context["cost_us"]).iter().map(number).sum::<f64>();
    let own = computing.clone().filter(|context| list(&context["path"]).contains(&function.into()));
    own.map(cost).sum::<f64>() / computing.map(cost).sum::<f64>()
}

fn functions(result: &Value) -> impl Iterator<Item = &Value> {
    result["comparison"]["functions"].as_array().into_iter().flatten()
}

fn number(value: &Value) -> f64 {
    value.as_f64().expect("a number")
}

fn cases(folder: &Path, runs: &Path) -> Vec<Case> {
    let sources = repository().join("tests/programs/gate");
    fs::copy(sources.join("planted.h"), folder.join("planted.h")).expect("a copy of the header");
    let mut cases = Vec::new();
    for (name, toolchain, kernels) in PROGRAMS {
        let (original, shifted) = (sources.join(format!("{name}.c")), folder.join(format!("{name}.c")));
        let text = fs::read_to_string(&original).expect("the source").replace("\n\n", "\n\n// Moved.\n\n\n");
        let unused =
            "void unused(double *a, int n) {\n#pragma omp parallel for\nfor (int i = 0; i < n; i++) a[i] *= i;\n}\n";
        fs::write(&shifted, format!("{unused}{text}")).expect("the shifted source");
        let (old, same) = (Source::new(original).build(toolchain).path, Source::new(&shifted).build(toolchain).path);
        let trial = runs.join(name);
        if !trial.exists() {
            alternate(&old, &old, &trial);
        }
        let baseline = json(Job::new(ompanalyze()).arg("baseline").arg(trial.join("old")).arg(trial.join("new")));
        for (kernel, function) in kernels.into_iter().enumerate() {
            let share = share(&baseline, function);
            eprintln!("{function}: {:.0}% of {name}", share * 100.0);
            let flags = [format!("-DSLOW={kernel}"), format!("-DEXTRA={:.4}", SLOWDOWN / share)];
            let slow = Source::new(&shifted).flags(&[&flags[0], &flags[1]]).build(toolchain).path;
            cases.push(Case { function, old: old.clone(), same: same.clone(), slow });
        }
    }
    cases
}

fn play<'a>(cases: &'a [Case], rounds: usize, runs: &Path) -> Vec<(&'a Case, [Value; 2])> {
    let round = |number: usize| {
        let case = &cases[number % cases.len()];
        let results = [("same", &case.same), ("slow", &case.slow)]
            .map(|(side, new)| alternate(&case.old, new, &runs.join(format!("{number}-{side}-{}", case.function))));
        eprintln!("round {number}, {}: passed: {}, {}", case.function, results[0]["passed"], results[1]["passed"]);
        (case, results)
    };
    thread::scope(|scope| {
        let lane = |first| scope.spawn(move || (first..rounds).step_by(AT_ONCE).map(round).collect::<Vec<_>>());
        let lanes: Vec<_> = (0..AT_ONCE).map(lane).collect();
        lanes.into_iter().flat_map(|lane| lane.join().expect("the rounds end")).collect()
    })
}

fn spread(mut values: Vec<f64>) -> String {
    values.sort_by(f64::total_cmp);
    let [low, median, high] = [0.05, 0.5, 0.95].map(|at| 100.0 * values[(at * values.len() as f64) as usize]);
    format!("{median:+.1}% ({low:+.1}% to {high:+.1}%)")
}

fn main() {
    let mut arguments = env::args().skip(1).filter(|argument| argument != "--bench");
    let rounds: usize = arguments.next().map_or(100, |rounds| rounds.parse().expect("a number of rounds"));
    let sources = scratch();
    let runs = arguments.next().map_or(sources.path().join("runs"), |folder| repository().join(folder));
    let cases = cases(sources.path(), &runs);
    let (mut false_alarms, mut failed, mut named, mut named_alone) = (0, 0, 0, 0);
    let mut figures: [Vec<f64>; 4] = Default::default();
    for (case, [same, slow]) in play(&cases, rounds, &runs) {
        let blamed: Vec<_> =
            functions(&slow).filter(|row| row["regression"] == true).map(|row| &row["function"]).collect();
        let is_named = blamed.first().is_some_and(|function| *function == case.function);
        false_alarms += usize::from(same["passed"] == false);
        failed += usize::from(slow["passed"] == false);
        named += usize::from(is_named);
        named_alone += usize::from(is_named && blamed.len() == 1);
        let growth = |result: &Value, field| {
            number(&result["comparison"]["new"][field]) / number(&result["comparison"]["old"][field]) - 1.0
        };
        let old = &same["comparison"]["old"];
        let preempted = number(&old["preempted_s"]) / number(&old["cost_s"]);
        let seen = [growth(&same, "elapsed_s"), growth(&same, "cost_s"), growth(&slow, "cost_s"), preempted];
        figures.iter_mut().zip(seen).for_each(|(all, figure)| all.push(figure));
    }
    println!("| of {rounds} comparisons each | |\n|---|---|");
    println!("| false alarms | {false_alarms} |\n| slowdowns that failed the check | {failed} |");
    println!("| with the right function first | {named} |\n| with no other function blamed | {named_alone} |");
    let titles = ["elapsed time, unchanged code", "cost, unchanged code", "cost, slowed code", "added by preemption"];
    titles.into_iter().zip(figures).for_each(|(title, values)| println!("| {title} | {} |", spread(values)));
}
