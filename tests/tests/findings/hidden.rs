//! Losses that look like work. The analyzer's own tests have their exact figures.

use omprun_tests::{Source, Toolchain};

use crate::faults::{is_clean, is_the_top_finding};
use crate::{Run, number};

macro_rules! faults {
    ($($program:ident: $kind:literal, $gain:expr, $words:literal;)+) => {
        $(mod $program {
            use super::*;
            faults!(@each $program, $kind, $gain, $words, libgomp Gcc "active", libomp Clang "passive");
        })+
    };
    (@each $program:ident, $kind:literal, $gain:expr, $words:literal, $($test:ident $toolchain:ident $policy:literal),+) => {
        $(#[test]
        #[ignore = "slow"]
        fn $test() {
            let run = |flags| Run::new(stringify!($program), flags, Toolchain::$toolchain, $policy);
            is_found(&run(&[]), $kind, $gain, $words);
            is_clean(&run(&["-DFIXED"]));
        })+
    };
}

fn is_found(run: &Run, kind: &str, gain: Option<f64>, words: &str) {
    is_the_top_finding(run, kind, &["cause"], gain);
    assert!(run.finding(kind)["message"].as_str().unwrap().contains(words), "{run}");
}

faults! {
    pthread_mutex: "contention", Some(2.0), "the mutex";
    rwlock: "contention", Some(2.0), "read-write lock";
    rand: "contention", None, "rand_r";
    doacross: "spin_wait", Some(2.0), "earlier iterations";
    page_faults: "page_faults", None, "in free at page_faults.c";
    blocked: "blocked", Some(2.0), "sleep";
}

/// A holder keeps its lock for long after the other thread is ready to ask for it, so this holds on a busy machine too.
#[test]
fn the_wrappers_of_the_cpp_library_lead_to_the_users_line() {
    let _turn = crate::Turn::take();
    for toolchain in [Toolchain::Gcc, Toolchain::Clang] {
        let program = Source::new("findings/std_locks.cpp").flags(&["-O0"]).build(toolchain);
        let report = program.job().profile().report();
        for mark in ["mutex", "shared"] {
            let is_it = |it: &&serde_json::Value| it["kind"] == "contention" && it["line"] == program.line(mark);
            let finding = report["findings"].as_array().unwrap().iter().find(is_it);
            assert!(finding.is_some_and(|it| it["file"].as_str().unwrap().ends_with("std_locks.cpp")), "{report}");
        }
        assert!(number(&report["thread_time_s"]["mutex_wait"]) > 0.2, "{report}");
    }
}
