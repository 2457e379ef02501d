use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;

use omprun_tests::{Job, Outcome, omprun, scratch};

use crate::{analyze, assert_error, machine, script, shapes};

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
    let _machine = machine();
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
    let _machine = machine();
    let (first, second) = (scratch(), scratch());
    assert_eq!(repeat(first.path(), "exit 7").bare().status.code(), Some(7));
    assert_eq!(repeat(second.path(), "kill -TERM $$").bare().status.signal(), Some(libc::SIGTERM));
    assert_eq!([names(first.path()), names(second.path())], [["run-1"], ["run-1"]]);
}

#[test]
fn one_rank_of_a_job_is_not_repeated() {
    let _machine = machine();
    let place = scratch();
    let rank = repeat(place.path(), "echo started").env("OMPI_COMM_WORLD_RANK", "0").env("OMPI_COMM_WORLD_SIZE", "2");
    assert_refused(rank.bare(), "repeat the whole job");
}

/// Runs the job at the end of a shell pipeline, or with a redirection.
fn with_input(job: Job, shell: &str) -> Outcome {
    job.under(&["sh", "-c", shell, "sh"]).bare()
}

#[test]
fn each_run_gets_all_of_a_pipe_however_much_the_earlier_ones_read() {
    let _machine = machine();
    let (first, second) = (scratch(), scratch());
    let outcome = with_input(repeat(first.path(), "wc -l"), "seq 300000 | \"$@\"");
    assert_eq!(outcome.stdout, "300000\n".repeat(3), "{outcome:#?}");
    let reader = "if [ -e seen ]; then tail -n 1; else : >seen; head -n 1; fi";
    let outcome = with_input(repeat(second.path(), reader), "seq 300000 | \"$@\"");
    assert_eq!(outcome.stdout, "1\n300000\n300000\n", "{outcome:#?}");
}

#[test]
fn a_pipe_that_never_ends_holds_up_no_program_that_does() {
    let _machine = machine();
    let (first, second) = (scratch(), scratch());
    assert_eq!(with_input(repeat(first.path(), "head -n 1"), "yes | \"$@\"").stdout, "y\ny\ny\n");
    assert_eq!(with_input(repeat(second.path(), "echo n"), "mkfifo open && \"$@\" <>open").stdout, "n\nn\nn\n");
}

#[test]
fn a_pipe_past_the_limit_reaches_the_first_run_whole_and_starts_no_second() {
    let _machine = machine();
    let place = scratch();
    let outcome = with_input(repeat(place.path(), "wc -c"), "head -c 270000000 /dev/zero | \"$@\"");
    assert_eq!((outcome.status.code(), outcome.stdout.as_str()), (Some(125), "270000000\n"), "{outcome:#?}");
    assert!(outcome.stderr.contains("over 256 MB"), "{outcome:#?}");
}

#[test]
fn alternate_gives_each_run_its_input() {
    let _machine = machine();
    let place = scratch();
    let commands = format!("read size && exec {} team $size", shapes().display());
    let program = script(place.path().join("job"), &commands);
    let job = analyze("alternate").arg(&program).arg(&program).args(&["--repeat", "2", "--max-repeat", "2"]);
    for shell in ["echo 10 | \"$@\"", "echo 10 >input && \"$@\" <input"] {
        let outcome = with_input(job.clone(), shell);
        assert!(outcome.stdout.contains("Compared 2 runs"), "{outcome:#?}");
    }
    assert_error(job.bare(), "failed");
}

#[test]
fn a_pipe_is_left_alone_for_a_program_that_does_not_read_it() {
    let _machine = machine();
    for script in ["sleep 0.1", "exec <&-; sleep 0.1"] {
        let place = scratch();
        assert_eq!(with_input(repeat(place.path(), script), "seq 2 | { \"$@\"; cat; }").stdout, "1\n2\n");
    }
}
