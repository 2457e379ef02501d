//! Compares sets of runs of different builds, and checks them against baselines and budgets. It does no I/O.
//!
//! A measurement becomes a [`Runs`], which knows code by name alone and is what a baseline file holds. Its costs are
//! seconds of wall time, and add up to the elapsed time less what other jobs took. Changes are fractions of the old
//! runs' mean cost. `docs/ci.md` explains the method.

mod attribution;
pub mod baseline;
mod budgets;
mod cause;
mod comparison;
mod costs;
mod counts;
mod limits;
mod matching;
mod paths;
mod runs;
mod setup;
mod statistics;
mod verdict;

pub use budgets::{Budgets, Percent};
pub use cause::Cause;
pub use comparison::{Change, Comparison, Direction, Doubt, PathCost, Reason, Side};
pub use counts::CountChange;
pub use limits::{Compliance, Limit, LimitKind};
pub use runs::{CountKind, Line, Runs};
pub use statistics::ENOUGH_RUNS;
pub use verdict::{Decision, Verdict};

/// Each message follows the name of the run or file that it is about.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(
        "the run is incomplete: the program crashed, was killed, still runs, exited without the C library or went on as one that cannot be \
         measured, or a file is damaged. Measure again."
    )]
    Incomplete,
    #[error("the run is incomplete: {}. {}", .0, omprun_cct::MissingRanks::CURE)]
    MissingRanks(String),
    #[error(
        "the run was measured with --delay or --duration, and a stretch of time holds other work in a faster build. \
         Measure whole runs, or let the program choose the part with omprun_control."
    )]
    Stretch,
    #[error("the run is empty: it has no samples. Give the program more work, or check it with `omprun --doctor`.")]
    Empty,
    #[error("the folder holds the files of several runs. Give each run a folder of its own.")]
    Mixed,
    #[error("this run is given twice, which would hide the noise. Name each run once.")]
    Repeated,
    #[error(
        "{0} is missing or was rebuilt since the run and no copy is kept, so its functions have no names. Name the \
         folder with the measured file in --search-path, or measure again."
    )]
    Nameless(String),
    #[error("{0}. Write a baseline with `ompanalyze baseline DIR... -o FILE`.")]
    BadBaseline(String),
    #[error("the baseline has version {0}, and this ompanalyze reads version 1. Update omprun, or write it again.")]
    BaselineVersion(u64),
    #[error("{0}")]
    BadBudgets(String),
}
