//! `omprun --repeat`, and `ompanalyze baseline`, `check`, `diff` and `alternate`, on real runs.
//!
//! The statistics have tests on known figures in `crates/compare`.

mod builds;
mod repeat;
