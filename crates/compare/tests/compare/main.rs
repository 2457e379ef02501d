//! The comparison on known figures, which come in as baseline files.

mod files;
mod verdicts;

use omprun_compare::{Budgets, Direction, Runs, Verdict, baseline};
use serde_json::json;

/// A path such as `main;solve`, a cause, and the milliseconds in each run.
type Entry<'a> = (&'a str, &'a str, [f64; 5]);

fn steady(milliseconds: f64) -> [f64; 5] {
    [0.99, 1.01, 1.0, 1.005, 0.995].map(|noise| noise * milliseconds)
}

fn runs(entries: &[Entry]) -> Runs {
    preempted_runs(entries, 0)
}

fn preempted_runs(entries: &[Entry], preempted_ms: u64) -> Runs {
    let context = |(path, cause, costs): &Entry| {
        let path: Vec<_> = ["<program root>"].into_iter().chain(path.split(';')).collect();
        json!({"path": path, "cause": cause, "cost_us": costs.map(|cost| (cost * 1e3) as u64), "lines": []})
    };
    let run = json!({"elapsed_us": 1_000_000, "preempted_us": preempted_ms * 1000, "sample_ns": 100_000});
    let document = json!({
        "format": "omprun-baseline", "version": 1, "command": ["app"], "cpu_model": "cpu", "threads": 2,
        "runs": vec![run; 5], "library_functions": ["exp"], "counts": [],
        "contexts": entries.iter().map(context).collect::<Vec<_>>(),
    });
    baseline::read(&document.to_string()).unwrap()
}

fn judge(old: &Runs, new: &Runs, budgets: &str) -> Verdict {
    Verdict::of(Some(old), new, &Budgets::read(&format!("# Budgets\n{budgets}")).unwrap()).unwrap()
}

/// Such as `solve Grew Work`, for each function that changed.
fn changes(verdict: &Verdict) -> Vec<String> {
    let changed = verdict.comparison.iter().flat_map(|it| &it.functions).filter(|it| it.direction != Direction::Same);
    changed.map(|it| format!("{} {:?} {:?}", it.function, it.direction, it.cause)).collect()
}
