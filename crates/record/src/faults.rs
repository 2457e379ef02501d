//! What a sample in a page fault stands for.
//!
//! It takes the thread's faults since the last such sample. Those that raised the process's peak of resident memory
//! were first touches, which any program needs. The others got memory that the process had held before, and are
//! *refaults*.

use omprun_sys::os::Paging;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct FaultShare {
    pub count: u64,
    pub time_ns: u64,
    /// The part of `time_ns` that went to refaults.
    pub refault_ns: u64,
}

#[derive(Default)]
pub struct FaultMeter {
    last: Paging,
    /// The thread's time in the kernel is given out up to here.
    given_ns: u64,
    inherited_peak_pages: u64,
}

impl FaultMeter {
    pub fn new(now: Paging, inherited_peak_pages: u64) -> Self {
        Self { last: now, given_ns: now.kernel_ns, inherited_peak_pages }
    }

    /// A string instruction that was interrupted can look like a fault, so the kernel's counters must bear it out.
    pub fn weigh(&mut self, now: Paging, cpu_ns: u64) -> FaultShare {
        let last = core::mem::replace(&mut self.last, now);
        let count = now.faults.saturating_sub(last.faults);
        if count == 0 {
            return FaultShare::default();
        }
        let time_ns = cpu_ns.min(now.kernel_ns.saturating_sub(self.given_ns));
        self.given_ns += time_ns;
        // Below an inherited peak, growth does not show.
        let may_be_hidden = now.peak_pages <= self.inherited_peak_pages && last.faults < now.peak_pages;
        let first = if may_be_hidden { count } else { now.peak_pages.saturating_sub(last.peak_pages).min(count) };
        FaultShare { count, time_ns, refault_ns: (time_ns as f64 * (count - first) as f64 / count as f64) as u64 }
    }
}
