//! The options of the views, and those that all commands share.

use std::ops::RangeInclusive;
use std::path::PathBuf;

use clap::{Args, ValueEnum};

#[derive(Args)]
pub struct Handover {
    #[command(flatten)]
    pub folder: Folder,
    /// Also carry the text of the sampled functions, for `source` and `html`
    #[arg(long)]
    pub with_source: bool,
}

#[derive(Args)]
#[command(after_help = "OMPRUN_CACHE_MB limits its size: 1000 by default, and 0 turns it off.")]
pub struct Cache {
    /// Remove all copies
    #[arg(long)]
    pub clear: bool,
}

#[derive(Args)]
pub struct Folder {
    /// The measurement folder, or one file of it [default: the newest one here]
    pub dir: Option<PathBuf>,
    #[command(flatten)]
    pub search: Search,
}

#[derive(Args)]
pub struct Search {
    /// Also look here for binaries, debug files and source files; may be repeated
    #[arg(long, value_name = "FOLDER")]
    pub search_path: Vec<PathBuf>,
}

#[derive(Args)]
pub struct Input {
    #[command(flatten)]
    pub folder: Folder,
    /// Only these ranks, as in 0,4-7
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = range)]
    pub rank: Vec<RangeInclusive<u32>>,
    /// Only these threads of each process, as `ompanalyze threads` numbers them
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = range)]
    pub thread: Vec<RangeInclusive<u32>>,
}

#[derive(Args)]
pub struct Listing {
    #[command(flatten)]
    pub input: Input,
    #[arg(long, value_enum, default_value_t, help = FORMAT)]
    pub format: Format,
}

pub const FORMAT: &str = "How to write the result";

#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
    Csv,
}

#[derive(Args)]
pub struct Costs {
    /// time, cpu, idle-blame, serial-blame, mutex-blame, samples, or a measured perf event; with a device also
    /// kernel-time, kernel-count, copy-time, copyin-bytes, copyout-bytes or gpu-idle-blame; fault-count, fault-time or refault-time;
    /// set-aside for what text leaves out of time
    #[arg(long, short, default_value = "time")]
    pub metric: String,
    /// Show the frames of the OpenMP and GPU runtimes and of MPI, and the compiler's outlined functions
    #[arg(long)]
    pub runtime_frames: bool,
    #[command(flatten)]
    pub loops: Loops,
}

#[derive(Args)]
pub struct Loops {
    /// Show loops as frames [default in text and on the page]
    #[arg(long, overrides_with = "no_loops")]
    loops: bool,
    /// Count each loop as part of its function [default in JSON, CSV and exports]
    #[arg(long)]
    no_loops: bool,
}

impl Loops {
    pub fn are_shown(&self, is_for_people: bool) -> bool {
        self.loops || (is_for_people && !self.no_loops)
    }
}

impl Flat {
    pub fn folds_mpi_calls(&self) -> bool {
        self.listing.format == Format::Text && !self.costs.runtime_frames
    }

    /// A focus on a loop needs its frame.
    pub fn shows_loops(&self) -> bool {
        self.costs.loops.are_shown(self.listing.format == Format::Text)
            || self.focus.as_ref().is_some_and(|name| name.starts_with("<loop>"))
    }
}

#[derive(Args)]
pub struct Threshold {
    /// Leave out what costs less than this share of the total [default: 0.5 as text, else 0]
    #[arg(long, value_name = "PERCENT", value_parser = percent)]
    threshold: Option<f64>,
}

impl Threshold {
    pub fn share(&self, format: Format) -> f64 {
        self.threshold.unwrap_or(if format == Format::Text { 0.5 } else { 0.0 }) / 100.0
    }
}

#[derive(Args)]
pub struct Flat {
    #[command(flatten)]
    pub listing: Listing,
    #[command(flatten)]
    pub costs: Costs,
    #[command(flatten)]
    pub threshold: Threshold,
    /// Only what runs under the frames with this name or, if there are none, with this text in their names
    #[arg(long, value_name = "NAME")]
    pub focus: Option<String>,
}

/// The report's metric and threshold choose its list of hot spots.
pub type Report = Flat;

#[derive(Args)]
pub struct Outline {
    #[command(flatten)]
    pub flat: Flat,
    /// Show at most this many levels [default: all of the tree; of callers, 6 as text, else 100]
    #[arg(long, value_name = "LEVELS", value_parser = clap::value_parser!(u32).range(1..))]
    pub depth: Option<u32>,
}

#[derive(Args)]
pub struct Regions {
    #[command(flatten)]
    pub folder: Folder,
    /// Only these ranks, as in 0,4-7
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = range)]
    pub rank: Vec<RangeInclusive<u32>>,
    #[arg(long, value_enum, default_value_t, help = FORMAT)]
    pub format: Format,
    #[command(flatten)]
    pub threshold: Threshold,
}

#[derive(Args)]
pub struct Source {
    #[command(flatten)]
    pub listing: Listing,
    #[command(flatten)]
    pub costs: Costs,
    /// The functions with this name or, if there are none, with this text in their names [default: the 3 costliest]
    #[arg(long, value_name = "NAME", conflicts_with = "file")]
    pub function: Option<String>,
    /// The source files whose paths end so
    #[arg(long, value_name = "PATH")]
    pub file: Option<PathBuf>,
}

#[derive(Args)]
pub struct Scaling {
    /// Measurements of the same job, folders of repeated runs, or a folder that holds such, as omprun --threads makes
    #[arg(value_name = "DIR", required = true)]
    pub dirs: Vec<PathBuf>,
    #[command(flatten)]
    pub search: Search,
    /// html is a page with a chart, in one file
    #[arg(long, value_enum, default_value_t)]
    pub format: ScalingFormat,
    /// Write to this file, and not to standard output
    #[arg(long, short, value_name = "FILE")]
    pub output: Option<PathBuf>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
pub enum ScalingFormat {
    #[default]
    Text,
    Json,
    Csv,
    Html,
}

fn range(text: &str) -> Result<RangeInclusive<u32>, &'static str> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    match (first.trim().parse(), last.trim().parse()) {
        (Ok(first), Ok(last)) if first <= last => Ok(first..=last),
        _ => Err("give numbers or rising ranges, as in 0,4-7"),
    }
}

pub fn percent(text: &str) -> Result<f64, &'static str> {
    let number = text.trim_end_matches('%').trim().parse().ok();
    number.filter(|number| (0.0..=100.0).contains(number)).ok_or("give a percentage from 0 to 100, as in 0.5")
}
