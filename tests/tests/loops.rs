//! Loops, and the user's own lines behind wrappers.

use omprun_tests::{Measurement, Source, Tolerance, Toolchain, for_toolchains};
use serde_json::Value;

fn rows(measurement: &Measurement, command: &str, options: &[&str]) -> Vec<Value> {
    let view: Value =
        serde_json::from_str(&measurement.view(command, &[options, &["--format", "json"]].concat())).unwrap();
    view["rows"].as_array().unwrap().clone()
}

fn loops_have_their_lines_times_and_arithmetic(toolchain: Toolchain, level: &str) {
    let program = Source::new("known/static_loops.c").flags(&[level]).build(toolchain);
    let measurement = program.job().profile();
    let at = |rows: &[Value], marks: &[&str]| {
        let found = rows.iter().filter(|row| marks.iter().any(|mark| row["line"] == program.line(mark)));
        let [row] = Vec::from_iter(found)[..] else { panic!("no one row at {marks:?} in {rows:#?}") };
        row.clone()
    };
    let loops = rows(&measurement, "loops", &["--metric", "cpu"]);
    for (marks, depth, milliseconds) in
        [(&["long", "long_pragma"][..], 1, 320.0), (&["short", "short_pragma"], 1, 120.0), (&["scalar"], 0, 100.0)]
    {
        let row = at(&loops, marks);
        assert_eq!(row["depth"], depth, "{row}");
        assert!(Tolerance::STRETCHES.allows(row["inclusive"].as_f64().unwrap() * 1e3, milliseconds), "{row}");
    }
    assert_eq!(at(&loops, &["steps"])["depth"], 0);
    assert_eq!(at(&loops, &["scalar"])["vector_share"], 0.0);
    let packed = at(&loops, &["packed", "simd"]);
    assert_eq!(packed["vector_share"].as_f64().unwrap() > 0.9, level != "-O0", "{packed}");

    let mut constructs = rows(&measurement, "regions", &[]);
    constructs.retain(|row| row["kind"] == "loop");
    assert_eq!(constructs.len(), 2, "{constructs:#?}");
    let [long, short] = [["long", "long_pragma"], ["short", "short_pragma"]].map(|marks| at(&constructs, &marks));
    assert_eq!([&long["instances"], &short["instances"], &short["iterations"]], [4, 4, 6]);
    assert!(long["elapsed_s"].as_f64().unwrap() > 0.1, "{long}");
}

fn optimized_loops(toolchain: Toolchain) {
    loops_have_their_lines_times_and_arithmetic(toolchain, "-O2");
}

#[test]
#[ignore = "slow"]
fn loops_at_other_levels() {
    for toolchain in [Toolchain::Gcc, Toolchain::Clang] {
        ["-O0", "-O3"].into_iter().for_each(|level| loops_have_their_lines_times_and_arithmetic(toolchain, level));
    }
}

fn each_kernel_behind_a_wrapper_has_its_own_site(toolchain: Toolchain) {
    let program = Source::new("known/wrapped_kernels.cpp").build(toolchain);
    let report = program.job().profile().report();
    let site =
        |row: &Value| (row["site"]["function"].as_str().unwrap().to_owned(), row["site"]["line"].as_u64().unwrap());
    let mut sites = Vec::from_iter(report["regions"].as_array().unwrap().iter().map(site));
    sites.sort();
    let expected = [("by_functor", "functor"), ("by_lambda", "lambda"), ("own_loop<...>", "own")];
    assert_eq!(sites, expected.map(|(function, mark)| (function.to_owned(), program.line(mark))));
}

for_toolchains!(native: optimized_loops, each_kernel_behind_a_wrapper_has_its_own_site);
