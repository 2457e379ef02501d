//! The library that `omprun` preloads, and the top of its three floors: it stands between the program and its libraries,
//! starts and ends the measurement, takes samples, and tells [`omprun_record`] what happens. `docs/architecture.md` has
//! the rules that hold in here.
//!
//! It uses neither `std` nor the program's allocator, and needs only the C library. Each module uses only those in the
//! groups before its own.

#![no_std]
// The exported functions are the C library's and the OpenMP runtimes', with their contracts.
#![allow(clippy::missing_safety_doc)]

#[cfg(panic = "abort")]
mod abort;
mod arch;
mod settings;

mod exec_room;
mod files;
mod loader;
mod signals;

mod modules;
mod stopwatch;
mod usage;

mod host;
mod process;

mod sampling;

mod thread;

mod handler;
mod runtimes;

mod start;

mod gpu;

mod control;

mod adapters;

mod interpose;

mod plugins;

#[cfg(not(panic = "abort"))]
extern crate std;
