//! Why a team waits, and for which loop, in the static loops of `step` that GCC tells its runtime nothing of.

use omprun_format::record::{Barrier, IntervalSamples, Loop, Region, SameBarrier, Samples};
use omprun_format::vocabulary::{NodeKind, Schedule};
use serde_json::{Value, json};

use crate::program::SOLVER;
use crate::run::{Desk, assert_near, costs};
use crate::synthetic::{MS, PROGRAM, ROOT, Synthetic};

const FIRST_LOOP: &[u32] = &[61, 8];
const BOOK_IN_FIRST_LOOP: &[u32] = &[62, 53];
const SECOND_LOOP: &[u32] = &[66, 8];
const SINGLE: &[u32] = &[68, 53];

/// A path, and for each of two threads its milliseconds there and how many of them the other one waited.
type Code = (&'static [u32], [(u64, u64); 2]);

/// One instance of the region, whose barriers are each passed 100 times.
struct Step {
    process: Synthetic,
    region: u64,
    barriers: usize,
    /// The node of the loop that the runtime was told of, or 0.
    worksharing: u64,
}

impl Step {
    fn new() -> Self {
        let mut process = Synthetic::new(2, 0);
        let opener = process.main(&[46, 57]);
        let region = process.construct(opener, NodeKind::Parallel, "step");
        Self { process, region, barriers: 0, worksharing: 0 }
    }

    /// All have one line, as GCC may give them.
    fn barrier(&mut self) -> u64 {
        self.barriers += 1;
        let call = self.process.frame(self.region, PROGRAM, SOLVER.end_of_line(58, self.barriers));
        self.process.wait(call, NodeKind::BarrierWait)
    }

    fn then(mut self, code: &[Code]) -> Self {
        let barrier = self.barrier();
        self.until([barrier; 2], code)
    }

    /// Each thread waits at its own one of `calls`.
    fn until(mut self, calls: [u64; 2], code: &[Code]) -> Self {
        let (mut work, mut waits) = ([0; 2], [0; 2]);
        for (path, times) in code {
            let node = self.process.calls(self.region, path);
            for (thread, &(ran, alone)) in (0..2).zip(times).filter(|(_, (ran, _))| *ran > 0) {
                self.process.sampled(Samples {
                    thread,
                    node,
                    cpu_ns: ran * MS,
                    idle_ns: alone * MS,
                    ..Samples::default()
                });
                let link = IntervalSamples { thread, node, barrier: calls[thread as usize], count: ran / 4 };
                self.process.add(link, IntervalSamples::to_words);
                work[thread as usize] += ran;
                waits[1 - thread as usize] += alone;
            }
        }
        for thread in 0..2 {
            self.process.account(thread as u64, self.region, work[thread]);
            self.process.account(thread as u64, calls[thread], waits[thread]);
        }
        let (time, uneven) = ((work[0] + waits[0]) * MS, (waits[0] + waits[1]) * MS);
        assert_eq!(time, (work[1] + waits[1]) * MS, "both threads leave a barrier together");
        let intervals = Barrier { node: calls[0], intervals: 100, time, team_time: 2 * time, ..Barrier::default() };
        self.process
            .add(Barrier { imbalance: uneven, uneven, worksharing: self.worksharing, ..intervals }, Barrier::to_words);
        self.process.process.end += time;
        self
    }

    /// As the runtime would be told of the first loop.
    fn planned(mut self, schedule: Schedule, iterations: u64) -> Self {
        let node = self.process.node(self.region, NodeKind::Loop, PROGRAM, SOLVER.line(58));
        self.worksharing = node;
        self.process.add(Loop { node, schedule: schedule as u64, iterations, ..Loop::default() }, Loop::to_words);
        self
    }

    fn desk(mut self) -> Desk {
        self.process.instances(self.region, 1, self.process.process.end / MS, 2);
        Desk::with(&[self.process])
    }

    /// Its only finding.
    #[track_caller]
    fn finding(self, kind: &str, cause: &str, line: u32, gain_ms: f64) -> Value {
        let report = self.desk().json("report");
        let [finding] = &report["findings"].as_array().unwrap()[..] else { panic!("{report:#}") };
        let found = [&finding["kind"], &finding["cause"], &finding["site"]["line"]];
        assert_eq!(found, [&json!(kind), &json!(cause), &json!(line)], "{finding:#}");
        assert_near(&finding["gain_s"], gain_ms / 1e3);
        finding.clone()
    }
}

const EVEN: [(u64, u64); 2] = [(400, 0), (400, 0)];
const TRIANGLE: [(u64, u64); 2] = [(400, 0), (1200, 800)];

fn says(finding: &Value, text: &str) -> bool {
    finding["message"].as_str().unwrap().contains(text)
}

#[test]
fn each_loop_has_its_own_row_and_its_own_imbalance() {
    let step = || Step::new().then(&[(FIRST_LOOP, TRIANGLE)]).then(&[(SECOND_LOOP, EVEN)]);
    let finding = step().finding("imbalance", "more_work", 60, 400.0);
    assert!(says(&finding, "schedule(dynamic)") && finding["is_ceiling"] == true, "{finding}");
    let known = Step::new().planned(Schedule::Static, 500).then(&[(FIRST_LOOP, TRIANGLE)]);
    assert_eq!(known.finding("imbalance", "more_work", 58, 400.0)["is_ceiling"], false);
    let table = step().desk().json("regions");
    let loops = table["rows"].as_array().unwrap().iter().filter(|row| row["kind"] == "loop");
    let facts =
        loops.map(|row| json!([row["line"], row["instances"], row["elapsed_s"], row["wait_s"], row["is_estimate"]]));
    assert_eq!(Vec::from_iter(facts), [json!([60, 100, 0.8, 0.8, true]), json!([65, 100, 0.4, 0.0, true])]);
}

#[test]
fn without_a_barrier_between_loops_the_one_that_fell_behind_is_named() {
    let code = [(FIRST_LOOP, [(400, 0), (1200, 400)]), (SECOND_LOOP, [(400, 0), (400, 400)])];
    Step::new().then(&code).finding("imbalance", "more_work", 60, 400.0);
}

#[test]
fn a_static_loop_after_a_dynamic_one_without_a_barrier_has_the_loss_alone() {
    let step = || Step::new().planned(Schedule::Dynamic, 500).then(&[(FIRST_LOOP, EVEN), (SECOND_LOOP, TRIANGLE)]);
    assert!(says(&step().finding("imbalance", "more_work", 65, 400.0), "schedule(dynamic)"));
    let table = step().desk().json("regions");
    let loops = table["rows"].as_array().unwrap().iter().filter(|row| row["kind"] == "loop");
    assert_eq!(Vec::from_iter(loops.map(|row| &row["wait_s"])), [0.0, 0.8]);
}

#[test]
fn a_single_is_found_among_many_contexts_with_few_samples_each() {
    let mut step = Step::new();
    for _ in 0..20 {
        let opener = step.process.main(&[46, 57]);
        (step.region, step.barriers) = (step.process.construct(opener, NodeKind::Parallel, "step"), 0);
        step = step.then(&[(SINGLE, [(0, 0), (8, 8)])]);
        step.process.instances(step.region, 1, 8, 2);
    }
    let finding = &Desk::with(&[step.process]).json("report")["findings"][0];
    assert_eq!([&finding["cause"], &finding["function"]], ["one_thread", "book"], "{finding:#}");
}

#[test]
fn a_single_is_serial_code_whichever_thread_runs_it_and_however_its_barrier_was_copied() {
    for times in [[(800, 800), (0, 0)], [(200, 200), (600, 600)]] {
        let step = || {
            let mut step = Step::new().then(&[(FIRST_LOOP, EVEN)]);
            let [node, other] = [step.barrier(), step.barrier()];
            step.process.add(SameBarrier { thread: 0, node, other }, SameBarrier::to_words);
            step.until([node, other], &[(SINGLE, times)])
        };
        assert!(says(&step().finding("serial", "one_thread", 53, 400.0), "runs book alone for 800 ms"));
        let efficiency = &step().desk().json("report")["efficiency"];
        assert_near(&efficiency["serialization"], 1600.0 / 2400.0);
        assert_near(&efficiency["load_balance"], 1.0);
    }
}

#[test]
fn code_that_only_the_slow_thread_runs_is_named() {
    let code = [(FIRST_LOOP, [(1000, 0), (1000, 0)]), (BOOK_IN_FIRST_LOOP, [(0, 0), (200, 200)])];
    let finding = Step::new().then(&code).finding("imbalance", "more_work", 60, 100.0);
    assert!(says(&finding, "thread 1, which runs book far more"), "{finding}");
}

#[test]
fn a_thread_that_is_merely_slower_gets_no_schedule() {
    let (by_turns, by_core) = ([(1000, 100), (1000, 100)], [(1000, 0), (1400, 400)]);
    let finding = Step::new().then(&[(FIRST_LOOP, by_turns)]).finding("imbalance", "slower_thread", 60, 100.0);
    assert!(!says(&finding, "schedule") && finding["is_ceiling"] == true, "{finding}");
    let report = Step::new().then(&[(FIRST_LOOP, by_core)]).then(&[(SECOND_LOOP, by_core)]).desk().json("report");
    let causes = Vec::from_iter(report["findings"].as_array().unwrap().iter().map(|finding| &finding["cause"]));
    assert_eq!(causes, ["slower_thread"; 2]);
}

#[test]
fn what_the_program_can_mend_ranks_above_a_slower_thread() {
    let step = Step::new().then(&[(FIRST_LOOP, [(1000, 200), (1000, 200)])]).then(&[(SINGLE, [(120, 120), (0, 0)])]);
    let report = step.desk().json("report");
    let causes = Vec::from_iter(report["findings"].as_array().unwrap().iter().map(|finding| &finding["cause"]));
    assert_eq!(causes, ["one_thread", "slower_thread"]);
}

#[test]
fn a_steady_lag_with_nothing_to_compare_says_that_it_may_be_the_core() {
    let finding =
        Step::new().then(&[(FIRST_LOOP, [(1000, 0), (1400, 400)])]).finding("imbalance", "more_work", 60, 200.0);
    assert!(says(&finding, "more work or a slower core") && finding["is_ceiling"] == true, "{finding}");
}

#[test]
fn a_thread_that_keeps_up_elsewhere_has_more_work() {
    let step = Step::new().then(&[(FIRST_LOOP, [(1000, 0), (1200, 200)])]).then(&[(SECOND_LOOP, [(1000, 0); 2])]);
    step.finding("imbalance", "more_work", 60, 100.0);
}

#[test]
fn no_schedule_is_advised_that_cannot_help() {
    for (schedule, iterations, words) in [
        (Schedule::Dynamic, 500, "(dynamic, 500 iterations)"),
        (Schedule::Runtime, 500, "smaller chunks"),
        (Schedule::Static, 3, "too few iterations"),
    ] {
        let step = Step::new().planned(schedule, iterations).then(&[(FIRST_LOOP, TRIANGLE)]);
        let finding = step.finding("imbalance", "more_work", 58, 400.0);
        assert!(says(&finding, words) && !says(&finding, "schedule("), "{finding}");
    }
}

#[test]
fn blame_passes_through_a_team_of_one() {
    let mut process = Synthetic::new(2, 1000);
    let outer = process.solve();
    let opener = process.calls(outer, &[22, 13]);
    let inner = process.construct(opener, NodeKind::Parallel, "kernel");
    let work = process.calls(inner, &[53]);
    let [inner_end, outer_end] = [inner, outer].map(|region| process.wait(region, NodeKind::BarrierWait));
    for (thread, time) in [(0, 196), (1, 996)] {
        let idle_ns = (time - 196) * MS;
        process.sampled(Samples { thread, node: work, cpu_ns: time * MS, idle_ns, ..Samples::default() });
        process.account(thread, inner, time);
        process.account(thread, inner_end, 4);
        process.account(thread, outer_end, 996 - time);
        let time = (time + 4) * MS;
        let alone =
            Region { thread, node: inner, instances: 1, time, team_time: time, largest_team: 1, ..Region::default() };
        process.add(alone, Region::to_words);
    }
    process.instances(outer, 1, 1000, 2);
    let interval = Barrier { node: outer_end, intervals: 1, time: 1000 * MS, ..Barrier::default() };
    process.add(Barrier { imbalance: 800 * MS, uneven: 800 * MS, ..interval }, Barrier::to_words);
    let desk = Desk::with(&[process]);
    let path = "solve;<omp parallel> solver.c:20;<omp parallel> solver.c:13;book";
    assert_eq!(desk.folded("--metric idle-blame"), costs([(path, 800)]));
    let report = desk.json("report");
    assert_near(&report["thread_time_s"]["imbalance"], 0.8);
    assert_near(&report["findings"][0]["gain_s"], 0.4);
}

#[test]
fn a_region_that_calls_different_functions_by_name_keeps_its_line() {
    let report = two_callers_of_each([0, 1]);
    assert_eq!(report["findings"][0]["site"]["line"], 80, "{report:#}");
}

/// Its body goes to a different function for each, from these calls.
fn two_callers_of_each(calls: [usize; 2]) -> Value {
    let mut process = Synthetic::new(2, 1400);
    for (call, inner, body, work) in [(85, calls[0], 16, [400, 400]), (86, calls[1], 53, [200, 1000])] {
        let opener = process.main(&[46, call, 80]);
        let region = process.construct(opener, NodeKind::Parallel, "each");
        let inner = process.frame(region, PROGRAM, SOLVER.end_of_line(81, inner));
        let (leaf, barrier) = (process.calls(inner, &[body]), process.wait(region, NodeKind::BarrierWait));
        for (thread, own) in (0..).zip(work) {
            process.ran(thread, leaf, own);
            process.account(thread, region, own);
            process.account(thread, barrier, work[1] - own);
        }
        process.instances(region, 1, work[1], 2);
        let uneven = (work[1] - work[0]) * MS;
        let interval = Barrier { node: barrier, intervals: 1, time: work[1] * MS, ..Barrier::default() };
        process.add(Barrier { imbalance: uneven, uneven, ..interval }, Barrier::to_words);
    }
    Desk::with(&[process]).json("report")
}

#[test]
fn a_wrappers_callers_each_get_their_own_site() {
    let report = two_callers_of_each([0, 0]);
    let place = |it: &Value| json!([it["function"], it["line"], it["site"]["function"], it["site"]["line"]]);
    let places = |list: &str| Vec::from_iter(report[list].as_array().unwrap().iter().map(place));
    assert_eq!(places("regions"), [json!(["each", 80, "use_each", 86]), json!(["each", 80, "use_each", 85])]);
    assert_eq!(places("findings"), [json!(["each", 80, "use_each", 86])]);
    assert_eq!(report["findings"][0]["short_context"], json!(["main", "use_each", "…", "<omp parallel> solver.c:80"]));
}

#[test]
fn a_regions_time_counts_a_moment_once_and_its_team_is_one_that_it_had() {
    for (second_start, elapsed) in [(0, 0.4), (200, 0.6), (500, 0.8)] {
        let mut process = Synthetic::new(2, 1000);
        process.threads[1].role = omprun_format::vocabulary::Role::Other as u64;
        let region = process.solve();
        for (thread, start) in [(0, 0), (1, second_start)] {
            process.account(thread, region, 400);
            process.account(thread, ROOT, 600);
            let (time, first_start) = (400 * MS, start * MS);
            let opened = Region { thread, node: region, instances: 1, time, team_time: time, ..Region::default() };
            process
                .add(Region { largest_team: 1, first_start, last_end: first_start + time, ..opened }, Region::to_words);
        }
        assert_near(&Desk::with(&[process]).json("report")["regions"][0]["elapsed_s"], elapsed);
    }
    for (mean_tenths, shown) in [(13, 1.0), (35, 4.0)] {
        let mut process = Synthetic::new(4, 1000);
        let (node, team_time) = (process.solve(), mean_tenths * 100 * MS);
        let sizes = Region { node, instances: 9, time: 1000 * MS, team_time, ..Region::default() };
        process.add(Region { smallest_team: 1, largest_team: 4, ..sizes }, Region::to_words);
        assert_eq!(Desk::with(&[process]).json("report")["regions"][0]["team_size"], shown);
    }
}
