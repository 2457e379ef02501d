//! One planted fault of each kind, with threads spinning and asleep.

use omprun_tests::Toolchain;
use serde_json::Value;

use crate::{Run, UNIT_MS, number};

/// Whether the time that other processes took could explain this finding.
fn is_the_machines_doing(run: &Run, finding: &Value) -> bool {
    number(&finding["gain_s"]) <= run.run_delay_s
}

/// `marks` are the lines at which the finding may point, and `gain` is in units, where the program fixes it.
fn is_the_top_finding(run: &Run, kind: &str, marks: &[&str], gain: Option<f64>) {
    if kind.starts_with("fine_") && run.findings().iter().all(|finding| finding["kind"] != kind) {
        // An instance in which a thread lost its CPU is not short. The report must then blame the machine.
        let warnings = run.report["warning_codes"].to_string();
        assert!(run.run_delay_s * 1e3 > UNIT_MS && warnings.contains("busy-machine"), "no {kind} finding in {run}");
        return;
    }
    let finding = run.finding(kind);
    let mut above = run.findings().iter().take_while(|other| other["kind"] != kind);
    assert!(above.all(|other| kind != "oversubscription" && is_the_machines_doing(run, other)), "{run}");
    if !marks.is_empty() {
        assert!(finding["file"].as_str().unwrap().ends_with(&run.program.file_name()), "{run}");
        assert!(marks.iter().any(|mark| finding["line"] == run.program.line(mark)), "wrong line: {run}");
    }
    if let Some(units) = gain {
        run.assert_units("the gain", number(&finding["gain_s"]), units);
    }
}

fn is_clean(run: &Run) {
    assert!(run.findings().iter().all(|finding| is_the_machines_doing(run, finding)), "{run}");
}

macro_rules! faults {
    ($($kind:ident: $marks:expr, $gain:expr;)+) => {
        $(mod $kind {
            use super::*;
            faults!(@each $kind, $marks, $gain, libgomp_spinning Gcc "active", libomp_asleep Clang "passive",
                #[ignore = "slow"] libgomp_asleep Gcc "passive", #[ignore = "slow"] libomp_spinning Clang "active");
        })+
    };
    (@each $kind:ident, $marks:expr, $gain:expr, $($(#[$mark:meta])? $test:ident $toolchain:ident $policy:literal),+) => {
        $(#[test]
        $(#[$mark])?
        fn $test() {
            let run = |flags| Run::new(stringify!($kind), flags, Toolchain::$toolchain, $policy);
            is_the_top_finding(&run(&[]), stringify!($kind), $marks, $gain);
            is_clean(&run(&["-DFIXED"]));
        })+
    };
}

faults! {
    serial: &["cause"], Some(2.0);
    imbalance: &["cause"], Some(1.5);
    contention: &["cause"], Some(2.0);
    fine_regions: &["cause"], None;
    fine_tasks: &["cause"], None;
    task_starvation: &["cause", "task"], Some(1.8);
    oversubscription: &[], Some(3.0);
}
