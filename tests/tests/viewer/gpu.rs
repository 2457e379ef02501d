//! A synthetic measurement of a device, on the page and in the trace.

use std::fs;
use std::path::{Path, PathBuf};

use omprun_format::blocks::{Change, DeviceEvent, Step};
use omprun_format::read::Builder;
use omprun_format::record::{Account, DeviceLoad, DeviceWork, Module, Node, Process, Record, Span, Thread};
use omprun_format::vocabulary::{Ending, GpuSource, NodeKind, Operation, Role, Topic, module_flag, process_flag};
use omprun_tests::{Job, ompanalyze, scratch};
use serde_json::json;

use crate::browser::{Browser, in_each_browser};
use crate::exports::read_with;
use crate::stdout;

const MS: u64 = 1_000_000;
const ROOT: u64 = 1;
const CALLER: u64 = 2;
const KERNEL: u64 = 3;
const COPY: u64 = 4;

/// One second without OpenMP. Kernels keep stream 3 busy for 0, 0, 80 and 60%, and copies stream 4 for 0, 40, 20 and 0%.
fn write_measurement(parent: &Path) -> PathBuf {
    write_measurement_with(parent, Builder::default())
}

/// `file` has the records to add.
fn write_measurement_with(parent: &Path, mut file: Builder) -> PathBuf {
    let flags = process_flag::LAUNCHED | process_flag::CUPTI_ACTIVE | process_flag::TIMELINE;
    let process = Process { pid: 1, flags, ending: Ending::Exit as u64, end: 1000 * MS, ..Process::default() };
    file.record(<Process>::KIND, process.to_words()).text(Topic::Command, 0, b"saxpy\0");
    file.record(<Module>::KIND, Module { id: 1, flags: module_flag::PROGRAM, ..Module::default() }.to_words());
    file.text(Topic::ModulePath, 1, b"saxpy").text(Topic::Event, 0, b"cputime@f250");
    file.text(Topic::KernelName, 1, b"scale");
    for (id, parent, kind, module, address) in [
        (ROOT, 0, NodeKind::ProgramRoot, 0, 0),
        (CALLER, ROOT, NodeKind::Frame, 1, 0x1000),
        (KERNEL, CALLER, NodeKind::DeviceOperation, 0, 1 << 8 | Operation::Kernel as u64),
        (COPY, CALLER, NodeKind::DeviceOperation, 0, Operation::CopyIn as u64),
    ] {
        file.record(<Node>::KIND, Node { id, parent, kind: kind as u64, module, address }.to_words());
    }
    file.record(<Thread>::KIND, Thread { role: Role::Main as u64, lives: 1, ..Thread::default() }.to_words());
    file.record(<Account>::KIND, Account { node: ROOT, time: 1000 * MS, count: 1, ..Account::default() }.to_words());
    file.record(<Span>::KIND, Span { node: ROOT, end: 1000 * MS, working: 1000 * MS, ..Span::default() }.to_words());
    for (node, count, bytes, busy) in [(KERNEL, 1200, 0, [0, 0, 200, 150]), (COPY, 10, 80_000_000, [0, 100, 50, 0])] {
        let (place, busy) = (node << 32 | GpuSource::Cupti as u64, busy.map(|time| time * MS));
        let work = DeviceWork { node, place, count, bytes, device_ns: busy.iter().sum(), ..DeviceWork::default() };
        file.record(<DeviceWork>::KIND, work.to_words());
        let head = DeviceLoad { place, slice_ns: 250 * MS }.to_words();
        file.record(<DeviceLoad>::KIND, [&head[..], &busy].concat());
    }
    let folder = parent.join("measurement");
    fs::create_dir(&folder).unwrap();
    fs::write(folder.join("1.omprun"), file.packed().unwrap()).unwrap();
    folder
}

in_each_browser!(
    the_page_shows_kernels_transfers_and_each_streams_load,
    a_streams_row_has_its_single_kernels_and_transfers
);

fn the_page_shows_kernels_transfers_and_each_streams_load(browser: Browser) {
    let parent = scratch();
    stdout(browser.script("gpu.js", &write_measurement(parent.path())));
}

fn a_streams_row_has_its_single_kernels_and_transfers(browser: Browser) {
    let (parent, mut events) = (scratch(), Builder::default());
    let birth = Change { time: 0, node: ROOT as u32, step: Step::Stay };
    events.changes(0, &[birth, Change { time: 1000 * MS, node: 0, ..birth }]);
    for (node, bytes, times) in [(KERNEL, 0, [500..700, 750..900]), (COPY, 40_000_000, [250..350, 500..550])] {
        let operations =
            times.map(|it| DeviceEvent { start: it.start * MS, end: it.end * MS, node: node as u32, bytes });
        events.operations(node << 32 | GpuSource::Cupti as u64, &operations);
    }
    stdout(browser.script("kernels.js", &write_measurement_with(parent.path(), events)));
}

#[test]
fn perfetto_gets_each_streams_load_as_a_counter() {
    let parent = scratch();
    let (folder, trace) = (write_measurement(parent.path()), parent.path().join("trace"));
    stdout(Job::new(ompanalyze()).args(&["export", "--format", "perfetto", "-o"]).arg(&trace).arg(folder));
    let tracks = read_with("read_perfetto.py", trace);
    let track = |name: &str, values: &[(u64, f64)]| {
        let values: Vec<_> = values.iter().map(|(time, busy)| (time * MS, busy)).collect();
        json!({ "process": tracks[0]["process"], "name": name, "unit": "%", "values": values })
    };
    let kernels = track("cuda:0/3 busy", &[(0, 0.0), (250, 0.0), (500, 80.0), (750, 60.0), (1000, 0.0)]);
    let copies = track("cuda:0/4 busy", &[(0, 0.0), (250, 40.0), (500, 20.0), (750, 0.0)]);
    assert_eq!(tracks[1..], [kernels, copies]);
}
