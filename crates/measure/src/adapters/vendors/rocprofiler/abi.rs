//! The part of rocprofiler-sdk's interface that we use, from version 0.4 (ROCm 6.2) on.

use core::ffi::{c_char, c_int};

use crate::adapters::functions::functions;

/// As `rocprofiler_configure` is told it.
pub const VERSION_1_0: u32 = 10_000;
pub const AGENT_INFO_VERSION_0: u32 = 1;
pub const AGENT_TYPE_GPU: u32 = 2;
pub const BUFFER_CATEGORY_TRACING: u32 = 1;
pub const BUFFER_POLICY_LOSSLESS: u32 = 2;
pub const BUFFER_TRACING_MEMORY_COPY: u32 = 10;
pub const BUFFER_TRACING_KERNEL_DISPATCH: u32 = 11;
pub const CALLBACK_TRACING_HIP_RUNTIME_API: u32 = 5;
pub const CALLBACK_TRACING_CODE_OBJECT: u32 = 10;
pub const CALLBACK_PHASE_ENTER: u32 = 1;
pub const CALLBACK_PHASE_EXIT: u32 = 2;
pub const CALLBACK_PHASE_LOAD: u32 = 1;
pub const CODE_OBJECT_DEVICE_KERNEL_SYMBOL_REGISTER: u32 = 2;
pub const EXTERNAL_CORRELATION_REQUEST_MEMORY_COPY: u32 = 10;
pub const EXTERNAL_CORRELATION_REQUEST_KERNEL_DISPATCH: u32 = 11;
pub const MEMORY_COPY_HOST_TO_DEVICE: u32 = 2;
pub const MEMORY_COPY_DEVICE_TO_HOST: u32 = 3;

functions! {
    query_agents = "rocprofiler_query_available_agents" (
        u32, unsafe extern "C" fn(u32, *const &Agent, usize, usize) -> u32, usize, usize
    );
    create_context = "rocprofiler_create_context" (*mut u64);
    create_buffer = "rocprofiler_create_buffer" (
        u64, usize, usize, u32, unsafe extern "C" fn(u64, u64, *const &Header, usize, usize, u64), usize, *mut u64
    );
    trace_into_buffer = "rocprofiler_configure_buffer_tracing_service" (u64, u32, *const u32, usize, u64);
    trace_by_callback = "rocprofiler_configure_callback_tracing_service" (u64, u32, *const u32, usize, *const (), usize);
    request_external_ids = "rocprofiler_configure_external_correlation_id_request_service" (
        u64, *const u32, usize, unsafe extern "C" fn(u64, u64, u32, u32, u64, &mut u64, usize) -> c_int, usize
    );
    for_each_call = "rocprofiler_iterate_callback_tracing_kind_operations" (
        u32, unsafe extern "C" fn(u32, u32, *mut ()) -> c_int, *mut ()
    );
    call_name = "rocprofiler_query_callback_tracing_kind_operation_name" (u32, u32, *mut *const c_char, *mut u64);
    start_context = "rocprofiler_start_context" (u64);
    flush_buffer = "rocprofiler_flush_buffer" (u64);
}

#[repr(C)]
pub struct Tool {
    pub size: usize,
    pub initialize: extern "C" fn(usize, usize) -> c_int,
    pub finalize: extern "C" fn(usize),
    pub data: usize,
}

/// The leading fields.
#[repr(C)]
pub struct Agent {
    _size: u64,
    pub id: u64,
    pub kind: u32,
}

/// Passed by value. Its correlation id has two words before version 1.0, and three from then on.
#[repr(C)]
pub struct CallbackRecord<const ID_WORDS: usize> {
    _context_and_thread: [u64; 2],
    _correlation: [u64; ID_WORDS],
    pub kind: u32,
    pub operation: u32,
    pub phase: u32,
    pub payload: *const KernelSymbol,
}

/// The leading fields.
#[repr(C)]
pub struct KernelSymbol {
    _size: u64,
    pub kernel: u64,
    _code_object: u64,
    pub name: *const c_char,
}

#[repr(C)]
pub struct Header {
    pub category: u32,
    pub kind: u32,
    pub payload: *const Timed,
}

/// How the records of dispatches and copies both begin.
#[repr(C)]
pub struct Timed {
    pub size: usize,
    _kind: u32,
    pub operation: u32,
    _internal_id: u64,
    pub external_id: u64,
    _thread: u64,
    pub start: u64,
    pub end: u64,
}

#[repr(C)]
pub struct Dispatch {
    _timed: Timed,
    _size: u64,
    pub agent: u64,
    pub queue: u64,
    pub kernel: u64,
    _id_and_segments: [u64; 2],
    pub workgroup: [u32; 3],
    /// In work-items, not in workgroups.
    pub grid: [u32; 3],
}

#[repr(C)]
pub struct MemoryCopy {
    _timed: Timed,
    pub to_agent: u64,
    pub from_agent: u64,
    pub bytes: u64,
}
