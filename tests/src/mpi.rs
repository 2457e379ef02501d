//! The installed MPIs.

use crate::{Job, Source};

#[derive(Clone, Copy, Debug)]
pub enum Mpi {
    Open,
    Mpich,
}

impl Mpi {
    /// `wrapper` is `mpicc` or `mpif90`.
    pub fn compiling(self, wrapper: &str, source: Source) -> Source {
        source.compiled_by(&format!("{wrapper}.{}", if matches!(self, Self::Open) { "openmpi" } else { "mpich" }))
    }

    /// On this host's loopback alone. They spin while they wait.
    pub fn on_two_ranks(self, job: Job) -> Job {
        let launcher = match self {
            Self::Open => {
                "mpirun.openmpi --allow-run-as-root --oversubscribe --bind-to none --mca plm isolated \
                 --mca oob_tcp_if_include lo --mca if_include lo --mca pml ob1 --mca btl self,vader \
                 --mca mpi_yield_when_idle 0 -n 2"
            }
            Self::Mpich => "mpirun.mpich -launcher fork -hosts 127.0.0.1 -iface lo -genv UCX_TLS self,sm -n 2",
        };
        job.under(&Vec::from_iter(launcher.split(' ')))
    }
}
