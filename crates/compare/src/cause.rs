//! Why a context takes time.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    Work,
    /// Work outside parallel regions, with the workers' idle time meanwhile.
    Serial,
    /// Barrier and task waits, on the code that they waited for.
    Imbalance,
    /// Lock waits, on the holder.
    Contention,
    Overhead,
    Mpi,
    /// The host's wait for a device, other than for transfers that can be told apart.
    Device,
    Transfers,
    OffCpu,
    /// Waiting for a CPU that no other job had.
    Oversubscription,
    /// The time in which no measured process ran: loading, scripts, and commands too short to be sampled.
    Helpers,
    /// Only a change has this cause: the same work is shared by fewer threads.
    Parallelism,
}

impl Cause {
    /// Whether this is the program's own computing, which other processes disturb far less than waiting.
    pub(crate) fn is_computing(self) -> bool {
        matches!(self, Self::Work | Self::Serial)
    }

    /// Whether it is time in the OpenMP runtime.
    pub(crate) fn is_team_wait(self) -> bool {
        matches!(self, Self::Imbalance | Self::Contention | Self::Overhead)
    }

    /// Whether it grows when some other thread has to wait for a CPU.
    pub(crate) fn follows_from_delay(self) -> bool {
        self.is_team_wait() || matches!(self, Self::Mpi | Self::Helpers)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Work => "work",
            Self::Serial => "serial code",
            Self::Imbalance => "imbalance",
            Self::Contention => "contention",
            Self::Overhead => "OpenMP overhead",
            Self::Mpi => "MPI",
            Self::Device => "waiting for a device",
            Self::Transfers => "transfers",
            Self::OffCpu => "sleep or I/O",
            Self::Oversubscription => "waiting for a CPU among its own threads",
            Self::Helpers => "time in start-up, scripts and short commands",
            Self::Parallelism => "parallelism",
        }
    }
}
