//! Every event of a run with `omprun -t`. Times are nanoseconds from the start of the process.

use std::ops::Range;

use crate::{NodeId, ThreadState};

/// A stretch in which a thread had one account open. It is never a sum, and never empty.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stay {
    pub start: u64,
    pub end: u64,
    /// The innermost root, construct or wait.
    pub node: NodeId,
    pub state: ThreadState,
}

/// One thread's part in one instance of a region, or one task, one part of an untied task, or one target construct.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Instance {
    pub start: u64,
    pub end: u64,
    pub node: NodeId,
    /// How many instances on its thread are around it.
    pub depth: u32,
    /// False if a task was suspended, or if the record ends first.
    pub is_complete: bool,
}

/// One kernel or transfer on a device's stream.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Operation {
    pub start: u64,
    pub end: u64,
    pub node: NodeId,
    pub bytes: u64,
}

/// One thread's stays and instances. They are kept encoded, and decoded as they are asked for.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ThreadEvents {
    stays: Vec<Stay>,
    instances: Vec<Instance>,
    summed_from: Option<u64>,
}

impl ThreadEvents {
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The number of stays.
    pub fn len(&self) -> usize {
        self.stays.len()
    }

    /// The time from which only spans tell what the thread did, if the record of its events ends early.
    pub fn summed_from(&self) -> Option<u64> {
        self.summed_from
    }

    /// Those that overlap the range, uncut and in order.
    pub fn stays(&self, range: Range<u64>) -> impl Iterator<Item = Stay> {
        self.stays.iter().copied().filter(move |it| it.start < range.end && it.end > range.start)
    }

    /// Those that overlap the range, uncut and in order of start.
    pub fn instances(&self, range: Range<u64>) -> impl Iterator<Item = Instance> {
        self.instances.iter().copied().filter(move |it| it.start < range.end && it.end > range.start)
    }
}
