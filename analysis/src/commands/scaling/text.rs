//! The comparison as text.

use std::io::{self, Write};

use omprun_cct::Part;
use omprun_diagnose::{Growth, Limit};

use super::{Document, Run, prose};
use crate::commands::time;
use crate::table::{Column, Table, share};
use crate::terminal::{Style, Terminal};

pub(super) fn write(document: &Document, out: &mut dyn Write, terminal: &Terminal) -> io::Result<()> {
    write_runs(document, out, terminal)?;
    writeln!(out)?;
    write_ranks(&document.runs, out, terminal)?;
    terminal.paragraph(out, "", Style::Bold, &document.verdict())?;
    for Run { run, .. } in document.runs.iter().filter(|it| it.run.threads > 1) {
        writeln!(out)?;
        terminal.paragraph(out, "", Style::Bold, &prose::limits_heading(run))?;
        write_limits(&run.limits, run.elapsed_s, run.scaling_efficiency, out, terminal)?;
    }
    for graph in document.task_graphs() {
        writeln!(out)?;
        terminal.paragraph(out, "", Style::Bold, &prose::task_heading(graph))?;
        let column = |(at, title)| if at < 4 { Column::number(title) } else { Column::text(title) };
        let mut table = Table::new(prose::TASK_TITLES.into_iter().enumerate().map(column));
        prose::task_rows(graph).for_each(|row| table.row(Style::Plain, row));
        table.write(out, terminal)?;
    }
    let measured: Vec<_> = document.runs.iter().filter(|it| !it.run.predicted).collect();
    if measured.len() > 1 {
        writeln!(out)?;
        write_growing(&measured, document.growing, out, terminal)?;
    }
    if document.has_predictions() {
        writeln!(out)?;
        terminal.paragraph(out, "", Style::Plain, prose::UNFORESEEN)?;
    }
    Ok(())
}

pub fn write_limits(
    limits: &[Limit],
    elapsed_s: f64,
    efficiency: f64,
    out: &mut dyn Write,
    terminal: &Terminal,
) -> io::Result<()> {
    for (number, (title, limit)) in (1..).zip(prose::shown_limits(limits, elapsed_s)) {
        terminal.paragraph(
            out,
            &format!("{number}. "),
            Style::Plain,
            &format!("{title}: {}; {}.", limit.evidence, limit.remedy),
        )?;
    }
    let last = prose::after_limits(limits, elapsed_s, efficiency);
    last.iter().try_for_each(|text| terminal.paragraph(out, "", Style::Plain, text))
}

fn write_runs(document: &Document, out: &mut dyn Write, terminal: &Terminal) -> io::Result<()> {
    let runs = &document.runs;
    let main = ["threads", "elapsed", "speed-up", "efficiency"].map(Column::number);
    let more =
        [("work", 2), ("serialization", 1), ("balance", 1), ("scheduling", 1), ("computation", 0), ("global", 0)];
    let more = more.map(|(title, spare)| Column::number(title).spare(spare));
    let last = [Column::text("median of").spare(3), Column::text("measurement").spare(2)];
    let mut table = Table::new(main.into_iter().chain([Column::text("source")]).chain(more).chain(last));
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
            if run.predicted { Style::Cyan } else { Style::Plain },
            main.into_iter()
                .chain([if document.has_predictions() { prose::source(run).into() } else { String::new() }])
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

fn write_growing(runs: &[&Run], growing: &[Growth], out: &mut dyn Write, terminal: &Terminal) -> io::Result<()> {
    if growing.is_empty() {
        return terminal.paragraph(
            out,
            "",
            Style::Plain,
            "In the measured runs, no single context's work grows with the threads beyond sampling error.",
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
    for growth in growing.iter().take(prose::SHOWN_CONTEXTS) {
        let context = growth.context[growth.context.len().saturating_sub(3)..].join(" > ");
        let names = [time(growth.moved_s), format!("+{}", time(growth.growth_s)), growth.place.to_string(), context];
        table.row(Style::Plain, growth.work_s.iter().map(|work| time(*work)).chain(names));
    }
    table.write(out, terminal)?;
    terminal.paragraph(out, "", Style::Plain, prose::GROWTH_CAUSES)
}
