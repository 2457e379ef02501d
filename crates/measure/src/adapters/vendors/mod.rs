//! The vendors' tool interfaces. Each is bound at run time, when the vendor's own library calls our entry point.

mod cupti;
pub mod rocprofiler;

use omprun_sys::containers::Shared;

use crate::process::{self, Process};

/// The process in which a back end was started. A forked child inherits the vendor's state but not its threads or its
/// device, and has a profile of its own, so there the back end does nothing.
struct Owner(Shared<Process>);

impl Owner {
    const fn none() -> Self {
        Self(Shared::none())
    }

    /// True only the first time.
    fn claim(&self) -> bool {
        process::get().is_some_and(|process| self.0.replace_if(None, process))
    }

    fn get(&self) -> Option<&'static Process> {
        process::get().filter(|process| self.0.holds(process))
    }
}

fn contains(name: &[u8], part: &[u8]) -> bool {
    name.windows(part.len()).any(|window| window == part)
}

fn succeeded(status: u32) -> Result<(), u32> {
    if status == 0 { Ok(()) } else { Err(status) }
}

fn volume(sides: [u32; 3]) -> u64 {
    sides.iter().fold(1, |volume, &side| volume.saturating_mul(side.into()))
}
