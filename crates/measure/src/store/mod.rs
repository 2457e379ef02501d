//! What is recorded, and where. The journal holds only facts; the indexes into it are private memory, so nothing that
//! happens to the file's content can mislead the process.

pub mod cache;
pub mod cells;
pub mod files;
pub mod journal;
pub mod pack;
pub mod timeline;
pub mod tree;

use core::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// A word that one thread writes, so it needs no locked instruction.
pub trait Tally {
    fn get(&self) -> u64;
    fn set(&self, value: u64);

    #[inline(always)]
    fn add(&self, amount: u64) {
        self.set(self.get().wrapping_add(amount));
    }

    #[inline(always)]
    fn raise_to(&self, value: u64) {
        if value > self.get() {
            self.set(value);
        }
    }

    /// For a `squares` field.
    #[inline(always)]
    fn add_square(&self, time: u64) {
        let time = time as i64 as f64;
        self.set((f64::from_bits(self.get()) + time * time).to_bits());
    }
}

impl Tally for AtomicU64 {
    #[inline(always)]
    fn get(&self) -> u64 {
        self.load(Relaxed)
    }

    #[inline(always)]
    fn set(&self, value: u64) {
        self.store(value, Relaxed);
    }
}
