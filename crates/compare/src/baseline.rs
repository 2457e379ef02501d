//! The baseline file: JSON with a line for each run, count and context, in a fixed order. Times are whole microseconds.
//!
//! This is a released format. Fields, causes and kinds of count may be added; any other change needs a new version.

use std::collections::BTreeMap;

use omprun_cct::ratio;
use serde::{Deserialize, Serialize};

use crate::matching::main_lines;
use crate::runs::{Context, Cost, ELSEWHERE, Run};
use crate::setup::{Setup, digest};
use crate::{Cause, CountKind, Error, Line, Runs};

const FORMAT: &str = "omprun-baseline";
const VERSION: u64 = 1;
const MICROSECONDS: f64 = 1e6;

#[derive(Deserialize)]
struct Header {
    format: Option<String>,
    version: Option<u64>,
}

#[derive(Deserialize)]
struct Document {
    /// 1 if it is missing.
    attribution: Option<u32>,
    /// The program, and its arguments unless there is a digest of them.
    command: Vec<String>,
    arguments_digest: Option<String>,
    cpu_model: String,
    threads: u32,
    binding: Option<String>,
    settings: Option<BTreeMap<String, String>>,
    events: Option<Vec<String>>,
    runs: Vec<RunEntry>,
    library_functions: Vec<String>,
    counts: Vec<CountEntry>,
    contexts: Vec<ContextEntry>,
}

#[derive(Serialize, Deserialize)]
struct RunEntry {
    elapsed_us: u64,
    #[serde(default)]
    around_us: u64,
    preempted_us: u64,
    sample_ns: u64,
}

/// Each is a `file:line` with its mean over the runs.
type Lines = Vec<(String, u64)>;

#[derive(Serialize, Deserialize)]
struct CountEntry {
    kind: CountKind,
    function: String,
    counts: Vec<u64>,
    lines: Lines,
}

#[derive(Serialize, Deserialize)]
struct ContextEntry {
    path: Vec<String>,
    cause: Cause,
    cost_us: Vec<u64>,
    /// The mean over the runs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    thread_us: Option<u64>,
    lines: Lines,
}

pub fn write(runs: &Runs) -> String {
    fn json(value: impl Serialize) -> String {
        serde_json::to_string(&value).expect("strings and numbers are JSON")
    }
    fn list(entries: impl Iterator<Item = impl Serialize>) -> String {
        let lines: Vec<_> = entries.map(|entry| format!("\n    {}", json(entry))).collect();
        if lines.is_empty() { "[]".into() } else { format!("[{}\n  ]", lines.join(",")) }
    }
    let runs = runs.condensed();
    let micro = |seconds: f64| (seconds * MICROSECONDS).round() as u64;
    let run = |run: &Run| RunEntry {
        elapsed_us: micro(run.elapsed),
        around_us: micro(run.around),
        preempted_us: micro(run.left_out),
        sample_ns: micro(run.sample * 1e3),
    };
    let counts = runs.counts.iter().map(|((kind, function), count)| {
        let (counts, lines) = stored(count, 1.0);
        CountEntry { kind: *kind, function: function.clone(), counts, lines }
    });
    let contexts = runs.contexts.iter().map(|(Context { path, cause }, cost)| {
        let (cost_us, lines) = stored(cost, MICROSECONDS);
        let thread_us = Some(micro(cost.mean_thread_time())).filter(|&time| time > 0);
        ContextEntry { path: path.clone(), cause: *cause, cost_us, thread_us, lines }
    });
    let functions = runs.functions();
    let fields = [
        ("format", json(FORMAT)),
        ("version", json(VERSION)),
        ("attribution", json(runs.attribution)),
        ("command", json([&runs.setup.program])),
        ("arguments_digest", json(&runs.setup.arguments)),
        ("cpu_model", json(&runs.setup.cpu_model)),
        ("threads", json(runs.setup.threads)),
        ("binding", json(&runs.setup.binding)),
        ("settings", json(&runs.setup.settings)),
        ("events", json(&runs.setup.events)),
        ("runs", list(runs.runs.iter().map(run))),
        ("library_functions", list(runs.library.iter().filter(|name| functions.contains(name.as_str())))),
        ("counts", list(counts)),
        ("contexts", list(contexts.filter(|entry| entry.cost_us.iter().any(|&cost| cost > 0)))),
    ];
    format!("{{\n{}\n}}\n", fields.map(|(name, value)| format!("  \"{name}\": {value}")).join(",\n"))
}

fn stored(cost: &Cost, scale: f64) -> (Vec<u64>, Lines) {
    let whole = |value: f64| (value * scale).round() as u64;
    let lines = main_lines(cost).into_iter().map(|(line, mean)| (line.to_string(), whole(mean)));
    (cost.by_run.iter().copied().map(whole).collect(), lines.filter(|(_, mean)| *mean > 0).collect())
}

pub fn read(text: &str) -> Result<Runs, Error> {
    let bad = |reason: String| Error::BadBaseline(reason);
    if text.lines().any(|line| line.starts_with("<<<<<<<")) {
        return Err(bad("the file has the marks of a merge conflict".into()));
    }
    let header: Header = serde_json::from_str(text).map_err(|error| bad(format!("this is not a baseline: {error}")))?;
    match (header.format.as_deref(), header.version) {
        (Some(FORMAT), Some(VERSION)) => {}
        (Some(FORMAT), Some(version)) => return Err(Error::BaselineVersion(version)),
        _ => return Err(bad(format!("this is not a baseline: it lacks \"format\": \"{FORMAT}\" or a version"))),
    }
    let damaged = |reason: &dyn std::fmt::Display| bad(format!("the baseline is damaged: {reason}"));
    let document: Document = serde_json::from_str(text).map_err(|error| damaged(&error))?;
    let count = document.runs.len();
    let restored = |name: &str, values: Vec<u64>, lines: Lines, scale: f64| {
        if values.len() != count {
            return Err(damaged(&format!("it has {count} runs, but {} values for {name}", values.len())));
        }
        let mut by_line = BTreeMap::new();
        for (place, mean) in lines {
            let line = place.rsplit_once(':').and_then(|(file, line)| Some((file.to_owned(), line.parse().ok()?)));
            let (file, line) = line.ok_or_else(|| damaged(&format!("{place} is not FILE:LINE")))?;
            *by_line.entry(Line { file, line }).or_default() += mean as f64 * count as f64 / scale;
        }
        Ok(Cost { by_run: values.into_iter().map(|value| value as f64 / scale).collect(), by_line, thread_time: 0.0 })
    };
    let run = |entry: &RunEntry| Run {
        id: None,
        efficiency: None,
        elapsed: entry.elapsed_us as f64 / MICROSECONDS,
        around: entry.around_us as f64 / MICROSECONDS,
        left_out: entry.preempted_us as f64 / MICROSECONDS,
        unexplained: 0.0,
        sample: entry.sample_ns as f64 / 1e9,
    };
    let mut runs = Runs {
        setup: Setup {
            program: document.command.first().cloned().unwrap_or_default(),
            arguments: document
                .arguments_digest
                .unwrap_or_else(|| digest(document.command.get(1..).unwrap_or_default())),
            cpu_model: document.cpu_model,
            threads: document.threads,
            binding: document.binding,
            settings: document.settings,
            events: document.events,
        },
        runs: document.runs.iter().map(run).collect(),
        contexts: BTreeMap::new(),
        counts: BTreeMap::new(),
        attribution: document.attribution.unwrap_or(1),
        library: document.library_functions.into_iter().collect(),
        regions: BTreeMap::new(),
    };
    for CountEntry { kind, function, counts, lines } in document.counts {
        let count = restored(&function, counts, lines, 1.0)?;
        if runs.counts.insert((kind, function.clone()), count).is_some() {
            return Err(damaged(&format!("it counts the {} of {function} twice", kind.name())));
        }
    }
    for ContextEntry { path, cause, cost_us, thread_us, lines } in document.contexts {
        let name = path.last().ok_or_else(|| damaged(&"a context has an empty path"))?.clone();
        let thread_time = thread_us.unwrap_or(0) as f64 * count as f64 / MICROSECONDS;
        let cost = Cost { thread_time, ..restored(&name, cost_us, lines, MICROSECONDS)? };
        if runs.contexts.insert(Context { path, cause }, cost).is_some() {
            return Err(damaged(&format!("it has a context of {name} twice")));
        }
    }
    if count == 0 || runs.sum(|_| true).contains(&0.0) || runs.runs.iter().any(|run| run.elapsed == 0.0) {
        return Err(bad("the baseline has no runs, or an empty one".into()));
    }
    if runs.attribution == 1 {
        fit_to_elapsed_time(&mut runs);
    }
    Ok(runs)
}

/// The costs of attribution 1 do not add up to the elapsed time, and what it left out may have been the program's doing.
fn fit_to_elapsed_time(runs: &mut Runs) {
    let costs = runs.sum(|_| true);
    let fits = || runs.runs.iter().zip(&costs);
    let factors: Vec<_> = fits().map(|(run, &cost)| ratio(run.elapsed, cost).min(1.0)).collect();
    let missing = Cost { by_run: fits().map(|(run, cost)| (run.elapsed - cost).max(0.0)).collect(), ..Cost::default() };
    runs.scale(&factors);
    runs.contexts.entry(Context { path: vec![ELSEWHERE.into()], cause: Cause::OffCpu }).or_default().add(&missing, 0);
    runs.runs.iter_mut().for_each(|run| run.unexplained = std::mem::take(&mut run.left_out));
}
