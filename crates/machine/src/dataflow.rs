//! Where the values of a simple instruction come from and go to.

use crate::Address;

/// Sets of registers have a bit for each: the general ones by their DWARF numbers, and the others above them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Dataflow {
    /// With those that make up an address.
    pub reads: u64,
    pub writes: u64,
    pub loads: Option<Memory>,
    pub stores: Option<Memory>,
    pub synchronizes: Option<Synchronization>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Memory {
    /// At a constant distance from the stack pointer or the frame pointer.
    Frame {
        address: Address,
        bytes: u8,
    },
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Synchronization {
    Fence,
    /// Tells the processor that the thread is waiting.
    Pause,
    /// An atomic exchange, compare-and-swap or test-and-set, which offers the value of these registers. It counts as a
    /// load, since an attempt that fails changes nothing.
    Attempt {
        offers: u64,
    },
}
