//! The pairs of builds that the gate is tried on.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use omprun_tests::{Source, Toolchain, repository};
use serde_json::Value;

use crate::{alternate, number};

/// Each with its kernels' functions, in the order of their numbers.
const PROGRAMS: [(&str, Toolchain, [&str; 3]); 3] = [
    ("heat", Toolchain::Gcc, ["react", "diffuse", "histogram"]),
    ("ranking", Toolchain::Clang, ["gather", "measure_entropy", "merge_sort"]),
    ("bodies", Toolchain::Gcc, ["forces", "potential", "count_neighbours"]),
];
const SMALL: f64 = 0.1;
const LARGE: f64 = 0.5;

#[derive(Clone)]
pub struct Case {
    pub old: PathBuf,
    pub new: PathBuf,
    /// The one that is to be named first.
    pub function: Option<String>,
}

#[derive(Default)]
pub struct Cases {
    pub unchanged: Vec<Case>,
    pub slowed: Vec<Case>,
    /// Each has a side with one disturbed run.
    pub unchanged_with_outlier: Vec<Case>,
    pub slowed_with_outlier: Vec<Case>,
    /// With the kind of slowdown.
    pub large: Vec<(&'static str, Case)>,
}

impl Case {
    fn new(old: &Path, new: &Path, function: Option<&str>) -> Self {
        Self { old: old.to_owned(), new: new.to_owned(), function: function.map(str::to_owned) }
    }
}

impl Cases {
    /// The new side has its lines, addresses and outlined functions shifted.
    pub fn planted(folder: &Path, length: usize) -> Self {
        let sources = repository().join("tests/programs/gate");
        fs::copy(sources.join("planted.h"), folder.join("planted.h")).expect("a copy of the header");
        let mut cases = Self::default();
        for (name, toolchain, kernels) in PROGRAMS {
            let (original, shifted) = (sources.join(format!("{name}.c")), folder.join(format!("{name}.c")));
            let text = fs::read_to_string(&original).expect("the source").replace("\n\n", "\n\n// Moved.\n\n\n");
            let unused = "void unused(double *a, int n) {\n#pragma omp parallel for\nfor (int i = 0; i < n; i++) a[i] *= i;\n}\n";
            fs::write(&shifted, format!("{unused}{text}")).expect("the shifted source");
            let build = |source: &Path, flags: &str| {
                let flags = format!("-DLENGTH={length} {flags}");
                Source::new(source).flags(&Vec::from_iter(flags.split_whitespace())).build(toolchain).path
            };
            let [old, same] = [&original, &shifted].map(|source| build(source, ""));
            let [disturbed_old, disturbed_same] = [&original, &shifted].map(|source| build(source, "-DDISTURBED"));
            cases.unchanged.push(Case::new(&old, &same, None));
            cases.unchanged_with_outlier.push(Case::new(&disturbed_old, &same, None));
            cases.unchanged_with_outlier.push(Case::new(&old, &disturbed_same, None));
            let mut run_s = 0.0;
            for (kernel, function) in kernels.into_iter().enumerate() {
                let slowed = |extra: f64, flag| build(&shifted, &format!("-DSLOW={kernel} -DEXTRA={extra:.4} {flag}"));
                // A repeated call finds its data in the cache, so what it costs has to be measured.
                let trial =
                    alternate(&Case::new(&old, &slowed(1.0, ""), None), "--repeat 15 --max-repeat 15", None, false);
                let repeat = growth(&trial, function);
                run_s += number(&trial["comparison"]["old"]["cost_s"]) / kernels.len() as f64;
                eprintln!("calling {function} twice adds {:.0}% to {name}", repeat * 100.0);
                let case = |old, share: f64, flag| Case::new(old, &slowed(share / repeat, flag), Some(function));
                cases.slowed.push(case(&old, SMALL, ""));
                cases.slowed_with_outlier.extend([case(&disturbed_old, SMALL, ""), case(&old, SMALL, "-DDISTURBED")]);
                cases.large.push(("work", case(&old, LARGE, "")));
                cases.large.push(("erratic work", case(&old, LARGE, "-DERRATIC")));
            }
            for (kind, fault) in [("serial code", "SERIAL"), ("imbalance", "IMBALANCE"), ("contention", "CONTENTION")] {
                let new = build(&shifted, &format!("-DFAULT={fault} -DFAULT_MS={:.1}", LARGE * run_s * 1e3));
                cases.large.push((kind, Case::new(&old, &new, Some("fault"))));
            }
            for (kind, setting) in [("one thread", "OMP_NUM_THREADS=1"), ("bound to one CPU", "OMP_PROC_BIND=primary")]
            {
                let script = |side, setting, program: &Path| {
                    let path = folder.join(format!("{name}-{kind}-{side}"));
                    fs::write(&path, format!("#!/bin/sh\nexec env {setting} '{}'\n", program.display()))
                        .expect("a script");
                    fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).expect("a script");
                    path
                };
                cases.large.push((kind, Case::new(&script("old", "", &old), &script("new", setting, &same), None)));
            }
        }
        cases
    }
}

/// As a share of the old run. The other functions tell how the machine's speed has changed meanwhile.
fn growth(result: &Value, function: &str) -> f64 {
    let mut functions = result["comparison"]["functions"].as_array().into_iter().flatten();
    let (kernel, run) =
        (functions.find(|row| row["function"] == function).expect("its row"), &result["comparison"]["whole_run"]);
    let rest = |side: &str| number(&run[side]) - number(&kernel[side]);
    (number(&kernel["new_s"]) * rest("old_s") / rest("new_s") - number(&kernel["old_s"])) / number(&run["old_s"])
}

/// The unchanged and the slowed case of `OLD,SAME,SLOW,FUNCTION`.
pub fn outside(text: &str) -> Result<[Case; 2], &'static str> {
    match text.splitn(4, ',').collect::<Vec<_>>()[..] {
        [old, same, slow, function] => {
            Ok([Case::new(old.as_ref(), same.as_ref(), None), Case::new(old.as_ref(), slow.as_ref(), Some(function))])
        }
        _ => Err("give three programs and a function, separated by commas"),
    }
}
