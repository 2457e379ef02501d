//! `omprun --threads` and `ompanalyze scaling`. Every run has one CPU, so that each count above 1 is predicted.

mod harm;
mod known;
mod sweep;

use omprun_tests::{Job, Measurement, Program, Source, Toolchain};
use serde_json::Value;

fn program(toolchain: Toolchain) -> Program {
    let source = Source::new("scaling/limits.c").flags(&["-fno-optimize-sibling-calls"]);
    if toolchain == Toolchain::ClangOnOldLibomp { source.after("scaling/newer_calls.c") } else { source }
        .build(toolchain)
}

fn sweep(program: &Program, case: &str, counts: &str) -> Job {
    program.job().arg(case).on_one_cpu().options(&["--threads", counts])
}

fn scaling(measurement: &Measurement) -> Value {
    serde_json::from_str(&measurement.view("scaling", &["--format", "json"])).expect("JSON")
}

#[track_caller]
fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or_else(|| panic!("{value} is not a number"))
}
