//! Rows for people, and records for programs.

mod cut;

use std::io::{self, Write};

use serde::Serialize;
use serde_json::Value;
use unicode_width::UnicodeWidthStr;

use crate::terminal::{Style, Terminal, clean};

pub struct Column {
    title: String,
    is_text: bool,
    /// In a narrow terminal the columns with the highest go first. 0 always stays.
    spare: u8,
}

impl Column {
    pub fn number(title: &str) -> Self {
        Self { title: title.into(), is_text: false, spare: 0 }
    }

    pub fn text(title: &str) -> Self {
        Self { is_text: true, ..Self::number(title) }
    }

    pub fn spare(self, spare: u8) -> Self {
        Self { spare, ..self }
    }
}

/// A column whose cells are all empty is left out.
pub struct Table {
    columns: Vec<Column>,
    rows: Vec<(Style, Vec<String>)>,
}

const GAP: usize = 2;
/// Text is cut down to this before any column is given up.
const ROOMY_TEXT: usize = 30;

impl Table {
    pub fn new(columns: impl IntoIterator<Item = Column>) -> Self {
        Self { columns: columns.into_iter().collect(), rows: Vec::new() }
    }

    pub fn row(&mut self, style: Style, cells: impl IntoIterator<Item = String>) {
        self.rows.push((style, cells.into_iter().map(|cell| clean(&cell)).collect()));
    }

    pub fn write(&self, out: &mut dyn Write, terminal: &Terminal) -> io::Result<()> {
        let widths = self.widths(terminal.width.unwrap_or(usize::MAX));
        let titles: (_, Vec<_>) = (Style::Dim, self.columns.iter().map(|column| column.title.clone()).collect());
        let rows = Vec::from_iter(std::iter::once(&titles).chain(&self.rows));
        let cut = |(position, &width): (usize, &usize)| {
            let cells = rows.iter().map(|(_, cells)| cells.get(position).filter(|_| width > 0).map_or("", |cell| cell));
            cut::column(&Vec::from_iter(cells), width).into_iter()
        };
        let mut columns: Vec<_> = widths.iter().enumerate().map(cut).collect();
        for (style, _) in &rows {
            let cells = columns.iter_mut().filter_map(Iterator::next);
            let mut line = String::new();
            for ((column, cell), &width) in self.columns.iter().zip(cells).zip(&widths).filter(|(_, width)| **width > 0)
            {
                let padding = " ".repeat(width.saturating_sub(cell.width()));
                line += &if column.is_text { cell + &padding } else { padding + &cell };
                line += &" ".repeat(GAP);
            }
            terminal.line(out, *style, line.trim_end())?;
        }
        Ok(())
    }

    /// 0 for a column that is left out.
    fn widths(&self, room: usize) -> Vec<usize> {
        let natural = |(position, column): (usize, &Column)| {
            let widest = self.rows.iter().filter_map(|(_, cells)| cells.get(position)).map(|cell| cell.width()).max();
            widest.filter(|widest| *widest > 0).map_or(0, |widest| widest.max(column.title.width()))
        };
        let mut widths: Vec<_> = self.columns.iter().enumerate().map(natural).collect();
        let capped = |widths: &[usize], cap: usize| -> Vec<usize> {
            self.columns
                .iter()
                .zip(widths)
                .map(|(column, &width)| if column.is_text { width.min(cap) } else { width })
                .collect()
        };
        let fits = |widths: &[usize]| {
            widths.iter().filter(|width| **width > 0).map(|width| width + GAP).sum::<usize>().saturating_sub(GAP)
                <= room
        };
        if fits(&widths) {
            return widths;
        }
        let mut spare: Vec<_> = (0..widths.len()).filter(|&position| self.columns[position].spare > 0).collect();
        spare.sort_by_key(|&position| self.columns[position].spare);
        while !fits(&capped(&widths, ROOMY_TEXT))
            && let Some(position) = spare.pop()
        {
            widths[position] = 0;
        }
        let longest = widths.iter().copied().max().unwrap_or(0).min(room);
        (1..=longest).rev().map(|cap| capped(&widths, cap)).find(|widths| fits(widths)).unwrap_or(widths)
    }
}

/// `12.3%`.
pub fn share(share: f64) -> String {
    format!("{:.1}%", share * 100.0)
}

pub fn write_json(out: &mut dyn Write, document: &impl Serialize) -> io::Result<()> {
    serde_json::to_writer_pretty(&mut *out, document)?;
    writeln!(out)
}

/// A line for each record, with these of its JSON fields. `a.b` is the field `b` of the field `a`.
pub fn write_csv<T: Serialize>(
    out: &mut dyn Write,
    fields: &[&str],
    records: impl IntoIterator<Item = T>,
) -> io::Result<()> {
    let mut writer = csv::Writer::from_writer(out);
    writer.write_record(fields.iter().map(|field| field.replace('.', "_")))?;
    for record in records {
        let record = serde_json::to_value(record)?;
        let cell = |field: &&str| match field.split('.').fold(&record, |value, name| &value[name]) {
            Value::Null => String::new(),
            Value::String(text) => no_formula(text),
            other => other.to_string(),
        };
        writer.write_record(fields.iter().map(cell))?;
    }
    writer.flush()
}

/// A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first.
fn no_formula(text: &str) -> String {
    let text = clean(text);
    if text.trim_start().starts_with(['=', '+', '-', '@']) { format!("'{text}") } else { text }
}
