//! One thing that is wrong with a set-up, and its cure.

use serde::Serialize;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct Problem {
    /// Names the kind of problem for scripts. A code never changes its meaning.
    pub code: &'static str,
    pub message: String,
    pub cure: String,
}

impl Problem {
    pub fn new(code: &'static str, message: impl Into<String>, cure: impl Into<String>) -> Self {
        Self { code, message: message.into(), cure: cure.into() }
    }
}
