//! The source files' text, the costliest first.

use omprun_cct::views::View;
use omprun_cct::{Metric, Shared, Tree};
use omprun_diagnose::units::counted;
use serde::Serialize;

use super::Budget;

/// Gives a file's lines, and whether it was changed after the run.
pub type ReadSource<'a> = &'a dyn Fn(&str) -> Option<(Vec<String>, bool)>;

#[derive(Serialize)]
pub struct File<'a> {
    pub path: &'a str,
    pub status: SourceStatus,
    /// Empty unless it is included or changed.
    pub lines: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum SourceStatus {
    Included,
    /// Included, but written after the run began.
    Changed,
    Missing,
    /// The page had no room.
    Pruned,
    /// No source was wanted.
    LeftOut,
}

pub fn of<'a>(
    tree: &Tree,
    paths: Vec<&'a Shared<String>>,
    read: Option<ReadSource>,
    budget: Budget,
    pruned: &mut Vec<String>,
) -> Vec<File<'a>> {
    let mut files: Vec<_> =
        paths.iter().map(|path| File { path, status: SourceStatus::LeftOut, lines: Vec::new() }).collect();
    let Some(read) = read else { return files };
    let sums = View::new(tree, Metric::Time).sums(|at| at.file.as_ref());
    let cost = |path| sums.get(path).map_or(0.0, |sum| sum.inclusive);
    let mut by_cost: Vec<_> = paths.iter().map(cost).zip(&mut files).collect();
    by_cost.sort_by(|a, b| b.0.total_cmp(&a.0));
    let mut room = budget.source_bytes;
    for (_, file) in by_cost {
        file.status = SourceStatus::Missing;
        let Some((lines, changed)) = read(file.path) else { continue };
        file.status = SourceStatus::Pruned;
        let Some(left) = room.checked_sub(lines.iter().map(|line| line.len() + 1).sum()) else { continue };
        (room, file.lines) = (left, lines);
        file.status = if changed { SourceStatus::Changed } else { SourceStatus::Included };
    }
    if let without @ 1.. = files.iter().filter(|file| file.status == SourceStatus::Pruned).count() {
        pruned.push(format!("There was no room for the text of {}.", counted(without as f64, "source file")));
    }
    files
}
