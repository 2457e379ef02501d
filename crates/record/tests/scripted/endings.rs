use omprun_format::vocabulary::Loss;

use crate::script::{Run, START, Thread, assert_accounts, begin_region, end_region, life};

const REGION: &str = "main;parallel(solve)";

/// After each step, the worker's time since the step before is in the account that is named with it.
#[test]
fn a_kill_at_every_step() {
    let run = Run::new();
    let mut threads = run.threads(2);
    let team = begin_region(&mut threads, "solve");
    let job = threads[0].create_task("job");
    let (barrier, task) = (format!("{REGION};body;barrier"), format!("{REGION};body;task(job)"));
    type Step<'a> = &'a dyn Fn(&mut [Thread]);
    let steps: [(Step, &str); 8] = [
        (&|it| it[1].begin_barrier(), &barrier),
        (&|it| it[1].begin_task(1, job), &task),
        (&|it| it[1].end_task(1, true), &barrier),
        (&|it| it[0].begin_barrier(), &barrier),
        (&|it| it.iter_mut().for_each(|thread| thread.events.end_barrier()), REGION),
        (&|it| it.iter_mut().for_each(Thread::end_body), &format!("{REGION};barrier")),
        (&|it| it[0].join(team), "idle"),
        (&|it| it[1].events.end_worker(), "idle"),
    ];
    let mut expected = std::collections::BTreeMap::new();
    for (step, account) in steps {
        step(&mut threads);
        run.at(run.time() + 1000);
        threads[0].sample(1);
        *expected.entry(account).or_default() += 1000;

        let profile = run.killed();
        assert_eq!((profile.process.end, life(&profile, 0)), (START + run.time(), run.time()));
        assert_accounts(&profile, 1, &Vec::from_iter(expected.clone()));
    }
}

#[test]
fn a_kill_during_a_wait_for_a_lock() {
    let run = Run::new();
    let mut threads = run.threads(2);
    begin_region(&mut threads, "solve");
    run.at(300);
    threads[1].begin_lock_wait(1);
    run.at(5000);
    threads[0].sample(1);
    assert_accounts(&run.killed(), 1, &[(REGION, 300), (&format!("{REGION};mutex"), 4700)]);
}

#[test]
fn a_worker_that_ends_before_its_release_says_so() {
    let run = Run::new();
    let mut threads = run.threads(2);
    let team = begin_region(&mut threads, "solve");
    threads.iter_mut().for_each(Thread::end_body);
    let instance = threads[1].events.end_life().expect("the instance that it was in");
    assert!(!threads[1].records.was_released_from(instance));
    threads[0].join(team);
    assert!(threads[1].records.was_released_from(instance));
}

#[test]
fn threads_that_follow_one_another_share_their_records() {
    let run = Run::new();
    let mut threads = run.threads(2);
    for start in [0, 1000, 2000] {
        let team = begin_region(&mut threads, "solve");
        run.at(start + 100);
        end_region(&mut threads, team);
        run.at(start + 130);
        assert_eq!(threads[1].events.end_life(), None);
        run.at(start + 1000);
        threads[1].events.begin_life(false);
    }
    let profile = run.exit();
    assert_accounts(&profile, 1, &[(REGION, 300), ("idle", 90)]);
    assert_eq!(profile.threads[1].lives, 4);
}

#[test]
fn a_full_journal_is_counted_and_stays_readable() {
    let run = Run::with_room(512);
    let mut main = run.thread();
    for number in 0..100 {
        let job = main.create_task(&format!("job{number}"));
        main.begin_task(1, job);
        run.at(number + 1);
        main.end_task(1, true);
    }
    let profile = run.exit();
    assert!(matches!(profile.losses[..], [(Loss::NoRoom, 50..)]), "{:?}", profile.losses);
    assert!((1..=100).contains(&life(&profile, 0)));
}
