//! Waits that are known by the function that a sample finds running, and so cost nothing to measure.

use std::sync::LazyLock;

use crate::marks::mark;
use crate::{Frame, FrameKind, Location};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum CalledWait {
    /// At `ordered depend(sink: ...)`. Both runtimes spin there.
    Doacross,
    /// Going to sleep on one of glibc's own locks, or waking a thread that did.
    LibcLock,
}

impl CalledWait {
    /// These are all in the libraries' symbol tables, so the answer does not depend on debug files.
    pub(crate) fn in_function(name: &str) -> Option<Self> {
        match name.trim_start_matches('_').trim_start_matches("GI_").trim_start_matches('_') {
            "GOMP_doacross_wait" | "GOMP_doacross_ull_wait" | "kmpc_doacross_wait" => Some(Self::Doacross),
            "lll_lock_wait_private" | "lll_lock_wake_private" | "lll_unlock_wake_private" => Some(Self::LibcLock),
            _ => None,
        }
    }

    /// Whether this is the frame that stands for it in the tree.
    pub fn is_shown_as(self, frame: &Frame) -> bool {
        frame.kind == FrameKind::MutexWait && *self.mark().frame == *frame
    }

    pub(crate) fn mark(self) -> &'static Location {
        static MARKS: LazyLock<[Location; 2]> =
            LazyLock::new(|| ["<omp doacross wait>", "<libc lock wait>"].map(|name| mark(FrameKind::MutexWait, name)));
        &MARKS[self as usize]
    }
}
