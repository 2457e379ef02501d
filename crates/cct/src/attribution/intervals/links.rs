//! Which barriers followed a thread's samples at a node.

use omprun_format::read::Profile;
use omprun_format::record::{IntervalSamples, Samples};
use omprun_format::vocabulary::NodeKind;
use rustc_hash::FxHashMap;

/// The records, as a chain for each thread and node.
pub struct Links<'a> {
    records: &'a [IntervalSamples],
    /// By thread and node.
    last: FxHashMap<(u32, u32), u32>,
    earlier: Vec<Option<u32>>,
}

impl<'a> Links<'a> {
    pub fn of(profile: &'a Profile) -> Self {
        let records = &profile.interval_samples[..];
        let mut last = FxHashMap::with_capacity_and_hasher(records.len(), Default::default());
        let earlier = (0..).zip(records).map(|(position, it)| {
            let is_barrier = profile.nodes[it.barrier as usize].kind == NodeKind::BarrierWait;
            is_barrier.then(|| last.insert((it.thread as u32, it.node as u32), position)).flatten()
        });
        Self { records, earlier: earlier.collect(), last }
    }

    #[inline]
    pub fn of_record(&self, record: &Samples) -> Option<impl Iterator<Item = &'a IntervalSamples> + Clone> {
        let last = *self.last.get(&(record.thread as u32, record.node as u32))?;
        let positions = std::iter::successors(Some(last), |&position| self.earlier[position as usize]);
        Some(positions.map(|position| &self.records[position as usize]))
    }
}
