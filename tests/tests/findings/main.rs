//! A planted fault is the top finding, its fixed twin is clean, and the time behind both is accounted for.
//!
//! These programs run one at a time. Other processes can still take their CPUs, and the waiting that follows is real, so
//! such a run is discarded and measured again. No bound gives way to it.

mod accounting;
mod faults;
mod hidden;
mod mpi;
mod quiet;
mod stalls;
mod tiny;

use omprun_tests::{Measurement, Program, Source, Tolerance, Toolchain};
use serde_json::Value;

use self::quiet::Turn;

const UNIT_MS: f64 = 100.0;
/// A run whose threads were kept from their CPUs for longer than this, in all, is disturbed.
const MOST_DELAY_S: f64 = 0.03;
const POLICIES: [&str; 2] = ["active", "passive"];

struct Run {
    program: Program,
    measurement: Measurement,
    report: Value,
    run_delay_s: f64,
    _turn: Turn,
}

impl Run {
    fn new(name: &str, flags: &[&str], toolchain: Toolchain, policy: &str) -> Self {
        let mut turn = Turn::take();
        let source = Source::new(format!("findings/{name}.c")).flags(&["-fno-optimize-sibling-calls"]).flags(flags);
        let program = source.build(toolchain);
        let measure = || program.job().arg(UNIT_MS.to_string()).env("OMP_WAIT_POLICY", policy).profile();
        let (measurement, run_delay_s) = turn.undisturbed(MOST_DELAY_S, measure);
        let run = Self { program, report: measurement.report(), measurement, run_delay_s, _turn: turn };
        run.assert_parts_add_up();
        run
    }

    fn findings(&self) -> &[Value] {
        self.report["findings"].as_array().expect("a list of findings")
    }

    fn finding(&self, kind: &str) -> &Value {
        let found = self.findings().iter().find(|finding| finding["kind"] == kind);
        found.unwrap_or_else(|| panic!("no {kind} finding in {self}"))
    }

    fn thread_time(&self, part: &str) -> f64 {
        number(&self.report["thread_time_s"][part])
    }

    /// For thread time: a thread that is kept waiting can hold up all the others.
    fn tolerance(&self) -> Tolerance {
        Tolerance { milliseconds: 20.0 + self.run_delay_s * number(&self.report["threads"]) * 1e3, fraction: 0.1 }
    }

    #[track_caller]
    fn assert_units(&self, what: &str, seconds: f64, units: f64) {
        assert!(
            self.tolerance().allows(seconds * 1e3, units * UNIT_MS),
            "{what}: {seconds} s, not {units} units: {self}"
        );
    }

    #[track_caller]
    fn assert_gain(&self, gain: &Value, units: f64) {
        let tolerance = Tolerance { milliseconds: 20.0 + self.run_delay_s * 1e3, fraction: 0.1 };
        assert!(tolerance.allows(number(gain) * 1e3, units * UNIT_MS), "a gain of {gain} s, not {units} units: {self}");
    }

    fn assert_parts_add_up(&self) {
        let parts = self.report["thread_time_s"].as_object().expect("the breakdown");
        let sum: f64 = parts.iter().filter(|(name, _)| *name != "total").map(|(_, part)| number(part)).sum();
        let total = self.thread_time("total");
        assert!(parts.values().all(|part| number(part) >= 0.0) && (sum - total).abs() < 1e-3, "{self}");
        let mendable = self.findings().iter().filter(|finding| finding["cause"] != "slower_thread");
        let gains: Vec<_> = mendable.map(|finding| number(&finding["gain_s"])).collect();
        assert!(gains.is_sorted_by(|above, below| above >= below), "{self}");
    }
}

impl std::fmt::Display for Run {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "{}, kept waiting for {} s: {}", self.program.path.display(), self.run_delay_s, self.report)
    }
}

#[track_caller]
fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or_else(|| panic!("{value} is not a number"))
}
