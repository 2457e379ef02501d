//! One thread's records, by node. They lie in blocks of their own, so that threads share no cache line.

use omprun_sys::containers::{Trie, mix};
use omprun_sys::os::memory::zeroed;
use omprun_sys::words::{Live, Words};

use super::journal::{Journal, LINE_WORDS, publish};
use super::tree::Node;

const BLOCK_WORDS: usize = 8 * LINE_WORDS;

/// A record's kind and second word, then its third.
type Key = [u64; 2];

pub struct NodeRecords {
    journal: &'static Journal,
    thread: u64,
    block: Words,
    all: Trie<Words>,
    /// A power of two long.
    recent: &'static mut [(Key, Option<Words>)],
}

impl NodeRecords {
    pub fn new(journal: &'static Journal, thread: u64, recent: usize) -> Option<Self> {
        Some(Self { journal, thread, block: &[], all: Trie::new(), recent: zeroed(recent)? })
    }

    /// The record whose words begin with the thread, the node and `detail`.
    #[inline(always)]
    pub fn at<R: Live>(&mut self, node: &Node, detail: u64) -> Option<&'static R> {
        self.by_words(node.id, detail)
    }

    #[inline(always)]
    pub fn by_words<R: Live>(&mut self, second: u32, third: u64) -> Option<&'static R> {
        let key = [u64::from(second) << 16 | u64::from(R::KIND), third];
        let slot = mix(key[0], third << 32) as usize & (self.recent.len() - 1);
        R::at(match self.recent.get(slot) {
            Some(&(held, Some(words))) if held == key => words,
            _ => self.find(key, slot, R::KIND, R::WORDS)?,
        })
    }

    #[cold]
    fn find(&mut self, key: Key, slot: usize, kind: u16, words: usize) -> Option<Words> {
        let record = *self.all.get_or_add(key, || {
            if self.block.len() <= words {
                self.block = self.journal.take(BLOCK_WORDS, LINE_WORDS)?;
            }
            let (room, rest) = self.block.split_at_checked(1 + words)?;
            self.block = rest;
            publish(room, kind, [self.thread, key[0] >> 16, key[1]].into_iter())
        })?;
        *self.recent.get_mut(slot)? = (key, Some(record));
        Some(record)
    }
}
