//! A process's rank and its job's size, as job launchers announce them.

use core::ops::RangeInclusive;

/// An MPI launcher's variables come before Slurm's, which `mpirun` inside an allocation only inherits.
pub const VARIABLES: [&str; 7] =
    ["OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "PMI_ID", "PALS_RANKID", "FLUX_TASK_RANK", "SLURM_PROCID"];

pub fn from_environment<Value: AsRef<str>>(variable: impl Fn(&str) -> Option<Value>) -> Option<u32> {
    VARIABLES.into_iter().find_map(|name| variable(name)?.as_ref().parse().ok())
}

/// The variables that are set, with their ranks, the innermost launcher's first.
///
/// `known` is that list for an ancestor of this process, as `NAME=RANK` with commas between. What differs from it comes
/// from a launcher in between, and so comes first, with `true`.
pub fn innermost_first<'a, Value: AsRef<str>>(
    variable: &'a impl Fn(&str) -> Option<Value>,
    known: &'a str,
) -> impl Iterator<Item = (&'static str, u32, bool)> + 'a {
    let current = move |name: &'static str| Some((name, variable(name)?.as_ref().parse::<u32>().ok()?));
    let unchanged = known.split(',').filter_map(move |entry| {
        let (name, rank) = entry.split_once('=')?;
        current(VARIABLES.into_iter().find(|it| *it == name)?).filter(|now| Ok(now.1) == rank.parse())
    });
    let earlier = unchanged.clone();
    let new = VARIABLES.into_iter().filter_map(current).filter(move |now| !earlier.clone().any(|it| it == *now));
    new.map(|(name, rank)| (name, rank, true)).chain(unchanged.map(|(name, rank)| (name, rank, false)))
}

/// A size counts only beside the rank of the same launcher.
const SIZES: [(&str, &str); 5] = [
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
    ("PMI_RANK", "PMI_SIZE"),
    ("PALS_RANKID", "PMI_SIZE"),
    ("FLUX_TASK_RANK", "FLUX_JOB_SIZE"),
    ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS"),
];

/// `source` is the variable that has the rank.
pub fn job_size<Value: AsRef<str>>(source: &str, variable: impl Fn(&str) -> Option<Value>) -> Option<u32> {
    let source = match source {
        "PMIX_RANK" if variable("PMIX_NAMESPACE")?.as_ref().starts_with("slurm.pmix.") => "SLURM_PROCID",
        // Of the tasks of `srun --pty`, only the first is the user's shell.
        "SLURM_PROCID" if variable("SLURM_PTY_PORT").is_some() => return Some(1),
        source => source,
    };
    variable(SIZES.into_iter().find(|(rank, _)| *rank == source)?.1)?.as_ref().parse().ok()
}

/// The items of a list such as `0,4-7`, with `None` for one that is neither a rank nor a rising range.
pub fn ranges(list: &str) -> impl Iterator<Item = Option<RangeInclusive<u32>>> {
    list.split(',').map(|item| {
        let (first, last) = item.split_once('-').unwrap_or((item, item));
        Some(first.trim().parse().ok()?..=last.trim().parse().ok()?).filter(|range| !range.is_empty())
    })
}
