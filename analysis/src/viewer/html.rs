//! `html`.

use std::ops::RangeInclusive;
use std::path::PathBuf;

use anyhow::{Error, Result};
use clap::Args;
use omprun_diagnose::Summary;
use omprun_diagnose::units::counted;
use omprun_viewer_data::model::{self, ReadSource};
use omprun_viewer_data::page::{MAX_BYTES, Page};

use crate::args::{Input, Loops};
use crate::terminal::note;

#[derive(Args)]
pub struct Html {
    #[command(flatten)]
    pub input: Input,
    /// The file to write
    #[arg(long, short, value_name = "FILE")]
    pub output: PathBuf,
    /// Leave the source files' text out; their paths and each line's cost stay
    #[arg(long)]
    pub no_source: bool,
    /// With a timeline, hold its single events from this second of the run on, as far as they fit [default: 0]
    #[arg(long, value_name = "SECONDS", value_parser = nanoseconds, allow_negative_numbers = true)]
    pub from: Option<u64>,
    /// Hold no single events after this second; the rest of the timeline is summed
    #[arg(long, value_name = "SECONDS", value_parser = nanoseconds, allow_negative_numbers = true)]
    pub to: Option<u64>,
    /// Show the frames of the OpenMP runtime and of MPI, and the compiler's outlined functions
    #[arg(long)]
    pub runtime_frames: bool,
    #[command(flatten)]
    pub loops: Loops,
}

pub fn run(args: &Html) -> Result<()> {
    let mut loaded = super::load(&args.input, args.runtime_frames, true, true)?;
    let detailed = args.from.unwrap_or(0)..args.to.unwrap_or(u64::MAX);
    if args.from.or(args.to).is_some() {
        model::check_stretch(&loaded.measurement, &detailed).map_err(Error::msg)?;
    }
    let summary = Summary::of(&loaded.measurement);
    if !args.loops.are_shown(true) {
        loaded.measurement.hide_loops();
    }
    loaded.measurement.leave_out_set_aside();
    if !args.runtime_frames {
        loaded.measurement.fold_mpi_calls();
    }
    loaded.note_warnings();
    let (measurement, sources) = (&loaded.measurement, loaded.sources());
    let read: ReadSource = &|path| sources.excerpt(path);
    let chosen: Vec<_> = [listed("rank", &args.input.rank), listed("thread", &args.input.thread)].concat();
    let page = Page::of(&model::Input {
        measurement,
        summary: &summary,
        warnings: &loaded.warnings,
        read_source: (!args.no_source).then_some(read),
        selection: (!chosen.is_empty()).then(|| chosen.join(", ")),
        detailed,
    })?;
    super::write_file(&args.output, sources.readers(), |file| file.write_all(&page.html))?;
    if !args.no_source {
        let files = counted(page.source_files as f64, "source file");
        note(&format!(
            "embedded the sampled functions of {files}; the page lists them, and --no-source leaves them out"
        ));
    }
    page.pruned.iter().for_each(|sentence| note(sentence));
    if page.html.len() >= MAX_BYTES {
        note(&format!("warning: the page is over {} MB. --rank makes it smaller.", MAX_BYTES / 1_000_000));
    }
    Ok(())
}

fn nanoseconds(text: &str) -> Result<u64, &'static str> {
    let seconds = text.parse::<f64>().ok().filter(|seconds| seconds.is_finite() && *seconds >= 0.0);
    seconds.map(|seconds| (seconds * 1e9).round() as u64).ok_or("give the seconds since the run's start, such as 2.5")
}

/// `rank 0,4-7`, or nothing if all are chosen.
fn listed(noun: &str, ranges: &[RangeInclusive<u32>]) -> Vec<String> {
    let range = |it: &RangeInclusive<u32>| match (it.start(), it.end()) {
        (first, last) if first == last => first.to_string(),
        (first, last) => format!("{first}-{last}"),
    };
    let ranges: Vec<_> = ranges.iter().map(range).collect();
    Vec::from_iter((!ranges.is_empty()).then(|| format!("{noun} {}", ranges.join(","))))
}
