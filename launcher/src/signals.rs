//! The signal dispositions that omprun needs for itself, and the program must not inherit.

use nix::sys::signal::{SigHandler, Signal, signal};

const OWN: [(Signal, SigHandler); 3] = [
    // Our note on a broken stderr, or the library's file past `ulimit -f`, must not end the run.
    (Signal::SIGPIPE, SigHandler::SigIgn),
    (Signal::SIGXFSZ, SigHandler::SigIgn),
    // Ignored, it would keep us from waiting for a child.
    (Signal::SIGCHLD, SigHandler::SigDfl),
];

pub struct Inherited([(Signal, SigHandler); 3]);

impl Inherited {
    pub fn set_aside() -> Self {
        Self(OWN.map(replace))
    }

    /// Runs `exec` with the dispositions that omprun was started with.
    pub fn during<T>(&self, exec: impl FnOnce() -> T) -> T {
        let own = self.0.map(replace);
        let outcome = exec();
        let _ = own.map(replace);
        outcome
    }
}

fn replace((number, handler): (Signal, SigHandler)) -> (Signal, SigHandler) {
    // SAFETY: no handler survives the `exec` that started omprun, so both the old and the new one are "default" or "ignore".
    (number, unsafe { signal(number, handler) }.unwrap_or(handler))
}
