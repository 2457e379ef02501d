//! Turns rocprofiler-sdk's records into the model's, with what it has told us of devices and kernels.

use core::ffi::CStr;
use core::sync::atomic::{AtomicU64, Ordering::Relaxed};

use omprun_format::vocabulary::{GpuSource, Operation};
use omprun_record::device::DeviceActivity;
use omprun_sys::containers::Trie;
use omprun_sys::os::memory::keep_bytes;

use super::abi;
use crate::adapters::vendors::volume;
use crate::gpu::TimedActivity;

/// Each GPU's number among the GPUs, by its agent's id.
static DEVICES: Trie<u32> = Trie::new();
static KERNEL_NAMES: Trie<&'static [u8]> = Trie::new();
static DROPPED: AtomicU64 = AtomicU64::new(0);

pub unsafe extern "C" fn note_agents(_version: u32, agents: *const &abi::Agent, count: usize, _data: usize) -> u32 {
    // SAFETY: the SDK passes this many agents.
    let agents = (0..count).map(|position| unsafe { *agents.add(position) });
    for (number, agent) in (0..).zip(agents.filter(|agent| agent.kind == abi::AGENT_TYPE_GPU)) {
        DEVICES.get_or_add([agent.id, 0], || Some(number));
    }
    0
}

/// The name is copied: the program may unload its code before the records come.
pub unsafe extern "C" fn note_kernel<const ID_WORDS: usize>(record: abi::CallbackRecord<ID_WORDS>, _: usize, _: usize) {
    const WANTED: [u32; 3] =
        [abi::CALLBACK_TRACING_CODE_OBJECT, abi::CODE_OBJECT_DEVICE_KERNEL_SYMBOL_REGISTER, abi::CALLBACK_PHASE_LOAD];
    if [record.kind, record.operation, record.phase] == WANTED {
        // SAFETY: this is the payload of that operation, and its name is null or a C string.
        let (kernel, name) =
            unsafe { ((*record.payload).kernel, (*record.payload).name.as_ref().map(|name| CStr::from_ptr(name))) };
        // The symbol is that of the kernel's descriptor.
        let name = name.map(CStr::to_bytes).map(|name| name.strip_suffix(b".kd").unwrap_or(name));
        KERNEL_NAMES.get_or_add([kernel, 0], || keep_bytes(&[name?]));
    }
}

/// The SDK reports a running total.
pub fn newly_dropped(total: u64) -> u64 {
    total.saturating_sub(DROPPED.fetch_max(total, Relaxed))
}

pub fn direction(operation: u32) -> Operation {
    match operation {
        abi::MEMORY_COPY_HOST_TO_DEVICE => Operation::CopyIn,
        abi::MEMORY_COPY_DEVICE_TO_HOST => Operation::CopyOut,
        _ => Operation::CopyOther,
    }
}

fn device(agent: u64) -> Option<u32> {
    DEVICES.get_or_add([agent, 0], || None).copied()
}

/// The external id and the activity, if this is a whole record of a kind that we asked for. The header must be the SDK's.
pub unsafe fn decode(header: &abi::Header) -> Option<(u64, TimedActivity<'static>)> {
    // SAFETY: a tracing record starts with its size.
    let holds = |bytes| header.category == abi::BUFFER_CATEGORY_TRACING && unsafe { (*header.payload).size } >= bytes;
    // SAFETY: the kind gives the type, and the record is long enough for it.
    unsafe {
        let activity = match header.kind {
            abi::BUFFER_TRACING_KERNEL_DISPATCH if holds(size_of::<abi::Dispatch>()) => {
                dispatch(&*header.payload.cast())
            }
            abi::BUFFER_TRACING_MEMORY_COPY if holds(size_of::<abi::MemoryCopy>()) => {
                copy(&*header.payload, &*header.payload.cast())
            }
            _ => return None,
        };
        let abi::Timed { external_id, start, end, .. } = *header.payload;
        Some((external_id, TimedActivity { activity, clock: libc::CLOCK_BOOTTIME, start_ns: start, end_ns: end }))
    }
}

fn dispatch(record: &abi::Dispatch) -> DeviceActivity<'static> {
    DeviceActivity {
        stream: record.queue as u32,
        name: KERNEL_NAMES.get_or_add([record.kernel, 0], || None).copied().unwrap_or_default(),
        grid: volume([0, 1, 2].map(|axis| record.grid[axis].div_ceil(record.workgroup[axis].max(1)))),
        block: volume(record.workgroup),
        ..activity(Operation::Kernel, device(record.agent))
    }
}

fn copy(timed: &abi::Timed, record: &abi::MemoryCopy) -> DeviceActivity<'static> {
    let device = device(record.from_agent).or_else(|| device(record.to_agent));
    DeviceActivity { bytes: record.bytes, ..activity(direction(timed.operation), device) }
}

fn activity(operation: Operation, device: Option<u32>) -> DeviceActivity<'static> {
    DeviceActivity {
        source: GpuSource::Rocprofiler,
        operation,
        device: device.unwrap_or(0),
        stream: 0,
        name: &[],
        bytes: 0,
        grid: 0,
        block: 0,
        in_graph: false,
    }
}
