//! One module for each command.

mod cache;
mod contexts;
mod gpu;
mod loops;
mod mpi;
mod regions;
mod report;
mod scaling;
mod source;
mod store_symbols;
mod threads;

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::{Result, anyhow};
use clap::CommandFactory;
use omprun_cct::Metric;
use omprun_diagnose::{SCHEMA, units};
use serde::Serialize;

use self::contexts::Direction;
use crate::command_line::{Command, CommandLine};
use crate::input::Loaded;
use crate::terminal::Terminal;

pub fn run(command: Command, out: &mut dyn Write, terminal: &Terminal) -> Result<ExitCode> {
    let done = match command {
        Command::Report(args) => report::run(&args, out, terminal),
        Command::Tree(args) => contexts::run(Direction::TopDown, &args.flat, args.depth, out, terminal),
        Command::Callers(args) => contexts::run(Direction::BottomUp, &args.flat, args.depth, out, terminal),
        Command::Flat(args) => contexts::run(Direction::Flat, &args, None, out, terminal),
        Command::Loops(args) => loops::run(&args, out, terminal),
        Command::Regions(args) => regions::run(&args, out, terminal),
        Command::Threads(args) => threads::run(&args, out, terminal),
        Command::Source(args) => source::run(&args, out, terminal),
        Command::Gpu(args) => gpu::run(&args, out, terminal),
        Command::Mpi(args) => mpi::run(&args, out, terminal),
        Command::Scaling(args) => scaling::run(&args, out, terminal),
        Command::Merge(args) => crate::merge::run(&args, out),
        Command::StoreSymbols(args) => store_symbols::run(&args, out),
        Command::Cache(args) => cache::run(&args, out, terminal),
        Command::WriteManuals { prefix } => omprun_manuals::write(CommandLine::command(), &prefix)
            .map_err(|error| anyhow!("cannot write below {}: {error}. Name another folder.", prefix.display())),
        Command::Viewer(command) => crate::viewer::run(command, out, terminal),
        Command::Gate(command) => return crate::gate::run(command, out, terminal),
    };
    done.map(|()| ExitCode::SUCCESS)
}

/// Writes a view's JSON fields after those that all views have.
fn write_view(out: &mut dyn Write, loaded: &Loaded, view: impl Serialize) -> io::Result<()> {
    #[derive(Serialize)]
    struct Document<View> {
        schema: u32,
        complete: bool,
        warnings: Vec<String>,
        #[serde(flatten)]
        view: View,
    }
    let (complete, warnings) = (loaded.measurement.is_complete(), loaded.warning_texts());
    crate::table::write_json(out, &Document { schema: SCHEMA, complete, warnings, view })
}

/// The JSON fields of a view of one metric.
#[derive(Serialize)]
struct Costed<Row> {
    metric: &'static str,
    unit: &'static str,
    total: f64,
    rows: Vec<Row>,
}

impl<Row> Costed<Row> {
    fn new(metric: Metric, total: f64, rows: Vec<Row>) -> Self {
        Self {
            metric: metric.name(),
            unit: if metric.is_time() {
                "s"
            } else if metric.is_bytes() {
                "bytes"
            } else {
                "count"
            },
            total: value(metric, total),
            rows,
        }
    }
}

/// A cost for programs: seconds, or a count.
fn value(metric: Metric, cost: f64) -> f64 {
    if metric.is_time() { units::seconds(cost) } else { cost }
}

/// A cost for people. Nothing is shown as nothing.
fn amount(metric: Metric, cost: f64) -> String {
    match metric.is_time() {
        _ if cost == 0.0 => String::new(),
        true => units::duration(units::seconds(cost)),
        false if metric.is_bytes() => units::bytes(cost),
        false => units::count(cost),
    }
}

/// As [`amount`], for seconds.
fn time(seconds: f64) -> String {
    if seconds == 0.0 { String::new() } else { units::duration(seconds) }
}
