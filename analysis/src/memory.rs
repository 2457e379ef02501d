//! Ends with the name of the limit when that is why memory has run out. Rust would abort with a number of bytes.

use std::alloc::{GlobalAlloc, Layout, System};
use std::io::{self, Write};

use omprun_io::{MemoryLimit, memory_limit};

struct Explaining;

#[global_allocator]
static ALLOCATOR: Explaining = Explaining;

// SAFETY: each call goes to the system's allocator unchanged, under the same contract.
unsafe impl GlobalAlloc for Explaining {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above.
        checked(unsafe { System.alloc(layout) })
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above.
        checked(unsafe { System.alloc_zeroed(layout) })
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, bytes: usize) -> *mut u8 {
        // SAFETY: as above.
        checked(unsafe { System.realloc(block, layout, bytes) })
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { System.dealloc(block, layout) }
    }
}

fn checked(block: *mut u8) -> *mut u8 {
    if block.is_null() {
        memory_limit().into_iter().for_each(stop);
    }
    block
}

#[cold]
fn stop(MemoryLimit { bytes, command }: MemoryLimit) {
    // The lock is kept, so that no other thread says it too.
    let mut stderr = io::stderr().lock();
    let _ = writeln!(
        stderr,
        "ompanalyze: out of memory under `{command} {}`. Raise that limit, or run this in a job on a compute node.",
        bytes >> 10
    );
    // SAFETY: it only ends the process. Exit handlers could allocate.
    unsafe { libc::_exit(2) }
}
