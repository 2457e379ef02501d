//! Records as their writer sees them: rows of atomic words that are updated where they lie.

use core::sync::atomic::{AtomicU64, Ordering::Relaxed};

use omprun_format::record::Record;

pub type Words = &'static [AtomicU64];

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

/// A record of atomic words.
///
/// # Safety
/// The type must be laid out as `[AtomicU64; Self::WORDS]`.
pub unsafe trait Live: Record + Sync + Sized + 'static {
    #[inline(always)]
    fn at(words: Words) -> Option<&'static Self> {
        // SAFETY: the type is a row of atomic words, and there are enough of them.
        (words.len() >= Self::WORDS).then(|| unsafe { &*words.as_ptr().cast::<Self>() })
    }
}

macro_rules! live {
    ($($name:ident)*) => {
        pub mod live {
            $(pub type $name = omprun_format::record::$name<core::sync::atomic::AtomicU64>;)*
        }
        $(
            const _: () = assert!(size_of::<live::$name>() == 8 * live::$name::WORDS);
            // SAFETY: a record is `repr(C)` with only words as fields, and the line above checks their number.
            unsafe impl Live for live::$name {}
        )*
    };
}

live!(Process Module Callback Lost Thread Mailbox Placement Node Samples Counts Account Region Barrier Loop IntervalSamples SameBarrier Meetings MutexBlame LockSite Span TimedSample DeviceWork DeviceLoad Faults Restraints Sweep IdealSerial IdealInterval IdealCost Untimed Timeline Changes);
