//! What a measurement says about its own set-up: why it may be empty, unstitched or short of something, and the cure.

use omprun_format::read::Profile;
use serde::Serialize;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct Problem {
    /// Names the kind of problem for scripts. A code never changes its meaning.
    pub code: &'static str,
    pub message: String,
    pub cure: String,
}

/// The problems of one process. Their texts can hold names from the file, which are not yet safe for a terminal.
///
/// A file's own damage, and a run that did not finish, are left to whoever knows the file's name.
pub fn problems(profile: &Profile) -> Vec<Problem> {
    let stopped = profile.stop_reason.iter().map(|reason| Problem {
        code: "stopped",
        message: format!("the measurement stopped before the program did: {reason}"),
        cure: "remove that cause and measure again".into(),
    });
    stopped.collect()
}
