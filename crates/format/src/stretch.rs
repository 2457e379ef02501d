//! The part of a run that `omprun --delay` and `--duration` choose.

use core::fmt;
use core::ops::Range;

/// In nanoseconds of wall time, from when `omprun` started its program.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stretch {
    pub delay_ns: u64,
    /// 0 for the rest of the run.
    pub duration_ns: u64,
}

impl Stretch {
    /// `None` for the whole run.
    pub fn new(delay_ns: u64, duration_ns: u64) -> Option<Self> {
        (delay_ns != 0 || duration_ns != 0).then_some(Self { delay_ns, duration_ns })
    }

    /// Reads what [`fmt::Display`] writes.
    pub fn parse(text: &str) -> Option<Self> {
        let (delay, duration) = text.split_once('+')?;
        Self::new(delay.parse().ok()?, duration.parse().ok()?)
    }

    /// On a clock that read `launch_ns` when the program was started.
    pub fn after(self, launch_ns: u64) -> Range<u64> {
        let start = launch_ns.saturating_add(self.delay_ns);
        start..if self.duration_ns == 0 { u64::MAX } else { start.saturating_add(self.duration_ns) }
    }
}

impl fmt::Display for Stretch {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}+{}", self.delay_ns, self.duration_ns)
    }
}
