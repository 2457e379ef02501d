//! Appends events to blocks in the journal, for as long as the process has room for them.

use core::sync::atomic::Ordering::{Relaxed, Release};
use core::sync::atomic::{AtomicU64, AtomicUsize};

use omprun_format::blocks::{BLOCK_HEAD_WORDS, CONTEXTS, Coder, Event, Guesses, MAX_EVENT_BYTES};
use omprun_format::vocabulary::Shortage;
use omprun_sys::os::memory::zeroed;
use omprun_sys::words::{Live, Tally, Words, live};

use super::journal::{Journal, LINE_WORDS, publish};

/// Blocks double in size, so that a thread with few events takes little.
const FIRST_BLOCK_WORDS: usize = 32;
const LARGEST_BLOCK_WORDS: usize = 2048;

/// The room for a process's events.
pub struct Allowance {
    journal: &'static Journal,
    record: &'static live::Timeline,
    most_words: usize,
    taken_words: AtomicUsize,
}

impl Allowance {
    pub fn new(journal: &'static Journal, limit_bytes: u64) -> Option<Self> {
        let record = journal.add(&[limit_bytes])?;
        Some(Self { journal, record, most_words: (limit_bytes / 8) as usize, taken_words: 0.into() })
    }

    /// Once it has refused a block, it refuses all.
    fn take(&self, words: usize) -> Option<Words> {
        if self.record.shortage.get() != 0 {
            return None;
        }
        let total = self.taken_words.fetch_add(words, Relaxed) + words;
        if total > self.most_words {
            self.run_short(Shortage::Limit);
            return None;
        }
        self.journal.can_spare(total).then(|| self.journal.take(words, LINE_WORDS))?
    }

    fn run_short(&self, cause: Shortage) {
        let _ = self.record.shortage.compare_exchange(0, cause as u64, Relaxed, Relaxed);
    }

    /// Someone's events are missing from this time on.
    pub fn note_summed_from(&self, ticks: u64) {
        self.note(&self.record.summed_from, ticks);
    }

    pub fn note_summed_from_ns(&self, ns: u64) {
        self.note(&self.record.summed_from_ns, ns);
    }

    fn note(&self, earliest: &AtomicU64, time: u64) {
        let _ = earliest.fetch_update(Relaxed, Relaxed, |known| (time < known.wrapping_sub(1)).then_some(time + 1));
        self.run_short(Shortage::Room);
    }
}

/// One thread's events, or one stream's.
pub struct Blocks {
    owner: u64,
    coder: Coder<&'static mut [Guesses]>,
    /// Both kinds of block begin alike.
    head: &'static live::Changes,
    content: Words,
    used_bytes: usize,
    in_block: u64,
    before_block: u64,
    next_words: usize,
}

impl Blocks {
    pub fn new(owner: u64) -> Option<Self> {
        Some(Self {
            owner,
            coder: Coder::new(zeroed(CONTEXTS)?),
            head: super::sink(),
            content: &[],
            used_bytes: 0,
            in_block: 0,
            before_block: 0,
            next_words: FIRST_BLOCK_WORDS,
        })
    }

    /// After one failure, all further calls fail too.
    #[inline]
    pub fn add<E: Event>(&mut self, allowance: &Allowance, event: E) -> Option<()> {
        if self.used_bytes + MAX_EVENT_BYTES > size_of_val(self.content) {
            self.begin_block(allowance, E::KIND)?;
        }
        let (content, mut used) = (self.content, self.used_bytes);
        event.write(&mut self.coder, &mut |byte| {
            content.get(used / 8).inspect(|word| word.add(u64::from(byte) << (used % 8 * 8)));
            used += 1;
        });
        (self.used_bytes, self.in_block) = (used, self.in_block + 1);
        // Whoever sees the count finds the bytes.
        self.head.count.store(self.in_block, Release);
        Some(())
    }

    #[cold]
    #[inline(never)]
    fn begin_block(&mut self, allowance: &Allowance, kind: u16) -> Option<()> {
        let before = self.before_block + self.in_block;
        let words = publish(allowance.take(self.next_words)?, kind, [self.owner, before].into_iter())?;
        (self.head, self.content) = (Live::at(words)?, words.get(BLOCK_HEAD_WORDS..)?);
        (self.used_bytes, self.in_block, self.before_block) = (0, 0, before);
        self.next_words = LARGEST_BLOCK_WORDS.min(2 * self.next_words);
        self.coder.begin_block();
        Some(())
    }
}
