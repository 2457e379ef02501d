//! The gate judges the time that the user waits for, whatever the program's threads and processes do with it.

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;

use omprun_tests::{Job, omprun, scratch};
use serde_json::Value;

use crate::{analyze, check, functions, machine, regression, repeated, result, result_of_any, script, shapes, succeed};

fn number(value: &Value) -> f64 {
    value.as_f64().expect("a number")
}

fn cost(result: &Value, function: &str) -> f64 {
    functions(result).find(|it| it["function"] == function).map_or(0.0, |it| number(&it["new_s"]))
}

/// The run's costs, which must add up to its elapsed time. That in turn must fit the time that the command took.
#[track_caller]
fn costs_of(job: Job, folder: &Path, launcher_s: f64) -> Value {
    let outcome = job.env("OMP_WAIT_POLICY", "passive").bare();
    assert!(outcome.status.success(), "{outcome:#?}");
    let found = result(analyze("diff").arg(folder).arg(folder), 0);
    let side = &found["comparison"]["new"];
    let (elapsed, parts) = (number(&side["elapsed_s"]), functions(&found).map(|it| number(&it["new_s"])).sum::<f64>());
    assert!((parts + number(&side["preempted_s"]) - elapsed).abs() < 1e-6, "{found:#}");
    let waited = outcome.wall.as_secs_f64();
    assert!(elapsed <= waited && elapsed >= waited * 0.7 - launcher_s, "{waited} s: {found:#}");
    found
}

#[test]
fn costs_add_up_and_go_to_the_code_that_is_waited_for() {
    let _machine = machine();
    for (shape, threads) in [("in_turn", "2"), ("pthreads", "1"), ("children", "2"), ("team", "1"), ("team", "7")] {
        let folder = scratch();
        let job = Job::new(omprun()).arg("-o").arg(folder.path()).arg(shapes()).args(&[shape, "200"]);
        let found = costs_of(job.env("OMP_NUM_THREADS", threads), folder.path(), 0.1);
        // Seven threads wait for a CPU in the region as such.
        let half = cost(&found, "half") + if threads == "7" { cost(&found, "main") } else { 0.0 };
        assert!(half > 0.6 * number(&found["comparison"]["new"]["cost_s"]), "{shape}: {found:#}");
    }
}

#[test]
fn the_costs_of_ranks_add_up() {
    let _machine = machine();
    let (place, program) = (scratch(), shapes());
    let rank = script(
        place.path().join("rank"),
        &format!("exec {} team $((100 + 300 * OMPI_COMM_WORLD_RANK))", program.display()),
    );
    let folder = place.path().join("run");
    let job = Job::open_mpi(2).arg(omprun()).arg("-o").arg(&folder).arg(rank).env("OMP_NUM_THREADS", "1");
    let found = costs_of(job, &folder, f64::INFINITY);
    assert!(cost(&found, "half") > 0.3 && number(&found["comparison"]["new"]["elapsed_s"]) > 0.44, "{found:#}");
}

#[test]
#[ignore = "slow"]
fn a_scripts_own_time_counts() {
    let _machine = machine();
    let place = scratch();
    let run = format!("{} team 20", shapes().display());
    let old = script(place.path().join("old"), &run);
    for (name, commands) in [("before", format!("sleep 0.5; exec {run}")), ("after", format!("{run}; sleep 0.5"))] {
        let new = script(place.path().join(name), &commands);
        let found = result(analyze("alternate").arg(&old).arg(new).args(&["--repeat", "3"]), 1);
        assert_eq!(found["comparison"]["whole_run"]["cause"], "helpers", "{found:#}");
    }
}

#[test]
#[ignore = "slow"]
fn what_a_programs_threads_take_from_each_other_is_a_cost() {
    let _machine = machine();
    let place = scratch();
    for (job, setting, code, said) in [
        ("steps 10", "OMP_NUM_THREADS=$((32 * $(getconf _NPROCESSORS_ONLN)))", "different-threads", "OMP_NUM_THREADS"),
        ("team 200", "OMP_PROC_BIND=primary", "different-binding", "OMP_PROC_BIND is not set, and then"),
    ] {
        let side = |side, setting| {
            script(place.path().join(side), &format!("sleep 0.1; exec env {setting} {} {job}", shapes().display()))
        };
        let found =
            result(analyze("alternate").arg(side("old", "")).arg(side("new", setting)).args(&["--repeat", "3"]), 1);
        assert_eq!(found["comparison"]["whole_run"]["cause"], "oversubscription", "{found:#}");
        assert!(found["warning_codes"].to_string().contains(code) && found["warnings"].to_string().contains(said));
    }
}

#[test]
#[ignore = "slow"]
fn giving_up_pthreads_fails_and_taking_them_up_passes() {
    let _machine = machine();
    let place = scratch();
    let [parallel, serial] = ["pthreads", "in_turn"]
        .map(|shape| script(place.path().join(shape), &format!("exec {} {shape} 200", shapes().display())));
    let alternate =
        |old, new| analyze("alternate").arg(old).arg(new).args(&["--repeat", "3"]).env("OMP_NUM_THREADS", "1");
    let found = result(alternate(&parallel, &serial), 1);
    assert_eq!(regression(&found, "half")["cause"], "parallelism", "{found:#}");
    let found = result(alternate(&serial, &parallel), 0);
    assert_eq!(found["comparison"]["whole_run"]["direction"], "shrank", "{found:#}");
}

#[test]
#[ignore = "slow"]
fn an_erratic_slowdown_fails_and_its_figures_fit_each_other() {
    let _machine = machine();
    let place = scratch();
    let [old, new] = ["old", "new"].map(|side| place.path().join(side));
    succeed(repeated(&old, "5").arg(shapes()).args(&["team", "60"]));
    for (run, size) in ["240", "360", "260", "720", "300"].into_iter().enumerate() {
        let job = Job::new(omprun()).arg("-o").arg(new.join(format!("run-{run}"))).arg(shapes()).args(&["team", size]);
        succeed(job.env("OMP_WAIT_POLICY", "passive"));
    }
    let found = result(check(&old, &new), 1);
    for it in [&found["comparison"]["whole_run"], regression(&found, "half")] {
        let plain = (number(&it["new_s"]) - number(&it["old_s"])) / number(&found["comparison"]["old"]["cost_s"]);
        assert!((number(&it["change"]) - plain).abs() < 1e-9 && number(&it["low"]) > 0.0, "{found:#}");
    }
}

#[test]
#[ignore = "slow"]
fn other_jobs_neither_fail_unchanged_code_nor_hide_a_slowdown() {
    let _machine = machine();
    let place = scratch();
    let runs = |name: &str, size| {
        succeed(repeated(&place.path().join(name), "3").arg(shapes()).args(&["team", size]));
        place.path().join(name)
    };
    let (quiet, goes_on) = (runs("quiet", "100"), AtomicBool::new(true));
    let [same, slower] = thread::scope(|scope| {
        let cpus = thread::available_parallelism().unwrap().get();
        (0..2 * cpus).for_each(|_| {
            _ = scope.spawn(|| {
                while goes_on.load(Relaxed) {
                    std::hint::spin_loop()
                }
            })
        });
        let made = scope.spawn(|| [runs("same", "100"), runs("slower", "170")]).join();
        goes_on.store(false, Relaxed);
        made.unwrap()
    });
    let found = result(check(&quiet, &same), 3);
    assert!(found["warning_codes"].to_string().contains("busy-machine"), "{found:#}");
    assert!(number(&found["comparison"]["new"]["preempted_s"]) > 0.05, "{found:#}");
    result_of_any(check(&quiet, &slower), &[1, 3]);
    result_of_any(check(&same, &slower), &[1, 3]);
}
