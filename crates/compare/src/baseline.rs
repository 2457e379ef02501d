//! The baseline file: JSON with a line for each run, count and context, in a fixed order. Times are whole microseconds.
//!
//! This is a released format. Fields, causes and kinds of count may be added; any other change needs a new version.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::matching::main_lines;
use crate::runs::{Context, Cost, Run, Setup};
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
    command: Vec<String>,
    cpu_model: String,
    threads: u32,
    runs: Vec<RunEntry>,
    library_functions: Vec<String>,
    #[serde(default)]
    counts_devices: bool,
    counts: Vec<CountEntry>,
    contexts: Vec<ContextEntry>,
}

#[derive(Serialize, Deserialize)]
struct RunEntry {
    elapsed_us: u64,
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
        preempted_us: micro(run.preempted),
        sample_ns: micro(run.sample * 1e3),
    };
    let counts = runs.counts.iter().map(|((kind, function), count)| {
        let (counts, lines) = stored(count, 1.0);
        CountEntry { kind: *kind, function: function.clone(), counts, lines }
    });
    let contexts = runs.contexts.iter().map(|(Context { path, cause }, cost)| {
        let (cost_us, lines) = stored(cost, MICROSECONDS);
        ContextEntry { path: path.clone(), cause: *cause, cost_us, lines }
    });
    let functions = runs.functions();
    let fields = [
        ("format", json(FORMAT)),
        ("version", json(VERSION)),
        ("command", json(&runs.setup.command)),
        ("cpu_model", json(&runs.setup.cpu_model)),
        ("threads", json(runs.setup.threads)),
        ("runs", list(runs.runs.iter().map(run))),
        ("library_functions", list(runs.library.iter().filter(|name| functions.contains(name.as_str())))),
        ("counts_devices", json(runs.counts_devices)),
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
        Ok(Cost { by_run: values.into_iter().map(|value| value as f64 / scale).collect(), by_line })
    };
    let run = |entry: &RunEntry| Run {
        id: None,
        efficiency: None,
        elapsed: entry.elapsed_us as f64 / MICROSECONDS,
        preempted: entry.preempted_us as f64 / MICROSECONDS,
        sample: entry.sample_ns as f64 / 1e9,
    };
    let mut runs = Runs {
        setup: Setup { command: document.command, cpu_model: document.cpu_model, threads: document.threads },
        runs: document.runs.iter().map(run).collect(),
        contexts: BTreeMap::new(),
        counts: BTreeMap::new(),
        counts_devices: document.counts_devices,
        library: document.library_functions.into_iter().collect(),
        regions: BTreeMap::new(),
    };
    for CountEntry { kind, function, counts, lines } in document.counts {
        let count = restored(&function, counts, lines, 1.0)?;
        if runs.counts.insert((kind, function.clone()), count).is_some() {
            return Err(damaged(&format!("it counts the {} of {function} twice", kind.name())));
        }
    }
    for ContextEntry { path, cause, cost_us, lines } in document.contexts {
        let name = path.last().ok_or_else(|| damaged(&"a context has an empty path"))?.clone();
        if runs.contexts.insert(Context { path, cause }, restored(&name, cost_us, lines, MICROSECONDS)?).is_some() {
            return Err(damaged(&format!("it has a context of {name} twice")));
        }
    }
    if count == 0 || runs.sum(|_| true).contains(&0.0) {
        return Err(bad("the baseline has no runs, or an empty one".into()));
    }
    Ok(runs)
}
