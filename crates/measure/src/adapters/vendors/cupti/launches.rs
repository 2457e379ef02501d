//! Remembers each launch under its correlation id until its records come.
//!
//! Nothing says when the last record of a launch has come: a graph gives many, a failed or captured call none. So
//! entries are never removed. A new one replaces the oldest in its set that has had a record, or else the oldest.

use core::sync::atomic::{AtomicU64, Ordering::SeqCst};

use omprun_sys::os::memory;

use crate::gpu::LaunchId;

/// A prime, since the ids of a loop's launches are evenly spaced.
const SETS: usize = 65_521;
const WAYS: usize = 4;

// A key is 0, or an id with one of these states.
const WRITING: u64 = 1 << 32;
const ANSWERED: u64 = 2 << 32;
const AWAITED: u64 = 3 << 32;

struct Entry {
    key: AtomicU64,
    launch: AtomicU64,
}

// SAFETY: zeros are an unused entry.
unsafe impl bytemuck::Zeroable for Entry {}

pub struct Launches(&'static [[Entry; WAYS]]);

impl Launches {
    pub fn new() -> Option<Self> {
        memory::zeroed(SETS).map(|sets| Self(sets))
    }

    fn set_of(&self, id: u32) -> impl Iterator<Item = (&Entry, u64)> {
        self.0.get(id as usize % SETS).into_iter().flatten().map(|entry| (entry, entry.key.load(SeqCst)))
    }

    pub fn remember(&self, id: u32, launch: LaunchId) {
        // Ids wrap, so an earlier entry for this id must go first.
        let worth = |key: u64| (key as u32 != id, key >> 32, u32::MAX - id.wrapping_sub(key as u32));
        while let Some((entry, key)) =
            self.set_of(id).filter(|(_, key)| key >> 32 != WRITING >> 32).min_by_key(|(_, key)| worth(*key))
        {
            if entry.key.compare_exchange(key, WRITING, SeqCst, SeqCst).is_ok() {
                entry.launch.store(launch.to_word(), SeqCst);
                return entry.key.store(AWAITED | u64::from(id), SeqCst);
            }
        }
    }

    pub fn answer(&self, id: u32) -> Option<LaunchId> {
        let keys = [AWAITED, ANSWERED].map(|state| state | u64::from(id));
        let (entry, _) = self.set_of(id).find(|(_, key)| keys.contains(key))?;
        let word = entry.launch.load(SeqCst);
        entry.key.fetch_update(SeqCst, SeqCst, |key| keys.contains(&key).then_some(keys[1])).ok()?;
        // SAFETY: the key was this id's before and after the word was read, so the word is from `remember`.
        Some(unsafe { LaunchId::from_word(word) })
    }
}
