//! Intel's real compilers and offload runtimes: over a stand-in for Level Zero, whose kernels take 20 ms and whose copies
//! take 2 ms, and on the CPU through OpenCL.

use std::env::join_paths;
use std::os::unix::fs::symlink;
use std::path::PathBuf;

use omprun_format::vocabulary::Loss;
use omprun_tests::{Job, Measurement, Program, Source, Tolerance, Toolchain, omprun, runtimes, scratch};
use serde_json::json;
use tempfile::TempDir;

use crate::doubles::library;
use crate::{all_losses, assert_exactly, gpu_view, rows};

/// For the first operation of a busy stretch, which also has the time that it took to submit.
const SUBMISSIONS: Tolerance = Tolerance { milliseconds: 15.0, fraction: 0.02 };
const KERNELS: [(&str, u64); 3] = [
    ("in_turn;<omp target> @in_turn", 3),
    ("<omp parallel> @region;side_by_side;<omp target> @side_by_side", 10),
    ("deferred;<omp target> @nowait", 4),
];

fn build(compiler: &str, source: &str) -> Program {
    let compiler = runtimes(compiler).join("bin").join(compiler);
    let source = Source::new(format!("gpu/intel/{source}")).compiled_by(&compiler.to_string_lossy()).without_openmp();
    source.flags(&["-fiopenmp", "-fopenmp-targets=spir64", "-fno-inline"]).build(Toolchain::Gcc)
}

struct LevelZero(TempDir);

impl LevelZero {
    fn new() -> Self {
        let header = format!("-isystem{}", runtimes("level-zero").display());
        let (driver, folder) = (library("intel/level_zero.c", &[&header, "-Wl,-soname,libze_loader.so.1"]), scratch());
        for name in ["libze_loader.so", "libze_loader.so.1"] {
            symlink(&driver, folder.path().join(name)).expect("the link");
        }
        Self(folder)
    }

    /// With the runtime in these folders.
    fn below(&self, job: Job, libraries: &[PathBuf]) -> Job {
        let path = join_paths(libraries.iter().map(PathBuf::as_path).chain([self.0.path()])).expect("a search path");
        job.env("LD_LIBRARY_PATH", path).env("LIBOMPTARGET_PLUGIN", "level0").env("OMP_TARGET_OFFLOAD", "mandatory")
    }
}

fn libraries(compiler: &str) -> PathBuf {
    runtimes(compiler).join("lib")
}

/// Below `main` there must be only the program's own functions and our marks, in every metric.
#[track_caller]
fn assert_no_runtime_frames(measurement: &Measurement, own: &[&str]) {
    for metric in ["time", "kernel-count", "copyin-bytes", "gpu-idle-blame"] {
        let folded = measurement.folded(metric);
        for (path, _) in &folded.paths {
            let below_main = path.split(';').skip_while(|frame| *frame != "main").skip(1);
            // The leaves of the program's own work, and the dynamic loader's binding of a first call.
            let is_own_work = |frame: &str| {
                ["burn", "<generated code>", "calloc", "_dl_", "__intel_", "for_"]
                    .iter()
                    .any(|it| frame.starts_with(it))
            };
            let mut frames = below_main.take_while(|frame| !is_own_work(frame));
            let is_ours =
                |frame: &str| frame.starts_with('<') && !frame.contains(".cpp") && !frame.starts_with("<omp task> ");
            assert!(frames.all(|frame| own.contains(&frame) || is_ours(frame)), "{metric}: {path}");
            assert!(!path.contains("Intel::") && !path.contains("scalable_"), "{metric}: {path}");
        }
    }
}

#[track_caller]
fn assert_counts_and_bytes(measurement: &Measurement, program: &Program) {
    assert_exactly(&measurement.folded("kernel-count"), program, &KERNELS);
    let inward = [("in_turn", 3 << 20), ("deferred;<omp target> @enter", 3000), ("by_routine", 700)];
    assert_exactly(&measurement.folded("copyin-bytes"), program, &inward);
    let outward = [("in_turn", 3 << 20), ("deferred;<omp target> @update", 500), ("deferred;<omp target> @exit", 3000)];
    assert_exactly(&measurement.folded("copyout-bytes"), program, &outward);
    let rows = rows(measurement);
    let row = |bytes: u64| {
        rows.iter().find(|row| row["bytes"] == bytes).map(|row| json!([row["operation"], row["construct"]]))
    };
    assert_eq!([row(70), row(500)], [Some(json!(["copy", null])), Some(json!(["copyout", "target update"]))]);
    measurement.folded("cpu").assert_time("<program root>;main;burn", 200.0, Tolerance::STRETCHES);
    assert_no_runtime_frames(measurement, &["in_turn", "side_by_side", "deferred", "by_routine"]);
}

#[test]
#[ignore = "slow"]
fn level_zeros_kernels_have_their_device_time_without_their_queueing() {
    let (program, driver) = (build("icx", "kernels.c"), LevelZero::new());
    let job = |compiler| driver.below(program.job(), &[libraries(compiler)]);
    for job in [job("icx"), job("ifx").env("LIBOMPTARGET_LEVEL_ZERO_COMMAND_MODE", "async")] {
        let measurement = job.options(&["-t"]).profile();
        assert_counts_and_bytes(&measurement, &program);
        let times = measurement.folded("kernel-time");
        for (path, count) in KERNELS {
            times.assert_time(&program.resolve(&format!("*;main;{path}")), 20.0 * count as f64, SUBMISSIONS);
        }
        measurement.folded("copy-time").assert_time("*", 20.0, SUBMISSIONS);
        let busy_ms = 1e3 * gpu_view(&measurement)["devices"][0]["busy_s"].as_f64().expect("a busy time");
        assert!(SUBMISSIONS.allows(busy_ms, 360.0), "{busy_ms}");
        measurement.folded("gpu-idle-blame").assert_time("*;main;burn", 200.0, Tolerance::STRETCHES);
        assert_eq!(all_losses(&measurement), [(Loss::GpuRecordMissing, 1)], "the copy between devices has no record");
    }
}

#[test]
#[ignore = "slow"]
fn ifx_has_its_lines_and_times_and_the_missing_ends_of_2026_are_explained() {
    let (program, driver) = (build("ifx", "kernels.f90"), LevelZero::new());
    let measurement = driver.below(program.job(), &[libraries("ifx")]).profile();
    let kernels =
        [("kernels;steps::in_turn;<omp target> @in_turn", 3), ("kernels;steps::deferred;<omp target> @nowait", 1)];
    assert_exactly(&measurement.folded("kernel-count"), &program, &kernels);
    measurement.folded("kernel-time").assert_time("*;steps::in_turn", 60.0, SUBMISSIONS);
    assert_no_runtime_frames(&measurement, &["kernels", "steps::in_turn", "steps::deferred"]);
    assert_eq!(all_losses(&measurement), [(Loss::GpuRecordInvalid, 2)]);
    assert!(measurement.warnings().contains("command_mode=async"), "{}", measurement.warnings());
}

#[test]
#[ignore = "slow"]
fn a_runtime_before_2025_2_keeps_the_hosts_times_and_is_named() {
    let (program, driver) = (build("icx", "kernels.c"), LevelZero::new());
    let old = [runtimes("intel-2025.1"), libraries("icx")];
    let measurement = driver.below(program.job(), &old).profile();
    assert_counts_and_bytes(&measurement, &program);
    assert!(rows(&measurement).iter().all(|row| row["device_s"].is_null() && row["host_s"].is_number()));
    assert!(measurement.warnings().contains("use oneapi 2025.2"), "{}", measurement.warnings());

    let doctor = |libraries: &[PathBuf]| {
        driver.below(Job::new(omprun()).args(&["--doctor", "--"]).arg(&program.path), libraries).bare().stdout
    };
    assert!(doctor(&old).contains("use oneAPI 2025.2"), "{}", doctor(&old));
    assert!(!doctor(&old[1..]).contains("use oneAPI 2025.2"), "{}", doctor(&old[1..]));
}

#[test]
#[ignore = "slow"]
fn on_the_opencl_cpu_device_counts_and_bytes_are_exact() {
    let program = build("icx", "kernels.c");
    let job = program.job().env("LD_LIBRARY_PATH", libraries("icx")).env("OMP_TARGET_OFFLOAD", "mandatory");
    let job = job.env("LIBOMPTARGET_PLUGIN", "opencl").env("LIBOMPTARGET_DEVICETYPE", "cpu");
    let measurement = job.env("OCL_ICD_VENDORS", runtimes("icx").join("etc/OpenCL/vendors")).arg("computes").profile();
    assert_counts_and_bytes(&measurement, &program);
    assert!(measurement.warnings().contains("no device tracing in the plugin"), "{}", measurement.warnings());
}
