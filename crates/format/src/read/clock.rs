//! From a process's ticks to nanoseconds.

use crate::record::{Process, Thread};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Clock {
    ns_per_tick: f64,
}

impl Default for Clock {
    fn default() -> Self {
        Self { ns_per_tick: 1.0 }
    }
}

impl Clock {
    pub fn of(process: &Process, threads: &[Thread]) -> Self {
        let spans = threads.iter().map(|thread| (thread.span_ticks, thread.span_ns));
        let (ticks, ns) = spans.fold((process.span_ticks, process.span_ns), Ord::max);
        Self { ns_per_tick: if ticks == 0 { 1.0 } else { ns as f64 / ticks as f64 } }
    }

    /// An impossible time stays one, but leaves room for arithmetic.
    #[inline]
    pub fn ns(&self, ticks: u64) -> u64 {
        ((ticks as f64 * self.ns_per_tick) as u64).min(1 << 60)
    }

    pub fn squares(&self, bits: u64) -> u64 {
        let squares = f64::from_bits(bits) * self.ns_per_tick * self.ns_per_tick;
        if squares.is_finite() && squares > 0.0 { squares.to_bits() } else { 0 }
    }
}
