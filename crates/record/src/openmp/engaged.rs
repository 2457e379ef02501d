//! How many of the process's workers are in a team at once.

use core::sync::atomic::{AtomicU64, Ordering::Relaxed};

use omprun_sys::words::Tally;

/// The main thread opens most regions, so it has a count of its own, which needs no locked instruction.
#[derive(Default)]
#[repr(align(128))]
pub struct Engaged {
    by_main: AtomicU64,
    by_others: AtomicU64,
}

impl Engaged {
    /// For the thread that leads these workers.
    #[inline(always)]
    pub fn change(&self, is_main: bool, workers: i64) {
        match is_main {
            true => self.by_main.add(workers as u64),
            false => _ = self.by_others.fetch_add(workers as u64, Relaxed),
        }
    }

    #[inline(always)]
    pub fn workers(&self) -> u64 {
        self.by_main.get() + self.by_others.get()
    }
}
