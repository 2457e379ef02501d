//! Text that fits the terminal, and that cannot command it.

use std::io::{self, IsTerminal, Write};

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

pub use omprun_io::clean;

#[derive(Clone, Copy)]
pub enum Style {
    Plain,
    Bold,
    Dim,
    Red,
    Green,
    Yellow,
    Blue,
    Magenta,
    Cyan,
}

pub struct Terminal {
    /// `None` in a pipe or a file, where names are never cut.
    pub width: Option<usize>,
    pub colour: bool,
}

impl Terminal {
    pub fn of_stdout() -> Self {
        const NARROWEST: usize = 40;
        let variable = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
        let measured = || terminal_size::terminal_size_of(io::stdout()).map(|(width, _)| width.0.into());
        let width =
            variable("COLUMNS").and_then(|columns| columns.parse().ok()).filter(|width| *width > 0).or_else(measured);
        let wanted = variable("NO_COLOR").is_none() && variable("TERM").is_none_or(|term| term != "dumb");
        Self { width: width.map(|width: usize| width.max(NARROWEST)), colour: wanted && io::stdout().is_terminal() }
    }

    /// For a table that must stay on one screen, also in a log file.
    pub fn on_one_screen(&self) -> Self {
        Self { width: self.width.or(Some(120)), ..*self }
    }

    pub fn prose_width(&self) -> usize {
        self.width.unwrap_or(usize::MAX).min(100)
    }

    pub fn paint(&self, style: Style, text: &str) -> String {
        let code = match style {
            _ if !self.colour || text.is_empty() => return text.to_owned(),
            Style::Plain => return text.to_owned(),
            Style::Bold => 1,
            Style::Dim => 2,
            Style::Red => 31,
            Style::Green => 32,
            Style::Yellow => 33,
            Style::Blue => 34,
            Style::Magenta => 35,
            Style::Cyan => 36,
        };
        format!("\x1b[{code}m{text}\x1b[0m")
    }

    /// One line, cut to fit.
    pub fn line(&self, out: &mut dyn Write, style: Style, text: &str) -> io::Result<()> {
        writeln!(out, "{}", self.paint(style, &cut(&clean(text), self.width.unwrap_or(usize::MAX))))
    }

    /// Wrapped text, with `lead` before its first line and as many spaces before the others.
    pub fn paragraph(&self, out: &mut dyn Write, lead: &str, style: Style, text: &str) -> io::Result<()> {
        let room = self.prose_width() - lead.width();
        let mut lines: Vec<String> = Vec::new();
        for word in clean(text).split(' ').filter(|word| !word.is_empty()) {
            match lines.last_mut() {
                Some(line) if line.width() + 1 + word.width() <= room => *line += &format!(" {word}"),
                _ => lines.push(if self.width.is_some() { cut_start(word, room) } else { word.to_owned() }),
            }
        }
        let indent = " ".repeat(lead.width());
        let leads = std::iter::once(lead).chain(std::iter::repeat(indent.as_str()));
        leads.zip(lines).try_for_each(|(lead, line)| writeln!(out, "{lead}{}", self.paint(style, &line)))
    }
}

/// A line on stderr.
pub fn note(text: &str) {
    // If stderr is gone there is nobody to tell.
    let _ = writeln!(io::stderr(), "ompanalyze: {}", clean(text));
}

/// With a capital and a full stop.
pub fn sentence(text: &str) -> String {
    let mut letters = text.trim_end_matches('.').chars();
    letters.next().map_or(String::new(), |first| format!("{}{}.", first.to_uppercase(), letters.as_str()))
}

pub fn cut(text: &str, width: usize) -> String {
    if text.width() <= width { text.to_owned() } else { fitting(text.chars(), width).chain(['…']).collect() }
}

/// Keeps the end, which says more of a path.
fn cut_start(text: &str, width: usize) -> String {
    if text.width() <= width {
        return text.to_owned();
    }
    let kept: Vec<_> = fitting(text.chars().rev(), width).chain(['…']).collect();
    kept.into_iter().rev().collect()
}

/// As many letters as leave one column free.
fn fitting(letters: impl Iterator<Item = char>, width: usize) -> impl Iterator<Item = char> {
    let mut used = 0;
    letters.take_while(move |letter| {
        used += letter.width().unwrap_or(0);
        used < width
    })
}
