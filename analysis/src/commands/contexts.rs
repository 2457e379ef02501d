//! `tree`, `callers` and `flat`.

use std::io::{self, Write};

use anyhow::Result;
use omprun_cct::views::{Limits, Row, View};
use omprun_cct::{FrameKind, Location, Measurement, Metric, Spread, ratio};
use omprun_diagnose::SetAside;
use serde::Serialize;

use super::{Costed, amount, value, write_view};
use crate::args::{Flat, Format};
use crate::input::unknown_frame;
use crate::table::{Column, Table, share, write_csv};
use crate::terminal::{Style, Terminal};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    TopDown,
    BottomUp,
    Flat,
}

pub fn run(
    direction: Direction,
    args: &Flat,
    depth: Option<u32>,
    out: &mut dyn Write,
    terminal: &Terminal,
) -> Result<()> {
    let format = args.listing.format;
    let mut loaded = args.listing.input.load(args.costs.runtime_frames, args.shows_loops())?;
    if format == Format::Text {
        loaded.measurement.leave_out_set_aside();
    }
    if args.folds_mpi_calls() {
        loaded.measurement.fold_mpi_calls();
    }
    let (metric, view) = view(args, &loaded.measurement)?;
    loaded.note_warnings();
    let levels = match (depth, direction, format) {
        (Some(depth), ..) => depth as usize,
        // All callers of all frames of one long path are quadratically many.
        (None, Direction::BottomUp, Format::Text) => 6,
        (None, Direction::BottomUp, _) => 100,
        _ => usize::MAX,
    };
    let (total, threshold) = (view.total(), args.threshold.share(format));
    let limits = Limits { least_cost: threshold * total, levels };
    let rows = match direction {
        Direction::TopDown => view.top_down(limits),
        Direction::BottomUp => view.bottom_up(limits),
        Direction::Flat => view.flat().into_iter().filter(|row| row.inclusive >= limits.least_cost).collect(),
    };
    let spreads = spreads(direction, args, &loaded.measurement, metric, &rows);
    let records = rows.iter().zip(&spreads).map(|(row, spread)| Record::of(row, *spread, metric));
    match format {
        Format::Json => write_view(out, &loaded, Costed::new(metric, total, records.collect()))?,
        Format::Csv => write_csv(out, &Record::FIELDS, records)?,
        Format::Text if total == 0.0 => terminal.line(out, Style::Plain, &format!("There is no {metric} to show."))?,
        Format::Text => {
            let mut heading = format!("{metric}: {} in all", amount(metric, total));
            if threshold > 0.0 {
                heading += &format!("; rows under {} are left out", share(threshold));
            }
            heading += spread_legend(direction, &spreads);
            terminal.paragraph(out, "", Style::Bold, &heading)?;
            if metric == Metric::Time && args.focus.is_none() {
                let aside = SetAside::of(&loaded.measurement).sentence(value(metric, total));
                let text = aside.map(|text| format!("{text} `-m set-aside` shows it."));
                text.into_iter().try_for_each(|text| terminal.paragraph(out, "", Style::Plain, &text))?;
            }
            write_rows(direction, &rows, &spreads, metric, total, out, terminal)?;
        }
    }
    Ok(())
}

pub fn view<'a>(args: &Flat, measurement: &'a Measurement) -> Result<(Metric, View<'a>)> {
    let metric = args.costs.metric(measurement)?;
    let view = View::new(&measurement.tree, metric);
    let Some(name) = &args.focus else { return Ok((metric, view)) };
    Ok((metric, view.focus(name).ok_or_else(|| unknown_frame(name))?))
}

/// For each row, how the cost in its first column differs between the ranks.
pub fn spreads(
    direction: Direction,
    args: &Flat,
    measurement: &Measurement,
    metric: Metric,
    rows: &[Row],
) -> Vec<Option<Spread>> {
    match direction {
        Direction::TopDown if args.focus.is_none() => measurement.top_down_spreads(metric, rows),
        Direction::Flat if args.focus.is_none() => measurement.flat_spreads(metric, rows),
        _ => vec![None; rows.len()],
    }
}

/// What to add to a heading, to say whose figures the further columns are.
pub fn spread_legend(direction: Direction, spreads: &[Option<Spread>]) -> &'static str {
    match direction {
        _ if spreads.iter().all(Option::is_none) => "",
        Direction::TopDown => "; most is one rank's total",
        _ => "; most is one rank's self",
    }
}

#[derive(Serialize)]
struct RankSpread {
    least: f64,
    least_rank: Option<u32>,
    mean: f64,
    deviation: f64,
    most: f64,
    most_rank: u32,
}

impl RankSpread {
    fn of(Spread { least, least_rank, mean, deviation, most, most_rank }: Spread, metric: Metric) -> Self {
        let [least, mean, deviation, most] = [least, mean, deviation, most].map(|cost| value(metric, cost));
        Self { least, least_rank, mean, deviation, most, most_rank }
    }
}

#[derive(Serialize)]
pub struct Record<'a> {
    depth: usize,
    name: &'a str,
    kind: FrameKind,
    function: &'a str,
    file: &'a str,
    line: u32,
    module: &'a str,
    inlined: bool,
    inclusive: f64,
    exclusive: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    rank_spread: Option<RankSpread>,
}

impl<'a> Record<'a> {
    const FIELDS: [&'static str; 10] =
        ["depth", "name", "kind", "function", "file", "line", "module", "inlined", "inclusive", "exclusive"];

    pub fn of(row: &Row<'a>, spread: Option<Spread>, metric: Metric) -> Self {
        let Location { frame, file, line, inlined } = row.location;
        Self {
            depth: row.depth,
            name: &frame.name,
            kind: frame.kind,
            function: &frame.function,
            file: file.as_ref().map_or("", |file| file),
            line: *line,
            module: &frame.module,
            inlined: *inlined,
            inclusive: value(metric, row.inclusive),
            exclusive: value(metric, row.exclusive),
            rank_spread: spread.map(|spread| RankSpread::of(spread, metric)),
        }
    }
}

/// `spreads` may be empty.
pub fn write_rows(
    direction: Direction,
    rows: &[Row],
    spreads: &[Option<Spread>],
    metric: Metric,
    total: f64,
    out: &mut dyn Write,
    terminal: &Terminal,
) -> io::Result<()> {
    let (first, second) = match direction {
        Direction::TopDown => ("total", "self"),
        Direction::BottomUp => (metric.name(), ""),
        Direction::Flat => ("self", "total"),
    };
    let numbers = [Column::number(first), Column::number("%"), Column::number(second).spare(1)];
    let by_rank =
        [("least", 4), ("± sd", 5), ("most", 3), ("on rank", 3)].map(|(it, spare)| Column::number(it).spare(spare));
    let mut table =
        Table::new(numbers.into_iter().chain(by_rank).chain([Column::text("name"), Column::text("where").spare(2)]));
    let deepest = terminal.width.map_or(40, |width| width / 6);
    let spreads = spreads.iter().chain(std::iter::repeat(&None));
    for ((row, spread), branch) in rows.iter().zip(spreads).zip(branches(rows, deepest)) {
        let (first, second) = match direction {
            Direction::TopDown => (row.inclusive, row.exclusive),
            Direction::BottomUp => (row.inclusive, 0.0),
            Direction::Flat => (row.exclusive, row.inclusive),
        };
        let frame = &row.location.frame;
        let percent = if first > 0.0 { share(ratio(first, total)) } else { String::new() };
        let place = match row.location.place() {
            _ if direction == Direction::Flat && frame.kind == FrameKind::Loop => format!("in {}", frame.function),
            place if direction == Direction::Flat && frame.kind.is_construct() && place.has_line() => {
                format!("{place} in {}", frame.function)
            }
            place
                if (frame.kind.is_construct() || frame.kind == FrameKind::Loop)
                    && (&place.file, place.line) == (&frame.file, frame.line) =>
            {
                String::new()
            }
            place if place.has_line() => place.to_string(),
            _ => frame.module.clone(),
        };
        let by_rank = spread.map_or_else(Default::default, |it| {
            let least = if it.least > 0.0 { amount(metric, it.least) } else { "0".into() };
            [least, amount(metric, it.deviation.round()), amount(metric, it.most), it.most_rank.to_string()]
        });
        let numbers = [amount(metric, first), percent, amount(metric, second)];
        table.row(style(frame.kind), numbers.into_iter().chain(by_rank).chain([branch + &frame.name, place]));
    }
    table.write(out, terminal)
}

fn style(kind: FrameKind) -> Style {
    match kind {
        _ if kind.is_construct() => Style::Cyan,
        _ if kind.is_work() => Style::Plain,
        FrameKind::OffCpu => Style::Dim,
        _ => Style::Yellow,
    }
}

/// The lines that join each row to its parent. Past `deepest` levels, a row shows only the innermost, and its depth.
fn branches(rows: &[Row], deepest: usize) -> Vec<String> {
    // Going up the rows: whether a later row at each depth has the same parent as the path to this one.
    let mut continues: Vec<bool> = Vec::new();
    let mut branches: Vec<_> = (rows.iter().rev())
        .map(|row| {
            continues.resize(row.depth + 1, false);
            let mut branch = if row.depth > deepest { format!("[{}]", row.depth) } else { String::new() };
            let first = if row.depth > deepest { row.depth + 1 + branch.len().div_ceil(2) - deepest } else { 1 };
            for (depth, continues) in continues.iter().enumerate().skip(first.min(row.depth).max(1)) {
                branch += [["  ", "│ "], ["└ ", "├ "]][usize::from(depth == row.depth)][usize::from(*continues)];
            }
            continues[row.depth] = true;
            branch
        })
        .collect();
    branches.reverse();
    branches
}
