//! Losses that look like work: other people's locks, doacross waits, page faults, sleep and quotas. Also what the
//! report says of its own checks.

use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;

use omprun_format::record::{Faults, MutexBlame, Restraints, Samples};
use omprun_format::vocabulary::{MutexKind, NodeKind};
use omprun_symbols::{Module, ModuleId, Search};
use serde_json::json;

use crate::findings::assert_findings;
use crate::program::ADDRESSES;
use crate::run::Desk;
use crate::synthetic::{LIBC, MS, ROOT, RUNTIME, Synthetic};

const FUNCTIONS: &str =
    "rand pthread_mutex_unlock __lll_lock_wait_private free munmap fsync GOMP_doacross_wait __kmpc_doacross_wait";

/// A folder with stand-ins for the C library and the runtime, which both have [`FUNCTIONS`].
static LIBRARIES: LazyLock<PathBuf> = LazyLock::new(|| {
    let folder = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join("stand-ins");
    let draft = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let source: String = FUNCTIONS.split(' ').map(|name| format!("void {name}(void) {{}}\n")).collect();
    std::fs::write(draft.path().join("empty.c"), source).unwrap();
    std::fs::create_dir_all(&folder).unwrap();
    for name in ["libc.so.6", "libgomp.so.1"] {
        let mut gcc = Command::new("gcc");
        gcc.current_dir(&draft).args(["-shared", "-nostdlib", "-fno-builtin", "-Wl,--build-id=0x01020304", "empty.c"]);
        assert!(gcc.args(["-o", name]).status().unwrap().success());
        std::fs::rename(draft.path().join(name), folder.join(name)).unwrap();
    }
    folder
});

/// Frames of these functions in that module, each calling the next.
fn library_calls(process: &mut Synthetic, caller: u64, module: u64, names: &[&str]) -> u64 {
    let id = ModuleId { path: LIBRARIES.join("libc.so.6"), build_id: vec![1, 2, 3, 4], ..ModuleId::default() };
    let library = Module::open(&id, &Search::default());
    process.libraries = Some(LIBRARIES.clone());
    let address = |name| ADDRESSES.into_iter().find(|&it| library.resolve(it)[0].function == name).expect(name);
    names.iter().fold(caller, |parent, &name| process.frame(parent, module, address(name)))
}

/// Two threads spend one second in the region of `solve`. `each` gives a thread its samples, and gets the region and
/// its line 22.
fn one_second(each: impl Fn(&mut Synthetic, u64, [u64; 2])) -> Synthetic {
    let mut process = Synthetic::new(2, 1000);
    let region = process.solve();
    let line = process.calls(region, &[22]);
    process.instances(region, 1, 1000, 2);
    process.add(Restraints::default(), Restraints::to_words);
    for thread in 0..2 {
        process.account(thread, region, 1000);
        each(&mut process, thread, [region, line]);
    }
    process
}

fn working_for(milliseconds: u64) -> Synthetic {
    one_second(|process, thread, [_, line]| process.ran(thread, line, milliseconds))
}

fn report(process: &Synthetic) -> serde_json::Value {
    Desk::with(std::slice::from_ref(process)).json("report")
}

/// On one line.
fn text(process: &Synthetic) -> String {
    Vec::from_iter(Desk::with(std::slice::from_ref(process)).text("report").split_whitespace()).join(" ")
}

#[track_caller]
fn assert_waits(process: &Synthetic, mutex_wait: f64, off_cpu: f64) {
    let (desk, time) = (Desk::with(std::slice::from_ref(process)), &report(process)["thread_time_s"]);
    assert_eq!([&time["mutex_wait"], &time["off_cpu"]], [mutex_wait, off_cpu], "{time}");
    assert_eq!(desk.json("flat -m mutex-blame")["total"], mutex_wait);
}

#[test]
fn a_doacross_wait_is_a_wait_on_both_runtimes() {
    for name in ["GOMP_doacross_wait", "__kmpc_doacross_wait"] {
        let process = one_second(|process, thread, [_, line]| {
            let wait = library_calls(process, line, RUNTIME, &[name]);
            process.ran(thread, wait, 400);
            process.ran(thread, line, 600);
        });
        assert_waits(&process, 0.8, 0.0);
        assert_eq!(report(&process)["efficiency"]["parallel"], 0.6);
        assert!(assert_findings(&[process], &["spin_wait solve:22 400"]).contains("depend(source)"));
    }
}

fn calling_rand(in_call: u64, at_lock: u64, elsewhere: u64) -> Synthetic {
    one_second(|process, thread, [_, line]| {
        let call = library_calls(process, line, LIBC, &["rand"]);
        let lock = library_calls(process, call, LIBC, &["__lll_lock_wait_private"]);
        [(call, in_call), (lock, at_lock), (line, elsewhere)]
            .into_iter()
            .for_each(|(node, time)| process.ran(thread, node, time));
    })
}

#[test]
fn a_lock_inside_the_c_library_takes_the_sleep_and_names_the_call_and_its_cure() {
    let process = calling_rand(200, 300, 400);
    assert_waits(&process, 0.8, 0.0);
    assert!(assert_findings(&[process], &["contention solve:22 600"]).contains("rand_r"));
}

#[test]
fn a_stray_sample_at_such_a_lock_takes_neither_a_long_sleep_nor_a_slow_call() {
    let process = calling_rand(496, 4, 0);
    assert_waits(&process, 0.168, 0.84);
    assert_findings(&[process], &["blocked solve:20 420"]);
}

#[test]
fn a_pthread_lock_that_a_library_takes_is_reported_at_the_users_call() {
    for (kind, name) in [(MutexKind::Mutex, "the mutex"), (MutexKind::ReadWrite, "the read-write lock")] {
        let mut process = Synthetic::new(2, 1000);
        let region = process.solve();
        let line = process.calls(region, &[27]);
        let library = library_calls(&mut process, line, LIBC, &["rand"]);
        let caller = process.calls(region, &[28]);
        let unlock = library_calls(&mut process, caller, LIBC, &["pthread_mutex_unlock"]);
        let wait = process.node(library, NodeKind::MutexWait, 0, kind as u64);
        process.instances(region, 1, 1000, 2);
        for thread in 0..2 {
            process.ran(thread, line, 600);
            process.ran(thread, unlock, 100);
            process.account(thread, region, 700);
            process.account(thread, wait, 300);
            process.add(MutexBlame { thread, node: wait, time: 300 * MS }, MutexBlame::to_words);
        }
        assert_waits(&process, 0.6, 0.0);
        assert!(assert_findings(&[process], &["contention solve:27 400"]).contains(name));
    }
}

/// Each thread takes 100,000 faults in 400 ms.
fn faulting(refaults: u64, releasing: u64) -> Synthetic {
    let mut process = one_second(|process, thread, [_, node]| {
        process.ran(thread, node, 1000);
        process.add(
            Faults { thread, node, count: 100_000, time_ns: 400 * MS, refault_ns: refaults * MS },
            Faults::to_words,
        );
    });
    let caller = process.main(&[48]);
    let release = library_calls(&mut process, caller, LIBC, &["free", "munmap"]);
    process.ran(0, release, releasing);
    process.account(0, ROOT, releasing);
    process.process.end += releasing * MS;
    process
}

#[test]
fn refaults_are_reported_where_they_occur_with_the_call_that_gives_the_memory_back() {
    let found = assert_findings(&[faulting(300, 40)], &["page_faults solve:22 330"]);
    for words in ["600 ms on about 150,000 page faults", "free at solver.c:48", "MALLOC_TRIM_THRESHOLD_"] {
        assert!(found.contains(words), "{found}");
    }
    assert!(assert_findings(&[faulting(300, 0)], &["page_faults solve:22 300"]).contains("no call was seen"));
}

#[test]
fn repeated_runs_have_one_page_fault_finding_wherever_each_has_most() {
    let mut elsewhere = faulting(100, 0);
    let region = elsewhere.last_of(NodeKind::Parallel);
    let node = elsewhere.calls(region, &[22, 11]);
    elsewhere.add(Faults { thread: 0, node, count: 9, time_ns: 400 * MS, refault_ns: 400 * MS }, Faults::to_words);
    let desk = Desk::with(&[]);
    desk.write("runs/run-1/0.omprun", &faulting(300, 0).packed());
    desk.write("runs/run-2/0.omprun", &elsewhere.packed());
    assert_eq!(desk.json("report runs/run-2")["findings"][0]["function"], "kernel");
    let findings = &desk.json("report runs")["findings"];
    assert!(findings[0]["seen_in"] == 2 && findings[1].is_null(), "{findings:#}");
}

#[test]
fn first_touches_are_counted_but_are_no_finding() {
    let desk = Desk::with(&[faulting(0, 0)]);
    assert_eq!(desk.json("flat -m fault-count")["total"], 200_000.0);
    assert_eq!(desk.json("flat -m fault-time")["total"], 0.8);
    assert_findings(&[faulting(0, 0)], &[]);
    // Nor does a stray refault make one of the free at the end.
    assert_findings(&[faulting(2, 50)], &[]);
}

#[test]
fn a_sleeping_team_is_reported_at_its_region_and_qualifies_the_efficiency() {
    assert!(assert_findings(&[working_for(300)], &["blocked solve:20 700"]).contains("-e realtime"));
    assert!(text(&working_for(300)).contains("Without it, the efficiency is 30%."));
    assert_findings(&[working_for(920)], &[]);
}

#[test]
fn a_sleep_is_reported_at_its_call_where_that_is_known() {
    let in_fsync = |cpu: u64, asleep: u64| {
        one_second(|process, thread, [_, line]| {
            let node = library_calls(process, line, LIBC, &["fsync"]);
            process.ran(thread, line, 300 - cpu);
            process.sampled(Samples { thread, node, cpu_ns: cpu * MS, asleep_ns: asleep * MS, ..Samples::default() });
        })
    };
    assert!(assert_findings(&[in_fsync(0, 700)], &["blocked solve:22 700"]).contains("here, in fsync"));
    assert!(assert_findings(&[in_fsync(8, 0)], &["blocked solve:20 700"]).contains("in fsync at solver.c:22"));
}

fn restrained(restraints: Restraints, run_delay: u64) -> Synthetic {
    let mut process = working_for(250);
    process.threads.iter_mut().for_each(|thread| thread.run_delay_ns = run_delay * MS);
    process.add(restraints, Restraints::to_words);
    process
}

#[test]
fn a_quota_is_one_finding_whether_or_not_the_kernel_counts_it_as_waiting_for_a_cpu() {
    let quota = Restraints { quota_us: 50_000, period_us: 100_000, throttled_ns: 1500 * MS, stolen_ns: 0 };
    for run_delay in [0, 750] {
        let found = assert_findings(&[restrained(quota, run_delay)], &["blocked solve:20 750"]);
        assert!(found.contains("0.5 CPUs, holds 2 threads back for 1.50 s") && found.ends_with(" []"), "{found}");
    }
    let mut unaffected = working_for(1000);
    unaffected.add(quota, Restraints::to_words);
    assert_findings(&[unaffected], &[]);
}

#[test]
fn time_lost_to_other_jobs_or_a_hypervisor_is_unexplained_and_no_sleep() {
    let stolen = Restraints { stolen_ns: 1500 * MS, ..Restraints::default() };
    for process in [restrained(stolen, 0), restrained(Restraints::default(), 750)] {
        let unexplained = json!([{ "part": "off_cpu", "time_s": 1.5, "how": "ompanalyze threads" }]);
        assert_eq!(report(&process)["checks"]["unexplained"], unexplained);
        assert!(text(&process).contains("no finding accounts for 1.50 s of off CPU, 75% of the thread time"));
        assert_findings(&[process], &[]);
    }
    assert_eq!(report(&working_for(250))["checks"]["unexplained"], json!([]));
}

#[test]
fn no_findings_says_what_was_looked_for_and_what_was_not() {
    let codes = |process: &Synthetic| {
        let checks = &report(process)["checks"];
        let has = |kind: &str| checks["looked_for"].as_array().unwrap().contains(&kind.into());
        let codes = checks["not_checked"].as_array().unwrap().iter().map(|it| it["code"].as_str().unwrap());
        (["imbalance", "page_faults", "repeated_transfer"].map(has), Vec::from_iter(codes).join(" "))
    };
    let healthy = working_for(1000);
    assert_eq!(codes(&healthy), ([true, true, false], "scaling".into()));
    for words in ["Looked for: serial code;", "Not checked: larger teams", "ompanalyze scaling"] {
        assert!(text(&healthy).contains(words), "{}", text(&healthy));
    }
    let mut old_and_alone = Synthetic::serial_then(0, &[1000]);
    old_and_alone.program = std::path::Path::new("/gone/solver").into();
    assert_eq!(codes(&old_and_alone), ([false; 3], "one-thread not-recorded missing-code".into()));
}

#[test]
fn work_that_grows_lowers_the_global_efficiency() {
    let [one, two] = [&[1200][..], &[1000, 600]].map(|work| Desk::with(&[Synthetic::serial_then(0, work)]));
    let scaling = one.json(&format!("scaling m {}", two.path("m").display()));
    let run = &scaling["runs"][1];
    let figures = [&run["efficiency"]["parallel"], &run["computation_scalability"], &run["global_efficiency"]];
    assert_eq!(figures.map(|it| (it.as_f64().unwrap() * 1e3).round()), [800.0, 750.0, 600.0], "{scaling:#}");
    assert_eq!(run["scaling_efficiency"], 0.6);
}
