//! A process's files: the mapped journal, the packed file that replaces it, and the copies of its binaries.

pub mod cache;
pub mod mapping;
pub mod names;
pub mod pack;
pub mod perf_map;
