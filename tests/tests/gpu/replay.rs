//! Plays back CUPTI records as `scripts/gpu-check` saves them, and checks that script's offload program.

use std::fs;
use std::path::Path;

use omprun_tests::{Measurement, Source, Toolchain, repository, scratch};

use crate::doubles::{CUDA_13, Machine, cuda_headers, cupti, library};
use crate::{losses, offloading};

/// Each line is a metric, its value, and perhaps the start of a frame under which it lies.
fn assert_answers(measurement: &Measurement, answers: &str) {
    assert!(answers.contains("kernel-count"), "{answers}");
    for answer in answers.lines() {
        let words: Vec<_> = answer.splitn(3, ' ').collect();
        let (folded, expected) = (measurement.folded(words[0]), words[1].parse::<u64>().expect("a number"));
        let measured = folded.sum_where(|path| words.get(2).is_none_or(|frame| path.contains(&format!(";{frame}"))));
        let slack = if words[0] == "kernel-time" { expected / 20 } else { 0 };
        assert!(measured.abs_diff(expected) <= slack, "{answer}, not {measured}, in\n{folded}");
    }
    assert_eq!(losses(measurement), [0; 3]);
}

/// A replay has no calling contexts, so only the totals apply.
fn assert_replays(machine: &Machine, records: &Path, answers: &str) {
    let program = machine.source("replay.c").build(Toolchain::Gcc);
    let totals: Vec<_> = answers.lines().filter(|line| line.split(' ').count() == 2).collect();
    assert_answers(&machine.job(&program).arg(records).profile(), &totals.join("\n"));
}

#[test]
fn saved_records_give_their_programs_answers() {
    let (machine, folder) = (Machine::new(CUDA_13), scratch());
    let recorder = library("hardware/recorder.c", &[&cuda_headers(13), &cupti(13).to_string_lossy()]);
    let records = folder.path().join("double.cupti");
    let job = machine.scene("regions").1.env("CUDA_INJECTION64_PATH", recorder).env("SAVE_CUPTI_TO", &records);
    let outcome = job.env("LD_LIBRARY_PATH", machine.toolkit.path().join("extras/CUPTI/lib64")).bare();
    assert!(outcome.status.success(), "{outcome:#?}");
    assert_replays(&machine, &records, &outcome.stdout);

    for entry in fs::read_dir(repository().join("tests/programs/gpu/hardware")).expect("the folder") {
        let path = entry.expect("an entry").path();
        if path.extension() == Some("cupti".as_ref()) {
            assert_replays(&machine, &path, &fs::read_to_string(path.with_extension("answers")).expect("its answers"));
        }
    }
}

#[test]
fn the_hardware_checks_offload_answers_hold_on_host_devices() {
    let measurement = offloading(Source::new("gpu/hardware/offload.c")).job().profile();
    assert_answers(&measurement, &measurement.outcome.stdout);
}
