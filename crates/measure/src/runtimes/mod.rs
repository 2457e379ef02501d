//! The OpenMP runtimes that the process has.

pub mod survey;
pub mod swap;
