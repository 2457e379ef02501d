//! `omprun -t` keeps every event, in little room and whatever ends the run.

use std::fs;
use std::os::unix::process::ExitStatusExt;

use omprun_format::read::{self, Extent, Profile};
use omprun_format::vocabulary::{NodeKind, Shortage};
use omprun_tests::{Job, Measurement, Source, Toolchain, hostile, ompanalyze, scratch};

const ALWAYS: std::ops::Range<u64> = 0..u64::MAX;

/// Waiting threads sleep, so that a busy machine does not make the run long.
fn scene(toolchain: Toolchain, name: &str, count: usize) -> Job {
    let job = Source::new("timeline/steps.c").build(toolchain).job();
    job.args(&[name, &count.to_string()]).options(&["-t"]).env("OMP_WAIT_POLICY", "passive")
}

fn bytes(measurement: &Measurement) -> Vec<u8> {
    fs::read(&measurement.files()[0]).unwrap()
}

fn with_events(measurement: &Measurement) -> Profile {
    let profile = read::parse(&bytes(measurement), Extent::Whole).unwrap();
    assert!(!profile.timeline.is_damaged);
    profile
}

/// The complete instances of a kind of construct, or the stays in a kind of wait, on all threads.
fn count(profile: &Profile, kind: NodeKind) -> usize {
    let in_thread = |log: &read::timeline::ThreadLog| {
        let is_wanted = |node: u32| profile.nodes[log.nodes[node as usize] as usize].kind == kind;
        match kind.is_construct() {
            true => log.instances(ALWAYS).filter(|it| it.is_complete && is_wanted(it.node)).count(),
            false => log.stays(ALWAYS).filter(|it| is_wanted(it.node)).count(),
        }
    };
    profile.timeline.threads.iter().map(|log| in_thread(log)).sum()
}

#[test]
fn every_instance_is_kept_and_the_stays_add_up_to_the_accounts() {
    for toolchain in [Toolchain::Gcc, Toolchain::Clang] {
        let profile = with_events(&scene(toolchain, "all", 3000).profile());
        assert_eq!(count(&profile, NodeKind::Parallel), 2 * (3000 + 3 + 2 * 10), "{toolchain:?}");
        assert_eq!(count(&profile, NodeKind::Task), 3000, "{toolchain:?}");
        let waits = profile.accounts.iter().filter(|it| profile.nodes[it.node as usize].kind == NodeKind::MutexWait);
        assert_eq!(count(&profile, NodeKind::MutexWait) as u64, waits.map(|it| it.count).sum::<u64>(), "{toolchain:?}");
        for (thread, log) in (0..).zip(&profile.timeline.threads) {
            // By node: the difference, and the number of times that were each rounded to a nanosecond.
            let mut sums = vec![(0_i64, 0); profile.nodes.len()];
            let stays = log.stays(ALWAYS).map(|it| (log.nodes[it.node as usize].into(), (it.end - it.start) as i64));
            let accounts =
                profile.accounts.iter().filter(|it| it.thread == thread).map(|it| (it.node, -(it.time as i64)));
            stays.chain(accounts).for_each(|(node, time)| {
                sums[node as usize] = (sums[node as usize].0 + time, sums[node as usize].1 + 1)
            });
            assert!(sums.iter().all(|(difference, times)| difference.abs() <= 2 * times), "{toolchain:?}: {sums:?}");
        }
    }
}

#[test]
fn an_event_takes_at_most_eight_bytes() {
    // Each of two threads has a part in the region and two barriers.
    for (name, repeats, events) in [("regions", 5000, 6 * 5000), ("tasks", 100_000, 100_000)] {
        let file = &scene(Toolchain::Gcc, name, repeats).profile();
        let [whole, rest] =
            [Extent::Whole, Extent::WithoutEvents].map(|it| read::bytes_of(&file.files()[0], it).unwrap().len());
        assert!(
            (events..=8 * events).contains(&(whole - rest)),
            "{} bytes for {events} events of {name}",
            whole - rest
        );
    }
}

#[test]
fn resident_memory_does_not_grow_with_the_events() {
    let peak = |tasks| {
        // So fast that the timed samples are thinned out on the way, as in a long run.
        let measurement = scene(Toolchain::Gcc, "peak", tasks).options(&["-e", "task-clock@f3000"]).profile();
        let on_disk: u64 = measurement.files().iter().map(|file| file.metadata().unwrap().len()).sum();
        (measurement.outcome.stdout.trim().parse::<u64>().unwrap() << 10, on_disk)
    };
    let ((short, _), (long, on_disk)) = (peak(1_500_000), peak(12_000_000));
    assert!(on_disk > 12_000_000 && long < short + 6_000_000, "{short}, then {long} bytes for {on_disk} on disk");
}

#[test]
fn a_kill_loses_no_event() {
    for toolchain in [Toolchain::Gcc, Toolchain::Clang] {
        let measurement = scene(toolchain, "killed", 5000).measure();
        assert_eq!(measurement.outcome.status.signal(), Some(libc::SIGKILL));
        let profile = with_events(&measurement);
        assert_eq!((count(&profile, NodeKind::Parallel), profile.summed), (2 * 5000, None), "{toolchain:?}");
        assert_eq!(measurement.profiles(), [Profile { timeline: Default::default(), ..profile }]);
    }
}

#[test]
#[ignore = "slow"]
fn without_shared_mappings_a_kill_loses_only_the_last_second() {
    let filter = hostile::source("no_shared_mappings.c").without_openmp().build(Toolchain::Gcc);
    let job = scene(Toolchain::Gcc, "killed", 5000).arg("late").under(&[filter.path.to_str().unwrap()]);
    assert_eq!(count(&with_events(&job.measure()), NodeKind::Parallel), 2 * 5000);
}

/// The totals are whole, the events end, and the report says when. Gives the events' bytes and the warning's cure.
#[track_caller]
fn assert_summed(job: Job, tasks: u64, cause: Shortage) -> (u64, String) {
    let measurement = job.profile();
    let (profile, report) = (with_events(&measurement), measurement.report());
    let summed = profile.summed.unwrap();
    assert_eq!((summed.cause, profile.timeline.threads[0].summed_from), (cause, Some(summed.from)));
    let accounts = profile.accounts.iter().filter(|it| profile.nodes[it.node as usize].kind == NodeKind::Task);
    assert_eq!(accounts.map(|it| it.count).sum::<u64>(), tasks);
    assert!((50_000..tasks as usize).contains(&count(&profile, NodeKind::Task)));
    assert_eq!(profile.spans.last().unwrap().end, profile.process.end);
    assert!(report["complete"] == true && measurement.outcome.stderr.is_empty(), "{report}");
    let position = report["warning_codes"].as_array().unwrap().iter().position(|code| code == "timeline-summed");
    let warning = &report["warnings"][position.unwrap()];
    assert!(warning.to_string().contains(&format!("summed from {:.3} s on", summed.from as f64 / 1e9)), "{warning}");
    (bytes(&measurement).len() as u64, warning.to_string())
}

#[test]
fn past_the_limit_the_timeline_is_summed_and_the_report_says_from_when() {
    let job = scene(Toolchain::Gcc, "tasks-alone", 1_000_000);
    let (size, warning) = assert_summed(job.clone().options(&["--timeline-limit", "1"]), 1_000_000, Shortage::Limit);
    assert!(
        size < 1_500_000 && warning.contains("limit of 1 MB") && warning.contains("--timeline-limit"),
        "{size}: {warning}"
    );
    assert_eq!(with_events(&job.options(&["--timeline-limit", "10"]).profile()).summed, None);
}

#[test]
fn events_leave_the_totals_their_room_under_limits() {
    let job = scene(Toolchain::Gcc, "tasks-alone", 2_000_000);
    // The first run may have to unpack the library, which a limit would forbid.
    scene(Toolchain::Gcc, "tasks-alone", 1).profile();
    for limit in ["--fsize=3000000", "--as=400000000"] {
        let (_, warning) = assert_summed(job.clone().under(&["prlimit", limit]), 2_000_000, Shortage::Room);
        assert!(warning.contains("ulimit"), "{warning}");
    }
}

#[test]
fn a_wrong_limit_is_refused_with_the_right_ones() {
    for limit in ["0", "801", "1G", "-1"] {
        let outcome = Job::new("true").options(&["-t", "--timeline-limit", limit]).measure().outcome;
        assert!(outcome.status.code() == Some(125) && outcome.stderr.contains("from 1 to 800"), "{outcome:?}");
    }
    let outcome = Job::new("true").options(&["--timeline-limit", "5"]).measure().outcome;
    assert!(outcome.status.code() == Some(125) && outcome.stderr.contains("--timeline"), "{outcome:?}");
}

#[test]
fn a_merged_result_keeps_the_events() {
    let (measurement, parent) = (scene(Toolchain::Gcc, "all", 3000).profile(), scratch());
    let merged = parent.path().join("merged");
    measurement.view("merge", &["-o", merged.to_str().unwrap()]);
    let [direct, through_merge] = [measurement.folder(), merged].map(|folder| {
        let trace = parent.path().join("trace");
        let export = Job::new(ompanalyze()).args(&["export", "--format", "perfetto", "-o"]).arg(&trace).arg(folder);
        assert!(export.bare().status.success());
        fs::read(trace).unwrap()
    });
    assert!(direct == through_merge && direct.windows(10).filter(|it| it == b"<omp task>").count() == 3000);
}

#[test]
fn a_file_that_is_cut_short_in_its_events_keeps_its_totals() {
    let measurement = scene(Toolchain::Gcc, "tasks", 100_000).profile();
    let (report, whole) = (measurement.report(), bytes(&measurement));
    fs::write(&measurement.files()[0], &whole[..whole.len() - 40_000]).unwrap();
    assert_eq!(measurement.report(), report);
    let export = Job::new(ompanalyze()).args(&["export", "--format", "perfetto", "-o", "/dev/null"]);
    let outcome = export.arg(measurement.folder()).bare();
    assert!(outcome.status.success() && outcome.stderr.contains("lacks events"), "{outcome:?}");
}
