//! The formats of other tools. `docs/exports.md` describes them.

pub mod folded;
pub mod hatchet;
pub mod perfetto;
pub mod pprof;

use omprun_cct::ProcessSummary;

/// The moment from which a timeline of several processes counts.
pub(crate) fn first_start_unix_ns(processes: &[ProcessSummary]) -> u64 {
    processes.iter().map(|process| process.start_unix_ns).min().unwrap_or(0)
}
