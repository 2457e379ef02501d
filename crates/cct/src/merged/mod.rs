//! A merged result: a measurement that is read and symbolized once, and needs no binaries. `docs/format.md` has it.
//!
//! What is promised is the [`container`], the [`catalog`], the [`symbols`] and the processes' own [`records`]. From those
//! any release can work out any view. The totals beside them only save it the time: they are this crate's structures
//! as they stand, and a release that did not write them does without. Only where the records were left behind does it
//! convert them, so each released layout needs a reader in [`earlier_totals`].

mod catalog;
mod container;
mod earlier_totals;
mod open;
mod records;
pub(crate) mod symbols;
mod write;

use std::io;
use std::path::PathBuf;

pub(crate) use open::load;
pub use write::{Draft, Part, Plan};

pub const EXTENSION: &str = "merged";
const FILE_NAME: &str = "run.merged";
/// Raised only when an older reader would misread a result. New sections and JSON fields do not raise it.
const VERSION: u32 = 1;

/// Says which totals can be used. Raise the number whenever a [`crate::Measurement`] gets other fields or figures.
const TOTALS_LAYOUT: &str = concat!(env!("CARGO_PKG_VERSION"), "/3");

/// The sections' names.
const CATALOG: &str = "catalog";
const NAMES: &str = "names";
const TOTALS: &str = "totals";
const RUNTIME_TOTALS: &str = "runtime-totals";
const DETAILED_TOTALS: &str = "detailed-totals";

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot read {}: {source}. Check its permissions, or merge again.", path.display())]
    Unreadable { path: PathBuf, source: io::Error },
    #[error("{} is not a merged result. Name the folder that `ompanalyze merge` wrote.", .0.display())]
    Foreign(PathBuf),
    #[error(
        "{} has merged format version {version}, and this ompanalyze reads up to version {VERSION}. Use the \
         ompanalyze that wrote it, or merge the measurement again with this one.",
        path.display()
    )]
    Newer { path: PathBuf, version: u32 },
    #[error("{} is cut short. Copy it again, or merge again.", .0.display())]
    CutShort(PathBuf),
    #[error("{} is damaged. Copy it again, or merge again.", .0.display())]
    Damaged(PathBuf),
    #[error(
        "{} is missing, and this view needs the processes' own records. Copy the whole merged folder.", .0.display()
    )]
    NoRecords(PathBuf),
    #[error(
        "{} holds a merged result and other measurement files. Name one file, or give each a folder of its own.",
        .0.display()
    )]
    Mixed(PathBuf),
    #[error("{} is there already, and merge replaces nothing. Name a new folder with -o.", .0.display())]
    Exists(PathBuf),
    #[error("cannot write {}: {source}. Name another folder with -o, or free space.", path.display())]
    Unwritable { path: PathBuf, source: io::Error },
}
