//! The top-down and bottom-up trees, with a function's lines merged.

use rustc_hash::FxHashMap;

use super::{Row, View, by_cost, hottest, row_key};
use crate::NodeId;

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// Rows that cost less are left out, with all below them.
    pub least_cost: f64,
    pub levels: usize,
}

impl Limits {
    pub const NONE: Self = Self { least_cost: 0.0, levels: usize::MAX };
}

/// A node, with the cost that it brings to its row.
type Member = (NodeId, f64);

impl<'tree> View<'tree> {
    pub fn top_down(&self, limits: Limits) -> Vec<Row<'tree>> {
        let whole = |node: &NodeId| (*node, self.inclusive[node.index()]);
        let callees =
            |members: &[Member]| members.iter().flat_map(|it| &self.children[it.0.index()]).map(whole).collect();
        self.outline(self.tops.iter().map(whole).collect(), limits, callees, |(node, _), _| {
            self.exclusive[node.index()]
        })
    }

    /// Each frame's own cost, and below it the callers that this cost came through. In a focused view, the whole
    /// cost of the frames in focus.
    pub fn bottom_up(&self, limits: Limits) -> Vec<Row<'tree>> {
        let starts = match self.is_focused {
            true => self.tops.iter().map(|&node| (node, self.inclusive[node.index()])).collect(),
            false => self.tree.nodes().zip(self.exclusive.iter().copied()).filter(|(_, cost)| *cost > 0.0).collect(),
        };
        let callers = |members: &[Member]| {
            let mut callers = FxHashMap::<NodeId, f64>::default();
            for (parent, cost) in members.iter().filter_map(|&(node, cost)| Some((self.tree.parent(node)?, cost))) {
                *callers.entry(parent).or_default() += cost;
            }
            callers.into_iter().collect()
        };
        let own = |(node, _): Member, depth| if depth == 0 { self.exclusive[node.index()] } else { 0.0 };
        self.outline(starts, limits, callers, own)
    }

    fn outline(
        &self,
        starts: Vec<Member>,
        limits: Limits,
        next: impl Fn(&[Member]) -> Vec<Member>,
        own_cost: impl Fn(Member, usize) -> f64,
    ) -> Vec<Row<'tree>> {
        let rows_of = |members: Vec<Member>, depth: usize| {
            let mut groups = FxHashMap::<_, Vec<Member>>::default();
            members.into_iter().for_each(|it| groups.entry(row_key(self.tree.location(it.0))).or_default().push(it));
            let row = |members: Vec<Member>| {
                let inclusive = Some(members.iter().map(|it| it.1).sum()).filter(|cost| *cost >= limits.least_cost)?;
                let location = hottest(members.iter().map(|&(node, cost)| (self.tree.location(node), cost)))?;
                let exclusive = members.iter().map(|&member| own_cost(member, depth)).sum();
                Some((Row { location, depth, inclusive, exclusive }, members))
            };
            let mut rows: Vec<_> = groups.into_values().filter_map(row).collect();
            rows.sort_by(|(a, _), (b, _)| by_cost((b.inclusive, b.location), (a.inclusive, a.location)));
            rows
        };
        let (mut pending, mut rows) = (rows_of(starts, 0), Vec::new());
        while let Some((row, members)) = pending.pop() {
            if row.depth + 1 < limits.levels {
                pending.extend(rows_of(next(&members), row.depth + 1));
            }
            rows.push(row);
        }
        rows
    }
}
