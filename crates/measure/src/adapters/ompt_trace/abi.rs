//! OMPT's device tracing interface. `tests/tests/gpu/tracing.rs` drives it from a double built with `omp-tools.h`.

use core::ffi::{c_char, c_int, c_uint, c_void};

use crate::adapters::functions::functions;

/// For `ompt_set_trace_ompt`.
pub const ALL_EVENTS: c_uint = 0;
// A record's type is that of its callback, in the plain form or the EMI form.
pub const DATA_OPERATION: [u32; 2] = [9, 34];
pub const KERNEL: [u32; 2] = [10, 35];

pub type Lookup = unsafe extern "C" fn(*const c_char) -> *const c_void;
pub type Request = extern "C" fn(c_int, &mut usize, &mut usize);
pub type Complete = unsafe extern "C" fn(c_int, usize, usize, u64, c_int);

// A device's entry points. Devices and buffers are passed as their addresses.
functions! {
    choose_events = "ompt_set_trace_ompt" (usize, c_uint, c_uint) -> c_int;
    start = "ompt_start_trace" (usize, Request, Complete) -> c_int;
    flush = "ompt_flush_trace" (usize) -> c_int;
    stop = "ompt_stop_trace" (usize) -> c_int;
    record_at = "ompt_get_record_ompt" (usize, u64) -> *const Header;
    advance = "ompt_advance_buffer_cursor" (usize, usize, usize, u64, *mut u64) -> c_int;
    translate_time = "ompt_translate_time" (usize, u64) -> f64;
}

/// How every record begins.
#[repr(C)]
pub struct Header {
    pub kind: u32,
    pub time: u64,
    _thread_and_target: [u64; 2],
}

#[repr(C)]
pub struct Kernel {
    _header: Header,
    pub id: u64,
    _requested_teams: u32,
    pub teams: u32,
    pub end: u64,
}

/// The leading fields.
#[repr(C)]
pub struct DataOperation {
    _header: Header,
    pub id: u64,
    pub kind: u32,
    _ends_and_bytes: [u64; 5],
    pub end: u64,
}
