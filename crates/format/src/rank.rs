//! A process's rank, as job launchers announce it.

/// An MPI launcher's variables come before Slurm's, which `mpirun` inside an allocation only inherits.
pub const VARIABLES: [&str; 7] =
    ["OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "PMI_ID", "PALS_RANKID", "FLUX_TASK_RANK", "SLURM_PROCID"];

pub fn from_environment<Value: AsRef<str>>(variable: impl Fn(&str) -> Option<Value>) -> Option<u32> {
    VARIABLES.into_iter().find_map(|name| variable(name)?.as_ref().parse().ok())
}
