//! `omprun --doctor`.

mod launch_support;

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use launch_support::*;
use omprun_tests::{Job, Source, Toolchain, scratch};
use serde_json::{Value, json};

/// A loaded machine must not run into the time limit.
fn doctor(program: &Path) -> Job {
    omprun_with(&["--doctor", "--doctor-timeout", "100", "--json", "--"]).arg(program)
}

fn doctor_run(program: &Path) -> Job {
    omprun_with(&["--doctor", "--doctor-run", "--json", "--"]).arg(program)
}

#[track_caller]
fn report(job: Job) -> Value {
    serde_json::from_str(&succeeds(job).stdout).expect("stdout holds the report and nothing else")
}

#[track_caller]
fn assert_problems(report: &Value, expected: &[(&str, &str)]) {
    let problems = report["problems"].as_array().unwrap();
    let codes: Vec<_> = problems.iter().map(|problem| problem["code"].as_str().unwrap()).collect();
    assert_eq!(codes, expected.iter().map(|it| it.0).collect::<Vec<_>>(), "{report:#}");
    for (problem, (_, phrase)) in problems.iter().zip(expected) {
        assert!(problem["message"].as_str().unwrap().contains(phrase) && problem["cure"] != "", "{problem:#}");
    }
}

#[test]
fn alone_it_checks_the_machine() {
    let report = report(omprun_with(&["--doctor", "--format", "json"]));
    assert_problems(&report, &[]);
    assert!(Path::new(report["machine"]["library"].as_str().unwrap()).is_file());
    assert!(report["machine"]["timer"]["measured_max_hz"].as_u64().unwrap() > 0);
    assert_eq!((&report["program"], &report["processes"]), (&Value::Null, &json!([])));
}

#[test]
fn blocked_perf_is_a_problem_only_if_it_is_asked_for() {
    let blocked = |arguments| report(omprun_with(arguments).under(&[text(&helper("no_perf"))]));
    let by_default = blocked(&["--doctor", "--json"]);
    assert_problems(&by_default, &[]);
    assert_eq!(by_default["machine"]["perf"]["software_events"], false);
    assert_problems(&blocked(&["--doctor", "--json", "-e", "faults"]), &[("event-unavailable", "page-faults")]);
}

#[test]
fn libomp_answers_for_every_callback() {
    let report = report(doctor(&team(Toolchain::Clang).path));
    assert_problems(&report, &[]);
    let process = &report["processes"][0];
    assert_eq!((&process["runtimes"][0]["vendor"], &process["tool_initialized"]), (&json!("LLVM"), &json!(true)));
    assert!(process["runtime_version"].as_str().unwrap().contains("LLVM"));
    assert!(process["ompt_version"].as_u64().unwrap() >= 201611);
    let callbacks = process["callbacks"].as_array().unwrap();
    assert_eq!(callbacks.iter().map(|it| it["id"].as_u64().unwrap()).collect::<Vec<_>>(), Vec::from_iter(1..=37));
    assert_eq!(callbacks[2], json!({"id": 3, "name": "parallel_begin", "answer": "always"}));
}

#[test]
fn libgomp_is_followed_without_ompt() {
    let report = report(doctor(&team(Toolchain::Gcc).path));
    assert_problems(&report, &[]);
    let process = &report["processes"][0];
    assert_eq!((&process["runtimes"][0]["vendor"], &process["gomp_interposed"]), (&json!("GCC"), &json!(true)));
    assert_eq!(process["tool_reason"], "this runtime has no OMPT");
}

#[test]
fn the_text_has_the_same_facts_and_not_the_programs_output() {
    let text = succeeds(omprun_with(&["--doctor", "--runtime", "libomp"]).arg(team(Toolchain::Gcc).path)).stdout;
    for phrase in ["libomp.so", "OMPT version", "parallel_begin       always", "target_map", "No problems found."] {
        assert!(text.contains(phrase), "no {phrase:?} in\n{text}");
    }
    assert!(!text.contains("processors"));
}

#[test]
fn by_default_none_of_the_programs_code_runs_and_nothing_is_left() {
    for toolchain in [Toolchain::Gcc, Toolchain::Clang] {
        let (files, temporary) = (scratch(), scratch());
        let outputs = ["log.txt", "result.txt"].map(|name| files.path().join(name));
        outputs.iter().for_each(|file| fs::write(file, "as it was").unwrap());
        let program = Source::new("launch/writer.cpp").build(toolchain).path;
        let asked = report(within(&files, doctor(&program).env("TMPDIR", temporary.path())));
        assert_problems(&asked, &[]);
        assert_eq!((&asked["program"]["trial"], &asked["program"]["ran"]), (&json!("openmp-seen"), &json!(false)));
        let wrapped = report(within(&files, doctor("env".as_ref()).arg(&program)));
        assert_problems(&wrapped, &[("no-linked-runtime", "not linked")]);

        let script = files.path().join("job.sh");
        fs::write(&script, format!("#!/bin/sh\n{}\n", program.display())).unwrap();
        fs::set_permissions(&script, fs::Permissions::from_mode(0o755)).unwrap();
        let scripted = report(within(&files, doctor(&script)));
        assert_problems(&scripted, &[("not-checked", "is a script")]);
        assert_eq!(scripted["program"]["trial"], "not-started");
        assert!(outputs.iter().all(|file| fs::read_to_string(file).unwrap() == "as it was"));
        assert!(entries(&temporary).iter().all(|path| text(path).contains("/.omprun-")));

        let run = succeeds(within(&files, doctor_run(&script)));
        let ran: Value = serde_json::from_str(&run.stdout).unwrap();
        assert_eq!((ran["processes"].as_array().unwrap().len(), &ran["program"]["trial"]), (1, &json!("openmp-seen")));
        assert!(run.stderr.contains("finished"), "{run:#?}");
        assert!(outputs.iter().all(|file| fs::read_to_string(file).unwrap() == "whole\n"));
    }
}

#[test]
fn libomps_registration_is_removed() {
    let program = Source::new("launch/announce_pid.c").without_openmp().shared().build(Toolchain::Gcc).path;
    let (place, flags) = (scratch(), ["-Wl,--no-as-needed", text(&program)]);
    report(within(&place, doctor(&Source::new("launch/team.c").flags(&flags).build(Toolchain::Clang).path)));
    let pid = fs::read_to_string(place.path().join("pid")).unwrap();
    assert!(!entries("/dev/shm").iter().any(|path| text(path).contains(&format!("REGISTERED_LIB_{pid}_"))));
}

#[test]
fn an_earlier_measurement_can_be_checked() {
    let measurement = team(Toolchain::Clang).job().profile();
    let read = report(omprun_with(&["--doctor", "--json", "--doctor-read"]).arg(measurement.folder()));
    assert_problems(&read, &[]);
    assert_eq!(
        (&read["program"]["trial"], &read["processes"][0]["tool_initialized"]),
        (&json!("openmp-seen"), &json!(true))
    );
    assert_refused(&omprun_with(&["--doctor", "--doctor-read", "."]).bare(), 125, &["holds no measurement"]);
}

#[test]
fn a_program_without_regions_is_told_apart_from_one_that_failed() {
    assert_problems(&report(doctor_run(&helper("inherit"))), &[("no-parallel-region", "ended without")]);
    let failed = report(doctor_run("sh".as_ref()).args(&["-c", "exit 3"]));
    assert_problems(&failed, &[("program-failed", "status: 3")]);

    let library = Source::new("launch/announce_pid.c").without_openmp().shared().build(Toolchain::Gcc).path;
    let program =
        Source::new("launch/team.c").flags(&["-Wl,--no-as-needed", text(&library)]).build(Toolchain::Gcc).path;
    assert_problems(&report(doctor(&program).env("AT_START", "fail")), &[("program-failed", "no licence")]);
    let stuck =
        report(omprun_with(&["--doctor", "--json", "--doctor-timeout", "2"]).arg(program).env("AT_START", "hang"));
    assert_problems(&stuck, &[("no-parallel-region", "2 s")]);
    assert_eq!(stuck["program"]["trial"], "timed-out");
}

#[test]
fn a_disabled_tool_is_named() {
    for toolchain in [Toolchain::Gcc, Toolchain::Clang] {
        let report = report(doctor(&team(toolchain).path).env("OMP_TOOL", "disabled"));
        assert_problems(&report, &[("tool-disabled", "OMP_TOOL")]);
        assert_eq!(report["processes"][0]["tool_initialized"], false);
    }
}

#[test]
fn missing_debug_information_is_named() {
    for (flag, phrase) in [("-g0", "no debug information"), ("-s", "stripped")] {
        let program = Source::new("launch/team.c").flags(&[flag]).build(Toolchain::Gcc);
        assert_problems(&report(doctor(&program.path)), &[("no-debug-info", phrase)]);
    }
}

#[test]
fn a_static_program_is_not_started() {
    let program = Source::new("launch/inherit.c").without_openmp().flags(&["-static"]).build(Toolchain::Gcc);
    let report = report(doctor(&program.path));
    assert_problems(&report, &[("static-program", "statically linked")]);
    assert_eq!(report["program"]["trial"], "not-started");
}

#[test]
fn a_static_libgomp_is_found_by_the_doctor_and_the_report() {
    let program = Source::new("launch/team.c").flags(&["-l:libgomp.a", "-Wl,--as-needed"]).build(Toolchain::Gcc);
    assert_problems(&report(doctor(&program.path)), &[("static-runtime", "libgomp is linked statically")]);
    assert!(program.job().profile().warnings().contains("libgomp is linked statically"));
}

#[test]
fn a_tool_in_the_program_runs_instead_of_ours() {
    let program = Source::new("launch/team.c").after("launch/other_tool.c").build(Toolchain::Clang);
    assert!(program.job().profile().outcome.stdout.contains("the other tool runs"));
    assert_problems(&report(doctor(&program.path)), &[("other-tool-ran", "team ran instead")]);
}

#[test]
fn our_tool_runs_instead_of_one_in_omp_tool_libraries() {
    let tool = Source::new("launch/other_tool.c").shared().build(Toolchain::Clang).path;
    let report = report(doctor(&team(Toolchain::Clang).path).env("OMP_TOOL_LIBRARIES", tool));
    assert_problems(&report, &[("other-tool-displaced", "libother_tool.so did not")]);
}

#[test]
fn an_offloading_programs_devices_are_listed_as_openmp_numbers_them() {
    let libomp = report(doctor(&team(Toolchain::Clang).path))["processes"][0]["runtimes"][0]["path"].clone();
    let beside_libomp = format!("-Wl,-rpath,{}", Path::new(libomp.as_str().unwrap()).parent().unwrap().display());
    let source = Source::new("launch/offload.c").flags(&[omprun_tests::processor::OFFLOAD_TO_HOST, &beside_libomp]);
    let program = source.build(Toolchain::Clang).path;
    assert_problems(&report(doctor(&program)), &[]);
    let job = doctor_run(&program);

    let on_devices = report(job.clone());
    assert_problems(&on_devices, &[("no-device-time", "no device tracing")]);
    assert_eq!(on_devices["processes"][0]["openmp_devices"][0]["number"], 0);
    assert_eq!(on_devices["processes"][0]["runtimes"].as_array().unwrap().len(), 1);
    assert_problems(&report(job.env("OMP_TARGET_OFFLOAD", "disabled")), &[("host-fallback", "ran on the host")]);
}

#[test]
fn too_little_locked_memory_for_perf_clocks_is_said() {
    let limited = |bytes: u32| omprun_with(&["--doctor"]).under(&["prlimit", &format!("--memlock={bytes}")]);
    assert_eq!(report(limited(64 << 10).arg("--json"))["machine"]["perf"]["clocks_per_process"], 0);
    assert!(succeeds(limited(64 << 10)).stdout.contains("ulimit -l leaves a perf clock for 0 of"));
    assert!(!succeeds(limited(8 << 20).under(&["taskset", "-c", "0"])).stdout.contains("ulimit -l"));
}
