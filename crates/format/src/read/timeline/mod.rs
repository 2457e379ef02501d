//! The events of a run with `omprun -t`. Damage to them costs only detail, since the totals and spans are kept beside them.

mod block;
mod thread_log;

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

pub(super) use block::Block;
use thread_log::Indexer;
pub use thread_log::{Instance, Stay, ThreadLog};

use super::clock::Clock;
use super::positions::Positions;
use crate::blocks::{Change, DeviceEvent};
use crate::record::{Thread, Timeline};
use crate::vocabulary::{GpuSource, Shortage};

/// Times are nanoseconds.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Events {
    /// In the order of [`super::Profile::threads`], or none.
    pub threads: Vec<Arc<ThreadLog>>,
    /// By place and in order of start. A `node` is a position in [`super::Profile::nodes`].
    pub streams: BTreeMap<u64, Vec<DeviceEvent>>,
    /// Some that were written could not be read.
    pub is_damaged: bool,
}

/// The process stopped keeping events.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Summed {
    /// Up to this time, in nanoseconds, every thread and stream has all its events.
    pub from: u64,
    pub cause: Shortage,
    pub limit_bytes: u64,
}

impl Summed {
    pub(super) fn of(record: Timeline, clock: Clock) -> Option<Self> {
        let times = [record.summed_from.checked_sub(1).map(|it| clock.ns(it)), record.summed_from_ns.checked_sub(1)];
        let (from, cause) = (times.into_iter().flatten().min()?, Shortage::from_word(record.shortage)?);
        Some(Self { from, cause, limit_bytes: record.limit_bytes })
    }
}

/// A file's blocks, before they are checked.
#[derive(Default)]
pub(super) struct Blocks {
    pub of_threads: Vec<Block>,
    pub of_streams: Vec<Block>,
    /// By thread: the changes that close its open account.
    pub last_changes: HashMap<u64, Vec<Change>>,
    pub is_damaged: bool,
}

/// What events refer to. Times are ticks.
pub(super) struct Context<'a> {
    pub timeline: Timeline,
    pub end: u64,
    pub clock: Clock,
    /// In the profile's order.
    pub threads: Vec<&'a Thread>,
    pub node_at: &'a Positions,
}

impl Blocks {
    pub fn settle(mut self, context: &Context) -> Events {
        let mut of_threads = by_owner(self.of_threads);
        let summed = Summed::of(context.timeline, context.clock);
        let threads = Vec::from_iter(context.threads.iter().map(|thread| {
            let blocks = of_threads.remove(&thread.index).unwrap_or_default();
            let last_changes = self.last_changes.remove(&thread.index).unwrap_or_default();
            let mut log = thread_log(blocks, last_changes, thread, context);
            // A thread that began after the limit was reached has no block at all.
            if let Some(summed) = summed.filter(|_| log.nodes.is_empty() && log.summed_from.is_some()) {
                log.summed_from = Some(summed.from);
            }
            Arc::new(log)
        }));
        let is_unexplained = |from: u64| summed.is_none_or(|summed| from < summed.from);
        let mut is_damaged = self.is_damaged || threads.iter().any(|log| log.summed_from.is_some_and(is_unexplained));
        let mut streams = BTreeMap::new();
        for (place, blocks) in by_owner(self.of_streams) {
            let events = stream(place, &blocks, context);
            is_damaged |= blocks.last().is_some_and(|it| it.before.saturating_add(it.count) != events.len() as u64);
            streams.insert(place, events);
        }
        Events { threads, streams, is_damaged }
    }
}

fn by_owner(mut blocks: Vec<Block>) -> BTreeMap<u64, Vec<Block>> {
    blocks.sort_by_key(|block| block.before);
    let mut owners = BTreeMap::<_, Vec<_>>::new();
    blocks.into_iter().for_each(|block| owners.entry(block.owner).or_default().push(block));
    owners
}

/// A log ends at the first change that is missing, since what the thread was inside is unknown after that.
fn thread_log(blocks: Vec<Block>, mut last_changes: Vec<Change>, thread: &Thread, context: &Context) -> ThreadLog {
    let (mut indexer, mut count) = (Indexer::new(context.clock, context.node_at), 0);
    for block in blocks {
        let (is_next, in_block) = (block.before == count, block.count);
        if !is_next || !indexer.add(block, context.end.max(thread.since)) {
            break;
        }
        count += in_block;
    }
    // The thread writes a change before it updates its record.
    let is_whole = indexer.time() >= thread.since;
    if is_whole {
        last_changes.retain(|change| change.time >= indexer.time());
        indexer.add(Block::of(&last_changes), u64::MAX);
    }
    indexer.finish(is_whole)
}

fn stream(place: u64, blocks: &[Block], context: &Context) -> Vec<DeviceEvent> {
    let clock = if place & 0xff == GpuSource::Ompt as u64 { context.clock } else { Clock::default() };
    let settled = |it: DeviceEvent| {
        let node = context.node_at.get(it.node.into())?;
        Some(DeviceEvent { start: clock.ns(it.start), end: clock.ns(it.end), node, bytes: it.bytes })
    };
    let mut events = Vec::from_iter(blocks.iter().flat_map(Block::events).filter_map(settled));
    events.sort_by_key(|event| event.start);
    events
}
