//! HIP's calls that block until the device is done. They are told by name, so that later versions' variants are covered.

use core::ffi::{CStr, c_int};
use core::ptr;

use super::OWNER;
use super::abi::{self, Functions};
use crate::adapters::vendors::{contains, succeeded};
use crate::gpu;
use crate::thread::Visit;

/// ROCm 6.2 has about 60.
const MOST_CALLS: usize = 256;

struct Calls<'sdk> {
    sdk: &'sdk Functions,
    numbers: [u32; MOST_CALLS],
    count: usize,
}

fn blocks(name: &[u8]) -> bool {
    let has = |part: &[u8]| contains(name, part);
    has(b"Synchronize") || (name.starts_with(b"hipMemcpy") || name.starts_with(b"hipDrvMemcpy")) && !has(b"Async")
}

/// The SDK must be initialising us, and `callback` be the [`follow`] of its version.
pub unsafe fn trace(sdk: &Functions, context: u64, callback: *const ()) -> Result<(), u32> {
    unsafe extern "C" fn consider(kind: u32, number: u32, calls: *mut ()) -> c_int {
        let mut name = ptr::null();
        // SAFETY: the SDK passes on our pointer, and a name that it gives is a C string.
        unsafe {
            let calls = &mut *calls.cast::<Calls>();
            (calls.sdk.call_name)(kind, number, &mut name, ptr::null_mut());
            if !name.is_null() && blocks(CStr::from_ptr(name).to_bytes()) && calls.count < MOST_CALLS {
                calls.numbers[calls.count] = number;
                calls.count += 1;
            }
        }
        0
    }
    let (kind, mut calls) = (abi::CALLBACK_TRACING_HIP_RUNTIME_API, Calls { sdk, numbers: [0; MOST_CALLS], count: 0 });
    // SAFETY: the calls are as the SDK documents them, with callbacks that are never unloaded.
    unsafe {
        succeeded((sdk.for_each_call)(kind, consider, (&raw mut calls).cast()))?;
        // An empty list would ask for every call.
        if calls.count == 0 {
            return Ok(());
        }
        succeeded((sdk.trace_by_callback)(context, kind, calls.numbers.as_ptr(), calls.count, callback, 0))
    }
}

pub unsafe extern "C" fn follow<const ID_WORDS: usize>(record: abi::CallbackRecord<ID_WORDS>, _: usize, _: usize) {
    // SAFETY: the SDK has just called us.
    let visit = &mut unsafe { Visit::begin() };
    match OWNER.get().map(|_| record.phase) {
        Some(abi::CALLBACK_PHASE_ENTER) => gpu::begin_wait(visit),
        Some(abi::CALLBACK_PHASE_EXIT) => gpu::end_wait(visit),
        _ => {}
    }
}
