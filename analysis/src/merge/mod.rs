//! `merge`, in one process or in all ranks of an MPI job.

#[cfg(feature = "mpi")]
mod neighbours;
#[cfg(feature = "mpi")]
mod ranks;

use std::env;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Args;
use omprun_cct::merged::{Draft, Part};
use omprun_cct::{Folder, Options};
use omprun_diagnose::units::{bytes, counted};

use crate::input::{self, Loaded};
use crate::terminal::clean;

#[derive(Args)]
pub struct Merge {
    #[command(flatten)]
    folder: crate::args::Folder,
    /// The folder to write, which must not exist
    #[arg(long, short, value_name = "OUT")]
    output: PathBuf,
    /// Merge in this process alone, even if it is a rank of a parallel job
    #[arg(long)]
    no_mpi: bool,
    /// With MPI, give up when a rank has shown no sign of life for this long
    #[arg(long, value_name = "SECONDS", default_value_t = 120, value_parser = clap::value_parser!(u32).range(2..))]
    rank_timeout: u32,
}

pub fn run(args: &Merge, out: &mut dyn Write) -> Result<()> {
    if !args.no_mpi && has_peers() {
        #[cfg(feature = "mpi")]
        return ranks::run(args, out);
        #[cfg(not(feature = "mpi"))]
        anyhow::bail!(
            "this ompanalyze was built without MPI, so the ranks of a job cannot share a merge. Start it without \
             mpirun or srun, or build it with `--features mpi`. With --no-mpi, this rank merges alone."
        );
    }
    let started = Started::new(args)?;
    let plan = started.draft.plan(&started.folder);
    let all = input::with_progress(|file_done| plan.read_share((0, 1), &started.options, file_done))?;
    finish(started, all)?.tell(&args.output, out)
}

/// Whether a launcher started this process along with others.
fn has_peers() -> bool {
    const SIZES: [&str; 4] = ["OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "FLUX_JOB_SIZE", "SLURM_STEP_NUM_TASKS"];
    // A batch script has Slurm's rank, but is no step of the job.
    let has_rank = omprun_format::rank::from_environment(|name| env::var(name).ok().filter(|_| name != "SLURM_PROCID"));
    SIZES.into_iter().find_map(|name| env::var(name).ok()).map_or(has_rank.is_some(), |size| size != "1")
}

struct Started {
    folder: Folder,
    options: Options,
    draft: Draft,
}

impl Started {
    fn new(args: &Merge) -> Result<Self> {
        let (options, folder) = (args.folder.search.options()?, input::folder(args.folder.dir.as_deref())?);
        Ok(Self { folder, options, draft: Draft::beside(&args.output)? })
    }
}

struct Finished(Loaded);

fn finish(Started { folder, options, draft }: Started, all: Part) -> Result<Finished> {
    Ok(Finished(Loaded::new(folder, draft.finish(all, &options)?)))
}

impl Finished {
    fn tell(self, output: &Path, out: &mut dyn Write) -> Result<()> {
        self.0.note_warnings();
        let measurement = &self.0.measurement;
        let threads = counted(measurement.thread_count() as f64, "thread");
        let processes = counted(measurement.processes.len() as f64, "process");
        let size: u64 = output.read_dir()?.filter_map(|file| Some(file.ok()?.metadata().ok()?.len())).sum();
        let [from, into] = [&self.0.folder.path, output].map(|path| clean(&path.to_string_lossy()));
        Ok(writeln!(out, "Merged {threads} of {processes} from {from} into {into} ({})", bytes(size as f64))?)
    }
}
