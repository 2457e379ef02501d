//! Reads the kernel's counters for the samples that land in a page fault. Other samples cost one test.

use core::sync::atomic::{AtomicU64, Ordering::Relaxed};

use omprun_record::{FaultMeter, FaultShare};
use omprun_sys::arch::{self, SignalContext};
use omprun_sys::os;

use super::cpu::CpuSample;

/// The peak of resident memory outlives `exec`, so it may be that of whatever started the program.
static PEAK_PAGES_AT_START: AtomicU64 = AtomicU64::new(0);

/// For the calling thread.
pub fn start() -> FaultMeter {
    let counters = os::paging();
    if os::tid() == os::pid() {
        PEAK_PAGES_AT_START.store(counters.peak_pages, Relaxed);
    }
    FaultMeter::new(counters, PEAK_PAGES_AT_START.load(Relaxed))
}

pub fn weigh(meter: &mut FaultMeter, context: &SignalContext, cpu: CpuSample) -> FaultShare {
    if cpu.ns > 0 && arch::interrupted_fault(context, cpu.is_in_kernel) {
        meter.weigh(os::paging(), cpu.ns)
    } else {
        FaultShare::default()
    }
}
