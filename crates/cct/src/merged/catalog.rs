//! The list of a merged result's files and modules. It is JSON: a field that is added needs a default.

use omprun_symbols::{ModuleId, Status};
use serde::{Deserialize, Serialize};

use super::container::Block;

#[derive(Serialize, Deserialize)]
pub struct Catalog {
    /// The writer's [`super::TOTALS_LAYOUT`].
    pub totals_layout: String,
    /// In the order in which they were read.
    pub files: Vec<Entry>,
    /// Those with any code that had to be named, in the order of the names section.
    pub modules: Vec<Module>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Entry {
    /// As it was named when it was first merged.
    pub path: String,
    pub rank: Option<u32>,
    /// Why it was left out.
    pub problem: Option<String>,
    /// The number of the records file, and the place in it, of its bytes. An unreadable file has none.
    pub records: Option<(u32, Block)>,
}

#[derive(Serialize, Deserialize)]
pub struct Module {
    pub id: ModuleId,
    pub status: Status,
}
