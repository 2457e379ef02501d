//! The place in the user's own code that a finding or a construct belongs to.

use omprun_cct::Place;
use serde::Serialize;

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct UsersSite {
    pub function: String,
    pub file: String,
    pub line: u32,
}

impl From<&Place> for UsersSite {
    fn from(place: &Place) -> Self {
        Self { function: place.function.clone(), file: place.path().to_owned(), line: place.line }
    }
}
