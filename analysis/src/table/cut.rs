//! Cuts a column's names so that they can still be told apart.
//!
//! A name loses its end, unless that is where it differs from another. Then it keeps its start, and the words at which
//! it parts from the others: `sklearn.ensemble.…_brute`.

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use crate::terminal::cut;

pub fn column(cells: &[&str], width: usize) -> Vec<String> {
    if cells.iter().all(|cell| cell.width() <= width) {
        return cells.iter().map(|&cell| cell.to_owned()).collect();
    }
    let mut names: Vec<_> = cells.iter().map(|cell| split_indent(cell).1).collect();
    names.sort_unstable();
    names.dedup();
    let shorten = |cell: &&str| {
        let (indent, name) = split_indent(cell);
        match width.checked_sub(indent.width()).filter(|room| (2..name.width()).contains(room)) {
            Some(room) => indent.to_owned() + &keeping(name, &partings(name, &names), room),
            None => cut(cell, width),
        }
    };
    cells.iter().map(shorten).collect()
}

/// A tree's rows begin with spaces and lines.
fn split_indent(cell: &str) -> (&str, &str) {
    let name = cell.trim_start_matches(|it| matches!(it, ' ' | '\u{2500}'..='\u{25ff}'));
    cell.split_at(cell.len() - name.len())
}

/// The offsets at which some of the `sorted` names stop agreeing with this one, in order.
fn partings(name: &str, mut sorted: &[&str]) -> Vec<usize> {
    let mut offsets = Vec::new();
    for (offset, byte) in name.bytes().map(Some).chain([None]).enumerate() {
        let at = |other: &&str| other.as_bytes().get(offset).copied();
        let agreeing = &sorted[sorted.partition_point(|it| at(it) < byte)..sorted.partition_point(|it| at(it) <= byte)];
        offsets.extend((agreeing.len() < sorted.len()).then_some(offset));
        sorted = agreeing;
    }
    offsets
}

fn keeping(name: &str, partings: &[usize], room: usize) -> String {
    // An accent stays with its letter.
    let starts = name.char_indices().filter(|&(at, it)| at == 0 || it.width() != Some(0)).map(|(at, _)| at);
    let starts: Vec<_> = starts.chain([name.len()]).collect();
    let letters: Vec<_> = starts.windows(2).map(|pair| &name[pair[0]..pair[1]]).collect();
    let end = letters.len();
    let letter_at = |&offset: &usize| (starts.partition_point(|&start| start <= offset) - 1).min(end - 1);
    let points: Vec<_> = partings.iter().map(letter_at).collect();
    let plain = cut(name, room);
    let Some(&last) = points.last().filter(|&&last| starts[last + 1] > plain.len() - "…".len()) else { return plain };

    let is_in_word = |at: &usize| letters[*at].starts_with(char::is_alphanumeric);
    let mut choice = Choice { letters: &letters, is_kept: vec![false; end], width: 1, room };
    points.iter().rev().for_each(|&point| choice.keep([point]));
    choice.keep(0..end.min(room / 3));
    for &point in points.iter().rev() {
        choice.keep((point + 1..end).take_while(is_in_word));
        choice.keep((0..point).rev().take_while(is_in_word));
    }
    choice.keep(last..end);
    choice.keep((0..last).rev());
    let runs = (0..end).filter(|&at| choice.is_kept[at] || at == 0 || choice.is_kept[at - 1]);
    runs.map(|at| if choice.is_kept[at] { letters[at] } else { "…" }).collect()
}

/// The letters that are shown. Each stretch of the others is one `…`.
struct Choice<'a> {
    letters: &'a [&'a str],
    is_kept: Vec<bool>,
    width: usize,
    room: usize,
}

impl Choice<'_> {
    /// Stops at the first that does not fit.
    fn keep(&mut self, positions: impl IntoIterator<Item = usize>) {
        for at in positions {
            if self.is_kept[at] {
                continue;
            }
            let gaps = [at.wrapping_sub(1), at + 1].into_iter().filter(|&side| self.is_kept.get(side) == Some(&false));
            let width = self.width + self.letters[at].width() + gaps.count() - 1;
            if width > self.room {
                return;
            }
            (self.is_kept[at], self.width) = (true, width);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn a_name_loses_its_end_unless_it_differs_there() {
        let cells = [
            "assemble_stiffness_matrix",
            "Builder.compute_histograms_brute",
            "  Builder.compute_histograms_subtraction",
            "main",
        ];
        assert_eq!(
            column(&cells, 22),
            ["assemble_stiffness_ma…", "Builder…stograms_brute", "  Builder…_subtraction", "main"]
        );
        assert_eq!(
            column(&["a_long_file_name.c:120", "a_long_file_name.c:125"], 15),
            ["a_lon…ame.c:120", "a_lon…ame.c:125"]
        );
        assert_eq!(column(&["one_long_name", "one_long_name"], 8), ["one_lon…", "one_lon…"]);
    }

    #[test]
    fn names_that_differ_in_several_places_stay_apart_and_fit() {
        let scopes = ["physics::hydro::lagrange::", "physics::hydro::remapping::", "physics::計算::e\u{301}tat::"];
        let names =
            scopes.map(|scope| ["x", "y", "x_ghost"].map(|axis| format!("{scope}apply_boundary_conditions_{axis}")));
        let cells: Vec<_> = names.iter().flatten().map(String::as_str).collect();
        for width in 1..70 {
            let shown = column(&cells, width);
            assert!(shown.iter().all(|name| name.width() <= width), "{shown:?}");
            assert!(width < 10 || BTreeSet::from_iter(&shown).len() == cells.len(), "{shown:?}");
        }
    }
}
