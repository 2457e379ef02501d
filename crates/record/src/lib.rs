//! The middle floor of the preloaded library: turns what threads do into the records of a measurement.
//!
//! A process has one [`Recording`], and each of its threads an [`Events`], which is told of every event and sample. The
//! [`Clock`] and the [`Stack`] are parameters, so a test can play any team's events at chosen times. Nothing here knows
//! where events come from, and all that a sample reaches is safe in a signal handler.
//!
//! Each module uses only those that are listed before it.

#![no_std]
#![forbid(unsafe_code)]

mod host;

pub mod store;

mod stack;

mod thread;

pub mod device;
mod faults;
mod library_locks;
mod locks;
mod samples;
mod sharing;

mod openmp;

mod forecast;

mod events;

pub use events::{Events, Recording};
pub use faults::{FaultMeter, FaultShare};
pub use forecast::{Access, Dependence, Step, Ticket};
pub use host::{Clock, Host, Stack, Stopwatch, traits};
pub use locks::QuietLock;
pub use openmp::{Batch, LoopPlan, Request, Team};
pub use samples::{Overflows, SampleLog, SamplePlace, Weights};
pub use sharing::{Interrupted, Sharing};
pub use stack::{Boundary, Caller, Context, Hint};
pub use thread::ThreadRecords;
