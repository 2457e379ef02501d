//! Says where a measurement's thread time went and what to fix first. It does no I/O.
//!
//! Unlike in `omprun_cct`, times in the results are seconds. `docs/findings.md` gives the definitions.

mod accounting;
mod checks;
mod constructs;
mod estimates;
mod findings;
mod gain;
mod gpu;
mod growth;
mod limit;
mod loops;
mod mpi;
mod packaged;
mod prediction;
mod preemption;
mod repeated;
mod scaling;
mod steps;
mod summary;
pub mod units;
mod users_site;

pub use accounting::{Breakdown, Efficiency, RankSpread};
pub use checks::{Checks, NotChecked, Unexplained};
pub use constructs::{ConstructRow, constructs};
pub use estimates::Estimated;
pub use findings::{Cause, Finding, FindingKind, Phase, Repeating};
pub use gpu::{DeviceRow, GpuRow, device_rows, gpu_rows};
pub use growth::Growth;
pub use limit::{Limit, LimitKind};
pub use loops::{LoopRow, loops};
pub use mpi::{MpiEfficiency, MpiRow, MpiSummary};
pub use prediction::{OnPath, PREDICTED_RUN, Prediction, TaskGraph};
pub use preemption::{Crowd, Crowds, RegionPreemption, delay_by_other_jobs, preempted_share};
pub use repeated::{median, typical_run, unlike_runs};
pub use scaling::{PAYING_DOUBLING, Scaling, ScalingRun};
pub use steps::Step;
pub use summary::{BUSY_MACHINE, Ranges, SetAside, Summary, warnings};
pub use users_site::UsersSite;

/// The version of the JSON documents. Fields may be added without raising it.
pub const SCHEMA: u32 = 1;
