//! `scaling`.

mod chart;
mod page;
mod prose;
mod text;

use std::io::Write;

use anyhow::{Result, bail};
use omprun_cct::{Folder, Warning};
use omprun_diagnose::{Growth, PREDICTED_RUN, SCHEMA, Scaling, ScalingRun, units};
use serde::Serialize;

pub use self::text::write_limits;
use crate::args::{self, ScalingFormat};
use crate::input::warning_text;
use crate::repeats::Repeats;
use crate::table::{write_csv, write_json};
use crate::terminal::{Terminal, note};

#[derive(Serialize)]
struct Document<'a> {
    schema: u32,
    #[serde(skip)]
    command: String,
    warnings: &'a [String],
    runs: Vec<Run<'a>>,
    /// The thread count past which more cores stop paying, if the runs show one.
    stops_paying_at: Option<u64>,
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
                      efficiency.mpi_communication efficiency.overall predicted";

pub fn run(args: &args::Scaling, out: &mut dyn Write, terminal: &Terminal) -> Result<()> {
    let options = omprun_cct::Options { loops: true, ..args.search.options()? };
    let mut dirs: Vec<_> = args.dirs.iter().flat_map(|dir| Folder::series_in(dir)).collect();
    // `threads-128` comes after `threads-2`.
    dirs.sort_by_key(|dir| dir.as_os_str().len());
    let mut series = dirs.iter().map(|dir| Repeats::load(Some(dir), &options)).collect::<Result<Vec<_>>>()?;
    let mut warnings = warnings(&series);
    let mut scaling = Scaling::of(&Vec::from_iter(series.iter().map(Repeats::measurements)));
    series.iter_mut().flat_map(|it| &mut it.runs).for_each(|run| run.measurement.hide_loops());
    scaling.find_growth(&Vec::from_iter(series.iter().map(Repeats::measurements)));
    warnings.extend(scaling.doubts().iter().map(warning_text));
    warnings.iter().for_each(|text| note(&format!("warning: {text}")));
    refuse_one_count(&scaling.runs, &series)?;

    let document = Document {
        schema: SCHEMA,
        command: series[0].runs[0].measurement.command().join(" "),
        warnings: &warnings,
        runs: scaling
            .runs
            .iter()
            .map(|run| Run { dir: series[run.position].path.display().to_string(), run })
            .collect(),
        stops_paying_at: scaling.stops_paying_at().map(|run| run.threads),
        growing: &scaling.growing,
    };
    let write = |out: &mut dyn Write, terminal: &Terminal| match args.format {
        ScalingFormat::Json => write_json(out, &document),
        ScalingFormat::Csv => write_csv(out, &FIELDS.split(' ').collect::<Vec<_>>(), &document.runs),
        ScalingFormat::Text => text::write(&document, out, terminal),
        ScalingFormat::Html => page::write(&document, out),
    };
    let Some(file) = &args.output else { return Ok(write(out, terminal)?) };
    let mut bytes = Vec::new();
    write(&mut bytes, &Terminal { width: None, colour: false })?;
    crate::gate::write_file(file, &bytes)
}

/// What several counts have alike is said once, with the first one's figures. Predictions take no samples' word for a time.
fn warnings(series: &[Repeats]) -> Vec<String> {
    let mut said: Vec<(_, String, usize)> = Vec::new();
    let wording = |it: &Warning| it.message.replace(|letter: char| letter.is_ascii_digit() || letter == '.', "");
    for repeats in series {
        let is_crowded = repeats.runs[0].measurement.forecast.is_crowded();
        let matters = |code| !is_crowded || ![PREDICTED_RUN, "undersampled", "few-samples"].contains(&code);
        for warning in repeats.warnings().into_iter().filter(|warning| matters(warning.code)) {
            match said.iter_mut().find(|(earlier, ..)| wording(earlier) == wording(&warning)) {
                Some((.., more)) => *more += 1,
                None => said.push((warning, repeats.path.display().to_string(), 0)),
            }
        }
    }
    let text = |(warning, dir, more): (_, String, usize)| match more {
        0 => format!("{dir}: {}", warning_text(&warning)),
        _ => format!("{dir} and {more} more: {}", warning_text(&warning)),
    };
    let mut warnings: Vec<_> = said.into_iter().map(text).collect();
    let mut commands = series.iter().filter_map(|it| Some(&it.runs[0].measurement.main_process()?.command));
    if commands.next().is_some_and(|first| commands.any(|command| command != first)) {
        warnings.push("the runs have different commands. The comparison holds only if they do the same job.".into());
    }
    warnings
}

fn refuse_one_count(runs: &[ScalingRun], series: &[Repeats]) -> Result<()> {
    if runs.iter().any(|run| (run.threads, run.ranks) != (runs[0].threads, runs[0].ranks)) {
        return Ok(());
    }
    let threads = units::counted(runs[0].threads as f64, "thread");
    let given = |repeats: &Repeats| repeats.runs[0].measurement.forecast.sweep.map(|sweep| sweep.threads);
    if series.iter().any(|repeats| given(repeats).zip(given(&series[0])).is_some_and(|(one, first)| one != first)) {
        bail!(
            "all these runs have {threads}, whatever OMP_NUM_THREADS was: the program sets its own thread count, or opens \
             no parallel region. Have it follow that variable."
        );
    }
    bail!(
        "all these runs have {threads}. Measure again with `omprun --threads LIST`, or different values of OMP_NUM_THREADS."
    )
}
