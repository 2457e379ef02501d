//! `report`: one screen that says where the time went and what to fix.

mod screen;

use std::collections::HashMap;
use std::io::Write;

use anyhow::Result;
use omprun_cct::views::{Row, View, row_key};
use omprun_cct::{Measurement, Metric, Options, Selection};
use omprun_diagnose::{BUSY_MACHINE, Summary, median, typical_run};
use serde::Serialize;
use serde_json::{Value, json};

use self::screen::Screen;
use super::Costed;
use super::contexts::{self, Direction, Record};
use crate::args::{Format, Report};
use crate::input::warning_text;
use crate::repeats::Repeats;
use crate::table::{write_csv, write_json};
use crate::terminal::{Terminal, note};

const SHOWN_HOT_SPOTS: usize = 6;

#[derive(Serialize)]
struct Document<'a> {
    #[serde(flatten)]
    summary: &'a Summary,
    focus: Option<&'a str>,
    hot_spots: Costed<Record<'a>>,
    warnings: Vec<String>,
    warning_codes: Vec<&'static str>,
}

pub fn run(args: &Report, out: &mut dyn Write, terminal: &Terminal) -> Result<()> {
    let (format, input) = (args.listing.format, &args.listing.input);
    let selection = Selection { ranks: input.rank.clone(), threads: input.thread.clone() };
    let options =
        Options { selection, runtime_frames: args.costs.runtime_frames, loops: true, ..input.folder.search.options()? };
    let mut repeats = Repeats::load(input.folder.dir.as_deref(), &options)?;
    if let Some(name) = &args.focus {
        repeats.focus(name)?;
    }
    let summary = Summary::of_repeats(&repeats.measurements());
    for run in &mut repeats.runs {
        if format == Format::Text {
            run.measurement.leave_out_set_aside();
        }
        if !args.shows_loops() {
            run.measurement.hide_loops();
        }
        if args.folds_mpi_calls() {
            run.measurement.fold_mpi_calls();
        }
    }
    let (runs, warnings) = (repeats.measurements(), repeats.warnings());
    let typical = runs[typical_run(&runs)];
    let (metric, mut total, hot) = hot_spots(args, &runs)?;
    let spreads = match runs[..] {
        [only] => only.flat_spreads(metric, &hot),
        _ => vec![None; hot.len()],
    };
    let texts: Vec<_> = warnings.iter().map(warning_text).collect();
    match format {
        Format::Json => {
            let rows = hot.iter().zip(spreads).map(|(row, spread)| Record::of(row, spread, metric));
            let hot_spots = Costed::new(metric, total, rows.collect());
            let warning_codes = warnings.iter().map(|warning| warning.code).collect();
            write_json(
                out,
                &Document {
                    summary: &summary,
                    focus: args.focus.as_deref(),
                    hot_spots,
                    warnings: texts,
                    warning_codes,
                },
            )?;
        }
        Format::Csv => {
            texts.iter().for_each(|text| note(&format!("warning: {text}")));
            write_csv(out, &["section", "name", "function", "file", "line", "value"], csv_records(&summary))?;
        }
        Format::Text => {
            let mut screen = Screen { out, terminal, summary: &summary };
            screen.run_facts(typical, &repeats.path, args.focus.as_deref(), &texts)?;
            screen.steps()?;
            if summary.predicted {
                screen.prediction()?;
            } else {
                screen.breakdown()?;
                screen.findings(warnings.iter().any(|warning| warning.code == BUSY_MACHINE))?;
                screen.regions()?;
            }
            screen.mpi_calls()?;
            screen.device_work(typical)?;
            if runs.len() > 1 && metric == Metric::Time {
                // The median of the totals is not the total of the medians, which the breakdown has.
                total = summary.all_thread_time_s() * 1e9;
            }
            if !hot.is_empty() {
                screen
                    .heading(&format!("Hot spots by {metric}{}", contexts::spread_legend(Direction::Flat, &spreads)))?;
                contexts::write_rows(Direction::Flat, &hot, &spreads, metric, total, out, &terminal.on_one_screen())?;
            }
        }
    }
    Ok(())
}

/// The metric, its total, and the typical run's rows that cost most, with their median costs.
fn hot_spots<'a>(args: &Report, runs: &[&'a Measurement]) -> Result<(Metric, f64, Vec<Row<'a>>)> {
    let views = runs
        .iter()
        .map(|run| args.costs.metric(run).map(|metric| (metric, View::new(&run.tree, metric))))
        .collect::<Result<Vec<_>>>()?;
    let mut rows: Vec<_> = views.iter().map(|(_, view)| view.flat()).collect();
    let (metric, total) = (views[0].0, median(views.iter().map(|(_, view)| view.total())));
    let mut hot = rows.swap_remove(typical_run(runs));
    if !rows.is_empty() {
        let by_key = |rows: Vec<Row<'a>>| rows.into_iter().map(|row| (row_key(row.location), row)).collect();
        let others: Vec<HashMap<_, _>> = rows.into_iter().map(by_key).collect();
        for row in &mut hot {
            let same = || others.iter().map(|rows| rows.get(&row_key(row.location))).chain([Some(&*row)]);
            let middle = |cost: fn(&Row) -> f64| median(same().map(|row| row.map_or(0.0, cost)));
            (row.inclusive, row.exclusive) = (middle(|row| row.inclusive), middle(|row| row.exclusive));
        }
        hot.sort_by(|a, b| b.exclusive.total_cmp(&a.exclusive));
    }
    // The breakdown has the waits already.
    hot.retain(|row| metric != Metric::Time || row.location.frame.kind.is_work());
    let least = args.threshold.share(args.listing.format) * hot.iter().map(|row| row.exclusive).sum::<f64>();
    hot.retain(|row| row.exclusive > least);
    hot.truncate(SHOWN_HOT_SPOTS);
    Ok((metric, total, hot))
}

fn csv_records(summary: &Summary) -> Vec<Value> {
    let (document, mut records) = (json!(summary), Vec::new());
    for name in ["complete", "elapsed_s", "processes", "threads", "samples"] {
        records.push(json!({ "section": "run", "name": name, "value": document[name] }));
    }
    if summary.predicted {
        records.push(json!({ "section": "run", "name": "predicted", "value": true }));
    }
    for section in ["thread_time_s", "efficiency"] {
        let fields = document[section].as_object().into_iter().flatten();
        records.extend(fields.map(|(name, value)| json!({ "section": section, "name": name, "value": value })));
    }
    for (list, section, value) in
        [("findings", "finding_gain_s", "gain_s"), ("regions", "region_elapsed_s", "elapsed_s")]
    {
        for mut record in document[list].as_array().into_iter().flatten().cloned() {
            (record["section"], record["name"], record["value"]) =
                (section.into(), record["kind"].clone(), record[value].clone());
            records.push(record);
        }
    }
    if summary.runs > 1 {
        records.push(json!({ "section": "run", "name": "runs", "value": summary.runs }));
        for mut record in document["findings"].as_array().into_iter().flatten().cloned() {
            (record["section"], record["name"], record["value"]) =
                ("finding_seen_in".into(), record["kind"].clone(), record["seen_in"].clone());
            records.push(record);
        }
    }
    records
}
