//! One planted fault of each kind, with threads spinning and asleep.

use omprun_tests::Toolchain;

use crate::Run;

/// `marks` are the lines at which the finding may point, and `gain` is in units, where the program fixes it.
pub fn is_the_top_finding(run: &Run, kind: &str, marks: &[&str], gain: Option<f64>) {
    let finding = run.finding(kind);
    assert!(run.findings()[0] == *finding, "{kind} is not the top finding: {run}");
    if !marks.is_empty() {
        assert!(finding["file"].as_str().unwrap().ends_with(&run.program.file_name()), "{run}");
        assert!(marks.iter().any(|mark| finding["line"] == run.program.line(mark)), "wrong line: {run}");
    }
    if let Some(units) = gain {
        run.assert_gain(&finding["gain_s"], units);
    }
}

pub fn is_clean(run: &Run) {
    assert!(run.findings().is_empty(), "{run}");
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
