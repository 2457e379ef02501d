//! Text that fits the terminal, and that cannot command it.

use std::io::{self, Write};

use anstream::{AutoStream, ColorChoice};
use anstyle::{AnsiColor, Effects};
use textwrap::{WordSeparator, WordSplitter};
use unicode_truncate::UnicodeTruncateStr;
use unicode_width::UnicodeWidthStr;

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

impl Style {
    fn ansi(self) -> anstyle::Style {
        match self {
            Self::Plain => anstyle::Style::new(),
            Self::Bold => Effects::BOLD.into(),
            Self::Dim => Effects::DIMMED.into(),
            Self::Red => AnsiColor::Red.on_default(),
            Self::Green => AnsiColor::Green.on_default(),
            Self::Yellow => AnsiColor::Yellow.on_default(),
            Self::Blue => AnsiColor::Blue.on_default(),
            Self::Magenta => AnsiColor::Magenta.on_default(),
            Self::Cyan => AnsiColor::Cyan.on_default(),
        }
    }
}

pub struct Terminal {
    /// `None` in a pipe or a file, where names are never cut.
    pub width: Option<usize>,
    pub colour: bool,
}

impl Terminal {
    pub fn of_stdout() -> Self {
        const NARROWEST: usize = 40;
        let named = std::env::var("COLUMNS").ok().and_then(|columns| columns.parse().ok()).filter(|width| *width > 0);
        let measured = || terminal_size::terminal_size_of(io::stdout()).map(|(width, _)| width.0.into());
        let width = named.or_else(measured).map(|width: usize| width.max(NARROWEST));
        Self { width, colour: AutoStream::choice(&io::stdout()) != ColorChoice::Never }
    }

    /// For a table that must stay on one screen, also in a log file.
    pub fn on_one_screen(&self) -> Self {
        Self { width: self.width.or(Some(120)), ..*self }
    }

    pub fn prose_width(&self) -> usize {
        self.width.unwrap_or(usize::MAX).min(100)
    }

    pub fn paint(&self, style: Style, text: &str) -> String {
        let style = style.ansi();
        if self.colour && !text.is_empty() { format!("{style}{text}{style:#}") } else { text.to_owned() }
    }

    /// One line, cut to fit.
    pub fn line(&self, out: &mut dyn Write, style: Style, text: &str) -> io::Result<()> {
        writeln!(out, "{}", self.paint(style, &cut(&clean(text), self.width.unwrap_or(usize::MAX))))
    }

    /// Wrapped text, with `lead` before its first line and as many spaces before the others.
    pub fn paragraph(&self, out: &mut dyn Write, lead: &str, style: Style, text: &str) -> io::Result<()> {
        let room = self.prose_width() - lead.width();
        let longest_word = if self.width.is_some() { room } else { usize::MAX };
        let words: Vec<_> =
            clean(text).split(' ').filter(|word| !word.is_empty()).map(|word| cut_start(word, longest_word)).collect();
        let text = words.join(" ");
        // A path or an option stays on one line, so that it can be copied.
        let options = textwrap::Options::new(room)
            .word_separator(WordSeparator::AsciiSpace)
            .word_splitter(WordSplitter::NoHyphenation)
            .break_words(false);
        let lines = textwrap::wrap(&text, options).into_iter().filter(|line| !line.is_empty());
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
    if text.width() <= width {
        return text.to_owned();
    }
    format!("{}…", text.unicode_truncate(width.saturating_sub(1)).0)
}

/// Keeps the end, which says more of a path.
fn cut_start(text: &str, width: usize) -> String {
    if text.width() <= width {
        return text.to_owned();
    }
    format!("…{}", text.unicode_truncate_start(width.saturating_sub(1)).0)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn paragraph(width: Option<usize>, text: &str) -> String {
        let mut out = Vec::new();
        Terminal { width, colour: false }.paragraph(&mut out, "1. ", Style::Bold, text).unwrap();
        String::from_utf8(out).unwrap()
    }

    #[test]
    fn a_paragraph_breaks_only_at_spaces() {
        assert_eq!(paragraph(Some(20), "Name it in  --search-path now"), "1. Name it in\n   --search-path now\n");
        assert_eq!(paragraph(Some(20), ""), "");
    }

    #[test]
    fn a_long_word_keeps_its_end_on_a_terminal_and_is_whole_in_a_pipe() {
        assert_eq!(paragraph(Some(13), "in /home/me/src/mesh.c"), "1. in\n   …rc/mesh.c\n");
        let path = "/a-b".repeat(50);
        assert_eq!(paragraph(None, &format!("in {path}")), format!("1. in\n   {path}\n"));
    }

    #[test]
    fn a_cut_counts_columns_and_keeps_accents_with_their_letters() {
        assert_eq!([cut("計算する", 8), cut("計算する", 6), cut("計算する", 1)], ["計算する", "計算…", "…"]);
        assert_eq!([cut("ae\u{301}io", 3), cut_start("ae\u{301}io", 3)], ["ae\u{301}…", "…io"]);
    }

    #[test]
    fn only_our_own_styles_reach_the_terminal() {
        let (terminal, mut out) = (Terminal { width: None, colour: true }, Vec::new());
        terminal.line(&mut out, Style::Red, "a\x1b[2J").unwrap();
        terminal.paragraph(&mut out, "", Style::Dim, "b\nc").unwrap();
        terminal.line(&mut out, Style::Plain, "d").unwrap();
        assert_eq!(String::from_utf8(out).unwrap(), "\x1b[31ma\\u{1b}[2J\x1b[0m\n\x1b[2mb\\nc\x1b[0m\nd\n");
    }
}
