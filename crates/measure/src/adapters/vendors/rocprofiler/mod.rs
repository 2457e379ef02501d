//! AMD devices. The SDK asks for an external id on the launching thread, and gives it back in the record. Ours is the
//! launch itself, so no table is needed.

mod abi;
mod offer;
mod records;
mod waits;

use core::ffi::c_int;
use core::ptr;
use core::sync::atomic::{AtomicU32, Ordering::Relaxed};

use omprun_format::vocabulary::{GpuSource, Loss, Operation};
use omprun_sys::containers::Shared;
use omprun_sys::os::{Errno, memory};

use super::{Owner, succeeded};
use crate::gpu::{self, LaunchId};
use crate::loader::find_loaded;
use crate::thread::Visit;
use abi::Functions;
pub use offer::offer_tool;

const BUFFER_BYTES: usize = 1 << 20;

struct Session {
    sdk: Functions,
    buffer: u64,
}

static OWNER: Owner = Owner::none();
/// Set from the start of tracing until the SDK is finalised.
static SESSION: Shared<Session> = Shared::none();
static VERSION: AtomicU32 = AtomicU32::new(0);

/// ROCm's runtimes look for this name as they start, and find it once it is offered. The client's id, whose layout
/// varies, is left alone.
#[unsafe(no_mangle)]
pub extern "C" fn rocprofiler_configure(version: u32, _text: usize, _priority: u32, _client: usize) -> *mut abi::Tool {
    if !gpu::is_wanted(GpuSource::Rocprofiler) || !OWNER.claim() {
        return ptr::null_mut();
    }
    VERSION.store(version, Relaxed);
    let tool = abi::Tool { size: size_of::<abi::Tool>(), initialize, finalize, data: 0 };
    memory::keep(tool).map_or(ptr::null_mut(), ptr::from_mut)
}

extern "C" fn initialize(_finalize_early: usize, _data: usize) -> c_int {
    let fail = |reason: core::fmt::Arguments| {
        let cure = "use ROCm 6.2 or later without another profiler, or --gpu off";
        gpu::problem(GpuSource::Rocprofiler, format_args!("AMD devices are not measured: {reason}; {cure}"));
        -1
    };
    let library = find_loaded(|it| {
        // SAFETY: the SDK is calling us, and we stop calling it when it is finalised.
        it.dynamic.definition(b"rocprofiler_create_context").map(|_| unsafe { it.dynamic.assume_loaded() })
    });
    // SAFETY: this is the SDK.
    let sdk = match unsafe { Functions::found_by(|name| library?.definition(name.to_bytes())) } {
        Ok(sdk) => sdk,
        Err(function) => return fail(format_args!("rocprofiler-sdk lacks {function}")),
    };
    let Some(session) = memory::keep(Session { sdk, buffer: 0 }) else {
        return fail(format_args!("{}", Errno(libc::ENOMEM)));
    };
    if let Err(status) = session.start() {
        return fail(format_args!("rocprofiler-sdk failed with error {status}"));
    }
    SESSION.set(Some(session));
    gpu::activate(GpuSource::Rocprofiler, &(flush as fn()));
    0
}

impl Session {
    fn start(&mut self) -> Result<(), u32> {
        const ASKING: [u32; 2] =
            [abi::EXTERNAL_CORRELATION_REQUEST_KERNEL_DISPATCH, abi::EXTERNAL_CORRELATION_REQUEST_MEMORY_COPY];
        let (note_kernel, follow_wait) = if VERSION.load(Relaxed) < abi::VERSION_1_0 {
            (records::note_kernel::<2> as *const (), waits::follow::<2> as *const ())
        } else {
            (records::note_kernel::<3> as *const (), waits::follow::<3> as *const ())
        };
        let (sdk, buffer, mut context, all) = (&self.sdk, &mut self.buffer, 0, ptr::null());
        let (watermark, policy) = (BUFFER_BYTES / 2, abi::BUFFER_POLICY_LOSSLESS);
        // SAFETY: the calls are as the SDK documents them, with callbacks that are never unloaded.
        unsafe {
            succeeded((sdk.query_agents)(abi::AGENT_INFO_VERSION_0, records::note_agents, size_of::<abi::Agent>(), 0))?;
            succeeded((sdk.create_context)(&mut context))?;
            succeeded((sdk.trace_by_callback)(context, abi::CALLBACK_TRACING_CODE_OBJECT, all, 0, note_kernel, 0))?;
            waits::trace(sdk, context, follow_wait)?;
            succeeded((sdk.request_external_ids)(context, ASKING.as_ptr(), ASKING.len(), name_launch, 0))?;
            succeeded((sdk.create_buffer)(context, BUFFER_BYTES, watermark, policy, take_records, 0, buffer))?;
            for kind in [abi::BUFFER_TRACING_KERNEL_DISPATCH, abi::BUFFER_TRACING_MEMORY_COPY] {
                succeeded((sdk.trace_into_buffer)(context, kind, all, 0, *buffer))?;
            }
            succeeded((sdk.start_context)(context))
        }
    }
}

unsafe extern "C" fn name_launch(_: u64, _: u64, kind: u32, operation: u32, _: u64, id: &mut u64, _: usize) -> c_int {
    let is_copy = kind == abi::EXTERNAL_CORRELATION_REQUEST_MEMORY_COPY;
    let operation = if is_copy { records::direction(operation) } else { Operation::Kernel };
    // SAFETY: the SDK has just called us.
    let visit = &mut unsafe { Visit::begin() };
    *id = OWNER.get().map_or(0, |_| gpu::launch(visit, operation).to_word());
    0
}

unsafe extern "C" fn take_records(_: u64, _: u64, headers: *const &abi::Header, count: usize, _: usize, dropped: u64) {
    let Some(process) = OWNER.get() else { return };
    process.store.lose(Loss::GpuRecordDropped, records::newly_dropped(dropped));
    for position in 0..count {
        // SAFETY: the SDK passes this many headers. External ids belong to a context, so each is 0 or `name_launch`'s.
        unsafe {
            match records::decode(*headers.add(position)) {
                Some((word, activity)) => gpu::record(LaunchId::from_word(word), &activity),
                None => process.store.lose(Loss::GpuRecordDropped, 1),
            }
        }
    }
}

fn flush() {
    if let Some(session) = OWNER.get().and(SESSION.get()) {
        // SAFETY: the SDK is running, in this process, and the buffer is ours.
        unsafe { (session.sdk.flush_buffer)(session.buffer) };
    }
}

/// The SDK calls this from its exit handler, once the devices are done.
extern "C" fn finalize(_data: usize) {
    flush();
    SESSION.set(None);
}
