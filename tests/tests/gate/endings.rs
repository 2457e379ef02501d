//! A run that failed proves nothing.

use omprun_tests::{Job, Source, Toolchain, hostile, omprun, scratch};

use crate::{analyze, assert_error, check, machine, repeated, result, result_of_any, script, shapes, succeed};

#[test]
fn a_run_with_an_exit_status_is_an_error_unless_that_is_allowed() {
    let _machine = machine();
    let place = scratch();
    let [good, bad] = ["good", "bad"].map(|name| place.path().join(name));
    succeed(repeated(&good, "1").arg(shapes()).args(&["team", "20"]));
    succeed(repeated(&bad, "2").args(&["--allow-status", "7"]).arg(shapes()).args(&["team", "20"]).env("STATUS", "7"));
    let alternate = analyze("alternate").arg(shapes()).arg(shapes()).args(&["--repeat", "1", "--max-repeat", "1"]);
    let job = ["--", "team", "20"];
    for (command, rest, statuses) in [
        (check(&good, &bad), &[][..], &[0, 1, 3][..]),
        (check(&bad, &good), &[], &[0, 1, 3]),
        (analyze("baseline").arg(&bad), &[], &[0]),
        (alternate.env("STATUS", "7"), &job, &[0, 1, 3]),
    ] {
        assert_error(command.clone().args(rest).bare(), "add --allow-status 7");
        assert_error(command.clone().args(&["--allow-status", "6"]).args(rest).bare(), "add --allow-status 7");
        let allowed = command.args(&["--allow-status", "7"]).args(rest).bare();
        assert!(statuses.contains(&allowed.status.code().unwrap()), "{allowed:#?}");
    }
    assert!(result(analyze("diff").arg(&good).arg(&bad), 0)["warning_codes"].to_string().contains("failed-run"));
}

#[test]
fn a_script_neither_hides_its_programs_status_nor_lends_it_a_helpers() {
    let _machine = machine();
    let place = scratch();
    let run = format!("{} team 20", shapes().display());
    let measured = |commands: String| Job::new(script(place.path().join("job"), &commands)).measure();
    let hidden = measured(format!("STATUS=3 {run} | cat"));
    assert_error(analyze("baseline").arg(hidden.folder()).bare(), "exit status 3");
    let own = measured(format!("{run}; exit 4"));
    assert_error(analyze("baseline").arg(own.folder()).bare(), "exit status 4");
    let killed = measured(format!("{run}; kill -KILL $$"));
    assert_error(analyze("baseline").arg(killed.folder()).bare(), "incomplete");
    let at_once = measured(format!("{run}; {} | cat", shapes().display()));
    assert_error(analyze("baseline").arg(at_once.folder()).bare(), "exit status 2");
    let unmeasured = Source::new("launch/inherit.c").without_openmp().flags(&["-static"]).build(Toolchain::Gcc).path;
    let unseen = measured(format!("{run}; exec {}", unmeasured.display()));
    assert_error(analyze("baseline").arg(unseen.folder()).bare(), "cannot be measured");
    let helper = measured(format!("seq 3000000 | grep -q absent; {run}"));
    result_of_any(check(&helper.folder(), &helper.folder()), &[0, 3]);
}

#[test]
fn one_failing_rank_fails_the_run() {
    let _machine = machine();
    let place = scratch();
    let commands = format!("STATUS=$((5 * OMPI_COMM_WORLD_RANK)) {} team 20; true", shapes().display());
    let folder = place.path().join("run");
    succeed(Job::open_mpi(2).arg(omprun()).arg("-o").arg(&folder).arg(script(place.path().join("rank"), &commands)));
    assert_error(analyze("baseline").arg(folder).bare(), "exit status 5");
}

#[test]
fn every_way_out_records_its_status() {
    let _machine = machine();
    for (ending, status) in [("exit", Some(3)), ("_exit", Some(4)), ("quick_exit", Some(5)), ("abort", None)] {
        let measurement = hostile::job(&format!("ending_{ending}"), Toolchain::Gcc, 4).measure();
        assert_eq!(measurement.profiles()[0].exit_status(), status, "{ending}");
    }
    let ended_early = Source::new("gate/ended_early.c").build(Toolchain::Gcc).job();
    assert_eq!(Vec::from_iter(ended_early.measure().profiles().iter().map(|it| it.exit_status())), [Some(9)]);
    assert_error(analyze("baseline").arg(ended_early.arg("crash").measure().folder()).bare(), "incomplete");
}
