//! The bottom floor of the preloaded library: the processor, the kernel, the clock and containers.
//!
//! All of it but [`lock`] is safe in a signal handler, and none of it uses `std`, the program's allocator or `errno`. The conditions
//! on raw memory that the floors above rely on are checked here, or carried by the types of this crate.

#![no_std]
// Each unsafe function says what it needs in its first lines.
#![allow(clippy::missing_safety_doc)]

pub mod arch;
pub mod clock;
pub mod coarse_clock;
pub mod containers;
pub mod lock;
pub mod os;
pub mod stack;
pub mod words;
