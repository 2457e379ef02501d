//! The calling-context tree: reads a measurement folder into one [`Measurement`], and gives views of it.
//!
//! [`load`] reads the files in parallel. Each process is turned into costs on the tree that the user wrote, and is
//! then dropped, so memory follows the distinct contexts plus one summary a thread. Costs are `f64`s that hold whole
//! nanoseconds or events: they cannot overflow, and up to 2^53 they add exactly, so the order of merging is of no
//! account.

mod attribution;
mod brief;
mod called_wait;
mod census;
mod construct;
mod cpus;
mod device;
mod error;
mod estimates;
mod focus;
mod folder;
mod forecast;
mod frame;
mod kernels;
mod launched;
mod load;
mod loops;
mod marks;
mod measurement;
pub mod merged;
mod metric;
mod mpi;
mod options;
mod owner;
mod reader;
mod slices;
mod sorted;
mod sources;
mod spread;
mod stall;
mod symbolizer;
mod time_split;
pub mod timeline;
mod tree;
pub mod views;
mod warning;

pub use called_wait::CalledWait;
pub use census::MissingRanks;
pub use construct::{BarrierLosses, Construct, ConstructKind, ConstructStats, Culprit, CulpritStats, Durations, Site};
pub use cpus::CpuSet;
pub use device::{DeviceId, DeviceUse, Launch, LaunchStats, Load, operation_name};
pub use error::{Error, MergedError};
pub use estimates::{Estimate, Estimates};
pub use focus::Focus;
pub use folder::Folder;
pub use forecast::{Forecast, IdealCosts, IdealIntervals, Sweep};
pub use frame::{Frame, FrameKind, Location, Place, Shared, base_name};
pub use launched::{Launched, Restraints};
pub use load::load;
pub use loops::{LoopFacts, Loops};
pub use measurement::{Measurement, ProcessSummary, SerialStep, ThreadSummary};
pub use metric::Metric;
pub use mpi::{LatestRank, MpiSite, MpiSiteStats, MpiUse, RankTime};
pub use omprun_format::state::{Activity, Part, ThreadState};
pub use omprun_format::vocabulary::{GpuSource, MutexKind, Operation, Role, Schedule, TargetKind};
pub use options::{Detail, DetailLimits, DetailSize, Options, Selection};
pub use owner::{ModuleUse, Owner, Ownership};
pub use slices::Slices;
pub use sources::{SourceFile, SourceFiles};
pub use spread::Spread;
pub use stall::{Stall, StallKind, StallStats};
pub use time_split::TimeSplit;
pub use tree::{Costs, NodeId, Tree};
pub use warning::Warning;

/// `part / whole`, or 0 where there is no whole.
pub fn ratio(part: f64, whole: f64) -> f64 {
    if whole > 0.0 { part / whole } else { 0.0 }
}
