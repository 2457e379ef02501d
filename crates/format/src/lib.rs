//! The measurement files, defined once for the writer and the reader, and what `omprun` tells its library.
//!
//! A measurement is a set of [`record`]s in one of two containers: the [`journal`] that a running process updates in
//! place, or the [`packed`] file that replaces it at exit. `docs/format.md` describes both. Everything but [`read`]
//! works without `std` and without allocation, as the measured process needs.

#![cfg_attr(not(feature = "read"), no_std)]

pub mod blocks;
pub mod event;
pub mod ideal;
pub mod journal;
pub mod limits;
pub mod locked_memory;
pub mod packed;
pub mod perf_map;
pub mod processor;
pub mod rank;
#[cfg(feature = "read")]
pub mod read;
pub mod record;
pub mod runtime;
pub mod settings;
pub mod state;
pub mod stored;
pub mod stretch;
pub mod vocabulary;

/// Raised only when an older reader would misread a file. New record kinds and trailing words do not raise it.
pub const VERSION: u32 = 1;

/// The ending of a finished process's file.
pub const PACKED_EXTENSION: &str = "omprun";
/// The ending of the file of a process that still runs, or that was killed.
pub const JOURNAL_EXTENSION: &str = "journal";
