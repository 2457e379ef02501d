//! How each row's cost differs between the processes of a parallel job.
//!
//! A process's costs are tallied and then dropped, so this takes memory for each row but not for each process. The
//! tallies are of whole rows: the least and the most of a function cannot be worked out from those of its lines.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::views::{Row, row_key};
use crate::{Costs, Frame, FrameKind, Location, Metric, NodeId, Shared, Tree};

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Spread {
    pub least: f64,
    /// `None` if some processes have no such cost at all.
    pub least_rank: Option<u32>,
    pub mean: f64,
    /// The standard deviation.
    pub deviation: f64,
    pub most: f64,
    pub most_rank: u32,
}

/// Of the processes that have the cost. Of equal ones, the lowest rank is named.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Tally {
    count: u64,
    sum: u64,
    squares: u128,
    least: (u64, u32),
    most: (u64, Reverse<u32>),
}

impl Tally {
    pub fn of(cost: u64, rank: u32) -> Self {
        Self { count: 1, sum: cost, squares: u128::from(cost).pow(2), least: (cost, rank), most: (cost, Reverse(rank)) }
    }

    pub fn sum(&self) -> f64 {
        self.sum as f64
    }

    pub fn merge(&mut self, other: Self) {
        if other.count > 0 {
            self.least = if self.count == 0 { other.least } else { self.least.min(other.least) };
            self.most = self.most.max(other.most);
            self.count += other.count;
            self.sum = self.sum.saturating_add(other.sum);
            self.squares = self.squares.saturating_add(other.squares);
        }
    }

    pub fn spread(&self, processes: usize) -> Option<Spread> {
        let (mean, is_everywhere) = (self.sum as f64 / processes as f64, self.count == processes as u64);
        (self.count > 0).then(|| Spread {
            least: if is_everywhere { self.least.0 as f64 } else { 0.0 },
            least_rank: is_everywhere.then_some(self.least.1),
            mean,
            deviation: (self.squares as f64 / processes as f64 - mean * mean).max(0.0).sqrt(),
            most: self.most.0 as f64,
            most_rank: self.most.1.0,
        })
    }
}

pub(crate) type FrameKey = (Shared<Frame>, Option<Shared<String>>, u32);

pub(crate) fn frame_key(location: &Location) -> FrameKey {
    let (frame, file, line) = row_key(location);
    (frame.clone(), file.cloned(), line)
}

/// Numbers the rows of the flat and of the top-down view together. A row's parent has a lower number.
#[derive(Clone, Debug, Default)]
struct Rows {
    flat: FxHashMap<FrameKey, u32>,
    /// By the parent's row and the flat row.
    top_down: FxHashMap<(Option<u32>, u32), u32>,
    /// By row.
    parents: Vec<Option<u32>>,
    /// By node: its flat and its top-down row.
    of_nodes: Vec<[u32; 2]>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Spreads {
    /// These follow from the tree.
    #[serde(skip)]
    rows: Rows,
    /// Takes each loop as part of the function that holds it.
    #[serde(skip)]
    skips_loops: bool,
    /// By row: a flat row's exclusive cost, and a top-down row's inclusive one.
    tallies: BTreeMap<Metric, Vec<Tally>>,
    #[serde(skip)]
    sums: Sums,
}

/// One process's costs. All 0 between processes.
#[derive(Clone, Debug, Default)]
struct Sums {
    /// For each row, one for each of the process's metrics. So the rows are gone through only once.
    costs: Vec<f64>,
    /// A bit for each row with a cost, as a process may have few of the job's rows.
    touched: Vec<u64>,
}

impl Sums {
    fn touch(&mut self, row: usize) {
        self.touched[row / 64] |= 1 << (row % 64);
    }
}

/// A function's own cost differs with and without its loops, so each way has its tallies.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct BothSpreads {
    /// For the tree as it is.
    pub shown: Spreads,
    without_loops: Spreads,
}

impl From<Spreads> for BothSpreads {
    /// For a tree that has no loops.
    fn from(spreads: Spreads) -> Self {
        Self { shown: spreads.clone(), without_loops: spreads }
    }
}

impl BothSpreads {
    fn each(&mut self) -> [&mut Spreads; 2] {
        self.without_loops.skips_loops = true;
        [&mut self.shown, &mut self.without_loops]
    }

    pub fn follow(&mut self, tree: &Tree) {
        self.each().into_iter().for_each(|spreads| spreads.follow(tree));
    }

    pub fn add(&mut self, tree: &Tree, rank: u32, costs: &Costs) {
        self.each().into_iter().for_each(|spreads| spreads.add(tree, rank, costs));
    }

    pub fn merge(&mut self, other: Self, tree: &Tree, moved: &[NodeId]) {
        let others = [other.shown, other.without_loops];
        self.each().into_iter().zip(others).for_each(|(spreads, other)| spreads.merge(other, tree, moved));
    }

    /// Rows are then looked up by their frames. Nothing can be added any more.
    pub fn hide_loops(&mut self) {
        self.shown = self.without_loops.clone();
    }
}

impl Spreads {
    /// Numbers the rows of the tree's new nodes, if there is anything to look up.
    pub fn follow(&mut self, tree: &Tree) {
        let Rows { flat, top_down, parents, of_nodes } = &mut self.rows;
        for node in tree.nodes().skip(of_nodes.len()).take_while(|_| !self.tallies.is_empty()) {
            if let Some(holder) = tree.parent(node)
                && self.skips_loops
                && tree.location(node).frame.kind == FrameKind::Loop
            {
                of_nodes.push(of_nodes[holder.index()]);
                continue;
            }
            let mut new_row = |parent| {
                parents.push(parent);
                parents.len() as u32 - 1
            };
            let frame = *flat.entry(frame_key(tree.location(node))).or_insert_with(|| new_row(None));
            let parent = tree.parent(node).map(|parent| of_nodes[parent.index()][1]);
            of_nodes.push([frame, *top_down.entry((parent, frame)).or_insert_with(|| new_row(parent))]);
        }
    }

    /// Each metric has one list.
    pub fn add(&mut self, tree: &Tree, rank: u32, costs: &Costs) {
        costs.iter().for_each(|(metric, _)| _ = self.tallies.entry(*metric).or_default());
        self.follow(tree);
        let Self { rows, tallies, sums, .. } = self;
        let width = costs.len();
        sums.costs.resize(sums.costs.len().max(rows.parents.len() * width), 0.0);
        sums.touched.resize(rows.parents.len().div_ceil(64), 0);
        let mut columns = Vec::with_capacity(width);
        for (metric, column) in tallies {
            let Some((_, list)) = costs.iter().find(|(own, _)| own == metric) else { continue };
            for &(node, cost) in list {
                for row in rows.of_nodes[node.index()].map(|row| row as usize) {
                    sums.costs[row * width + columns.len()] += cost;
                    sums.touch(row);
                }
            }
            column.resize(rows.parents.len(), Tally::default());
            columns.push(&mut column[..]);
        }
        // The highest row has no descendant left to wait for.
        for word in (0..sums.touched.len()).rev() {
            while let Some(bit) = sums.touched[word].checked_ilog2() {
                let row = word * 64 + bit as usize;
                sums.touched[word] ^= 1 << bit;
                let (above, own) = sums.costs.split_at_mut(row * width);
                if let Some(parent) = rows.parents[row].map(|parent| parent as usize) {
                    above[parent * width..][..width].iter_mut().zip(&*own).for_each(|(sum, cost)| *sum += cost);
                }
                for (column, cost) in columns.iter_mut().zip(own).filter(|(_, cost)| **cost > 0.0) {
                    column[row].merge(Tally::of(std::mem::take(cost) as u64, rank));
                }
                rows.parents[row].into_iter().for_each(|parent| sums.touch(parent as usize));
            }
        }
    }

    /// `other` has followed its own tree, whose nodes were `moved` into this one.
    pub fn merge(&mut self, other: Self, tree: &Tree, moved: &[NodeId]) {
        other.tallies.keys().for_each(|metric| _ = self.tallies.entry(*metric).or_default());
        self.follow(tree);
        let mut places = vec![0; other.rows.parents.len()];
        for (rows, node) in other.rows.of_nodes.iter().zip(moved) {
            for (&from, to) in rows.iter().zip(self.rows.of_nodes[node.index()]) {
                places[from as usize] = to as usize;
            }
        }
        for (metric, more) in other.tallies {
            let column = self.tallies.entry(metric).or_default();
            column.resize(self.rows.parents.len(), Tally::default());
            places.iter().zip(more).for_each(|(&row, tally)| column[row].merge(tally));
        }
    }
}

impl Spreads {
    pub fn flat_numbers(&self, rows: &[Row]) -> Vec<Option<u32>> {
        rows.iter().map(|row| self.rows.flat.get(&frame_key(row.location)).copied()).collect()
    }

    pub fn top_down_numbers(&self, rows: &[Row]) -> Vec<Option<u32>> {
        let mut path = Vec::new();
        let number = |row: &Row| {
            path.truncate(row.depth);
            let frame = *self.rows.flat.get(&frame_key(row.location))?;
            path.push(*self.rows.top_down.get(&(path.last().copied(), frame))?);
            path.last().copied()
        };
        rows.iter().map(number).collect()
    }

    /// Of the rows with these numbers, in a job of so many processes.
    pub fn of(&self, metric: Metric, job_size: Option<usize>, rows: Vec<Option<u32>>) -> Vec<Option<Spread>> {
        let column = self.tallies.get(&metric);
        rows.into_iter().map(|row| column?.get(row? as usize)?.spread(job_size?)).collect()
    }
}
