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
use omprun_cct::merged::{Draft, Part, Plan};
use omprun_cct::{Folder, Options};
use omprun_diagnose::units::{bytes, counted};

use crate::input::{self, Loaded};
use crate::terminal::clean;

#[derive(Args)]
pub struct Merge {
    #[command(flatten)]
    input: crate::args::Handover,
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
    let mut batch = Batch::new(args)?;
    while !batch.is_done() {
        let (started, plan) = batch.start_next()?;
        let all = input::with_progress(|file_done| plan.read_share((0, 1), &batch.options, file_done))?;
        batch.finish(started, all)?;
    }
    batch.close(out)
}

/// Whether a launcher started this process along with others.
fn has_peers() -> bool {
    const SIZES: [&str; 4] = ["OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "FLUX_JOB_SIZE", "SLURM_STEP_NUM_TASKS"];
    // A batch script has Slurm's rank, but is no step of the job.
    let has_rank = omprun_format::rank::from_environment(|name| env::var(name).ok().filter(|_| name != "SLURM_PROCID"));
    SIZES.into_iter().find_map(|name| env::var(name).ok()).map_or(has_rank.is_some(), |size| size != "1")
}

/// A run, or a folder of runs, which becomes a folder of merged results.
struct Batch<'a> {
    args: &'a Merge,
    options: Options,
    /// Those that are still to be merged, the last one first.
    runs: Vec<Folder>,
    /// For a folder of runs: holds the results until all are there.
    outer: Option<Draft>,
    told: Vec<String>,
}

struct Started {
    folder: Folder,
    /// Where the result will be when its own draft is finished.
    output: PathBuf,
    draft: Draft,
}

impl<'a> Batch<'a> {
    fn new(args: &'a Merge) -> Result<Self> {
        let (options, paths) = (args.input.folder.search.options()?, args.input.folder.runs()?);
        let runs = paths.iter().rev().map(|path| Folder::open(path)).collect::<Result<_, _>>()?;
        let has_runs_inside = args.input.folder.dir.as_ref().is_some_and(|dir| paths != [dir.as_path()]);
        let outer = has_runs_inside.then(|| Draft::beside(&args.output)).transpose()?;
        Ok(Self { args, options, runs, outer, told: Vec::new() })
    }

    fn is_done(&self) -> bool {
        self.runs.is_empty()
    }

    fn result_in(&self, output: &Path, run: &Folder) -> PathBuf {
        let name = self.outer.as_ref().and(run.path.file_name());
        name.map_or_else(|| output.to_owned(), |name| output.join(name))
    }

    fn start_next(&mut self) -> Result<(Started, Plan)> {
        let folder = self.runs.pop().expect("the batch is not done");
        let output = self.result_in(self.outer.as_ref().map_or(&self.args.output, Draft::path), &folder);
        let draft = Draft::beside(&output)?;
        let plan = draft.plan(&folder);
        Ok((Started { folder, output, draft }, plan))
    }

    fn finish(&mut self, Started { folder, output, draft }: Started, all: Part) -> Result<()> {
        let loaded = Loaded::new(folder, self.options.clone(), draft.finish(all, &self.options)?);
        loaded.note_warnings();
        let size: u64 = output.read_dir()?.filter_map(|file| Some(file.ok()?.metadata().ok()?.len())).sum();
        let sources = Some(loaded.sources()).filter(|it| self.args.input.with_source || it.are_carried());
        let carried = sources.map(|sources| sources.carry(&Folder::open(&output)?.symbols())).transpose()?;
        let text = carried.map(|files| format!(", with text from {}", counted(files as f64, "source file")));
        let threads = counted(loaded.measurement.thread_count() as f64, "thread");
        let processes = counted(loaded.measurement.processes.len() as f64, "process");
        let into = self.result_in(&self.args.output, &loaded.folder);
        let [from, into] = [&loaded.folder.path, &into].map(|path| clean(&path.to_string_lossy()));
        let (size, text) = (bytes(size as f64), text.unwrap_or_default());
        self.told.push(format!("Merged {threads} of {processes} from {from} into {into} ({size}){text}"));
        Ok(())
    }

    fn close(self, out: &mut dyn Write) -> Result<()> {
        self.outer.map(Draft::publish).transpose()?;
        Ok(self.told.iter().try_for_each(|line| writeln!(out, "{line}"))?)
    }
}
