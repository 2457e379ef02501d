//! The comparison on known figures, which come in as baseline files.

mod files;
mod properties;
mod verdicts;

use omprun_compare::{Budgets, Decision, Direction, Runs, Verdict, baseline};
use serde_json::{Value, json};

/// A path such as `main;solve`, a cause, and the milliseconds in each run.
type Entry<'a> = (&'a str, &'a str, [f64; 5]);

fn steady(milliseconds: f64) -> [f64; 5] {
    [0.99, 1.01, 1.0, 1.005, 0.995].map(|noise| noise * milliseconds)
}

fn runs(entries: &[Entry]) -> Runs {
    preempted_runs(entries, 0)
}

fn preempted_runs(entries: &[Entry], preempted_ms: u64) -> Runs {
    read(&document(
        &Vec::from_iter(entries.iter().map(|(path, cause, costs)| (*path, *cause, &costs[..]))),
        preempted_ms,
    ))
}

fn document(entries: &[(&str, &str, &[f64])], preempted_ms: u64) -> Value {
    let micro = |cost: &f64| (cost * 1e3) as u64;
    let context = |(path, cause, costs): &(&str, &str, &[f64])| {
        let path: Vec<_> = ["<program root>"].into_iter().chain(path.split(';')).collect();
        json!({"path": path, "cause": cause, "cost_us": Vec::from_iter(costs.iter().map(micro)), "lines": []})
    };
    let run = |run: usize| {
        let (cost, preempted) = (entries.iter().map(|it| micro(&it.2[run])).sum::<u64>(), preempted_ms * 1000);
        json!({"elapsed_us": cost + preempted, "preempted_us": preempted, "sample_ns": 100_000})
    };
    json!({
        "format": "omprun-baseline", "version": 1, "attribution": 2, "command": ["app"], "cpu_model": "cpu",
        "threads": 2, "runs": Vec::from_iter((0..entries[0].2.len()).map(run)), "library_functions": ["exp"],
        "counts": [], "contexts": entries.iter().map(context).collect::<Vec<_>>(),
    })
}

fn read(document: &Value) -> Runs {
    baseline::read(&document.to_string()).unwrap()
}

trait Passes {
    fn passes(&self) -> bool;
    fn fails(&self) -> bool;
}

impl Passes for Verdict {
    fn passes(&self) -> bool {
        self.decision() == Decision::Pass
    }

    fn fails(&self) -> bool {
        self.decision() == Decision::Fail
    }
}

fn judge(old: &Runs, new: &Runs, budgets: &str) -> Verdict {
    Verdict::of(Some(old), new, &Budgets::read(&format!("# Budgets\n{budgets}")).unwrap()).unwrap()
}

/// Such as `solve Grew Work`, for each function that changed.
fn changes(verdict: &Verdict) -> Vec<String> {
    let changed = verdict.comparison.iter().flat_map(|it| &it.functions).filter(|it| it.direction != Direction::Same);
    changed.map(|it| format!("{} {:?} {:?}", it.function, it.direction, it.cause.unwrap())).collect()
}
