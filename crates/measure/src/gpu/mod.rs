//! The one model of work on devices, which OMPT's target callbacks and the vendors' libraries feed.
//!
//! A vendor reports an operation twice: its launch, on the launching thread, and much later its activity, on a thread
//! of its own. A [`Launch`] carries the context from the one to the other.

mod load;
mod vendors;

use core::ffi::c_void;
use core::fmt;
use core::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};

use omprun_format::vocabulary::{GpuSource, Loss, NodeKind, Operation, Topic, process_flag};

use crate::containers::{Trie, hash_bytes};
use crate::os::{self, Text};
use crate::process::{self, Process};
use crate::store::Tally;
use crate::store::journal::live;
use crate::store::tree::{Label, Node};
use crate::{arch, clock, thread};
use load::Loads;

pub struct Devices {
    sites: Trie<Site>,
    work: Trie<&'static live::DeviceWork>,
    names: Trie<u64>,
    last_name: AtomicU64,
    loads: Loads,
    /// Something has been launched since the last flush.
    has_undelivered: AtomicBool,
    /// A `fn()` for each source, or 0.
    flushes: [AtomicUsize; GpuSource::ALL.len() + 1],
}

impl Devices {
    pub fn new() -> Self {
        let (last_name, has_undelivered, flushes) = Default::default();
        Self {
            sites: Trie::new(),
            work: Trie::new(),
            names: Trie::new(),
            last_name,
            loads: Loads::new(),
            has_undelivered,
            flushes,
        }
    }
}

struct Site {
    thread: u64,
    context: &'static Node,
    /// OMPT has counted the operation and its bytes.
    is_counted: bool,
}

#[derive(Clone, Copy)]
pub struct Launch(u64);

impl Launch {
    const UNKNOWN: u64 = 1;
    const WHILE_PAUSED: u64 = 2;

    pub fn unknown() -> Self {
        Self(Self::UNKNOWN)
    }

    /// Never 0.
    pub fn to_word(self) -> u64 {
        self.0
    }

    /// The word must come from [`Self::to_word`], or be 0.
    pub unsafe fn from_word(word: u64) -> Self {
        Self(word.max(Self::UNKNOWN))
    }

    fn site(self) -> Option<&'static Site> {
        // SAFETY: any other value is the address of a site, and sites are never freed.
        (self.0 > Self::WHILE_PAUSED).then(|| unsafe { &*core::ptr::with_exposed_provenance(self.0 as usize) })
    }
}

pub struct Activity<'name> {
    pub source: GpuSource,
    pub operation: Operation,
    pub device: u32,
    pub stream: u32,
    pub name: &'name [u8],
    pub clock: libc::clockid_t,
    pub start_ns: u64,
    pub end_ns: u64,
    pub bytes: u64,
    pub grid: u64,
    pub block: u64,
    pub in_graph: bool,
}

pub fn is_wanted(source: GpuSource) -> bool {
    process::ensure_started();
    process::get()
        .is_some_and(|it| it.record.pid.get() == os::pid().into() && it.settings.gpu_sources.contains(&source))
}

/// `flush` must hand over the activity that the vendor's library still has.
pub fn activate(source: GpuSource, flush: fn()) {
    extern "C" fn at_exit(_: *mut c_void) {
        self::flush();
    }
    let Some(process) = process::get() else { return };
    process.flag(if source == GpuSource::Cupti {
        process_flag::CUPTI_ACTIVE
    } else {
        process_flag::ROCPROFILER_ACTIVE
    });
    process.devices.flushes[source as usize].store(flush as usize, Relaxed);
    // Registered this late, it runs before the driver shuts down.
    process::call_at_exit(at_exit);
}

/// Not for signal handlers. A forked child has nothing to flush.
pub fn flush() {
    for flush in process::get().iter().flat_map(|process| &process.devices.flushes) {
        // SAFETY: `activate` stored such a function, and 0 is `None`.
        if let Some(flush) = unsafe { core::mem::transmute::<usize, Option<fn()>>(flush.load(Relaxed)) } {
            flush();
        }
    }
    process::get().inspect(|process| process.devices.has_undelivered.store(false, Relaxed));
}

/// For an end at which the vendor's library may not be called.
pub fn note_undelivered(process: &Process) {
    const PROBLEM: &[u8] = b"the process left through _exit or exec, so its last GPU activity may be missing; \
        call omprun_control(OMPRUN_FLUSH) before that";
    if process.devices.has_undelivered.swap(false, Relaxed) {
        process.journal.add_text(Topic::GpuProblem, 0, &[PROBLEM]);
    }
}

pub fn problem(source: GpuSource, what_and_cure: fmt::Arguments) {
    if let Some(process) = process::get() {
        os::say(what_and_cure);
        process.journal.add_text(Topic::GpuProblem, source as u64, &[Text::<512>::format(what_and_cure).bytes()]);
    }
}

/// For the launching thread, inside the vendor's callback.
#[inline(never)]
pub fn launch(operation: Operation) -> Launch {
    if clock::is_paused() {
        return Launch(Launch::WHILE_PAUSED);
    }
    let caller = arch::here().into();
    let site = thread::with(|local| {
        let (context, is_counted) = local.launch_context(caller, operation);
        if !local.process.devices.has_undelivered.load(Relaxed) {
            local.process.devices.has_undelivered.store(true, Relaxed);
        }
        let thread = local.thread.record.index.get();
        let key = [thread << 1 | u64::from(is_counted), context.id.into()];
        local.process.devices.sites.get_or_add(key, || Some(Site { thread, context, is_counted }))
    });
    site.flatten().map_or(Launch::unknown(), |site| Launch(core::ptr::from_ref(site).expose_provenance() as u64))
}

#[inline(never)]
pub fn begin_wait() {
    let caller = arch::here().into();
    thread::with(|local| local.begin_device_wait(caller));
}

pub fn end_wait() {
    thread::with(|local| local.end_device_wait());
}

/// For any thread, but not for signal handlers.
pub fn record(launch: Launch, activity: &Activity) {
    let Some(process) = process::get().filter(|_| launch.0 != Launch::WHILE_PAUSED) else { return };
    let unknown = Site { thread: 0, context: process.lost_context, is_counted: false };
    let site = launch.site().filter(|site| process.tree.has(site.context)).unwrap_or_else(|| {
        process.lose(Loss::GpuLaunchUnknown, 1);
        &unknown
    });
    let place = process.devices.loads.place(process, activity.source, activity.device, activity.stream);
    let label = Label::plain(
        NodeKind::DeviceOperation,
        text_index(process, Topic::KernelName, activity.name) << 8 | activity.operation as u64,
    );
    let Some(work) = process.tree.child(site.context, label).and_then(|node| work(process, site.thread, node, place))
    else {
        return process.lose(Loss::NoRoom, 1);
    };
    if !site.is_counted {
        work.count.fetch_add(1, Relaxed);
        work.bytes.fetch_add(activity.bytes, Relaxed);
        work.in_graphs.fetch_add(activity.in_graph.into(), Relaxed);
    }
    work.grid.set(activity.grid);
    work.block.set(activity.block);
    match measured_span(activity) {
        Some(span) => {
            work.device_ns.fetch_add(span.end - span.start, Relaxed);
            if activity.operation != Operation::Synchronize {
                process.devices.loads.add(place, span);
            }
        }
        None => process.lose(Loss::GpuRecordInvalid, 1),
    }
}

/// The activity in nanoseconds of measured time, if its times are possible.
fn measured_span(activity: &Activity) -> Option<core::ops::Range<u64>> {
    /// The vendor derives its times from the device's clock, which drifts.
    const SLACK_NS: u64 = 1_000_000_000;
    let (now, (ticks, elapsed_ns)) = (os::clock_ns(activity.clock), clock::span());
    let length = activity.end_ns.checked_sub(activity.start_ns)?;
    let age = now.saturating_sub(activity.start_ns);
    let is_possible = activity.start_ns != 0 && age < elapsed_ns + SLACK_NS && activity.end_ns < now + SLACK_NS;
    let measured_ns = (clock::now() as f64 * elapsed_ns as f64 / ticks.max(1) as f64) as u64;
    let start = measured_ns.saturating_sub(age);
    is_possible.then(|| start..start + length)
}

/// Records a text once. The empty one is 0.
pub fn text_index(process: &Process, topic: Topic, name: &[u8]) -> u64 {
    let add = || {
        let index = process.devices.last_name.fetch_add(1, Relaxed) + 1;
        process.journal.add_text(topic, index, &[name]).map(|()| index)
    };
    let key = [hash_bytes(1, name), topic as u64];
    (!name.is_empty()).then(|| process.devices.names.get_or_add(key, add)).flatten().copied().unwrap_or(0)
}

pub fn place(source: GpuSource, device: u32, stream: u32) -> u64 {
    u64::from(stream) << 32 | u64::from(device << 8) | source as u64
}

pub fn work(process: &Process, thread: u64, node: &Node, place: u64) -> Option<&'static live::DeviceWork> {
    let add = || process.journal.add(&[thread, node.id.into(), place]);
    process.devices.work.get_or_add([thread << 32 | u64::from(node.id), place], add).copied()
}
