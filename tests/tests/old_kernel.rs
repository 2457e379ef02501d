//! A kernel as old as RHEL 8's, played by this one: `setarch` gives it an old version, and a filter takes its newer calls away.

mod launch_support;

use launch_support::*;
use omprun_tests::{Job, Measurement, Source, Tolerance, Toolchain, ompanalyze};
use serde_json::Value;

/// With RHEL 8's default for `ulimit -l`.
fn on_an_old_kernel(job: Job) -> Job {
    job.under(&["setarch", "--uname-2.6", "prlimit", "--memlock=65536"])
}

fn without_perf(job: Job) -> Job {
    job.under(&[text(&helper("no_perf"))])
}

fn count_timers() -> Job {
    Source::new("launch/count_timers.c").build(Toolchain::Gcc).job()
}

fn known(file: &str) -> Job {
    let source = Source::new(format!("known/{file}")).flags(&["-fno-optimize-sibling-calls"]);
    on_an_old_kernel(source.without_openmp().build(Toolchain::Gcc).job())
}

fn codes(list: &Value) -> Vec<&str> {
    list.as_array().expect("a list").iter().map(|it| it["code"].as_str().unwrap()).collect()
}

#[track_caller]
fn assert_measured(measurement: &Measurement, timers: &str, is_warned: bool) {
    assert_eq!(measurement.outcome.stdout, timers);
    measurement.folded("cpu").assert_time("<program root>;main;*;burn", 200.0, Tolerance::STRETCHES);
    let report = measurement.report();
    let warns = |code: &str| report["warning_codes"].as_array().unwrap().contains(&code.into());
    assert_eq!(warns("timer-interrupts-calls"), is_warned, "{report:#}");
    // An emulated kernel can take a third of the time just to deliver the samples.
    assert!(!warns("kernel-unsampled") || omprun_tests::processor::is_emulated(), "{report:#}");
}

#[test]
fn no_thread_has_a_cpu_timer_unless_the_user_asks() {
    let job = on_an_old_kernel(count_timers());
    assert_measured(&job.profile(), "0", false);
    assert_measured(&job.clone().options(&["-e", "task-clock@f2000"]).profile(), "0", false);
    assert_eq!(job.predicted().stdout, "0");
    assert_measured(&job.options(&["--sample-kernel"]).profile(), "2", false);
}

#[test]
fn without_perf_events_the_timer_serves_and_the_report_warns() {
    assert_measured(&without_perf(on_an_old_kernel(count_timers())).profile(), "2", true);
    assert_measured(&without_perf(count_timers()).profile(), "2", false);
}

#[test]
fn the_doctor_foresees_that_warning() {
    let program = team(Toolchain::Gcc).path;
    let doctor = |options: &[&str]| omprun_with(&["--doctor", "--doctor-timeout", "100", "--json"]).args(options);
    let old = |options: &[&str]| on_an_old_kernel(doctor(options));
    let warned = &["timer-interrupts-calls"][..];
    for (job, may_interrupt, problems) in [
        (without_perf(doctor(&[])), false, &[][..]),
        (old(&[]), true, &[]),
        (without_perf(old(&[])), true, warned),
        (without_perf(old(&[text(&program)])), true, warned),
        (without_perf(old(&["--sample-kernel", text(&program)])), true, &[]),
        (without_perf(old(&["-e", "realtime"])), true, &[]),
    ] {
        let report: Value = serde_json::from_str(&succeeds(job).stdout).unwrap();
        assert_eq!(report["machine"]["timer"]["may_interrupt_calls"], may_interrupt);
        assert_eq!(codes(&report["problems"]), problems, "{report:#}");
    }
}

#[test]
fn time_in_the_kernel_is_counted_and_its_lack_of_samples_is_said() {
    let measurement = known("in_the_kernel.c").profile();
    let (cpu, time) = (measurement.folded("cpu"), measurement.folded("time"));
    cpu.assert_time("*", 600.0, Tolerance::STRETCHES);
    cpu.assert_time("<program root>;main;burn", 200.0, Tolerance::STRETCHES);
    time.assert_time("<program root>;main;burn", 200.0, Tolerance::STRETCHES);
    let (warnings, report) = (measurement.warnings(), measurement.report());
    let (before, _) =
        warnings.split_once("% of the cpu time was in system calls").unwrap_or_else(|| panic!("{warnings}"));
    let percent: u32 = before.rsplit(' ').next().unwrap().parse().unwrap();
    // Two of its three parts, less the program's own share of the faults.
    assert!((45..75).contains(&percent), "{warnings}");
    assert!(codes(&report["checks"]["not_checked"]).contains(&"kernel-time"), "{report:#}");
    assert!(!report["checks"]["looked_for"].to_string().contains("page_faults"), "{report:#}");
}

#[test]
fn time_in_the_kernel_stays_in_its_region() {
    let program = Source::new("launch/reading_team.c").flags(&["-fno-optimize-sibling-calls"]).build(Toolchain::Gcc);
    let cpu = on_an_old_kernel(program.job()).env("OMP_WAIT_POLICY", "passive").profile().folded("cpu");
    let path = |path: &str| program.resolve(&format!("<program root>;main;<omp parallel> {path}"));
    cpu.assert_time(&path("@computing;burn"), 100.0, Tolerance::STRETCHES);
    // On a busy machine, the other region has some wall time to spare too.
    assert!(cpu.milliseconds(&path("@reading")) >= 0.6 * 600.0, "{cpu}");
}

#[test]
fn children_that_live_for_less_than_a_period_have_samples() {
    let cpu = known("brief_children.c").profile().folded("cpu");
    assert!(cpu.milliseconds("<program root>;main;convert") >= 0.6 * 800.0, "{cpu}");
}

#[test]
fn both_tools_work_without_the_system_calls_that_are_newer_than_linux_4_18() {
    let filter = Source::new("launch/no_perf.c").without_openmp().flags(&["-DLINUX_4_18"]).build(Toolchain::Gcc).path;
    let filtered = |job: Job| on_an_old_kernel(job).under(&[text(&filter)]);
    let home = omprun_tests::scratch();
    let job = filtered(count_timers()).with_cache(home.path()).options(&["-t", "-e", "task-clock"]);
    let measurement = job.profile();
    assert_measured(&measurement, "0", false);
    for command in [&["report"][..], &["store-symbols"], &["html", "-o", "page.html"]] {
        succeeds(filtered(Job::new(ompanalyze()).args(command).arg(measurement.folder())).with_cache(home.path()));
    }
    let repeated = job.options(&["--repeat", "2"]).profile();
    assert_eq!((&*repeated.outcome.stdout, &repeated.report()["runs"]), ("00", &2.into()));
}
