//! A run is known as a whole.

use omprun_tests::{Job, Source, Toolchain, ompanalyze, omprun, scratch};
use serde_json::{Value, json};

fn report(folder: &std::path::Path, options: &[&str]) -> Value {
    let outcome = Job::new(ompanalyze()).arg(folder).args(&["--format", "json"]).args(options).bare();
    serde_json::from_str(&outcome.stdout).unwrap_or_else(|_| panic!("{outcome:#?}"))
}

fn missing(report: &Value) -> (bool, Value) {
    (report["complete"] == true, report["missing_ranks"].clone())
}

#[test]
fn a_missing_rank_is_named_and_refused() {
    let (place, program) = (scratch(), Source::new("gate/shapes.c").build(Toolchain::Gcc).path);
    let [run, merged] = ["run", "merged"].map(|name| place.path().join(name));
    let job = Job::open_mpi(3).arg(omprun()).arg("-o").arg(&run).arg(program).args(&["team", "20"]);
    assert!(job.env("OMP_WAIT_POLICY", "passive").bare().status.success());
    assert_eq!(missing(&report(&run, &[])), (true, json!([])));
    let file_of = |rank| {
        let files = std::fs::read_dir(&run).unwrap().map(|entry| entry.unwrap().path());
        files.into_iter().find(|file| file.to_str().unwrap().contains(&format!("-r{rank}-"))).unwrap()
    };
    assert_eq!(missing(&report(&file_of(0), &[])), (true, json!([])));

    std::fs::remove_file(file_of(2)).unwrap();
    let merging = Job::new(ompanalyze()).arg("merge").arg(&run).arg("-o").arg(&merged).bare();
    assert!(
        merging.stderr.contains("rank 2 of 3 is missing") && merging.stderr.contains("do not share"),
        "{merging:#?}"
    );
    for folder in [&run, &merged] {
        for options in [&[][..], &["--rank", "0"]] {
            let found = report(folder, options);
            assert_eq!((missing(&found), &found["exit_status"]), ((false, json!([2])), &Value::Null));
        }
        let checked = Job::new(ompanalyze()).args(&["check", "--baseline"]).arg(folder).arg(folder).bare();
        assert!(checked.status.code() == Some(2) && checked.stderr.contains("rank 2 of 3 is missing"), "{checked:#?}");
    }
}

#[test]
fn only_the_ranks_that_were_to_be_measured_can_be_missing() {
    let as_rank = |rank: &str, options: &[&str]| {
        let job = Job::new("true").env("OMPI_COMM_WORLD_RANK", rank).env("OMPI_COMM_WORLD_SIZE", "40");
        job.options(options).profile().report()
    };
    assert_eq!(missing(&as_rank("3", &["--ranks", "3,50"])), (true, json!([])));
    assert_eq!(missing(&as_rank("3", &["--ranks", "1-4,3-5"])), (false, json!([1, 2, 4, 5])));
    assert!(as_rank("3", &[])["warnings"].to_string().contains("ranks 0-2,4-39 of 40 are missing"));
    // These ranks end too soon for a sample.
    assert_eq!(
        missing(
            &Job::open_mpi(3)
                .args(&["sh", "-c", "[ $OMPI_COMM_WORLD_RANK = 1 ] && seq 9999999; true"])
                .profile()
                .report()
        ),
        (true, json!([]))
    );
}

#[test]
fn the_report_says_how_the_program_ended_and_how_it_was_set_up() {
    let job =
        Source::new("gate/shapes.c").build(Toolchain::Gcc).job().args(&["team", "10"]).env("OMP_SCHEDULE", "guided");
    let (good, bad) = (job.profile(), job.env("STATUS", "3").measure());
    assert_eq!([&good.report()["exit_status"], &bad.report()["exit_status"]], [0, 3]);
    assert_eq!(good.report()["settings"], json!({"OMP_NUM_THREADS": "2", "OMP_SCHEDULE": "guided"}));
    let text = bad.view("report", &[]);
    assert!(text.contains("ended with exit status 3") && text.contains("OMP_SCHEDULE=guided"), "{text}");
    assert_eq!(Job::new("sh").args(&["-c", "kill -KILL $$"]).measure().report()["exit_status"], Value::Null);
}
