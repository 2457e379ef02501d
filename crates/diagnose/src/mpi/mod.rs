//! What a job's ranks lose to each other and to MPI. `docs/mpi.md` gives the definitions.

mod ranks;
mod table;

pub use self::ranks::MpiEfficiency;
pub(crate) use self::ranks::Ranks;
pub use self::table::{MpiRow, MpiSummary};
