//! `source`.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};
use std::path::Path;

use anyhow::{Result, bail};
use omprun_cct::views::{LineCost, Sum, View};
use omprun_cct::{Location, Metric, Tree, ratio};
use omprun_diagnose::LoopRow;
use omprun_viewer_data::model::Excerpt;
use serde::Serialize;

use super::{Costed, amount, value, write_view};
use crate::args::{Format, Source};
use crate::sources::{self, Sources};
use crate::table::{Column, Table, share, write_csv};
use crate::terminal::{Style, Terminal, note};

/// Lines shown before and after one that has a cost.
const AROUND: u32 = 2;
const DEFAULT_FUNCTIONS: usize = 3;

#[derive(Serialize)]
struct Record<'a> {
    file: &'a str,
    line: u32,
    inclusive: f64,
    exclusive: f64,
    text: Option<&'a str>,
    /// Of the loop that begins at this line.
    #[serde(skip_serializing_if = "Option::is_none")]
    loop_inclusive: Option<f64>,
}

pub fn run(args: &Source, out: &mut dyn Write, terminal: &Terminal) -> Result<()> {
    let shows_loops = args.costs.loops.are_shown(args.listing.format == Format::Text);
    let mut loaded = args.listing.input.load(args.costs.runtime_frames, shows_loops)?;
    let metric = args.costs.metric(&loaded.measurement)?;
    loaded.note_warnings();
    let loops = omprun_diagnose::loops(&loaded.measurement, &View::new(&loaded.measurement.tree, metric));
    loaded.measurement.hide_loops();
    let view = View::new(&loaded.measurement.tree, metric);
    let lines = with_loop_heads(chosen_lines(args, &loaded.measurement.tree, &view)?, &loops);
    let sources = loaded.sources();
    let by_file = lines.chunk_by(|a, b| a.file == b.file);
    let files: Vec<_> = by_file.map(|lines| (lines, read(&lines[0].file, &sources))).collect();
    let records = files.iter().flat_map(|(lines, text)| {
        lines.iter().map(|LineCost { file, line, cost }| Record {
            file,
            line: *line,
            inclusive: value(metric, cost.inclusive),
            exclusive: value(metric, cost.exclusive),
            text: text.get(line).map(String::as_str),
            loop_inclusive: loops_in(&loops, file).get(line).map(|cost| value(metric, *cost)),
        })
    });
    match args.listing.format {
        Format::Json => write_view(out, &loaded, Costed::new(metric, view.total(), records.collect()))?,
        Format::Csv => {
            let fields = ["file", "line", "inclusive", "exclusive", "text", "loop_inclusive"];
            write_csv(out, &fields[..fields.len() - usize::from(!shows_loops)], records)?
        }
        Format::Text => {
            for (position, (lines, text)) in files.iter().enumerate() {
                write!(out, "{}", if position > 0 { "\n" } else { "" })?;
                terminal.paragraph(out, "", Style::Bold, &format!("{metric} in {}", *lines[0].file))?;
                write_file(lines, &loops_in(&loops, &lines[0].file), text, metric, view.total(), out, terminal)?;
            }
        }
    }
    Ok(())
}

fn chosen_lines(args: &Source, tree: &Tree, view: &View) -> Result<Vec<LineCost>> {
    let is_code = |at: &Location| at.frame.kind.is_work() && at.line > 0;
    let lines = match (&args.function, &args.file) {
        (Some(name), _) => {
            let is_exact = tree.nodes().any(|node| tree.location(node).frame.function == *name);
            let matches = |function: &String| if is_exact { function == name } else { function.contains(name) };
            view.lines(|at| is_code(at) && matches(&at.frame.function))
        }
        (_, Some(path)) => {
            let path = path.strip_prefix(".").unwrap_or(path);
            view.lines(|at| is_code(at) && at.file.as_ref().is_some_and(|file| Path::new(&**file).ends_with(path)))
        }
        (None, None) => {
            let mut functions: Vec<_> = view.sums(|at| is_code(at).then_some(&at.frame.function)).into_iter().collect();
            functions.sort_by(|a, b| b.1.exclusive.total_cmp(&a.1.exclusive).then(a.0.cmp(b.0)));
            functions.truncate(DEFAULT_FUNCTIONS);
            view.lines(|at| is_code(at) && functions.iter().any(|(function, _)| **function == at.frame.function))
        }
    };
    if lines.is_empty() {
        let asked = args.function.clone().or_else(|| Some(args.file.as_ref()?.display().to_string()));
        let (asked, metric) = (asked.unwrap_or_else(|| "the program".into()), &args.costs.metric);
        bail!(
            "no source line of {asked} has any {metric}. `ompanalyze flat` shows what has; lines need a build with -g."
        );
    }
    Ok(lines)
}

/// The cost of the loops in a file, by their first lines.
fn loops_in(loops: &[LoopRow], file: &str) -> BTreeMap<u32, f64> {
    let mut costs = BTreeMap::new();
    loops.iter().filter(|it| it.file == file).for_each(|it| *costs.entry(it.line).or_default() += it.inclusive);
    costs
}

/// Adds the first line of each loop around these lines, which may have no cost of its own.
fn with_loop_heads(mut lines: Vec<LineCost>, loops: &[LoopRow]) -> Vec<LineCost> {
    for row in loops {
        let inside = lines.iter().find(|it| *it.file == row.file && (row.line..=row.end_line).contains(&it.line));
        if let Some(first) = inside.filter(|first| first.line != row.line).cloned() {
            let position = lines.partition_point(|it| (&it.file, it.line) < (&first.file, row.line));
            lines.insert(position, LineCost { line: row.line, cost: Sum::default(), ..first });
        }
    }
    lines
}

/// Empty if the measured text is not to be had.
fn read(file: &str, sources: &Sources) -> Excerpt {
    let warn = |status: &_| note(&format!("warning: {}", sources::explain(file, *status)));
    sources.excerpt(file).inspect_err(warn).unwrap_or_default()
}

fn write_file(
    lines: &[LineCost],
    loops: &BTreeMap<u32, f64>,
    text: &Excerpt,
    metric: Metric,
    total: f64,
    out: &mut dyn Write,
    terminal: &Terminal,
) -> io::Result<()> {
    const HOT: f64 = 0.05;
    let costs: BTreeMap<u32, Sum> = lines.iter().map(|line| (line.line, line.cost)).collect();
    let near = costs.keys().flat_map(|line| line.saturating_sub(AROUND).max(1)..=line.saturating_add(AROUND));
    let shown: BTreeSet<u32> = near.filter(|line| text.contains_key(line) || costs.contains_key(line)).collect();
    let numbers = [
        Column::number("loop").spare(2),
        Column::number("total"),
        Column::number("%"),
        Column::number("self").spare(1),
        Column::number("line"),
    ];
    let mut table = Table::new(numbers.into_iter().chain([Column::text("")]));
    for &line in &shown {
        if shown.first() != Some(&line) && !shown.contains(&(line - 1)) {
            table.row(Style::Dim, ["", "", "", "", "⋮"].map(String::from));
        }
        let cost = costs.get(&line).copied().unwrap_or_default();
        let part = ratio(cost.inclusive, total);
        let code = text.get(&line).map_or(String::new(), |code| code.replace('\t', "    "));
        let percent = if part > 0.0 { share(part) } else { String::new() };
        let whole_loop = amount(metric, loops.get(&line).copied().unwrap_or(0.0));
        let cells = [
            whole_loop,
            amount(metric, cost.inclusive),
            percent,
            amount(metric, cost.exclusive),
            line.to_string(),
            code,
        ];
        table.row(if part >= HOT { Style::Red } else { Style::Plain }, cells);
    }
    table.write(out, terminal)
}
