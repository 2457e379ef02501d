//! The formats of other tools. `docs/exports.md` describes them.

pub mod folded;
pub mod hatchet;
pub mod perfetto;
pub mod pprof;
