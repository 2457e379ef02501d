//! A result for people: as text, and as Markdown for a pull request.

use std::io::{self, Write};

use omprun_compare::{Decision, Direction};

use super::output::Outcome;
use super::wording::{self, COLUMNS};
use crate::table::{Column, Table};
use crate::terminal::{Style, Terminal, clean};

pub fn text(outcome: &Outcome, out: &mut dyn Write, terminal: &Terminal) -> io::Result<()> {
    let style = match outcome.decision() {
        Some(Decision::Fail) => Style::Red,
        Some(Decision::Inconclusive) => Style::Yellow,
        _ => Style::Bold,
    };
    terminal.paragraph(out, "", style, wording::headline(outcome))?;
    for item in wording::items(outcome).iter().filter(|item| item.is_news) {
        let lead = if item.decision == Decision::Fail { "  FAIL  " } else { "  - " };
        terminal.paragraph(out, lead, Style::Plain, &item.text)?;
    }
    if let Some(comparison) = &outcome.verdict.comparison {
        let [old, new, change, interval, detectable, function, line] = COLUMNS;
        let numbers = [(old, 3), (new, 3), (change, 0), (interval, 1), (detectable, 2)];
        let numbers = numbers.map(|(title, spare)| Column::number(title).spare(spare));
        let mut table = Table::new(numbers.into_iter().chain([Column::text(function), Column::text(line).spare(4)]));
        for (direction, cells) in wording::rows(comparison) {
            let style = match direction {
                Direction::Grew | Direction::Appeared => Style::Red,
                Direction::Shrank | Direction::Went => Style::Green,
                Direction::Same => Style::Plain,
            };
            table.row(style, cells);
        }
        writeln!(out)?;
        table.write(out, terminal)?;
        writeln!(out)?;
        wording::notes(comparison).iter().try_for_each(|note| terminal.paragraph(out, "", Style::Plain, note))?;
    }
    let mut warnings = outcome.verdict.warnings.iter().map(wording::warning);
    warnings.try_for_each(|warning| terminal.paragraph(out, "warning: ", Style::Yellow, &warning))
}

pub fn markdown(outcome: &Outcome, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "### {}\n", wording::headline(outcome))?;
    for item in wording::items(outcome).iter().filter(|item| item.is_news) {
        writeln!(out, "- {}{}", if item.decision == Decision::Fail { "**FAIL** " } else { "" }, literal(&item.text))?;
    }
    if let Some(comparison) = &outcome.verdict.comparison {
        writeln!(out, "\n| {} |\n|--:|--:|--:|--:|--:|---|---|", COLUMNS.join(" | "))?;
        for (_, cells) in wording::rows(comparison) {
            writeln!(out, "| {} |", cells.map(|cell| literal(&cell)).join(" | "))?;
        }
        wording::notes(comparison).iter().try_for_each(|note| writeln!(out, "\n{}", literal(note)))?;
    }
    let mut warnings = outcome.verdict.warnings.iter().map(wording::warning);
    warnings.try_for_each(|warning| writeln!(out, "\n> **Warning:** {}", literal(&warning)))
}

/// Names such as `operator|` or `{lambda#1}` must not become markup, links to issues or mentions of people.
fn literal(text: &str) -> String {
    const WORD_JOINER: char = '\u{2060}';
    let mut escaped = String::new();
    for letter in clean(text).chars() {
        escaped.extend("\\`*_[]<>|&~$#!".contains(letter).then_some('\\'));
        escaped.push(letter);
        escaped.extend("@#".contains(letter).then_some(WORD_JOINER));
    }
    escaped
}

#[cfg(test)]
mod tests {
    #[test]
    fn names_stay_text_in_markdown() {
        assert_eq!(super::literal("a|b<i>_[x](y)\n@me"), "a\\|b\\<i\\>\\_\\[x\\](y)\\\\n@\u{2060}me");
    }
}
