//! Two ranks of a real MPI. One is always late, or they are late by turns, or their twin gives both the same work.

use omprun_tests::{Measurement, Mpi, Program, Source, Toolchain};
use serde_json::Value;

use crate::quiet::Turn;
use crate::{MOST_DELAY_S, number};

/// As in `plan.c`.
#[derive(Clone, Copy)]
enum Plan {
    Even,
    OneIsLate,
    LateByTurns,
}

struct Steps(Program, Mpi);

impl Steps {
    /// In C, or through the Fortran binding of this year.
    fn build(mpi: Mpi, binding: Option<u32>) -> Self {
        let (source, wrapper) = match binding {
            None => (Source::new("mpi/steps.c"), "mpicc"),
            Some(year) => (Source::new("mpi/steps.f90").flags(&["-cpp", &format!("-DBINDING={year}")]), "mpif90"),
        };
        Self(mpi.compiling(wrapper, source.after("mpi/plan.c")).build(Toolchain::Gcc), mpi)
    }

    fn measure(&self, plan: Plan, meeting: &str, threads: &str) -> Measurement {
        let job = self.0.job().args(&[&(plan as u32).to_string(), meeting]).env("OMP_NUM_THREADS", threads);
        self.1.on_two_ranks(job.env("OMP_WAIT_POLICY", "passive")).profile()
    }

    #[track_caller]
    fn assert_costliest_call(&self, run: &Measurement, call: &str, mark: &str) {
        let table: Value = serde_json::from_str(&run.view("mpi", &["--format", "json"])).expect("JSON");
        let row = &table["rows"][0];
        assert!(row["call"] == call && row["line"] == self.0.line(mark), "{table}");
        assert_eq!(row["rank_spread"]["most_rank"], 0, "{table}");
        let tree = run.view("tree", &["--threshold", "0"]);
        let place = format!("{}:{}", self.0.file_name(), self.0.line(mark));
        assert!(tree.lines().any(|line| line.contains(call) && line.ends_with(&place)), "{tree}");
        assert!(!["ompi_", "opal_", "libmpi", "mca_", "mpi_"].iter().any(|inner| tree.contains(inner)), "{tree}");
    }

    #[track_caller]
    fn assert_late_rank(&self, report: &Value, mark: &str) {
        let finding = findings(report).iter().find(|finding| finding["kind"] == "rank_imbalance");
        let finding = finding.unwrap_or_else(|| panic!("{report}"));
        let evidence = finding["evidence"].as_str().unwrap();
        let waits = format!("wait in MPI_Allreduce at {}:{}", self.0.file_name(), self.0.line(mark));
        assert!(evidence.starts_with("rank 1 computes") && evidence.contains(&waits), "{evidence}");
        assert_eq!(finding["site"]["line"], self.0.line("region"), "{finding}");
    }
}

fn findings(report: &Value) -> &[Value] {
    report["findings"].as_array().expect("a list of findings")
}

/// By the program's own clock.
fn steps_s(run: &Measurement) -> f64 {
    let time = run.outcome.stderr.lines().find_map(|line| line.strip_prefix("steps: ")?.parse().ok());
    time.unwrap_or_else(|| panic!("{:?}", run.outcome))
}

#[test]
fn a_late_rank_is_found_and_the_call_that_waits_for_it_is_one_frame() {
    let _turn = Turn::take();
    let steps = Steps::build(Mpi::Open, None);
    let run = steps.measure(Plan::OneIsLate, "", "1");
    steps.assert_costliest_call(&run, "MPI_Allreduce", "meet");
    steps.assert_late_rank(&run.report(), "meet");
    for inner in [run.view("tree", &["--runtime-frames"]), run.view("tree", &["--format", "csv"])] {
        assert!(inner.contains("ompi_"), "{inner}");
    }
}

fn faults_have_the_twins_gain(mpi: Mpi, binding: Option<u32>) {
    let mut turn = Turn::take();
    let steps = Steps::build(mpi, binding);
    let mut measure = |plan| turn.undisturbed(MOST_DELAY_S, || steps.measure(plan, "", "1")).0;
    let twin = measure(Plan::Even);
    assert!(findings(&twin.report()).is_empty(), "{}", twin.report());
    for (plan, kind, mark) in [(Plan::OneIsLate, "rank_imbalance", "region"), (Plan::LateByTurns, "mpi_wait", "meet")] {
        let run = measure(plan);
        let report = run.report();
        let [finding] = findings(&report) else { panic!("{report}") };
        assert!(finding["kind"] == kind && finding["site"]["line"] == steps.0.line(mark), "{finding}");
        let (said, real) = (number(&finding["gain_s"]), steps_s(&run) - steps_s(&twin));
        println!("{kind}: {said:.3} s said, {real:.3} s gained");
        assert!((said - real).abs() <= 0.2 * real, "{said} s against {real} s: {report}");
        if matches!(plan, Plan::OneIsLate) {
            steps.assert_costliest_call(&run, "MPI_Allreduce", "meet");
            steps.assert_late_rank(&report, "meet");
        }
    }
}

fn calls_are_found_wherever_they_are_made(mpi: Mpi) {
    let _turn = Turn::take();
    let steps = Steps::build(mpi, None);
    steps.assert_costliest_call(&steps.measure(Plan::OneIsLate, "tail", "1"), "MPI_Barrier", "tail");

    let masked = steps.measure(Plan::OneIsLate, "masked", "2");
    let report = masked.report();
    steps.assert_costliest_call(&masked, "MPI_Allreduce", "masked");
    assert!(findings(&report).iter().all(|finding| finding["cause"] != "one_thread"), "{report}");

    let callback = steps.measure(Plan::Even, "callback", "1");
    let tree = callback.view("tree", &[]);
    assert!(
        tree.lines().skip_while(|line| !line.contains("MPI_Allreduce")).nth(1).unwrap().contains("slow_sum"),
        "{tree}"
    );
}

macro_rules! on_both {
    ($($name:ident: $test:ident($($argument:expr)?)),+) => {$(
        mod $name {
            #[test]
            #[ignore = "slow"]
            fn open_mpi() {
                super::$test(super::Mpi::Open $(, $argument)?);
            }

            #[test]
            #[ignore = "slow"]
            fn mpich() {
                super::$test(super::Mpi::Mpich $(, $argument)?);
            }
        }
    )+};
}

on_both!(
    c: faults_have_the_twins_gain(None),
    mpif_h: faults_have_the_twins_gain(Some(77)),
    use_mpi: faults_have_the_twins_gain(Some(90)),
    use_mpi_f08: faults_have_the_twins_gain(Some(2008)),
    corners: calls_are_found_wherever_they_are_made()
);
