//! `regions`.

use std::io::{self, Write};

use anyhow::Result;
use omprun_cct::{ConstructKind, Selection};
use omprun_diagnose::{ConstructRow, units};
use serde_json::json;

use super::{time, write_view};
use crate::args::{Format, Regions};
use crate::table::{Column, Table, share, write_csv};
use crate::terminal::{Style, Terminal};

const FIELDS: &str = "depth kind function file line instances team_size elapsed_s mean_s deviation_s longest_s wait_s \
                      imbalance tasks task_grain_s potential_gain_s waits schedule iterations is_estimate site_function \
                      site_file site_line elapsed_error_s imbalance_error";

pub fn run(args: &Regions, out: &mut dyn Write, terminal: &Terminal) -> Result<()> {
    let loaded = args.folder.load(Selection { ranks: args.rank.clone(), threads: Vec::new() }, false, false)?;
    loaded.note_warnings();
    let (elapsed, threshold) = (units::seconds(loaded.measurement.elapsed()), args.threshold.share(args.format));
    let mut rows = omprun_diagnose::constructs(&loaded.measurement);
    let (all, mut is_kept) = (rows.len(), true);
    rows.retain(|row| {
        if row.depth == 0 {
            is_kept = row.elapsed_s.max(row.potential_gain_s) >= threshold * elapsed;
        }
        is_kept
    });
    match args.format {
        Format::Json => write_view(out, &loaded, json!({ "elapsed_s": elapsed, "rows": rows }))?,
        Format::Csv => write_csv(out, &FIELDS.split(' ').collect::<Vec<_>>(), rows.iter().map(csv_record))?,
        Format::Text if all == 0 => terminal.line(out, Style::Plain, "No OpenMP construct was measured.")?,
        Format::Text => {
            let mut heading = format!("{} elapsed", units::duration(elapsed));
            if rows.len() < all {
                heading += &format!("; constructs under {} are left out", share(threshold));
            }
            terminal.paragraph(out, "", Style::Bold, &heading)?;
            let shown = without_repeats(&rows);
            write_rows(&shown, out, terminal)?;
            terminal.paragraph(out, "", Style::Dim, &legend(&shown))?;
        }
    }
    Ok(())
}

fn csv_record(row: &ConstructRow) -> serde_json::Value {
    let mut record = json!(row);
    for field in ["function", "file", "line"] {
        record[format!("site_{field}")] = record["site"][field].clone();
    }
    record
}

fn legend(rows: &[&ConstructRow]) -> String {
    let mut text =
        "lost is the wall time of all waiting and overhead there; a finding's gain is one cause's part of it."
            .to_owned();
    if rows.iter().any(|row| row.waits.is_some_and(|waits| waits > 0)) {
        text += " A lock's mean is of its waits, and its elapsed time is their sum over the team's size.";
    }
    if rows.iter().any(|row| row.is_estimate && row.elapsed_error_s.is_none()) {
        text += " ~ marks a loop that the runtime never sees: its times come from samples.";
    }
    if rows.iter().any(|row| row.elapsed_error_s.or(row.shown_imbalance_error()).is_some()) {
        text +=
            " A figure with ~ and ± is estimated from a random share of the instances; `omprun --exact` measures all.";
    }
    text
}

pub fn imbalance(row: &ConstructRow) -> String {
    with_error(row.imbalance.map_or(String::new(), share), row.shown_imbalance_error().map(share))
}

fn with_error(figure: String, error: Option<String>) -> String {
    error.map_or(figure.clone(), |error| format!("~{figure} ± {error}"))
}

fn name(row: &ConstructRow) -> String {
    let (indent, kind, place) = ("  ".repeat(row.depth), row.kind, &row.site.place);
    match (&row.after, row.waits) {
        // GCC's barriers have no lines of their own.
        (Some(after), _) if row.site.address != 0 && after.line > 0 => {
            format!("{indent}{kind} after {}:{}", omprun_cct::base_name(&after.file), after.line)
        }
        (_, Some(waits)) if waits > 0 && waits < row.instances => {
            format!("{indent}{kind} {place}, {}", units::counted(waits as f64, "wait"))
        }
        _ => format!("{indent}{kind} {place}"),
    }
}

/// A region's only barrier says the same as the region, and so does the loop of a `parallel for`.
fn without_repeats(rows: &[ConstructRow]) -> Vec<&ConstructRow> {
    let mut kept = Vec::new();
    for group in rows.chunk_by(|_, next| next.depth > 0) {
        let several = group.iter().any(|row| row.site.kind == ConstructKind::Barrier);
        let repeats = |row: &ConstructRow| match row.site.kind {
            ConstructKind::ClosingBarrier | ConstructKind::Loop => {
                row.depth > 0 && row.site.place == group[0].site.place
            }
            _ => false,
        };
        kept.extend(group.iter().filter(|row| several || !repeats(row)));
    }
    kept
}

fn write_rows(rows: &[&ConstructRow], out: &mut dyn Write, terminal: &Terminal) -> io::Result<()> {
    let mut table = Table::new([
        Column::text("construct"),
        Column::text("function").spare(2),
        Column::number("count"),
        Column::number("team").spare(4),
        Column::number("elapsed"),
        Column::number("mean").spare(1),
        Column::number("± sd").spare(6),
        Column::number("wait").spare(5),
        Column::number("imbalance").spare(1),
        Column::number("tasks").spare(7),
        Column::number("grain").spare(7),
        Column::number("lost"),
    ]);
    for row in rows {
        let is_region = row.site.kind.is_region();
        let tasks = row.task_grain_s.filter(|_| is_region);
        let cells = [
            name(row),
            row.site.place.function.clone(),
            if row.is_estimate && row.instances == 0 { String::new() } else { units::count(row.instances as f64) },
            row.team_size.filter(|_| is_region).map_or(String::new(), team),
            match row.elapsed_error_s {
                None if row.is_estimate => format!("~{}", time(row.elapsed_s)),
                error_s => with_error(time(row.elapsed_s), error_s.map(time)),
            },
            time(row.mean_s),
            row.deviation_s.filter(|_| row.instances > 1).map_or(String::new(), time),
            time(row.wait_s),
            imbalance(row),
            tasks.map_or(String::new(), |_| units::count(row.tasks as f64)),
            tasks.map_or(String::new(), time),
            time(row.potential_gain_s),
        ];
        table.row(if is_region { Style::Cyan } else { Style::Plain }, cells);
    }
    table.write(out, terminal)
}

fn team(size: f64) -> String {
    format!("{size:.1}").trim_end_matches(".0").to_owned()
}
