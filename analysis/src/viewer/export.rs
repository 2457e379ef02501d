//! `export`.

use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;

use anyhow::{Result, bail};
use clap::{Args, ValueEnum};
use omprun_viewer_data::export::{folded, hatchet, perfetto, pprof};

use crate::args::{Costs, FORMAT, Input};
use crate::terminal::clean;

#[derive(Args)]
pub struct Export {
    #[command(flatten)]
    pub input: Input,
    #[arg(long, value_enum, help = FORMAT)]
    pub format: ExportFormat,
    #[command(flatten)]
    pub costs: Costs,
    /// Write to this file [default: standard output]
    #[arg(long, short, value_name = "FILE")]
    pub output: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum ExportFormat {
    /// One line for each calling context, as flame graph tools read it; times in microseconds
    Folded,
    /// For `go tool pprof`: all metrics, with lines and inlining; --metric is the one shown first
    Pprof,
    /// For Perfetto: each thread's regions and states over time; needs `omprun -t`
    Perfetto,
    /// For Hatchet's `GraphFrame.from_literal`: all metrics, as JSON; times in seconds
    Hatchet,
}

pub fn run(args: &Export, out: &mut dyn Write) -> Result<()> {
    let is_timeline = args.format == ExportFormat::Perfetto;
    if (is_timeline || args.format == ExportFormat::Pprof) && args.output.is_none() && io::stdout().is_terminal() {
        bail!("this format is binary, and standard output is a terminal. Name a file with -o.");
    }
    let loaded = super::load(&args.input, args.costs.runtime_frames, args.costs.loops.are_shown(false), is_timeline)?;
    let measurement = &loaded.measurement;
    let metric = args.costs.metric(measurement)?;
    if is_timeline && !perfetto::has_timeline(measurement) {
        bail!("{} has no timeline. Measure again with `omprun -t`.", loaded.folder.path.display());
    }
    loaded.note_warnings();
    let write = |out: &mut dyn Write| match args.format {
        ExportFormat::Folded => folded::write(out, &measurement.tree, metric, clean),
        ExportFormat::Pprof => pprof::write(out, measurement, metric, &loaded.warning_texts()),
        ExportFormat::Perfetto => perfetto::write(out, measurement),
        ExportFormat::Hatchet => hatchet::write(out, &measurement.tree),
    };
    match &args.output {
        Some(path) => super::write_file(path, omprun_io::Readers::All, write),
        None => Ok(write(out)?),
    }
}
