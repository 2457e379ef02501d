//! The sampled functions' text, the costliest files first.

use std::collections::BTreeMap;

use omprun_cct::views::View;
use omprun_cct::{Metric, Shared, Tree};
use omprun_diagnose::units::counted;
use serde::Serialize;

use super::Budget;

/// Some lines of a file, by their numbers.
pub type Excerpt = BTreeMap<u32, String>;

/// Gives the lines of a file that may be shown, or why there are none.
pub type ReadSource<'a> = &'a dyn Fn(&str) -> Result<Excerpt, SourceStatus>;

#[derive(Serialize)]
pub struct File<'a> {
    pub path: &'a str,
    pub status: SourceStatus,
    /// Empty unless it is included.
    pub lines: Excerpt,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum SourceStatus {
    Included,
    /// The file is no longer the one that was measured.
    Changed,
    Missing,
    NotSource,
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
        paths.iter().map(|path| File { path, status: SourceStatus::LeftOut, lines: Excerpt::new() }).collect();
    let Some(read) = read else { return files };
    let sums = View::new(tree, Metric::Time).sums(|at| at.file.as_ref());
    let cost = |path| sums.get(path).map_or(0.0, |sum| sum.inclusive);
    let mut by_cost: Vec<_> = paths.iter().map(cost).zip(&mut files).collect();
    by_cost.sort_by(|a, b| b.0.total_cmp(&a.0));
    let mut room = budget.source_bytes;
    for (_, file) in by_cost {
        let Ok(lines) = read(file.path).inspect_err(|status| file.status = *status) else { continue };
        file.status = SourceStatus::Pruned;
        let Some(left) = room.checked_sub(lines.values().map(|line| line.len() + 1).sum()) else { continue };
        (room, file.lines, file.status) = (left, lines, SourceStatus::Included);
    }
    if let without @ 1.. = files.iter().filter(|file| file.status == SourceStatus::Pruned).count() {
        pruned.push(format!("There was no room for the text of {}.", counted(without as f64, "source file")));
    }
    files
}
