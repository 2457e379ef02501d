//! `export`.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::PathBuf;

use anyhow::{Result, anyhow};
use clap::{Args, ValueEnum};
use omprun_cct::views::Paths;
use omprun_cct::{Metric, Tree};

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

#[derive(Clone, Copy, ValueEnum)]
pub enum ExportFormat {
    /// One line for each calling context, as flame graph tools read it; times in microseconds
    Folded,
}

pub fn run(args: &Export, out: &mut dyn Write) -> Result<()> {
    let loaded = args.input.load(args.costs.runtime_frames)?;
    let metric = args.costs.metric(&loaded.measurement)?;
    loaded.note_warnings();
    let write = |out: &mut dyn Write| match args.format {
        ExportFormat::Folded => write_folded(out, &loaded.measurement.tree, metric),
    };
    let Some(path) = &args.output else { return Ok(write(out)?) };
    let written =
        File::create(path).map(BufWriter::new).and_then(|mut file| write(&mut file).and_then(|()| file.flush()));
    written.map_err(|error| anyhow!("cannot write {}: {error}. Name another file with -o.", path.display()))
}

fn write_folded(out: &mut dyn Write, tree: &Tree, metric: Metric) -> io::Result<()> {
    let mut paths = Paths::default();
    let numbers = paths.add(tree, |location| Some(clean(&location.frame.name).replace(';', ":")));
    let mut costs = vec![0.0; paths.count()];
    numbers.into_iter().zip(tree.exclusive(metric)).for_each(|(path, cost)| costs[path] += cost);
    let unit = if metric.is_time() { 1000.0 } else { 1.0 };
    // Rounding the running sum keeps the total right, however many lines there are.
    let (mut sum, mut written) = (0.0, 0.0);
    for path in paths.sorted() {
        sum += costs[path];
        let whole = (sum / unit).round() - written;
        if whole > 0.0 {
            writeln!(out, "{} {whole}", paths.names(path).join(";"))?;
            written += whole;
        }
    }
    Ok(())
}
