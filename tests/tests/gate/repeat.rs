use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;

use omprun_tests::{Job, Outcome, omprun, scratch};

fn repeat(folder: &Path, script: &str) -> Job {
    Job::new(omprun()).args(&["--repeat", "3", "-o"]).arg(folder).args(&["--", "sh", "-c", script])
}

fn names(folder: &Path) -> Vec<String> {
    let mut names: Vec<_> =
        fs::read_dir(folder).unwrap().map(|it| it.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

#[track_caller]
fn assert_refused(outcome: Outcome, text: &str) {
    assert!(
        outcome.status.code() == Some(125) && outcome.stderr.contains(text) && outcome.stdout.is_empty(),
        "{outcome:#?}"
    );
}

#[test]
fn each_run_gets_a_folder_and_the_whole_input_file() {
    let place = scratch();
    let (folder, input) = (place.path().join("runs"), place.path().join("input"));
    fs::write(&input, "data\n").unwrap();
    let outcome =
        repeat(&folder, "cat").env("INPUT", input).under(&["sh", "-c", "exec \"$@\" <\"$INPUT\"", "sh"]).bare();
    assert_eq!((outcome.status.code(), outcome.stdout.as_str()), (Some(0), "data\ndata\ndata\n"), "{outcome:#?}");
    assert_eq!(names(&folder), ["run-1", "run-2", "run-3"]);
    assert!(names(&folder).iter().all(|run| !names(&folder.join(run)).is_empty()));
    assert_refused(repeat(&folder, "echo started").bare(), "already holds runs");
}

#[test]
fn a_failed_run_is_the_last_and_gives_its_ending() {
    let (first, second) = (scratch(), scratch());
    assert_eq!(repeat(first.path(), "exit 7").bare().status.code(), Some(7));
    assert_eq!(repeat(second.path(), "kill -TERM $$").bare().status.signal(), Some(libc::SIGTERM));
    assert_eq!([names(first.path()), names(second.path())], [["run-1"], ["run-1"]]);
}

#[test]
fn one_rank_of_a_job_is_not_repeated() {
    let place = scratch();
    let rank = repeat(place.path(), "echo started").env("OMPI_COMM_WORLD_RANK", "0").env("OMPI_COMM_WORLD_SIZE", "2");
    assert_refused(rank.bare(), "repeat the whole job");
}
