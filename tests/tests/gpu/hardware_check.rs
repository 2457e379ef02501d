//! Runs `scripts/gpu-check` on the stand-ins, and plays back the CUPTI records that it saves.

use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;
use std::{env, fs};

use omprun_tests::{Job, Source, Toolchain, ompanalyze, omprun, repository, runtimes};

use crate::doubles::{CUDA_13, Machine, cupti, library};
use crate::{losses, offloading};

/// Each answer is a metric and its value. Those that go on to name a frame do not apply to a replay.
fn assert_replays(machine: &Machine, records: &Path) {
    let measurement = machine.job(&machine.source("replay.c").build(Toolchain::Gcc)).arg(records).profile();
    let answers = fs::read_to_string(records.with_extension("answers")).expect("the answers");
    let totals: Vec<(_, u64)> = answers
        .lines()
        .filter_map(|line| line.split_once(' ').and_then(|(it, n)| Some((it, n.parse().ok()?))))
        .collect();
    assert_eq!(totals.len(), 4, "{answers}");
    for (metric, expected) in totals {
        let folded = measurement.folded(metric);
        let slack = if metric == "kernel-time" { expected / 20 } else { 0 };
        assert!(folded.total().abs_diff(expected) <= slack, "{}: {metric} {expected}\n{folded}", records.display());
    }
    assert_eq!(losses(&measurement), [0; 3]);
}

/// The CUDA program is a scene of the stand-in's, with made-up timings. The offload program is the real one.
fn check_command(machine: &Machine) -> Job {
    let folder = machine.toolkit.path();
    let script = |name: &str, body: &str| {
        fs::write(folder.join(name), format!("#!/bin/sh\n{body}\n")).expect("the script");
        fs::set_permissions(folder.join(name), PermissionsExt::from_mode(0o755)).expect("its mode");
    };
    script("nvidia-smi", "echo stand-in");
    script("nvcc", r#"[ "$1" = --version ] || ln -s "$CUDA_HOME/kernels" kernels"#);
    script("kernels", r#"[ "$1" ] && echo 2000 || exec "$CUDA_HOME/launches" regions"#);
    for (name, original) in [
        ("omprun", omprun()),
        ("ompanalyze", ompanalyze()),
        ("launches", machine.scene("regions").0.path),
        ("offload", offloading(Source::new("gpu/hardware/offload.c")).path),
        ("include", runtimes("cuda-13").join("include")),
        ("libcuda.so.1", library("doubles/cuda.c", &[])),
        ("extras/CUPTI/lib64/libcupti.so", cupti(13)),
    ] {
        symlink(original, folder.join(name)).expect("the link");
    }
    let path = format!("{}:{}", folder.display(), env::var("PATH").expect("PATH"));
    let check = Job::new(repository().join("scripts/gpu-check")).arg(folder);
    check.env("PATH", path).env("CUDA_HOME", folder).env("LD_LIBRARY_PATH", folder)
}

#[test]
fn the_hardware_check_tells_right_from_wrong_and_its_records_replay() {
    let machine = Machine::new(CUDA_13);
    let (check, folder) = (check_command(&machine), machine.toolkit.path());
    let right = check.clone().arg(folder.join("right")).bare();
    assert!(right.status.success() && right.stdout.matches("ok   ").count() == 11, "{right:#?}");
    assert_replays(&machine, &folder.join("right/recorded.cupti"));

    let wrong = check.arg(folder.join("wrong")).env("DOUBLE_REFUSES", "cuptiActivityGetNextRecord:21").bare();
    assert!(wrong.status.code() == Some(1) && wrong.stdout.contains("FAILED   cuda: kernel-count"), "{wrong:#?}");

    for entry in fs::read_dir(repository().join("tests/programs/gpu/hardware")).expect("the folder") {
        let path = entry.expect("an entry").path();
        if path.extension() == Some("cupti".as_ref()) {
            assert_replays(&machine, &path);
        }
    }
}
