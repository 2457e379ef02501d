//! `mpi`.

use std::io::{self, Write};

use anyhow::{Result, bail};
use omprun_cct::{Activity, Measurement};
use omprun_diagnose::units::{duration, percent};
use omprun_diagnose::{MpiEfficiency, MpiRow, MpiSummary};

use super::{time, write_view};
use crate::args::{Format, Listing};
use crate::table::{Column, Table, write_csv};
use crate::terminal::{Style, Terminal};

const FIELDS: &str = "call function file line time_s idle_s is_setup rank_spread.least rank_spread.least_rank \
                      rank_spread.mean rank_spread.deviation rank_spread.most rank_spread.most_rank";

pub fn run(args: &Listing, out: &mut dyn Write, terminal: &Terminal) -> Result<()> {
    let loaded = args.input.load(false, false)?;
    let summary = MpiSummary::of(&loaded.measurement);
    if summary.is_none() && has_time_in_calls(&loaded.measurement) {
        bail!("this result was merged by an earlier release, which kept no call sites. Merge the measurement again.");
    }
    loaded.note_warnings();
    let summary = summary.unwrap_or_default();
    match args.format {
        Format::Json => write_view(out, &loaded, &summary)?,
        Format::Csv => write_csv(out, &Vec::from_iter(FIELDS.split(' ')), &summary.rows)?,
        Format::Text if summary.rows.is_empty() => {
            terminal.line(out, Style::Plain, "No sample fell in an MPI call.")?
        }
        Format::Text => {
            let (setup, calls): (Vec<_>, Vec<_>) = summary.rows.iter().partition(|row| row.is_setup);
            for (title, rows) in [("MPI calls", calls), ("Starting and ending MPI", setup)] {
                if !rows.is_empty() {
                    terminal.paragraph(out, "", Style::Bold, &heading(title, &rows))?;
                    write_rows(&rows, out, terminal)?;
                    writeln!(out)?;
                }
            }
            let efficiency = efficiency_sentence(omprun_diagnose::Efficiency::of(&loaded.measurement.processes).mpi);
            efficiency.iter().chain(&summary.notes).try_for_each(|it| terminal.paragraph(out, "", Style::Plain, it))?;
        }
    }
    Ok(())
}

fn has_time_in_calls(measurement: &Measurement) -> bool {
    measurement.processes.iter().any(|process| process.time()[Activity::Mpi] > 0.0)
}

pub fn heading(title: &str, rows: &[&MpiRow]) -> String {
    let legend =
        if rows.iter().any(|row| row.rank_spread.is_some()) { "; least, mean and most are one rank's" } else { "" };
    format!("{title}: {} in all{legend}", duration(rows.iter().map(|row| row.time_s).sum()))
}

pub fn efficiency_sentence(efficiency: MpiEfficiency) -> Option<String> {
    let [balance, communication] = [efficiency.mpi_load_balance?, efficiency.mpi_communication?].map(percent);
    Some(match efficiency.overall.zip(efficiency.openmp_outside_mpi) {
        None => format!("MPI load balance {balance}, communication {communication}"),
        Some((overall, openmp)) => format!(
            "Overall efficiency {} = MPI load balance {balance} × communication {communication} × OpenMP outside MPI {}",
            percent(overall),
            percent(openmp)
        ),
    })
}

pub fn write_rows(rows: &[&MpiRow], out: &mut dyn Write, terminal: &Terminal) -> io::Result<()> {
    let numbers =
        [("time", 0), ("others idle", 2), ("least", 3), ("on rank", 3), ("mean", 4), ("most", 1), ("on rank", 1)];
    let texts = [Column::text("call"), Column::text("where"), Column::text("function").spare(5)];
    let mut table =
        Table::new(numbers.map(|(title, spare)| Column::number(title).spare(spare)).into_iter().chain(texts));
    for row in rows {
        let by_rank = row.rank_spread.map_or_else(Default::default, |it| {
            let least_rank = it.least_rank.map_or(String::new(), |rank| rank.to_string());
            [duration(it.least), least_rank, time(it.mean), time(it.most), it.most_rank.to_string()]
        });
        let texts = [row.call.clone(), row.place.to_string(), row.site.function.clone()];
        table.row(Style::Plain, [time(row.time_s), time(row.idle_s)].into_iter().chain(by_rank).chain(texts));
    }
    table.write(out, terminal)
}
