//! The library that `omprun` preloads. `docs/architecture.md` has the rules that hold in here.
//!
//! It uses neither `std` nor the program's allocator, and needs only the C library. It makes its system calls itself,
//! so `errno` stays as the program left it.

#![no_std]
// The exported functions are the C library's and the OpenMP runtimes', with their contracts.
#![allow(clippy::missing_safety_doc)]

#[cfg(panic = "abort")]
mod abort;
mod adapters;
mod arch;
mod clock;
mod containers;
mod control;
mod gpu;
mod interpose;
mod loader;
mod openmp;
mod os;
mod path;
mod process;
mod sampling;
mod seat;
mod settings;
mod store;
mod thread;

#[cfg(not(panic = "abort"))]
extern crate std;
