//! ROCm ends a program that shows it a tool and has no SDK.

use omprun_format::vocabulary::process_flag::ROCPROFILER_ACTIVE;
use omprun_tests::{Job, Source, Toolchain, scratch};

use crate::doubles::{install, library};

#[derive(Debug, PartialEq)]
enum Outcome {
    Measured,
    Warned,
    LeftAlone,
}

fn outcome(job: Job) -> Outcome {
    let measurement = job.profile();
    let (stdout, stderr) = (&measurement.outcome.stdout, &measurement.outcome.stderr);
    let is_measured = measurement.profiles()[0].has(ROCPROFILER_ACTIVE);
    let has_warned = measurement.warnings().contains("cannot load rocprofiler-sdk");
    assert_eq!(stdout, if is_measured { "tool\n" } else { "no tool\n" });
    assert_eq!(stderr.lines().count(), usize::from(has_warned), "{stderr}");
    match (is_measured, has_warned) {
        (true, _) => Outcome::Measured,
        (_, true) => Outcome::Warned,
        _ => Outcome::LeftAlone,
    }
}

#[test]
fn the_tool_is_offered_only_where_the_sdk_can_be_loaded() {
    let folder = scratch();
    let place = |path: &str| folder.path().join(path);
    let sdk = library("doubles/rocprofiler.c", &["-DVERSION=10000", "-fno-strict-aliasing"]);
    let register = |soname: &str| library("doubles/register.c", &[&format!("-Wl,-soname,{soname}")]);
    let (whole, partial) = ("whole/librocprofiler-register.so.0", "partial/librocprofiler-register.so.0");
    let renamed = "wheel/librocprofiler-register.so";
    install(&sdk, &place("whole/librocprofiler-sdk.so"));
    for path in [whole, partial, renamed] {
        install(&register(path.split_once('/').unwrap().1), &place(path));
    }

    let program = Source::new("gpu/doubles/opens.c").without_openmp().build(Toolchain::Gcc);
    let opened = |path: &str| program.job().arg(place(path));
    let needed = register("librocprofiler-register.so.0");
    let flags = ["-Wl,--no-as-needed", needed.to_str().unwrap()];
    let linked = Source::new("gpu/doubles/opens.c").without_openmp().flags(&flags).build(Toolchain::Gcc);
    let from_the_start = |folder: &str| linked.job().env("LD_LIBRARY_PATH", place(folder));
    assert_eq!(outcome(opened(whole)), Outcome::Measured);
    assert_eq!(outcome(opened(partial)), Outcome::Warned);
    assert_eq!(outcome(opened(partial).env("LD_LIBRARY_PATH", place("whole"))), Outcome::Measured);
    assert_eq!(outcome(opened(renamed).env("LD_LIBRARY_PATH", place("whole"))), Outcome::Warned);
    assert_eq!(outcome(opened(partial).options(&["--gpu", "off"])), Outcome::LeftAlone);
    assert_eq!(outcome(from_the_start("whole")), Outcome::Measured);
    assert_eq!(outcome(from_the_start("partial")), Outcome::Warned);
}
