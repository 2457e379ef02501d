//! `scaling`.

use std::io::{self, Write};

use anyhow::{Result, bail};
use omprun_cct::{Folder, Part};
use omprun_diagnose::{Growth, SCHEMA, Scaling, ScalingRun, units};
use serde::Serialize;

use super::time;
use crate::args::{self, Format};
use crate::input::warning_text;
use crate::repeats::Repeats;
use crate::table::{Column, Table, share, write_csv, write_json};
use crate::terminal::{Style, Terminal, note};

#[derive(Serialize)]
struct Document<'a> {
    schema: u32,
    warnings: &'a [String],
    runs: &'a [Run<'a>],
    growing: &'a [Growth],
}

#[derive(Serialize)]
struct Run<'a> {
    dir: String,
    #[serde(flatten)]
    run: &'a ScalingRun,
}

const FIELDS: &str = "dir threads elapsed_s speedup scaling_efficiency work_efficiency efficiency.parallel \
                      efficiency.serialization efficiency.load_balance efficiency.scheduling thread_time_s.work runs \
                      computation_scalability global_efficiency ranks threads_per_rank efficiency.mpi_load_balance \
                      efficiency.mpi_communication efficiency.overall";
const SHOWN_CONTEXTS: usize = 10;

pub fn run(args: &args::Scaling, out: &mut dyn Write, terminal: &Terminal) -> Result<()> {
    let (options, mut series, mut warnings) = (args.search.options()?, Vec::new(), Vec::new());
    for dir in args.dirs.iter().flat_map(|dir| Folder::series_in(dir)) {
        let repeats = Repeats::load(Some(&dir), &options)?;
        warnings.extend(repeats.warnings().iter().map(|it| format!("{}: {}", dir.display(), warning_text(it))));
        series.push(repeats);
    }
    let measurements: Vec<_> = series.iter().map(Repeats::measurements).collect();
    let mut commands = measurements.iter().filter_map(|repeats| Some(&repeats[0].main_process()?.command));
    if commands.next().is_some_and(|first| commands.any(|command| command != first)) {
        warnings.push("the runs have different commands. The comparison holds only if they do the same job.".into());
    }
    warnings.iter().for_each(|text| note(&format!("warning: {text}")));
    let Scaling { runs, growing } = Scaling::of(&measurements);
    if runs.iter().all(|run| (run.threads, run.ranks) == (runs[0].threads, runs[0].ranks)) {
        let threads = units::counted(runs[0].threads as f64, "thread");
        bail!("all these runs have {threads}. Measure again with different values of OMP_NUM_THREADS.");
    }
    let runs: Vec<_> =
        runs.iter().map(|run| Run { dir: series[run.position].path.display().to_string(), run }).collect();
    match args.format {
        Format::Json => {
            write_json(out, &Document { schema: SCHEMA, warnings: &warnings, runs: &runs, growing: &growing })?
        }
        Format::Csv => write_csv(out, &FIELDS.split(' ').collect::<Vec<_>>(), &runs)?,
        Format::Text => {
            write_runs(&runs, out, terminal)?;
            writeln!(out)?;
            write_ranks(&runs, out, terminal)?;
            write_growing(&runs, &growing, out, terminal)?;
        }
    }
    Ok(())
}

fn write_runs(runs: &[Run], out: &mut dyn Write, terminal: &Terminal) -> io::Result<()> {
    let main = ["threads", "elapsed", "speed-up", "efficiency"].map(Column::number);
    let more =
        [("work", 2), ("serialization", 1), ("balance", 1), ("scheduling", 1), ("computation", 0), ("global", 0)];
    let more = more.map(|(title, spare)| Column::number(title).spare(spare));
    let last = [Column::text("median of").spare(3), Column::text("measurement").spare(2)];
    let mut table = Table::new(main.into_iter().chain(more).chain(last));
    for Run { dir, run } in runs {
        let speedup = format!("{:.2}x", run.speedup);
        let main = [run.threads.to_string(), time(run.elapsed_s), speedup, share(run.scaling_efficiency)];
        let factors = [
            run.efficiency.serialization,
            run.efficiency.load_balance,
            run.efficiency.scheduling,
            Some(run.computation_scalability),
            run.global_efficiency,
        ];
        let factors = factors.map(|factor| factor.map_or(String::new(), share));
        let [least, most] = run.elapsed_range_s.map(time);
        let repeats = if run.runs > 1 { format!("{} runs, {least} to {most}", run.runs) } else { String::new() };
        table.row(
            Style::Plain,
            main.into_iter()
                .chain([time(run.thread_time_s.part(Part::Work))])
                .chain(factors)
                .chain([repeats, dir.clone()]),
        );
    }
    table.write(out, terminal)?;
    let legend = "Global efficiency = serialization × balance × scheduling × computation, which is the first run's useful \
                  time over this one's.";
    let has_ranks = runs.iter().any(|it| it.run.efficiency.mpi.overall.is_some());
    let with_ranks =
        if has_ranks { " With several ranks it is overall × computation, and MPI is not useful." } else { "" };
    terminal.paragraph(out, "", Style::Dim, &format!("{legend}{with_ranks}"))
}

/// The same runs, as ranks of threads.
fn write_ranks(runs: &[Run], out: &mut dyn Write, terminal: &Terminal) -> io::Result<()> {
    if runs.iter().all(|it| it.run.ranks == 1) {
        return Ok(());
    }
    let titles = ["ranks", "threads each", "elapsed", "MPI balance", "communication", "OpenMP outside MPI", "overall"];
    let mut table = Table::new(titles.map(Column::number));
    for Run { run, .. } in runs {
        let (shape, mpi) =
            ([run.ranks.to_string(), run.threads_per_rank.to_string(), time(run.elapsed_s)], run.efficiency.mpi);
        let shares = [mpi.mpi_load_balance, mpi.mpi_communication, mpi.openmp_outside_mpi, mpi.overall];
        table.row(Style::Plain, shape.into_iter().chain(shares.map(|it| it.map_or(String::new(), share))));
    }
    table.write(out, terminal)?;
    writeln!(out)
}

fn write_growing(runs: &[Run], growing: &[Growth], out: &mut dyn Write, terminal: &Terminal) -> io::Result<()> {
    if growing.is_empty() {
        return terminal.paragraph(
            out,
            "",
            Style::Plain,
            "No context's work grows with the threads beyond sampling error.",
        );
    }
    terminal.paragraph(out, "", Style::Bold, "Work that grows with the threads")?;
    let last = runs.len() - 1;
    let columns = runs.iter().enumerate().map(|(position, it)| {
        Column::number(&format!("at {}", it.run.threads)).spare(if position % last == 0 { 0 } else { 2 })
    });
    let names = [
        Column::number("moved here"),
        Column::number("growth"),
        Column::text("where"),
        Column::text("context").spare(1),
    ];
    let mut table = Table::new(columns.chain(names));
    for growth in growing.iter().take(SHOWN_CONTEXTS) {
        let context = growth.context[growth.context.len().saturating_sub(3)..].join(" > ");
        let names = [time(growth.moved_s), format!("+{}", time(growth.growth_s)), growth.place.to_string(), context];
        table.row(Style::Plain, growth.work_s.iter().map(|work| time(*work)).chain(names));
    }
    table.write(out, terminal)?;
    let causes = "The usual causes are memory bandwidth, false sharing, and work that every thread repeats.";
    terminal.paragraph(out, "", Style::Plain, causes)
}
