//! Says where a measurement's thread time went and what to fix first. It does no I/O.
//!
//! Unlike in `omprun_cct`, times in the results are seconds. `docs/findings.md` gives the definitions.

mod accounting;
mod constructs;
mod findings;
mod gain;
mod gpu;
mod growth;
mod preemption;
mod repeated;
mod scaling;
mod steps;
mod summary;
pub mod units;

pub use accounting::{Breakdown, Efficiency, RankSpread};
pub use constructs::{ConstructRow, constructs};
pub use findings::{Finding, FindingKind};
pub use gpu::{DeviceRow, GpuRow, device_rows, gpu_rows};
pub use growth::Growth;
pub use preemption::{Crowd, Crowds, RegionPreemption, delay_by_other_jobs, preempted_share};
pub use repeated::{Ranges, median, typical_run, unlike_runs};
pub use scaling::{Scaling, ScalingRun};
pub use steps::Step;
pub use summary::{BUSY_MACHINE, SetAside, Summary, warnings};

/// The version of the JSON documents. Fields may be added without raising it.
pub const SCHEMA: u32 = 1;
