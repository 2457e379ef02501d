//! One thread's changes of account. They are checked and indexed once, stay encoded, and are decoded block by block.

use std::iter::successors;
use std::ops::Range;

use super::block::Block;
use crate::blocks::{Change, Step};
use crate::limits::MAX_DEPTH;
use crate::read::clock::Clock;
use crate::read::positions::Positions;

/// A stretch, never empty, in which one account was open. `node` is a position in [`ThreadLog::nodes`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stay {
    pub start: u64,
    pub end: u64,
    pub node: u32,
}

/// A thread's part in one instance of a region, a task or a target construct. `node` is as in [`Stay`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Instance {
    pub start: u64,
    pub end: u64,
    pub node: u32,
    pub depth: u32,
    pub is_complete: bool,
}

#[derive(Clone, Debug, PartialEq)]
struct IndexedBlock {
    block: Block,
    start: u64,
    /// The innermost of the long instances that are open at its start.
    inside: Option<usize>,
    /// The position of the first long instance that begins in it, if any does.
    first_long: usize,
}

/// An instance that ends in a later block than it begins in.
#[derive(Clone, Debug, PartialEq)]
struct Long {
    instance: Instance,
    outer: Option<usize>,
}

/// Times are nanoseconds.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ThreadLog {
    /// Positions in [`crate::read::Profile::nodes`].
    pub nodes: Vec<u32>,
    pub stay_count: usize,
    /// When the log ends, if the thread went on.
    pub summed_from: Option<u64>,
    blocks: Vec<IndexedBlock>,
    long: Vec<Long>,
    /// From a node's id to its position in `nodes`.
    node_at: Positions,
    clock: Clock,
}

impl ThreadLog {
    /// Those that overlap the range, in order.
    pub fn stays(&self, range: Range<u64>) -> impl Iterator<Item = Stay> {
        let changes = self.blocks_from(range.start).iter().flat_map(|it| it.block.events::<Change>());
        let mut open = (0, 0);
        let stays = changes.map(move |change| {
            let end = self.clock.ns(change.time);
            let (start, id) = std::mem::replace(&mut open, (end, change.node));
            (start, end, id)
        });
        stays.take_while(move |&(start, ..)| start < range.end).filter_map(move |(start, end, id)| {
            let node = self.node_at.get(id.into()).filter(|_| end > start.max(range.start))?;
            Some(Stay { start, end, node })
        })
    }

    /// Those that overlap the range, in order of start and the outer ones first.
    pub fn instances(&self, range: Range<u64>) -> impl Iterator<Item = Instance> {
        let blocks = self.blocks_from(range.start);
        let around = successors(blocks.first().and_then(|it| it.inside), |&it| self.long[it].outer);
        let around = Vec::from_iter(around.map(|it| self.long[it].instance));
        let begun = blocks.iter().take_while(move |it| it.start < range.end).flat_map(|it| self.begun_in(it));
        let all = around.into_iter().rev().chain(begun).take_while(move |it| it.start < range.end);
        all.filter(move |it| it.end > range.start || it.start >= range.start)
    }

    fn blocks_from(&self, time: u64) -> &[IndexedBlock] {
        &self.blocks[self.blocks.partition_point(|block| block.start < time).saturating_sub(1)..]
    }

    fn begun_in(&self, indexed: &IndexedBlock) -> Vec<Instance> {
        let mut depth = indexed.inside.map_or(0, |it| self.long[it].instance.depth + 1);
        let (mut begun, mut open) = (Vec::<Instance>::new(), Vec::new());
        for Change { time, step, .. } in indexed.block.events() {
            match step {
                Step::Stay => {}
                Step::Enter(id) => {
                    let (start, node) = (self.clock.ns(time), self.node_at.get(id.into()).unwrap_or(0));
                    open.push(begun.len());
                    begun.push(Instance { start, end: start, node, depth, is_complete: false });
                    depth += 1;
                }
                Step::Leave { levels, is_complete } => {
                    depth = depth.saturating_sub(levels);
                    for left in open.drain(open.len().saturating_sub(levels as usize)..) {
                        begun[left].close(self.clock.ns(time), depth, is_complete);
                    }
                }
            }
        }
        open.into_iter().zip(&self.long[indexed.first_long..]).for_each(|(it, long)| begun[it] = long.instance);
        begun
    }
}

impl Instance {
    fn close(&mut self, end: u64, depth_after: u32, is_complete: bool) {
        (self.end, self.is_complete) = (end, is_complete && self.depth == depth_after);
    }
}

/// Makes a log of blocks, as far as they make sense. Times are ticks, but for those of instances.
pub struct Indexer<'a> {
    log: ThreadLog,
    in_profile: &'a Positions,
    /// The latest change's time and node.
    latest: (u64, u32),
    /// From the outermost inwards: the open instances from earlier blocks, and then those from this one.
    open_long: Vec<usize>,
    open: Vec<Instance>,
}

impl<'a> Indexer<'a> {
    pub fn new(clock: Clock, in_profile: &'a Positions) -> Self {
        let log = ThreadLog { clock, ..ThreadLog::default() };
        Self { log, in_profile, latest: (0, 0), open_long: Vec::new(), open: Vec::new() }
    }

    pub fn time(&self) -> u64 {
        self.latest.0
    }

    /// Takes the block's changes up to the time `end`. False if it leaves any out.
    pub fn add(&mut self, mut block: Block, end: u64) -> bool {
        let (inside, first_long) = (self.open_long.last().copied(), self.log.long.len());
        let mut taken = block.events::<Change>().map_while(|it| (it.time <= end).then(|| self.take(it))?);
        let start = taken.next();
        let count = start.map_or(0, |_| 1 + taken.by_ref().count() as u64);
        drop(taken);
        for instance in self.open.drain(..) {
            self.log.long.push(Long { instance, outer: self.open_long.last().copied() });
            self.open_long.push(self.log.long.len() - 1);
        }
        let is_whole = std::mem::replace(&mut block.count, count) == count;
        self.log.blocks.extend(start.map(|start| IndexedBlock { block, start, inside, first_long }));
        is_whole
    }

    /// Gives its time in nanoseconds, unless it is impossible.
    fn take(&mut self, change: Change) -> Option<u64> {
        if change.time < self.time() {
            return None;
        }
        let (now, depth) = (self.log.clock.ns(change.time), (self.open_long.len() + self.open.len()) as u32);
        if change.node != 0 {
            self.position(change.node)?;
        }
        match change.step {
            Step::Stay => {}
            Step::Enter(id) => {
                let node = self.position(id).filter(|_| depth < MAX_DEPTH)?;
                self.open.push(Instance { start: now, end: now, node, depth, is_complete: false });
            }
            Step::Leave { levels, is_complete } => {
                let depth = depth.saturating_sub(levels);
                let long_kept = self.open_long.len().min(depth as usize);
                self.open.truncate(depth as usize - long_kept);
                for left in self.open_long.drain(long_kept..) {
                    self.log.long[left].instance.close(now, depth, is_complete);
                }
            }
        }
        let (since, node) = std::mem::replace(&mut self.latest, (change.time, change.node));
        self.log.stay_count += usize::from(node != 0 && self.log.clock.ns(since) < now);
        Some(now)
    }

    fn position(&mut self, id: u32) -> Option<u32> {
        self.log.node_at.get(id.into()).or_else(|| {
            self.log.nodes.push(self.in_profile.get(id.into())?);
            self.log.node_at.admit(id.into());
            Some(self.log.nodes.len() as u32 - 1)
        })
    }

    /// Ends whatever is open at the latest change.
    pub fn finish(mut self, is_whole: bool) -> ThreadLog {
        let time = self.time();
        self.add(Block::of(&[Change { time, node: 0, step: Step::leave_all(false) }]), time);
        ThreadLog { summed_from: (!is_whole).then(|| self.log.clock.ns(time)), ..self.log }
    }
}
