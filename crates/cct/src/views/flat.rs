//! Costs by frame and by source line, whatever the callers.

use std::hash::Hash;

use rustc_hash::FxHashMap;

use super::{Row, View, by_cost, hottest, row_key};
use crate::{Location, NodeId, Shared};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Sum {
    pub inclusive: f64,
    pub exclusive: f64,
}

#[derive(Clone, Debug, PartialEq)]
pub struct LineCost {
    pub file: Shared<String>,
    pub line: u32,
    pub cost: Sum,
}

impl<'tree> View<'tree> {
    /// By exclusive cost, then by inclusive cost.
    pub fn flat(&self) -> Vec<Row<'tree>> {
        let mut lines = FxHashMap::<_, Vec<_>>::default();
        for (location, sum) in self.sums(Some) {
            lines.entry(row_key(location)).or_default().push((location, sum));
        }
        let row = |(key, Sum { inclusive, exclusive })| {
            let weight = |sum: &Sum| if exclusive > 0.0 { sum.exclusive } else { sum.inclusive };
            let location = hottest(lines[&key].iter().map(|(location, sum)| (*location, weight(sum))))?;
            Some(Row { location, depth: 0, inclusive, exclusive })
        };
        let mut rows: Vec<_> = self.sums(|location| Some(row_key(location))).into_iter().filter_map(row).collect();
        rows.sort_by(|a, b| {
            b.exclusive.total_cmp(&a.exclusive).then(by_cost((a.inclusive, a.location), (b.inclusive, b.location)))
        });
        rows
    }

    /// The source lines of the locations that `wanted` accepts, in the order of files and lines.
    pub fn lines(&self, wanted: impl Fn(&Location) -> bool) -> Vec<LineCost> {
        let sums = self.sums(|at| Some((at.file.as_ref().filter(|_| at.line > 0 && wanted(at))?, at.line)));
        let mut lines: Vec<_> =
            sums.into_iter().map(|((file, line), cost)| LineCost { file: file.clone(), line, cost }).collect();
        lines.sort_by(|a, b| (&a.file, a.line).cmp(&(&b.file, b.line)));
        lines
    }

    /// Sums by any key. Where a key comes twice in a path, only its outermost node adds to the inclusive cost.
    pub fn sums<Key: Copy + Eq + Hash>(&self, key: impl Fn(&'tree Location) -> Option<Key>) -> FxHashMap<Key, Sum> {
        enum Step<Key> {
            Enter(NodeId),
            Leave(Key),
        }
        let mut sums = FxHashMap::<Key, (Sum, u32)>::default();
        let mut steps: Vec<_> = self.tops.iter().copied().map(Step::Enter).collect();
        while let Some(step) = steps.pop() {
            match step {
                Step::Leave(key) => sums.entry(key).or_default().1 -= 1,
                Step::Enter(node) => {
                    if let Some(key) = key(self.tree.location(node)) {
                        let (sum, open) = sums.entry(key).or_default();
                        sum.exclusive += self.exclusive[node.index()];
                        sum.inclusive += if *open == 0 { self.inclusive[node.index()] } else { 0.0 };
                        *open += 1;
                        steps.push(Step::Leave(key));
                    }
                    steps.extend(self.children[node.index()].iter().copied().map(Step::Enter));
                }
            }
        }
        sums.into_iter().map(|(key, (sum, _))| (key, sum)).collect()
    }
}
