use omprun_format::read::Profile;
use omprun_format::vocabulary::Loss;

use crate::script::{Run, Thread, assert_accounts, assert_paths, begin_region, by_path, end_region};

const REGION: &str = "main;parallel(solve)";
const LOCK: u64 = 0x1000;

fn at_lock(function: &str) -> String {
    format!("{REGION};body;{function};mutex")
}

fn blame(profile: &Profile) -> Vec<(String, u64)> {
    by_path(profile, profile.mutex_blame.iter().map(|it| (it.node, it.time)))
}

fn take_at_once(thread: &mut Thread) {
    thread.begin_lock_wait(LOCK);
    thread.end_lock_wait();
}

#[test]
fn each_holder_is_blamed_for_all_who_waited_meanwhile() {
    let run = Run::new();
    let mut threads = run.threads(3);
    begin_region(&mut threads, "solve");
    take_at_once(threads[0].call("long"));
    run.at(1000);
    threads[1].call("short").begin_lock_wait(LOCK);
    run.at(4000);
    threads[2].call("last").begin_lock_wait(LOCK);
    run.at(10_000);
    threads[1].end_lock_wait();
    run.at(12_000);
    threads[2].end_lock_wait();

    let profile = run.exit();
    assert_accounts(&profile, 0, &[(REGION, 12_000)]);
    assert_accounts(&profile, 1, &[(REGION, 3000), (&at_lock("short"), 9000)]);
    assert_accounts(&profile, 2, &[(REGION, 4000), (&at_lock("last"), 8000)]);
    assert_paths(blame(&profile), &[(&at_lock("long"), 9000 + 6000), (&at_lock("short"), 2000)]);
}

#[test]
fn a_queue_of_256_is_blamed_in_full_and_its_barrier_wait_is_the_locks() {
    const HELD: u64 = 1000;
    let run = Run::new();
    let mut threads = run.threads(256);
    let team = begin_region(&mut threads, "solve");
    take_at_once(threads[0].call("update"));
    threads[1..].iter_mut().for_each(|thread| thread.call("update").begin_lock_wait(LOCK));
    for holder in 0..256 {
        run.at(run.time() + HELD);
        threads[holder].back(1).end_body();
        threads.get_mut(holder + 1).map(Thread::end_lock_wait);
    }
    threads[0].join(team);

    let (profile, waited) = (run.exit(), HELD * 255 * 256 / 2);
    assert_paths(blame(&profile), &[(&at_lock("update"), waited)]);
    let barrier = profile.barriers[0];
    assert_eq!((barrier.caused_by_locks, barrier.uneven, barrier.imbalance), (waited, 0, 0));
}

#[test]
fn a_quiet_lock_is_only_counted_and_a_wait_for_it_is_still_timed() {
    let run = Run::new();
    let mut threads = run.threads(2);
    let team = begin_region(&mut threads, "solve");
    threads.iter_mut().for_each(|thread| _ = thread.call("update"));
    (0..100).for_each(|_| threads.iter_mut().for_each(take_at_once));
    let return_address = threads[1].stack.top().return_address;
    assert!(threads[1].events.quiet_lock(return_address, LOCK).is_some());
    threads[1].begin_lock_wait(LOCK);
    run.at(500_000);
    threads[1].end_lock_wait();
    assert!(threads[1].events.quiet_lock(return_address, LOCK).is_none());
    threads.iter_mut().for_each(|thread| _ = thread.back(1));
    end_region(&mut threads, team);

    let profile = run.exit();
    assert_accounts(&profile, 1, &[(&at_lock("update"), 500_000)]);
    assert_eq!(Vec::from_iter(profile.lock_sites.iter().map(|site| site.acquisitions)), [100, 101]);
    assert_eq!(profile.losses, [(Loss::HolderUnknown, 1)]);
}

#[test]
fn an_attempt_that_ends_without_a_word_is_no_wait() {
    let run = Run::new();
    let mut threads = run.threads(3);
    begin_region(&mut threads, "solve");
    take_at_once(threads[0].call("holder"));
    threads[1].call("tester").begin_lock_wait(LOCK);
    // A sample in the user's own code shows that the attempt is over.
    run.at(1000);
    threads[1].sample(1);
    threads[2].call("waiter").begin_lock_wait(LOCK);
    run.at(6000);
    threads[2].end_lock_wait();

    let profile = run.exit();
    assert_accounts(&profile, 1, &[(REGION, 6000)]);
    assert_paths(blame(&profile), &[(&at_lock("holder"), 5000)]);
}
