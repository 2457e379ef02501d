use omprun_format::vocabulary::MutexKind;

use crate::script::{Run, Thread, assert_accounts, assert_paths, begin_region, by_path, end_region};

const REGION: &str = "main;parallel(solve)";
const WAIT: &str = "main;parallel(solve);body;insert;mutex";

fn finds_taken(thread: &mut Thread) -> bool {
    thread.events.begin_library_wait(thread.stack.top(), MutexKind::Mutex, 0x40)
}

#[test]
fn a_wait_has_its_account_its_samples_and_its_blame_and_is_no_imbalance() {
    let run = Run::new();
    let mut threads = run.threads(2);
    let team = begin_region(&mut threads, "solve");
    run.at(1000);
    assert!(finds_taken(threads[1].call("insert")));
    threads[1].call("_ours").sample(7);
    run.at(5000);
    threads[1].back(2).events.end_library_wait();
    run.at(6000);
    end_region(&mut threads, team);

    let profile = run.exit();
    assert_accounts(&profile, 1, &[(REGION, 2000), (WAIT, 4000)]);
    assert_paths(by_path(&profile, profile.mutex_blame.iter().map(|it| (it.node, it.time))), &[(WAIT, 4000)]);
    assert_paths(by_path(&profile, profile.samples.iter().map(|it| (it.node, it.cpu_ns))), &[(WAIT, 7)]);
    assert_eq!(profile.barriers.iter().map(|it| it.uneven).sum::<u64>(), 0);
}

#[test]
fn locks_outside_constructs_and_the_runtimes_own_are_no_waits() {
    let run = Run::new();
    let mut threads = run.threads(2);
    assert!(!finds_taken(&mut threads[0]));
    begin_region(&mut threads, "solve");
    assert!(!finds_taken(threads[0].call("_resume")));
    threads[1].begin_barrier();
    assert!(!finds_taken(threads[1].call("malloc")));
}

#[test]
fn a_wait_that_is_jumped_out_of_is_forgotten_and_one_that_ends_its_thread_counts() {
    let run = Run::new();
    let mut threads = run.threads(2);
    begin_region(&mut threads, "solve");
    threads.iter_mut().for_each(|thread| assert!(finds_taken(thread.call("insert"))));
    run.at(3000);
    threads[0].back(1).sample(7);
    threads[1].events.end_life();

    let profile = run.killed();
    assert_accounts(&profile, 0, &[(REGION, 3000)]);
    assert_accounts(&profile, 1, &[(WAIT, 3000)]);
}
