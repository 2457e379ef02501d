//! One thread's records, by node. They lie in blocks of their own, so that threads share no cache line.

use core::sync::atomic::AtomicU64;

use super::journal::{Journal, LINE_WORDS, Live, Words, publish};
use super::tree::Node;
use crate::containers::{Trie, mix};
use crate::os::memory::zeroed;

const BLOCK_WORDS: usize = 8 * LINE_WORDS;

#[derive(Clone, Copy)]
struct Recent {
    key: [u64; 2],
    record: Option<&'static AtomicU64>,
}

pub struct Cells {
    journal: &'static Journal,
    thread: u64,
    block: Words,
    all: Trie<Words>,
    /// A power of two long.
    recent: &'static mut [Recent],
}

impl Cells {
    pub fn new(journal: &'static Journal, thread: u64, recent: usize) -> Option<Self> {
        // SAFETY: zeros are a key and `None`.
        Some(Self { journal, thread, block: &[], all: Trie::new(), recent: unsafe { zeroed(recent) }? })
    }

    /// The record whose words begin with the thread and the node.
    #[inline(always)]
    pub fn at<R: Live>(&mut self, node: &Node) -> Option<&'static R> {
        self.with_detail(node, 0)
    }

    /// The record whose words begin with the thread, the node and `detail`.
    #[inline(always)]
    pub fn with_detail<R: Live>(&mut self, node: &Node, detail: u64) -> Option<&'static R> {
        self.by_words(node.id, detail)
    }

    #[inline(always)]
    pub fn by_words<R: Live>(&mut self, second: u32, third: u64) -> Option<&'static R> {
        let key = [u64::from(second) << 16 | u64::from(R::KIND), third];
        let slot = mix(key[0], third << 32) as usize & (self.recent.len() - 1);
        let first_word = match self.recent.get(slot) {
            Some(&Recent { key: held, record: Some(record) }) if held == key => record,
            _ => self.find(key, slot, R::KIND, R::WORDS)?,
        };
        // SAFETY: the key has the kind in it, so this word begins an `R` in the journal.
        Some(unsafe { &*core::ptr::with_exposed_provenance(first_word.as_ptr().addr()) })
    }

    #[cold]
    fn find(&mut self, key: [u64; 2], slot: usize, kind: u16, words: usize) -> Option<&'static AtomicU64> {
        let record = self.all.get_or_add(key, || {
            if self.block.len() <= words {
                self.block = self.journal.take(BLOCK_WORDS, LINE_WORDS)?;
            }
            let (room, rest) = self.block.split_at_checked(1 + words)?;
            self.block = rest;
            publish(room, kind, [self.thread, key[0] >> 16, key[1]].into_iter())
        })?;
        *self.recent.get_mut(slot)? = Recent { key, record: record.first() };
        record.first()
    }
}
