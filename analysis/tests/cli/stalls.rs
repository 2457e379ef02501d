//! Spinning, contended atomics and false sharing, in measurements of `stalls.c`.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use omprun_format::record::Meetings;
use omprun_format::vocabulary::NodeKind;
use omprun_format::vocabulary::access_flag::{ATOMIC, WRITES};
use omprun_symbols::{Module, ModuleId, Search};
use serde_json::{Value, json};

use crate::program::{ADDRESSES, BUILD_ID, source_folder};
use crate::run::{Desk, assert_near};
use crate::synthetic::{LIBC, PROGRAM, ROOT, Synthetic};

const WORK: u32 = 10;
const SPIN: u32 = 11;
const YIELD: u32 = 12;
const LOCK: u32 = 13;
const UPDATE: u32 = 14;
const STORE: u32 = 15;

static PATH: LazyLock<PathBuf> = LazyLock::new(|| {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR"));
    let (path, draft) = (folder.join("stalls"), folder.join(format!("stalls.{}", std::process::id())));
    let mut gcc = Command::new("gcc");
    gcc.current_dir(source_folder()).args([
        "-g",
        "-fopenmp",
        "-pie",
        "-fPIE",
        "-Wl,--build-id=0x0a0b0c0d",
        "stalls.c",
        "-o",
    ]);
    assert!(gcc.arg(&draft).status().expect("these tests need gcc").success());
    std::fs::rename(draft, &path).unwrap();
    path
});

/// One second of a region on two threads.
struct Second {
    process: Synthetic,
    module: Module,
    region: u64,
}

impl Second {
    fn new() -> Self {
        let module = Module::open(
            &ModuleId { path: PATH.clone(), build_id: BUILD_ID.into(), ..ModuleId::default() },
            &Search::default(),
        );
        let mut process = Synthetic::new(2, 1000);
        process.program = PATH.clone().into();
        let body = ADDRESSES.into_iter().find(|&address| module.resolve(address)[0].outlined.is_some()).unwrap();
        let region = process.node(ROOT, NodeKind::Parallel, PROGRAM, body);
        process.instances(region, 1, 1000, 2);
        (0..2).for_each(|thread| process.account(thread, region, 1000));
        Self { process, module, region }
    }

    fn find(&self, line: u32, is_wanted: impl Fn(&Module, u64) -> bool) -> u64 {
        ADDRESSES
            .into_iter()
            .find(|&it| self.module.resolve(it)[0].line == line && is_wanted(&self.module, it))
            .unwrap()
    }

    fn frame(&mut self, address: u64) -> u64 {
        self.process.frame(self.region, PROGRAM, address)
    }

    /// Each thread spends this long at the node, and the rest at work.
    fn with(mut self, node: u64, time: u64) -> Desk {
        let work = self.frame(self.find(WORK, |_, _| true));
        for thread in 0..2 {
            self.process.ran(thread, node, time);
            self.process.ran(thread, work, 1000 - time);
        }
        Desk::with(&[self.process])
    }

    /// Each thread has 100 samples on the instruction after this line, of which so many met the other.
    fn meeting(line: u32, access: u64, same_bytes: u64, other_bytes: u64) -> Desk {
        let mut new = Self::new();
        let node = new.frame(new.find(line + 1, |_, _| true));
        let address = ADDRESSES.into_iter().find(|&it| new.module.variable(it).as_deref() == Some("counts")).unwrap();
        let record =
            Meetings { thread: 0, node, access: access | 1, same_bytes, other_bytes, module: PROGRAM, address };
        (0..2).for_each(|thread| new.process.add(Meetings { thread, ..record }, Meetings::to_words));
        new.with(node, 400)
    }
}

fn findings(report: &Value) -> Value {
    let brief = |it: &Value| json!([it["kind"], it["line"], it["gain_s"], it["is_ceiling"]]);
    report["findings"].as_array().unwrap().iter().map(brief).collect()
}

#[test]
fn spinning_is_waiting_and_makes_the_efficiencies_estimates() {
    let mut second = Second::new();
    let spin = second.frame(second.find(SPIN, |module, address| module.spin(address).is_some()));
    let desk = second.with(spin, 400);
    let report = desk.json("report");
    assert_eq!(findings(&report), json!([["spin_wait", SPIN, 0.4, true]]));
    assert_near(&report["thread_time_s"]["work"], 1.2);
    assert_near(&report["thread_time_s"]["mutex_wait"], 0.8);
    assert_near(&report["efficiency"]["parallel"], 0.6);
    assert_eq!(report["efficiency"]["estimated"], true);
    assert!(desk.text("report").contains("(estimated)"));
    assert_eq!(desk.folded("").iter().filter(|(path, _)| path.ends_with("<spin wait>")).count(), 1);
    assert_eq!(desk.folded("--metric mutex-blame").values().sum::<u64>(), 800);
}

#[test]
fn what_a_waiting_loop_calls_is_waiting_too() {
    let mut second = Second::new();
    let call = second.frame(second.find(YIELD, |module, address| module.spin_at_call(address).is_some()));
    let in_library = second.process.frame(call, LIBC, 0x300);
    assert_eq!(findings(&second.with(in_library, 400).json("report")), json!([["spin_wait", YIELD, 0.4, true]]));
}

#[test]
fn a_spin_lock_is_waiting_only_where_threads_meet() {
    for (same_bytes, expected) in [(0, json!([])), (90, json!([["spin_wait", LOCK, 0.4, true]]))] {
        let mut second = Second::new();
        let node = second.frame(second.find(LOCK, |module, address| module.spin(address).is_some()));
        let record = Meetings { node, access: WRITES | ATOMIC, same_bytes, ..Meetings::default() };
        second.process.add(record, Meetings::to_words);
        let report = second.with(node, 400).json("report");
        assert_eq!((findings(&report), &report["efficiency"]["estimated"]), (expected, &json!(same_bytes > 0)));
    }
}

#[test]
fn meetings_are_judged_by_their_bytes_and_their_instruction() {
    for (line, access, same_bytes, other_bytes, expected) in [
        (UPDATE, WRITES | ATOMIC, 98, 0, json!([["atomic_contention", UPDATE, 0.4, true]])),
        (UPDATE, WRITES | ATOMIC, 25, 0, json!([["atomic_contention", UPDATE, 0.1, true]])),
        (UPDATE, WRITES | ATOMIC, 2, 0, json!([])),
        (UPDATE, WRITES | ATOMIC, 0, 98, json!([["false_sharing", UPDATE, 0.4, true]])),
        (STORE, WRITES, 2, 96, json!([["false_sharing", STORE, 0.4, true]])),
        (STORE, WRITES, 60, 38, json!([])),
        (STORE, 0, 0, 98, json!([])),
    ] {
        let report = Second::meeting(line, access, same_bytes, other_bytes).json("report");
        assert_eq!(findings(&report), expected, "{line} {access} {same_bytes} {other_bytes}");
        assert!(report["findings"][0]["evidence"].as_str().is_none_or(|text| text.contains("`counts`")));
        assert_near(&report["thread_time_s"]["work"], 2.0);
    }
}

#[test]
fn a_merged_result_keeps_its_waiting_loops_and_variables() {
    let mut second = Second::new();
    let spin = second.frame(second.find(SPIN, |module, address| module.spin(address).is_some()));
    for desk in [second.with(spin, 400), Second::meeting(STORE, WRITES, 0, 98)] {
        let expected = desk.json("report m")["findings"][0]["evidence"].clone();
        assert!(expected.is_string());
        desk.text("merge m -o out");
        // A focus is worked out from the records and the stored answers, and not from the totals.
        for options in ["", "--focus stalls.c:8"] {
            assert_eq!(desk.json(&format!("report out {options}"))["findings"][0]["evidence"], expected, "{options}");
        }
    }
}
