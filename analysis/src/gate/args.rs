//! The options of the commands that compare builds.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{ArgGroup, Args, ValueEnum};
use omprun_compare::Percent;

use crate::args::Search;

#[derive(Args)]
pub struct Diff {
    /// The old build's run, a folder of its runs, or a baseline file
    pub old: PathBuf,
    /// The same for the new build
    pub new: PathBuf,
    /// Leave out changes below this share of the old run
    #[arg(long, value_name = "PERCENT", default_value = "1")]
    pub threshold: Percent,
    #[arg(long, help = NORMALIZE)]
    pub normalize: bool,
    #[command(flatten)]
    pub output: Output,
    #[command(flatten)]
    pub search: Search,
}

const NORMALIZE: &str = "Scale each run to the old machine's speed. A slowdown of most of the program then goes unseen";
const RUNS: &str = "Runs of one build, or folders of them as omprun --repeat makes";

#[derive(Args)]
pub struct Baseline {
    #[arg(value_name = "DIR", required = true, help = RUNS)]
    pub dirs: Vec<PathBuf>,
    /// Write to this file [default: standard output]
    #[arg(long, short, value_name = "FILE")]
    pub output: Option<PathBuf>,
    #[command(flatten)]
    pub statuses: Statuses,
    #[command(flatten)]
    pub search: Search,
}

#[derive(Args)]
#[command(group = ArgGroup::new("against").args(["baseline", "budgets"]).required(true).multiple(true))]
pub struct Check {
    #[arg(value_name = "DIR", required = true, help = RUNS)]
    pub dirs: Vec<PathBuf>,
    /// The old build's baseline file, or the folder of its runs
    #[arg(long, value_name = "FILE")]
    pub baseline: Option<PathBuf>,
    #[command(flatten)]
    pub rules: Rules,
    #[command(flatten)]
    pub statuses: Statuses,
    #[command(flatten)]
    pub output: Output,
    #[command(flatten)]
    pub search: Search,
}

#[derive(Args)]
pub struct Alternate {
    /// The old build, or a script that starts it
    #[arg(value_name = "OLD_PROGRAM")]
    pub old: OsString,
    /// The new one
    #[arg(value_name = "NEW_PROGRAM")]
    pub new: OsString,
    /// Arguments for both
    #[arg(last = true, value_name = "ARG")]
    pub arguments: Vec<OsString>,
    /// How often to run each at first. The runs are doubled while the result is not settled
    #[arg(long, value_name = "N", default_value_t = 5, value_parser = clap::value_parser!(u32).range(1..=1000))]
    pub repeat: u32,
    /// The most runs of each [default: 80, or as many as fit into 15 minutes]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=1000))]
    pub max_repeat: Option<u32>,
    /// What to sample, as for omprun; may be repeated [default: a clock that is fast enough for the job]
    #[arg(long, short, value_name = "EVENT")]
    pub event: Vec<String>,
    /// The OpenMP runtime, as for omprun
    #[arg(long, value_parser = ["native", "libomp"])]
    pub runtime: Option<String>,
    /// Keep the runs, in DIR/old and DIR/new
    #[arg(long, value_name = "DIR")]
    pub keep: Option<PathBuf>,
    #[command(flatten)]
    pub rules: Rules,
    #[command(flatten)]
    pub statuses: Statuses,
    #[command(flatten)]
    pub output: Output,
    #[command(flatten)]
    pub search: Search,
}

#[derive(Args)]
pub struct Statuses {
    /// Accept runs that end with this exit status, as well as 0; may be repeated
    #[arg(long, value_name = "N", value_delimiter = ',')]
    pub allow_status: Vec<u8>,
}

impl Statuses {
    pub fn allow(&self, status: u8) -> bool {
        status == 0 || self.allow_status.contains(&status)
    }
}

#[derive(Args)]
pub struct Rules {
    /// A TOML file of budgets, thresholds and functions to ignore
    #[arg(long, value_name = "FILE")]
    pub budgets: Option<PathBuf>,
    /// Fail only for growth above this share of the old run [default: the budget file's, or 5]
    #[arg(long, value_name = "PERCENT")]
    pub threshold: Option<Percent>,
    /// Fail for any change in the number of region instances, tasks, kernel launches or bytes moved
    #[arg(long)]
    pub exact_counts: bool,
    #[arg(long, help = NORMALIZE)]
    pub normalize: bool,
}

#[derive(Args)]
pub struct Output {
    /// How to write the result [default: text, or what the file's ending says]
    #[arg(long, value_enum)]
    pub format: Option<Format>,
    /// Write to this .txt, .json, .md, .xml or .html file, and text to standard output; may be repeated
    #[arg(long, short, value_name = "FILE")]
    pub output: Vec<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Format {
    Text,
    Json,
    Markdown,
    Junit,
    Html,
}
