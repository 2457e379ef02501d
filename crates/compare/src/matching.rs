//! Matches the code of two builds.
//!
//! Costs are compared by function. One that only one side has may be new, but it may as well have been renamed, split
//! off or inlined. So it is counted with its nearest caller that both sides have, whose total tells which it was.

use std::collections::{BTreeMap, BTreeSet};

use omprun_cct::base_name;

use crate::runs::{Context, Cost, is_construct};
use crate::{Line, Runs};

/// One side's cost in one context.
#[derive(Clone, Copy)]
pub struct Member<'a> {
    /// 0 for the old side, 1 for the new.
    pub side: usize,
    /// The user's innermost function.
    pub function: &'a str,
    pub context: &'a Context,
    pub cost: &'a Cost,
}

/// By the function that they are counted with.
pub fn groups(sides: [&Runs; 2]) -> BTreeMap<&str, Vec<Member<'_>>> {
    let [old, new] = sides.map(Runs::functions);
    let shared: BTreeSet<_> = old.intersection(&new).collect();
    let is_own = |step: &&str| !is_construct(step) && sides.iter().all(|runs| !runs.library.contains(*step));
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for (side, runs) in sides.into_iter().enumerate() {
        for (context, cost) in &runs.contexts {
            let own = || context.path.iter().rev().map(String::as_str).filter(is_own);
            let root = context.path[0].as_str();
            let member = Member { side, function: own().next().unwrap_or(root), context, cost };
            groups.entry(own().find(|step| shared.contains(step)).unwrap_or(root)).or_default().push(member);
        }
    }
    groups
}

/// How many of a function's costliest lines are kept and aligned.
pub const MOST_LINES: usize = 24;

/// The costliest lines with their mean costs, in the order of the source.
pub fn main_lines(cost: &Cost) -> Vec<(&Line, f64)> {
    let mut lines: Vec<_> = cost.by_line.iter().map(|(line, sum)| (line, sum / cost.by_run.len() as f64)).collect();
    lines.sort_by(|a, b| b.1.total_cmp(&a.1));
    lines.truncate(MOST_LINES);
    lines.sort_by_key(|(line, _)| (base_name(&line.file), line.line));
    lines
}

/// The line that grew most or, with a negative `sign`, shrank most. It is the new build's, unless that has none.
///
/// Line numbers mean nothing across builds, but edits keep the order of the other lines. So the two lists of costs are
/// aligned in order, such that they share as much cost as they can.
pub fn line_of_change(costs: &[Cost; 2], sign: f64) -> Line {
    let [old, new] = costs.each_ref().map(main_lines);
    // Of two lines that could hold all of another's cost, the one that is closer to it fits better.
    let fit = |a: f64, b: f64| a.min(b) * (1.0 + a.min(b) / a.max(b).max(f64::MIN_POSITIVE));
    let mut best = vec![vec![0.0_f64; new.len() + 1]; old.len() + 1];
    for o in (0..old.len()).rev() {
        for n in (0..new.len()).rev() {
            best[o][n] = (best[o + 1][n + 1] + fit(old[o].1, new[n].1)).max(best[o + 1][n]).max(best[o][n + 1]);
        }
    }
    let mut changes: Vec<_> = new.clone();
    let (mut o, mut n) = (0, 0);
    while o < old.len() && n < new.len() {
        if best[o][n] == best[o + 1][n] {
            o += 1;
        } else if best[o][n] == best[o][n + 1] {
            n += 1;
        } else {
            changes[n].1 -= old[o].1;
            (o, n) = (o + 1, n + 1);
        }
    }
    if new.is_empty() {
        changes = old.into_iter().map(|(line, cost)| (line, -cost)).collect();
    }
    let most = changes.into_iter().max_by(|a, b| (sign * a.1).total_cmp(&(sign * b.1)));
    most.map(|(line, _)| line.clone()).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn grown(old: &[(u32, f64)], new: &[(u32, f64)]) -> u32 {
        let cost = |lines: &[(u32, f64)]| Cost {
            by_run: vec![0.0],
            by_line: lines.iter().map(|&(line, cost)| (Line { file: "a.c".into(), line }, cost)).collect(),
            thread_time: 0.0,
        };
        line_of_change(&[cost(old), cost(new)], 1.0).line
    }

    #[test]
    fn the_line_that_grew_is_found_whatever_the_shifts() {
        assert_eq!(grown(&[(10, 20.0), (15, 5.0)], &[(15, 20.0), (31, 12.0)]), 31);
        assert_eq!(grown(&[(10, 20.0)], &[(10, 8.0), (14, 21.0)]), 10);
        assert_eq!(grown(&[(10, 20.0)], &[(12, 19.0), (14, 30.0)]), 14);
        assert_eq!(grown(&[], &[(3, 1.0), (4, 2.0)]), 4);
    }
}
