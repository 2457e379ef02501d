use omprun_format::read::Profile;

use crate::script::{Run, Thread, begin_region, end_region, path};

fn sample_in(thread: &mut Thread, function: &str, samples: usize) {
    thread.call(function);
    (0..samples).for_each(|_| thread.sample(4));
    thread.back(1);
}

fn pass_barrier(threads: &mut [Thread], function: &str) {
    threads.iter_mut().for_each(|thread| thread.call(function).begin_barrier());
    threads.iter_mut().for_each(|thread| thread.back(1).events.end_barrier());
}

/// Each as the thread, the sampled function, the barrier's last frames and the count.
fn links(profile: &Profile) -> Vec<(u64, String, String, u64)> {
    let below_region = |node| path(profile, node).split_once(");").unwrap().1.to_owned();
    let records = profile.interval_samples.iter();
    let mut links =
        Vec::from_iter(records.map(|it| (it.thread, below_region(it.node), below_region(it.barrier), it.count)));
    links.sort();
    links
}

#[test]
fn a_sample_belongs_to_the_barrier_that_its_thread_reaches_next() {
    let run = Run::new();
    let mut threads = run.threads(2);
    let team = begin_region(&mut threads, "solve");
    for _ in 0..3 {
        sample_in(&mut threads[0], "product", 2);
        sample_in(&mut threads[1], "product", 1);
        pass_barrier(&mut threads, "first");
        sample_in(&mut threads[1], "dot", 1);
        pass_barrier(&mut threads, "second");
    }
    sample_in(&mut threads[0], "dot", 1);
    end_region(&mut threads, team);
    let expected = [
        (0, "body;dot", "barrier", 1),
        (0, "body;product", "body;first;barrier", 6),
        (1, "body;dot", "body;second;barrier", 3),
        (1, "body;product", "body;first;barrier", 3),
    ];
    assert_eq!(links(&run.exit()), expected.map(|(thread, at, barrier, n)| (thread, at.into(), barrier.into(), n)));
}

#[test]
fn a_regions_only_interval_takes_no_records() {
    let run = Run::new();
    let mut threads = run.threads(2);
    let team = begin_region(&mut threads, "solve");
    sample_in(&mut threads[1], "product", 1);
    end_region(&mut threads, team);
    let team = begin_region(&mut threads, "solve");
    pass_barrier(&mut threads, "first");
    end_region(&mut threads, team);
    assert_eq!(links(&run.exit()), []);
}

#[test]
fn samples_in_a_team_of_one_belong_to_the_team_around_it() {
    let run = Run::new();
    let mut threads = run.threads(2);
    let outer = begin_region(&mut threads, "tiles");
    let inner = begin_region(&mut threads[1..], "kernel");
    sample_in(&mut threads[1], "product", 2);
    pass_barrier(&mut threads[1..], "inner");
    end_region(&mut threads[1..], inner);
    pass_barrier(&mut threads, "first");
    end_region(&mut threads, outer);
    let [(1, _, barrier, 2)] = &links(&run.exit())[..] else { panic!() };
    assert_eq!(barrier, "body;first;barrier");
}

#[test]
fn a_region_keeps_its_smallest_team_and_when_it_ran() {
    let run = Run::new();
    let mut threads = run.threads(3);
    for (start, size) in [(100, 3), (200, 2), (300, 3)] {
        run.at(start);
        let team = begin_region(&mut threads[..size], "solve");
        run.at(start + 50);
        end_region(&mut threads[..size], team);
    }
    let [region] = run.exit().regions[..] else { panic!() };
    assert_eq!((region.smallest_team, region.largest_team, region.last_end - region.first_start), (2, 3, 250));
}

#[test]
fn teammates_that_meet_at_different_calls_make_them_one_barrier() {
    let run = Run::new();
    let mut threads = run.threads(2);
    let team = begin_region(&mut threads, "solve");
    pass_barrier(&mut threads, "first");
    threads[0].call("after").begin_barrier();
    threads[1].call("past").begin_barrier();
    threads.iter_mut().for_each(|thread| thread.back(1).events.end_barrier());
    end_region(&mut threads, team);
    let profile = run.exit();
    let [met] = profile.same_barriers[..] else { panic!("{:?}", profile.same_barriers) };
    assert!(path(&profile, met.node).contains("after") && path(&profile, met.other).contains("past"));
}
