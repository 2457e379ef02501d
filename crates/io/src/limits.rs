//! The limits that a site puts on a process's memory.

use nix::sys::resource::{RLIM_INFINITY, Resource, getrlimit};

pub struct MemoryLimit {
    pub bytes: u64,
    /// The shell's command for it.
    pub command: &'static str,
}

/// The lower one, if any is set. Allocates nothing.
pub fn memory_limit() -> Option<MemoryLimit> {
    let limits = [(Resource::RLIMIT_AS, "ulimit -v"), (Resource::RLIMIT_DATA, "ulimit -d")].into_iter();
    let limits =
        limits.filter_map(|(resource, command)| Some(MemoryLimit { bytes: getrlimit(resource).ok()?.0, command }));
    limits.filter(|limit| limit.bytes != RLIM_INFINITY).min_by_key(|limit| limit.bytes)
}
