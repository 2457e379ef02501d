//! Sorts an interval's samples by the piece of code that they fell into.
//!
//! Functions and loops that have a barrier inside belong to no one interval. A piece is the outermost loop below those,
//! or code that one thread runs alone.

use std::collections::BTreeMap;
use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use super::constructs::Teams;
use super::intervals::{self, IntervalId, Intervals, Sampled};
use super::sites::Sites;
use crate::{Frame, FrameKind, NodeId, Shared};

/// Samples that share a frame.
pub struct Piece<'a> {
    /// The outermost node that is serial, or the outermost loop, or `None` for the rest of the interval.
    pub node: Option<NodeId>,
    pub is_serial: bool,
    pub samples: Vec<&'a Sampled>,
}

impl Piece<'_> {
    pub fn sum(&self, of: impl Fn(&Sampled) -> f64) -> f64 {
        self.samples.iter().map(|sampled| of(sampled)).sum()
    }
}

/// A barrier interval in all contexts of its region: the addresses of the region's body and of the barrier's call.
type CodeInterval = (u64, Option<u64>);

pub struct Pieces<'a> {
    sites: &'a Sites<'a>,
    /// Each region with the frames that have one of its barriers inside.
    holders: FxHashSet<(u32, &'a Shared<Frame>)>,
    /// Each sum's nodes [`Self::down_to_a_loop`], with their positions in `companies`.
    nodes: Vec<(NodeId, usize)>,
    /// By [`Sampled::sum`]: where those are.
    paths: Vec<Range<usize>>,
    /// One for each frame in each [`CodeInterval`]. One context alone may have too few samples to judge by.
    companies: Vec<Company>,
}

/// Whether the threads that ran some code had working teammates.
struct Company {
    sole_thread: Option<u32>,
    samples: f64,
    /// The waiting that the samples saw, and what they would have seen if all teammates had waited.
    idle: f64,
    most_idle: f64,
}

/// Code that threads run by turns is serial if the teammates wait for this share of it. Half of that will do for code
/// that only one thread runs, since the others may have some work meanwhile.
const ALONE: f64 = 0.85;
/// Fewer samples than this may all be one thread's by chance.
const LEAST_SAMPLES: f64 = 4.0;

impl<'a> Pieces<'a> {
    pub fn new(sites: &'a Sites<'a>, intervals: &Intervals, sums: usize, teams: &Teams) -> Self {
        let Sites { profile, layout, tree, .. } = *sites;
        let (holders, nodes, companies) = Default::default();
        let mut new = Self { sites, holders, nodes, paths: vec![0..0; sums], companies };
        for (barrier, region) in intervals::barriers(profile, layout) {
            let path = sites.below(region, layout.slots[barrier as usize].user).map(|node| tree.location(node));
            // Under GCC, the call may seem to be in a function that was inlined just before it.
            new.holders.extend(path.skip_while(|at| at.inlined).map(|at| (region, &at.frame)));
        }
        let (mut path, mut positions) = (Vec::new(), FxHashMap::with_capacity_and_hasher(sums, Default::default()));
        for (&(region, barrier), samples) in intervals {
            let code = new.in_code((region, barrier));
            let team = teams.get(region).map_or(1.0, |it| it.stats.team_size());
            for sampled in samples {
                new.down_to_a_loop(region, sampled.leaf, &mut path);
                let sole_thread = sampled.sole_thread;
                new.paths[sampled.sum as usize] = new.nodes.len()..new.nodes.len() + path.len();
                for &node in &path {
                    let position = *positions.entry((code, new.frame(node))).or_insert_with(|| {
                        new.companies.push(Company { sole_thread, samples: 0.0, idle: 0.0, most_idle: 0.0 });
                        new.companies.len() - 1
                    });
                    new.nodes.push((node, position));
                    let company = &mut new.companies[position];
                    company.sole_thread.take_if(|thread| Some(*thread) != sole_thread);
                    company.samples += sampled.count;
                    company.idle += sampled.idle;
                    company.most_idle += sampled.cpu * (team - 1.0);
                }
            }
        }
        new
    }

    /// `may_be_serial` is asked about a loop that only one thread was seen in, with that thread.
    pub fn of<'b>(
        &self,
        samples: &'b [Sampled],
        may_be_serial: impl Fn(NodeId, Option<u32>) -> bool,
    ) -> Vec<Piece<'b>> {
        let is_loop = |node: &NodeId| self.frame(*node).kind == FrameKind::Loop;
        let is_serial = |(node, company): &&(NodeId, usize)| {
            let Company { sole_thread, samples, idle, most_idle } = self.companies[*company];
            samples >= LEAST_SAMPLES
                && idle > 0.0
                && idle >= if sole_thread.is_some() { ALONE / 2.0 } else { ALONE } * most_idle
                && (!is_loop(node) || may_be_serial(*node, sole_thread))
        };
        let mut pieces = BTreeMap::<Option<&Shared<Frame>>, Piece>::new();
        for sampled in samples {
            let path = &self.nodes[self.paths[sampled.sum as usize].clone()];
            let alone = path.iter().find(is_serial).map(|(node, _)| *node);
            let node = alone.or(path.last().map(|(node, _)| *node).filter(is_loop));
            let new = || Piece { node, is_serial: alone.is_some(), samples: Vec::new() };
            pieces.entry(node.map(|node| self.frame(node))).or_insert_with(new).samples.push(sampled);
        }
        pieces.into_values().collect()
    }

    fn frame(&self, node: NodeId) -> &'a Shared<Frame> {
        &self.sites.tree.location(node).frame
    }

    fn in_code(&self, (region, barrier): IntervalId) -> CodeInterval {
        let node = |node: u32| &self.sites.profile.nodes[node as usize];
        (node(region).address, barrier.and_then(|barrier| Some(node(node(barrier).parent?).address)))
    }

    /// Fills `path` with the functions that hold no barrier, from the outermost on, and the first such loop.
    fn down_to_a_loop(&self, region: u32, leaf: NodeId, path: &mut Vec<NodeId>) {
        path.clear();
        for node in self.sites.below(region, leaf).take_while(|&it| !self.holders.contains(&(region, self.frame(it)))) {
            match self.frame(node).kind {
                FrameKind::Loop => path.clear(),
                FrameKind::Function => {}
                _ => continue,
            }
            path.push(node);
        }
        path.reverse();
    }
}
