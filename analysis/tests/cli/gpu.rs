//! Target constructs, kernels and transfers.

use omprun_cct::{Folder, Load, Options};
use omprun_format::record::{DeviceLoad, DeviceWork, Record, TimedSample};
use omprun_format::vocabulary::{GpuSource, NodeKind, Operation, TargetKind, Topic, process_flag};
use serde_json::{Value, json};

use crate::program::SOLVER;
use crate::run::{Desk, assert_near, costs};
use crate::synthetic::{DRIVER, LIBC, MS, PROGRAM, ROOT, Synthetic, textbook};

const TARGET: &str = "read_mesh;<omp target> solver.c:16";
const OPENMP_1: u64 = 1 << 8 | GpuSource::Ompt as u64;

fn stream(number: u64) -> u64 {
    number << 32 | GpuSource::Cupti as u64
}

impl Synthetic {
    fn asks(&mut self, context: u64, operation: Operation, name: &str, records: &[DeviceWork]) {
        let index = if name.is_empty() { 0 } else { context };
        self.records.text(Topic::KernelName, context + u64::from(name.is_empty()) * 1000, name.as_bytes());
        let node = self.node(context, NodeKind::DeviceOperation, 0, index << 8 | operation as u64);
        records.iter().for_each(|work| self.add(DeviceWork { node, ..*work }, DeviceWork::to_words));
    }

    /// The stream's busy milliseconds in each slice.
    fn load(&mut self, place: u64, slice: u64, busy: &[u64]) {
        let head = DeviceLoad { place, slice_ns: slice * MS }.to_words();
        let words: Vec<_> = head.into_iter().chain(busy.iter().map(|time| time * MS)).collect();
        self.records.record(<DeviceLoad>::KIND, words);
    }

    fn ran_at(&mut self, node: u64, time: u64, cpu: u64) {
        self.ran(0, node, cpu);
        self.add(TimedSample { thread: 0, node, time: time * MS, cpu_ns: cpu * MS }, TimedSample::to_words);
    }
}

/// A second with 400 ms in `kernel`, and 600 ms in ten instances of a target region that each copy `ranges` in.
fn offloading(ranges: &[u64], copy_time: u64) -> (Synthetic, u64) {
    let mut process = Synthetic::new(1, 1000);
    process.process.flags |= process_flag::OFFLOAD_REPORTED;
    process.records.text(Topic::DeviceType, 1, b"sm_90");
    let (caller, host) = (process.main(&[45, 16]), process.main(&[48, 8]));
    let target = process.node(caller, NodeKind::Target, 0, TargetKind::Region as u64);
    let driver = process.frame(target, DRIVER, 0x100);
    let spinning = process.frame(driver, LIBC, 0x300);
    process.ran_at(spinning, 500, 200);
    process.ran(0, host, 400);
    process.account(0, ROOT, 400);
    process.counted_account(0, target, 600, 10);
    let (each, bytes) = (ranges.len() as u64, ranges.iter().sum::<u64>());
    let seen = DeviceWork { place: OPENMP_1, ..DeviceWork::default() };
    let mapped = DeviceWork { count: 10 * each, bytes: 10 * bytes, repeats: 9 * each, repeat_bytes: 9 * bytes, ..seen };
    let copies = DeviceWork { host_time: copy_time * MS, repeat_time: copy_time * MS * 9 / 10, ..mapped };
    process.asks(target, Operation::CopyIn, "", &[copies]);
    process.asks(target, Operation::Allocate, "", &[DeviceWork { host_time: MS, repeat_time: MS * 9 / 10, ..mapped }]);
    (process, target)
}

fn with_ompt_alone() -> Synthetic {
    let (mut process, target) = offloading(&[8_000_000], 100);
    let kernels = DeviceWork { place: OPENMP_1, count: 10, host_time: 450 * MS, ..DeviceWork::default() };
    process.asks(target, Operation::Kernel, "", &[kernels]);
    process
}

pub fn with_cupti() -> Synthetic {
    let (mut process, target) = offloading(&[8_000_000], 100);
    let seen = |time| DeviceWork { place: stream(7), device_ns: time * MS, ..DeviceWork::default() };
    process.asks(target, Operation::CopyIn, "", &[seen(200)]);
    let kernels = DeviceWork { count: 10, grid: 128, block: 256, ..seen(300) };
    process.asks(target, Operation::Kernel, "__omp_offloading_10_2f_read_mesh_l16", &[kernels]);
    process.load(stream(7), 250, &[0, 0, 250, 250]);
    process
}

/// Exact, where `Desk::folded` rounds to thousands.
fn counts(desk: &Desk, metric: &str) -> String {
    desk.text(&format!("export --format folded -m {metric}")).replace("<program root>;main;", "")
}

fn findings(process: Synthetic) -> Vec<Value> {
    Desk::with(&[process]).json("report")["findings"].as_array().unwrap().clone()
}

#[test]
fn ompt_alone_gives_counts_and_bytes_but_no_device_time() {
    let desk = Desk::with(&[with_ompt_alone()]);
    assert_eq!(counts(&desk, "kernel-count"), format!("{TARGET};<gpu kernel> read_mesh:16 10\n"));
    assert_eq!(counts(&desk, "copyin-bytes"), format!("{TARGET};<gpu copyin> 80000000\n"));
    assert_eq!(desk.json("flat -m kernel-time")["total"], 0.0);
    assert_eq!(desk.json("flat -m copyin-bytes")["unit"], "bytes");
    let device = &desk.json("gpu")["devices"][0];
    assert_eq!(
        [&device["device"], &device["name"], &device["utilization"]],
        [&json!("openmp:1"), &json!("sm_90"), &Value::Null]
    );
    assert_eq!(desk.folded("-m gpu-idle-blame"), costs([("kernel;flux", 400)]));
}

#[test]
fn a_target_construct_waits_for_the_device_spinning_or_asleep() {
    let desk = Desk::with(&[with_ompt_alone()]);
    assert_eq!(desk.folded(""), costs([(&format!("{TARGET};<gpu wait>"), 600), ("kernel;flux", 400)]));
    let times = &desk.json("report")["thread_time_s"];
    assert_eq!([&times["device_wait"], &times["work"], &times["off_cpu"]], [0.6, 0.4, 0.0]);
    let shown = format!("{TARGET};libcuda.so.1+0x100;libc.so.6+0x300");
    assert_eq!(desk.folded("--runtime-frames -m cpu")[&shown], 200);
}

#[test]
fn what_two_sources_saw_is_one_row_and_ranks_add_up() {
    let view = Desk::with(&[with_cupti(), with_cupti()]).json("gpu");
    let lines: Vec<_> = view["rows"].as_array().unwrap().iter().filter(|row| row["depth"] == 0).collect();
    let names: Vec<_> = lines.iter().map(|row| &row["name"]).collect();
    assert_eq!(names, ["<gpu kernel> read_mesh:16", "<gpu copyin>", "<gpu alloc>"]);
    let copies = lines[1];
    assert_eq!([&copies["count"], &copies["bytes"], &copies["line"]], [20, 160_000_000, 16]);
    assert_eq!([&copies["device_s"], &copies["host_s"], &copies["bytes_per_s"]], [0.4, 0.2, 4e8]);
    assert_eq!(copies["devices"], json!(["openmp:1", "cuda:0"]));
    assert_eq!(view["devices"][1]["utilization"], 0.5);
}

/// Plain CUDA, launched from two callers: set-up before the device's first use, then host work beside the kernels.
fn plain_cuda() -> Synthetic {
    let mut process = Synthetic::new(1, 1000);
    process.process.flags = process_flag::LAUNCHED | process_flag::CUPTI_ACTIVE;
    let (setup, direct, nested) = (process.main(&[45, 16]), process.main(&[48, 11]), process.main(&[47, 36, 11]));
    for (context, count) in [(direct, 3), (nested, 1)] {
        let work = DeviceWork { place: stream(1), count, device_ns: count * 150 * MS, ..DeviceWork::default() };
        process.asks(context, Operation::Kernel, "_Z5saxpyifPfS_", &[work]);
    }
    let (sync, call) = (process.node(direct, NodeKind::DeviceWait, 0, 0), process.frame(direct, DRIVER, 0x100));
    process.ran(0, setup, 200);
    process.ran_at(direct, 300, 200);
    process.ran_at(nested, 500, 200);
    process.ran_at(call, 650, 100);
    process.ran_at(sync, 900, 100);
    process.account(0, ROOT, 700);
    process.account(0, sync, 300);
    // Together: idle, half busy, and then busy on both streams at once for a while.
    process.load(stream(1), 200, &[0, 0, 200, 200, 0]);
    process.load(stream(2), 100, &[0, 0, 0, 100, 100, 0]);
    process
}

#[test]
fn idleness_is_blamed_on_the_host_code_that_ran_meanwhile() {
    let desk = Desk::with(&[plain_cuda()]);
    assert_eq!(desk.folded("-m gpu-idle-blame"), costs([("read_mesh", 200), ("kernel", 100)]));
    let view = desk.json("gpu");
    assert_eq!([&view["devices"][0]["busy_s"], &view["device_wait_s"]], [0.5, 0.4]);
    let time = desk.folded("");
    assert_eq!([time["kernel;<gpu sync>"], time["kernel;<gpu wait>"]], [300, 100]);
}

#[test]
fn each_streams_load_is_kept_for_the_timeline() {
    let desk = Desk::with(&[plain_cuda()]);
    let options = Options { thread_details: true, ..Options::default() };
    let measurement = omprun_cct::load(&Folder::open(&desk.path("m")).unwrap(), &options, |_| ()).unwrap();
    let device = measurement.processes[0].devices.values().next().unwrap();
    assert_eq!(device.load.shares, [0.0, 0.5, 1.0, 1.0]);
    assert_eq!(device.stream_loads[&2], Load { slice_ns: 100 * MS, shares: vec![0.0, 0.0, 0.0, 1.0, 1.0] });
}

#[test]
fn the_views_as_people_and_programs_read_them() {
    let (offload, cuda) = (Desk::with(&[with_cupti()]), Desk::with(&[plain_cuda()]));
    let ompt = Desk::with(&[with_ompt_alone()]);
    let texts = [
        offload.text("report"),
        offload.text("gpu"),
        ompt.text("gpu"),
        cuda.text("gpu"),
        cuda.text("gpu --format csv"),
    ];
    insta::assert_snapshot!(texts.join("\n"));
}

#[test]
fn a_target_construct_and_its_caller_are_at_the_pragma() {
    let mut process = Synthetic::new(1, 100);
    let caller = process.main(&[47, 35]);
    process.records.text(Topic::SourceLocation, 3, b";./solver.c;spawn;33;1;;");
    let target = process.node(caller, NodeKind::Target, 0, 3 << 8 | TargetKind::Region as u64);
    let body = process.frame(target, PROGRAM, SOLVER.body("spawn"));
    process.asks(body, Operation::Kernel, "", &[DeviceWork { place: OPENMP_1, count: 1, ..DeviceWork::default() }]);
    let desk = Desk::with(&[process]);
    for options in ["", " --runtime-frames"] {
        let path = counts(&desk, &format!("kernel-count{options}"));
        assert!(path.contains(";<omp target> solver.c:33;") && path.ends_with("<gpu kernel> spawn:33 1\n"), "{path}");
    }
    let (row, tree) = (&desk.json("gpu")["rows"][0], desk.json("tree -m kernel-count"));
    assert_eq!([&row["construct"], &row["file"]], ["target", "/src/solver.c"]);
    assert_eq!([&tree["rows"][2]["name"], &tree["rows"][2]["line"]], [&json!("spawn"), &json!(33)]);
}

#[test]
fn a_run_without_devices_says_so() {
    let desk = Desk::with(&[textbook()]);
    assert!(desk.text("gpu").starts_with("No device activity was measured"));
    assert_eq!(desk.json("gpu")["rows"], json!([]));
    assert!(desk.error("tree -m kernel-time").contains("no device was measured"));
}

#[test]
fn large_ranges_that_repeat_are_reported_whatever_they_cost() {
    let found = findings(offloading(&[1 << 20, 8, 8], 2).0);
    let kinds: Vec<_> = found.iter().map(|it| &it["kind"]).collect();
    assert_eq!(kinds, ["repeated_transfer", "repeated_allocation"]);
    assert!(found.iter().all(|it| it["line"] == 16 && it["function"] == "read_mesh"));
    let message = found[0]["message"].as_str().unwrap();
    assert!(message.contains("`target data`") && message.contains("contents are not compared"), "{message}");
}

#[test]
fn small_ranges_are_reported_only_if_they_cost_enough() {
    assert_eq!(findings(offloading(&[4096], 2).0), [] as [Value; 0]);
    let found = findings(offloading(&[4096], 100).0);
    assert_eq!((found.len(), &found[0]["kind"]), (1, &json!("repeated_transfer")));
    assert_near(&found[0]["gain_s"], 0.09);
}

#[test]
fn an_asynchronous_transfer_costs_its_device_time() {
    assert_near(&findings(with_cupti())[0]["gain_s"], 0.18);
}
