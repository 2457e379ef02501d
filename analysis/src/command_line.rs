//! The list of commands.

use std::path::PathBuf;

use clap::{Parser, Subcommand};

use crate::args::{Cache, Flat, Handover, Listing, Outline, Regions, Report, Scaling, Source};
use crate::{gate, merge, viewer};

/// Shows where an OpenMP program's time went, and which line to fix
#[derive(Parser)]
#[command(name = "ompanalyze", version, max_term_width = 100, args_conflicts_with_subcommands = true)]
#[command(override_usage = "ompanalyze [COMMAND] [DIR] [OPTIONS]")]
#[command(after_help = "Without a command, it prints the report.
Exit status: 0, 1 for a regression, 2 for an error, 3 if a check is inconclusive.")]
pub struct CommandLine {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    report: Report,
}

pub fn parse() -> Command {
    let line = CommandLine::parse();
    line.command.unwrap_or(Command::Report(line.report))
}

#[derive(Subcommand)]
pub enum Command {
    /// The summary: where the threads' time went, and what to fix first
    Report(Report),
    /// Calling contexts, from the root down
    Tree(Outline),
    /// Each function's own cost, and the callers that it came through
    Callers(Outline),
    /// Functions and constructs, whatever their callers
    Flat(Flat),
    /// Loops, with their costs and whether their arithmetic is vectorized
    Loops(Flat),
    /// Parallel regions, with their loops, barriers, tasks and locks
    Regions(Regions),
    /// Each thread's and rank's time, with its binding
    Threads(Listing),
    /// Source code, with each line's cost
    Source(Source),
    /// Kernels and transfers by source line and context, and each device's utilization
    Gpu(Listing),
    /// MPI calls by source line, with their time and its spread over the ranks
    Mpi(Listing),
    /// Compares runs at different thread counts
    Scaling(Scaling),
    #[command(flatten)]
    Viewer(viewer::Command),
    #[command(flatten)]
    Gate(gate::Command),
    /// Writes the man pages and the shell completions below PREFIX/share
    WriteManuals {
        /// Such as /usr/local or ~/.local
        prefix: PathBuf,
    },
    /// Reads and symbolizes a run, or each in a folder of runs, once, into a folder that opens at once and needs no binaries
    Merge(merge::Merge),
    /// Copies the measured binaries and their debug files into a run or a folder of runs, for use on another machine
    StoreSymbols(Handover),
    /// Lists or empties the copies of binaries and source files that outlive a rebuild
    Cache(Cache),
}
