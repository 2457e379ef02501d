//! When the timeline has each part of the breakdown, and what it sums, in synthetic measurements with a known answer.

use std::fs;
use std::path::{Path, PathBuf};

use omprun_cct::timeline::{ByPart, Mix, StayMixes, ThreadDetails};
use omprun_cct::{Folder, Options, Part};
use omprun_format::blocks::{Change, Step};
use omprun_format::read::Builder;
use omprun_format::record::{Account, Module, Node, Process, Record, Samples, Span, Thread, TimedSample};
use omprun_format::vocabulary::{Ending, NodeKind, Role, Topic, module_flag, process_flag};
use omprun_tests::scratch;

use crate::browser::{Browser, in_each_browser};
use crate::stdout;

const US: u64 = 1000;
const MS: u64 = 1000 * US;
const PERIOD: u64 = 4 * MS;
const ELAPSED: u64 = 3000 * MS;

const ROOT: u64 = 1;
const OWN_CODE: u64 = 2;
/// Its samples are overhead, which only samples tell from work, as they do MPI.
const OVERHEAD: u64 = 3;
const REGIONS: [u64; 2] = [4, 5];

/// One thread, with the time of each account and the time and node of each sample.
fn write(parent: &Path, mut file: Builder, accounts: &[(u64, u64)], samples: &[(u64, u64)]) -> PathBuf {
    let flags = process_flag::LAUNCHED | process_flag::GOMP_ACTIVE | process_flag::TIMELINE;
    let process = Process { pid: 1, flags, ending: Ending::Exit as u64, end: ELAPSED, ..Process::default() };
    file.record(<Process>::KIND, process.to_words()).text(Topic::Command, 0, b"known\0");
    file.record(<Module>::KIND, Module { id: 1, flags: module_flag::PROGRAM, ..Module::default() }.to_words());
    file.text(Topic::ModulePath, 1, b"known").text(Topic::Event, 0, b"cputime@f250");
    for (id, parent, kind, module) in [
        (ROOT, 0, NodeKind::ProgramRoot, 0),
        (OWN_CODE, ROOT, NodeKind::Frame, 1),
        (OVERHEAD, ROOT, NodeKind::Profiler, 0),
        (REGIONS[0], ROOT, NodeKind::Parallel, 1),
        (REGIONS[1], ROOT, NodeKind::Parallel, 1),
    ] {
        file.record(
            <Node>::KIND,
            Node { id, parent, kind: kind as u64, module, address: module * id * 0x1000 }.to_words(),
        );
    }
    let cpu_ns = PERIOD * samples.len() as u64;
    file.record(<Thread>::KIND, Thread { role: Role::Main as u64, lives: 1, cpu_ns, ..Thread::default() }.to_words());
    for &(node, time) in accounts {
        file.record(<Account>::KIND, Account { node, time, count: 1, ..Account::default() }.to_words());
    }
    for &(time, node) in samples {
        file.record(<TimedSample>::KIND, TimedSample { thread: 0, node, time, cpu_ns: PERIOD }.to_words());
        file.record(<Samples>::KIND, Samples { node, count: 1, cpu_ns: PERIOD, ..Samples::default() }.to_words());
    }
    let folder = parent.join("measurement");
    fs::create_dir(&folder).unwrap();
    fs::write(folder.join("1.omprun"), file.packed().unwrap()).unwrap();
    folder
}

/// It checks that the stretches have the breakdown's totals.
fn load(folder: &Path) -> ThreadDetails {
    let options = Options { thread_details: true, ..Options::default() };
    let mut measurement = omprun_cct::load(&Folder::open(folder).unwrap(), &options, |_| ()).unwrap();
    let thread = measurement.processes.remove(0).threads.remove(0);
    let stretches = thread.details.stretches();
    for part in Part::ALL {
        let total: f64 = stretches.iter().map(|it| it.times[part as usize]).sum();
        assert!((total - thread.time.part(part)).abs() < 10.0, "{part:?}: {total} ns in {:?}", thread.time);
    }
    thread.details
}

fn at_work(file: &mut Builder, node: u64, start: u64, end: u64) {
    file.record(<Span>::KIND, Span { node, start, end, working: end - start, ..Span::default() }.to_words());
}

fn change(time: u64, node: u64) -> Change {
    Change { time, node: node as u32, step: Step::Stay }
}

/// Each stay's start, end and shares.
fn stays(details: &ThreadDetails) -> Vec<(u64, u64, ByPart)> {
    let (mixes, mut stays) = (StayMixes::of(details), Vec::new());
    mixes.visit(0..ELAPSED, |stay, mix| match mix {
        Mix::Sampled(position) => stays.push((stay.start, stay.end, mixes.shares[position])),
        Mix::Measured(part) => panic!("the thread never waits, but has {part:?}"),
    });
    stays
}

#[test]
fn a_second_each_of_work_sleep_and_overhead_in_one_account_follow_each_other() {
    let mut file = Builder::default();
    at_work(file.changes(0, &[change(0, ROOT), change(ELAPSED, 0)]), ROOT, 0, ELAPSED);
    let second = |start, node| (1..=250).map(move |sample| (start + sample * PERIOD, node));
    let samples = Vec::from_iter(second(0, OWN_CODE).chain(second(2000 * MS, OVERHEAD)));
    let details = load(&write(scratch().path(), file, &[(ROOT, ELAPSED)], &samples));

    let wide = details
        .stretches()
        .into_iter()
        .map(|it| (it.start, it.end, it.times.map(|time| time / (it.end - it.start) as f64)));
    for view in [wide.collect(), stays(&details)] {
        for (time, part) in [(500 * MS, Part::Work), (1500 * MS, Part::OffCpu), (2500 * MS, Part::Overhead)] {
            let (.., shares) = view.iter().find(|(_, end, _)| *end > time).unwrap();
            assert!(shares[part as usize] > 0.99, "{part:?}: {shares:?}");
        }
    }
}

/// Steps of 1 ms: serial code, a region, overhead for as long as the serial code, and another region.
fn steps(parent: &Path, has_events: bool) -> PathBuf {
    const STEP: [(u64, u64); 4] =
        [(ROOT, OWN_CODE), (REGIONS[0], REGIONS[0]), (ROOT, OVERHEAD), (REGIONS[1], REGIONS[1])];
    let (mut file, quarter) = (Builder::default(), 250 * US);
    let change_at = |at: u64| {
        let node = STEP[at as usize % 4].0;
        let step = if node == ROOT { Step::leave_all(true) } else { Step::Enter(node as u32) };
        Change { step, ..change(at * quarter, if at * quarter < ELAPSED { node } else { 0 }) }
    };
    if has_events {
        file.changes(0, &Vec::from_iter((0..=ELAPSED / quarter).map(change_at)));
    }
    // The library has summed two steps into each span, and drawn a region's name by lot.
    (0..ELAPSED / (2 * MS)).for_each(|span| at_work(&mut file, REGIONS[0], span * 2 * MS, (span + 1) * 2 * MS));
    let sample = |at: u64| (at * PERIOD + at % 4 * quarter + quarter / 2, STEP[at as usize % 4].1);
    let accounts = [(ROOT, ELAPSED / 2), (REGIONS[0], ELAPSED / 4), (REGIONS[1], ELAPSED / 4)];
    write(parent, file, &accounts, &Vec::from_iter((0..ELAPSED / PERIOD).map(sample)))
}

#[test]
fn short_stays_at_one_place_get_the_part_that_was_sampled_before_the_same_region() {
    let stays = stays(&load(&steps(scratch().path(), true)));
    assert_eq!(stays.len(), 12_000);
    for (position, (start, _, shares)) in stays.into_iter().enumerate() {
        let part = if position % 4 == 2 { Part::Overhead } else { Part::Work };
        assert!(shares[part as usize] > 0.98, "at {start}: {shares:?}");
    }
}

#[test]
fn a_sum_has_no_name_even_if_all_of_it_is_work() {
    let stretches = load(&steps(scratch().path(), false)).stretches();
    assert!(stretches.len() >= 1500 && stretches.iter().all(|stretch| stretch.node.is_none()));
}

in_each_browser!(a_chosen_stretch_has_single_events_and_the_rest_looks_summed);

fn a_chosen_stretch_has_single_events_and_the_rest_looks_summed(browser: Browser) {
    let (with_events, without) = (scratch(), scratch());
    let script = browser.script("summed.js", &steps(with_events.path(), true));
    stdout(script.env("WITHOUT_EVENTS", steps(without.path(), false)));
}
