//! Device time from OMPT's device tracing. An operation's callback leaves a number with the runtime, which comes back in
//! the operation's record.

mod abi;
mod buffers;
mod records;

use core::ffi::c_int;
use core::sync::atomic::{AtomicBool, Ordering::Relaxed};

use omprun_format::vocabulary::{GpuSource, Loss, process_flag};
use omprun_record::device::{Answer, Moment, Queue};
use omprun_sys::containers::List;
use omprun_sys::os;

use super::ompt::SOMETIMES;
use crate::gpu;
use crate::host::Events;
use crate::process::{self, Process};
use abi::Functions;
pub use abi::Lookup;
use records::Buffer;

/// The id of an operation whose record we do not wait for.
pub const UNWANTED: u64 = 1 << 62;
/// In any other id of ours, above the device and the operation's number.
const WANTED: u64 = 1 << 63;
const NUMBER_BITS: u32 = 47;
/// The clock of `omp_get_wtime` in LLVM's and Intel's runtimes. With another one, the queue finds the difference.
const CLOCK: libc::clockid_t = libc::CLOCK_REALTIME;

struct Trace {
    /// A forked child has neither the device nor this profile.
    process: &'static Process,
    device: u16,
    handle: usize,
    functions: Functions,
    queue: &'static Queue,
    has_ended: AtomicBool,
}

static TRACES: List<Trace> = List::new();

fn traces() -> impl Iterator<Item = &'static Trace> {
    TRACES
        .iter()
        .filter(|it| !it.has_ended.load(Relaxed) && process::get().is_some_and(|now| core::ptr::eq(now, it.process)))
}

fn trace_of(device: u64) -> Option<&'static Trace> {
    traces().find(|trace| u64::from(trace.device) == device)
}

/// The arguments must be those of `device_initialize`, which is under way.
pub unsafe fn start(process: &'static Process, device: u32, kind: &[u8], handle: usize, lookup: Option<Lookup>) {
    // Of a vendor's device under another name, its library's first launch tells.
    if !gpu::is_wanted(GpuSource::OmptTrace)
        || kind.starts_with(b"sm_") && process.store.has(process_flag::CUPTI_ACTIVE)
    {
        return;
    }
    // AMD's runtime traces on threads of its own. Some versions wait for those forever in a forked child's exit, or when a
    // second device stops.
    let lookup = lookup.filter(|_| !kind.starts_with(b"gfx"));
    // SAFETY: the caller says that it is the device's, and a name is a C string.
    let Ok(functions) = (unsafe { Functions::found_by(|name| Some(lookup?(name.as_ptr()).expose_provenance())) })
    else {
        return process.store.flag(process_flag::DEVICE_UNTRACED);
    };
    let fail = |reason: &str| {
        let cure = "run without other tools that trace it, and with more memory, or use --gpu off";
        gpu::problem(GpuSource::OmptTrace, format_args!("OpenMP device {device} has no device time: {reason}; {cure}"));
    };
    let trace = buffers::reserve().and_then(|()| {
        let queue = process.recording.devices.queue(process.store, device)?;
        TRACES.push(Trace {
            process,
            device: device.try_into().ok()?,
            handle,
            functions,
            queue,
            has_ended: false.into(),
        })
    });
    let Some(trace @ Trace { functions, .. }) = trace else { return fail("there is no memory for its records") };
    // Intel's runtime heeds only the first choice of events, so that is all of them.
    // SAFETY: the calls are as the specification has them, with callbacks that are never unloaded.
    let is_on = unsafe {
        (functions.choose_events)(handle, 1, abi::ALL_EVENTS) >= SOMETIMES
            && (functions.start)(handle, lend_buffer, take_buffer) != 0
    };
    if !is_on {
        trace.has_ended.store(true, Relaxed);
        return fail("the OpenMP runtime refused to trace it");
    }
    gpu::activate(GpuSource::OmptTrace, &(flush as fn()));
}

/// For the device's `device_finalize`, after a flush.
pub fn stop(device: u32) {
    if let Some(trace) = trace_of(device.into()) {
        // SAFETY: the device is there until that callback returns.
        unsafe { (trace.functions.stop)(trace.handle) };
        trace.has_ended.store(true, Relaxed);
    }
}

/// One device's records may be with another.
fn flush() {
    // SAFETY: the device is being traced, in this process.
    let fetch = || traces().for_each(|trace| _ = unsafe { (trace.functions.flush)(trace.handle) });
    traces().for_each(|trace| trace.queue.flush(fetch));
}

/// The id for the operation that has just begun on this device, if its record is wanted.
pub fn submit(events: &mut Events, device: u32) -> Option<u64> {
    let trace = trace_of(device.into())?;
    let now = promptly(|| Moment { wall: os::clock_ns(CLOCK), measured: gpu::measured_ns() });
    let number = events.trace_operation(trace.queue, now)?;
    gpu::expect_activity();
    Some(WANTED | u64::from(trace.device) << NUMBER_BITS | number)
}

/// For what compares two clocks. It is done again if the thread may have lost its CPU between them.
fn promptly<T>(compare: impl Fn() -> T) -> T {
    const PROMPT_NS: u64 = 20_000;
    let (before, result) = (os::clock_ns(CLOCK), compare());
    if os::clock_ns(CLOCK).abs_diff(before) < PROMPT_NS { result } else { compare() }
}

extern "C" fn lend_buffer(_device: c_int, address: &mut usize, bytes: &mut usize) {
    (*address, *bytes) = buffers::lend().map_or((0, 0), |buffer| (buffer, buffers::BYTES));
}

/// A runtime may show parts of a buffer before it gives that back. Intel's `bytes` is the whole buffer's.
unsafe extern "C" fn take_buffer(device: c_int, address: usize, bytes: usize, first: u64, is_ours: c_int) {
    if let Some(trace) = trace_of(device as u64).filter(|_| address != 0 && bytes != 0) {
        let arrival = os::clock_ns(CLOCK);
        // A copy between two devices may be recorded by either.
        let take = |id: u64, teams: u32, span| match trace_of((id ^ WANTED) >> NUMBER_BITS) {
            Some(owner) => owner.queue.answer(id % (1 << NUMBER_BITS), Answer { span, teams: teams.into(), arrival }),
            None => trace.process.store.lose(Loss::GpuRecordStray, (id != UNWANTED).into()),
        };
        // SAFETY: these are this callback's arguments, and its device's functions.
        unsafe { Buffer { functions: &trace.functions, device: trace.handle, address, bytes, first }.read(take) };
    }
    if is_ours != 0 && address != 0 {
        // SAFETY: the runtime got it from `lend_buffer`, and is done with it.
        unsafe { buffers::take_back(address) };
    }
}
