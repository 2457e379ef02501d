//! A merged result: a measurement that is read and symbolized once, and needs no binaries. `docs/format.md` has it.
//!
//! What is promised is the [`container`], the [`catalog`], the stored symbols and the processes' own [`records`]. From those
//! any release can work out any view. The totals beside them only save it the time: they are this crate's structures
//! as they stand, and a release that did not write them does without. Only where the records were left behind does it
//! convert them, so each released layout needs a reader in [`earlier_totals`].

mod catalog;
mod container;
mod earlier_totals;
mod open;
mod records;
mod write;

use crate::MergedError as Error;

pub(crate) use open::load;
pub use write::{Draft, Part, Plan};

const FILE_NAME: &str = "run.merged";
/// Raised only when an older reader would misread a result. New sections and JSON fields do not raise it.
const VERSION: u32 = 1;

/// Says which totals can be used. Raise the number whenever a [`crate::Measurement`] gets other fields or figures.
const TOTALS_LAYOUT: &str = concat!(env!("CARGO_PKG_VERSION"), "/6");

/// The sections' names.
const CATALOG: &str = "catalog";
const NAMES: &str = "names";
const TOTALS: &str = "totals";
const RUNTIME_TOTALS: &str = "runtime-totals";
const DETAILED_TOTALS: &str = "detailed-totals";
