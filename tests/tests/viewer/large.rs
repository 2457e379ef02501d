//! The size and the opening time of a large page. `docs/viewer.md` has the figures.

use std::fs;

use omprun_format::read::Builder;
use omprun_format::record::{Account, Module, Node, Process, Record, Samples, Span, Thread};
use omprun_format::vocabulary::{Ending, NodeKind, Role, Topic, module_flag, process_flag};
use omprun_tests::scratch;

use crate::browser::Browser;
use crate::stdout;

const RANKS: u64 = 40;
const THREADS: u64 = 250;
const CONTEXTS_PER_RANK: u64 = 5000;
const FUNCTIONS: u64 = 20_000;
const CONTEXTS_PER_THREAD: u64 = 100;
const SPANS_PER_THREAD: u64 = 50;
const ELAPSED: u64 = 100_000_000_000;

/// SplitMix64.
fn random(seed: u64) -> u64 {
    let mixed = seed.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let mixed = (mixed ^ mixed >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    mixed ^ mixed >> 31
}

/// Each rank has a random tree of its own, and every context has samples. Random figures compress worst.
fn rank_file(rank: u64) -> Vec<u8> {
    const ROOT: u64 = 1;
    const REGION: u64 = 2;
    const BARRIER: u64 = 3;
    const FIRST_FRAME: u64 = 4;
    let mut file = Builder::default();
    let process = Process {
        pid: 1,
        rank: rank + 1,
        flags: process_flag::LAUNCHED | process_flag::GOMP_ACTIVE | process_flag::TIMELINE,
        ending: Ending::Exit as u64,
        end: ELAPSED,
        peak_workers: THREADS - 1,
        ..Process::default()
    };
    file.record(<Process>::KIND, process.to_words()).text(Topic::Command, 0, b"large\0");
    file.record(<Module>::KIND, Module { id: 1, flags: module_flag::PROGRAM, ..Module::default() }.to_words());
    file.text(Topic::ModulePath, 1, b"large").text(Topic::Event, 0, b"cputime@f250");
    let mut node = |id, parent, kind: NodeKind, module, address| {
        file.record(<Node>::KIND, Node { id, parent, kind: kind as u64, module, address }.to_words());
    };
    node(ROOT, 0, NodeKind::ProgramRoot, 0, 0);
    node(REGION, ROOT, NodeKind::Parallel, 1, 1);
    node(BARRIER, REGION, NodeKind::BarrierWait, 0, 0);
    for frame in 0..CONTEXTS_PER_RANK {
        let seed = rank * CONTEXTS_PER_RANK + frame;
        let parent = if frame == 0 { REGION } else { FIRST_FRAME + frame / 2 + random(seed) % frame.div_ceil(2) };
        node(FIRST_FRAME + frame, parent, NodeKind::Frame, 1, 0x1000 + 64 * (random(!seed) % FUNCTIONS));
    }
    for thread in 0..THREADS {
        let number = rank * THREADS + thread;
        let mut cpu_ns = 0;
        for draw in number * CONTEXTS_PER_THREAD..(number + 1) * CONTEXTS_PER_THREAD {
            let (node, ran) = (FIRST_FRAME + draw * 7919 % CONTEXTS_PER_RANK, 4_000_000 + random(draw) % 900_000_000);
            let idle_ns = random(!draw) % ran;
            let samples = Samples { thread, node, count: ran / 4_000_000, cpu_ns: ran, idle_ns, asleep_ns: 0 };
            file.record(<Samples>::KIND, samples.to_words());
            cpu_ns += ran;
        }
        for (node, time) in [(REGION, cpu_ns), (BARRIER, ELAPSED - cpu_ns)] {
            file.record(<Account>::KIND, Account { thread, node, time, count: 1, ..Account::default() }.to_words());
        }
        let length = ELAPSED / SPANS_PER_THREAD;
        for start in (0..SPANS_PER_THREAD).map(|span| span * length) {
            let working = random(start + number) % length;
            let span = Span { thread, node: REGION, start, end: start + length, working, ..Span::default() };
            file.record(<Span>::KIND, Span { at_barrier: length - working, ..span }.to_words());
        }
        let role = if thread == 0 { Role::Main } else { Role::Worker } as u64;
        file.record(<Thread>::KIND, Thread { index: thread, role, lives: 1, cpu_ns, ..Thread::default() }.to_words());
    }
    file.packed().unwrap()
}

#[test]
#[ignore = "a benchmark: cargo test --release --test viewer -- --ignored --nocapture"]
fn two_hundred_thousand_contexts_and_ten_thousand_threads() {
    let parent = scratch();
    let folder = parent.path().join("measurement");
    fs::create_dir(&folder).unwrap();
    (0..RANKS).for_each(|rank| fs::write(folder.join(format!("{rank}.omprun")), rank_file(rank)).unwrap());
    println!("{}", stdout(Browser("chromium").script("large.js", &folder)));
}
