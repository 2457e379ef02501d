//! The part of CUPTI's interface that we use. Records grow from version to version, but these leading fields have
//! stayed in place from CUDA 12.0 on. `tests/tests/gpu/headers.rs` checks this file against NVIDIA's headers.

use core::ffi::c_char;

pub const ACTIVITY_KIND_MEMCPY: u32 = 1;
pub const ACTIVITY_KIND_MEMSET: u32 = 2;
pub const ACTIVITY_KIND_CONCURRENT_KERNEL: u32 = 10;
/// A copy between two devices.
pub const ACTIVITY_KIND_MEMCPY2: u32 = 22;
pub const ACTIVITY_MEMCPY_KIND_HTOD: u8 = 1;
pub const ACTIVITY_MEMCPY_KIND_DTOH: u8 = 2;
pub const ACTIVITY_MEMCPY_KIND_HTOA: u8 = 3;
pub const ACTIVITY_MEMCPY_KIND_ATOH: u8 = 4;
pub const ACTIVITY_FLAG_FLUSH_FORCED: u32 = 1;
pub const CB_DOMAIN_DRIVER_API: u32 = 1;
pub const API_ENTER: u32 = 0;
pub const ERROR_MAX_LIMIT_REACHED: u32 = 12;
pub const ERROR_INSUFFICIENT_PRIVILEGES: u32 = 35;
pub const ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED: u32 = 39;
pub const ERROR_VIRTUALIZED_DEVICE_INSUFFICIENT_PRIVILEGES: u32 = 40;

#[repr(C)]
pub struct CallbackData {
    pub site: u32,
    pub function_name: *const c_char,
    _arguments_to_context: [u64; 6],
    pub correlation: u32,
}

#[repr(C)]
pub struct Kernel {
    _kind_and_cache: [u32; 4],
    pub start: u64,
    pub end: u64,
    _completed: u64,
    pub device: u32,
    _context: u32,
    pub stream: u32,
    pub grid: [u32; 3],
    pub block: [u32; 3],
    _memory: [u32; 4],
    pub correlation: u32,
    _grid_id: u64,
    pub name: *const c_char,
    _launch_details: [u32; 11],
    pub graph: u32,
}

/// How the records of copies and memsets all begin.
#[repr(C)]
pub struct Transfer {
    _kind: u32,
    /// Only in a copy.
    pub copy_kind: u8,
    pub bytes: u64,
    pub start: u64,
    pub end: u64,
    pub device: u32,
    _context: u32,
    pub stream: u32,
    /// Not in a copy between devices.
    pub correlation: u32,
}

/// A copy or a memset.
#[repr(C)]
pub struct LocalTransfer {
    pub transfer: Transfer,
    _details: [u64; 3],
    pub graph: u32,
}

#[repr(C)]
pub struct PeerTransfer {
    pub transfer: Transfer,
    _ends: [u32; 3],
    pub correlation: u32,
    _details: [u64; 2],
    pub graph: u32,
}
