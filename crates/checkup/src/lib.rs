//! What a measurement says about its own set-up: why it may be empty, unstitched or short of something, and the cure.
//!
//! `ompanalyze` shows these problems as warnings, and `omprun --doctor` shows the same ones.

pub mod callbacks;
mod linked_in;
mod offload;
mod recording;
mod stitching;

use std::path::PathBuf;

use omprun_format::read::{ModuleInfo, Profile};
use serde::Serialize;

pub use stitching::{is_host_runtime, tool_disabled, uses_openmp, vendor, why_no_ompt};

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

/// The problems of one process, the gravest first. Their texts can hold names from the file, which are not yet safe
/// for a terminal.
///
/// A file's own damage, and a run that did not finish, are left to whoever knows the file's name.
pub fn problems(profile: &Profile) -> Vec<Problem> {
    problems_with_copies(profile, NO_COPIES)
}

/// Says where a module's file is now, if it knows better than the measured path.
pub type Copies<'a> = &'a dyn Fn(&ModuleInfo) -> Option<PathBuf>;
const NO_COPIES: Copies = &|_| None;

/// As [`problems`], for a run whose binaries may have been rebuilt or moved.
pub fn problems_with_copies(profile: &Profile, copies: Copies) -> Vec<Problem> {
    let mut problems = Vec::from_iter(stitching::missing_symbols(profile));
    problems.extend(recording::stopped(profile));
    problems.extend(recording::never_resumed(profile));
    problems.extend(stitching::unstitched(profile, copies));
    problems.extend(stitching::displaced_tools(profile));
    problems.extend(callbacks::refused(profile));
    problems.extend(offload::target_problem(profile));
    problems.extend(offload::vendor_problems(profile));
    problems.extend(recording::losses(profile));
    problems.extend(recording::slow_timer(profile));
    problems.extend(recording::undersampled(profile));
    problems
}

/// The first few of a list that can be very long.
fn some_of(names: &[String]) -> String {
    const SHOWN: usize = 6;
    let rest = names.len().saturating_sub(SHOWN);
    let shown = names[..names.len() - rest].join(", ");
    if rest == 0 { shown } else { format!("{shown} and {rest} more") }
}
