//! One thread's timeline, of bounded size: when it is full, it is rewritten in place at a coarser grain.

use core::sync::atomic::Ordering::Relaxed;

use omprun_format::limits::MAX_TIMELINE_ENTRIES;
use omprun_format::record::{Span, TimedSample};
use omprun_sys::containers::{BoundedVec, mix};
use omprun_sys::words::{Live, Tally, Words, live};

use super::journal::{Journal, LINE_WORDS, publish};

/// Records of one kind, of which the first `used` are in use.
struct Entries {
    journal: &'static Journal,
    records: BoundedVec<Words>,
    used: usize,
}

impl Entries {
    fn new(journal: &'static Journal) -> Option<Self> {
        Some(Self { journal, records: BoundedVec::new(MAX_TIMELINE_ENTRIES)?, used: 0 })
    }

    fn is_full(&self) -> bool {
        self.used == MAX_TIMELINE_ENTRIES
    }

    fn get<const N: usize>(&self, position: usize) -> [u64; N] {
        core::array::from_fn(|word| self.records.get(position).and_then(|it| it.get(word)).map_or(0, Tally::get))
    }

    /// Leaves zeros. A plain read of a page that is not in memory would make the kernel bring in its neighbours too.
    fn take<const N: usize>(&self, position: usize) -> [u64; N] {
        let record = self.records.get(position);
        core::array::from_fn(|word| record.and_then(|it| it.get(word)).map_or(0, |it| it.swap(0, Relaxed)))
    }

    fn set(&self, position: usize, words: &[u64]) {
        self.records.get(position).into_iter().flat_map(|it| it.iter().zip(words)).for_each(|(to, from)| to.set(*from));
    }

    fn push<R: Live>(&mut self, words: &[u64]) -> Option<()> {
        if self.used == self.records.len() {
            // Events lie between the batches, so each is a page that a rewrite must bring back into memory.
            let batch = LINE_WORDS * (self.used / (8 * LINE_WORDS)).clamp(1, 8);
            let batch = batch.min(MAX_TIMELINE_ENTRIES - self.used);
            for room in self.journal.take((1 + R::WORDS) * batch, LINE_WORDS)?.chunks(1 + R::WORDS) {
                self.records.push(publish(room, R::KIND, core::iter::empty())?);
            }
        }
        self.set(self.used, words);
        self.used += 1;
        Some(())
    }

    /// Replaces each run of neighbours that `merge` accepts with what it makes of them.
    fn rewrite<const N: usize>(&mut self, mut merge: impl FnMut(usize, &[u64], &[u64]) -> Option<[u64; N]>) {
        let mut kept = 0;
        for position in 1..self.used {
            let next = self.take::<N>(position);
            let merged = merge(position, &self.get::<N>(kept), &next);
            kept += usize::from(merged.is_none());
            self.set(kept, &merged.unwrap_or(next));
        }
        self.used = kept + 1;
    }
}

pub struct Spans {
    entries: Entries,
    /// Neighbours that are together no longer than this are one span.
    grain: u64,
}

impl Spans {
    pub fn new(journal: &'static Journal) -> Option<Self> {
        Some(Self { entries: Entries::new(journal)?, grain: 0 })
    }

    pub fn add(&mut self, span: Span) -> Option<()> {
        if let Some(last) = self.entries.used.checked_sub(1)
            && let Some(merged) = merge(Span::from_words(&self.entries.get::<9>(last)), span, self.grain)
        {
            self.entries.set(last, &merged.to_words());
            return Some(());
        }
        if self.entries.is_full() {
            while self.entries.used > MAX_TIMELINE_ENTRIES / 4 * 3 {
                self.grain = (self.grain * 2).max(1024);
                let grain = self.grain;
                self.entries
                    .rewrite(|_, a, b| merge(Span::from_words(a), Span::from_words(b), grain).map(Span::to_words));
            }
        }
        self.entries.push::<live::Span>(&span.to_words())
    }
}

fn merge(first: Span, second: Span, grain: u64) -> Option<Span> {
    (second.end.saturating_sub(first.start) <= grain).then(|| Span {
        // Picked in proportion to time, with the clock's low bits as the dice.
        node: if mix(second.end, 1) % (second.end - first.start).max(1) < second.end - second.start {
            second.node
        } else {
            first.node
        },
        end: second.end,
        working: first.working + second.working,
        forking: first.forking + second.forking,
        at_barrier: first.at_barrier + second.at_barrier,
        awaiting_tasks: first.awaiting_tasks + second.awaiting_tasks,
        awaiting_lock: first.awaiting_lock + second.awaiting_lock,
        ..first
    })
}

pub struct TimedSamples {
    entries: Entries,
    /// The samples that one sample stands for, and how many the last one has so far.
    stride: u64,
    gathered: u64,
}

impl TimedSamples {
    pub fn new(journal: &'static Journal) -> Option<Self> {
        Some(Self { entries: Entries::new(journal)?, stride: 1, gathered: 1 })
    }

    pub fn add(&mut self, sample: TimedSample) -> Option<()> {
        let absorb = |first: &[u64], second: &[u64]| {
            let (first, second) = (TimedSample::from_words(first), TimedSample::from_words(second));
            TimedSample { cpu_ns: first.cpu_ns + second.cpu_ns, ..first }.to_words()
        };
        if self.gathered < self.stride {
            self.gathered += 1;
            let last = self.entries.used.checked_sub(1)?;
            self.entries.set(last, &absorb(&self.entries.get::<4>(last), &sample.to_words()));
            return Some(());
        }
        if self.entries.is_full() {
            self.entries.rewrite(|position, first, second| (position % 2 == 1).then(|| absorb(first, second)));
            self.stride *= 2;
        }
        self.gathered = 1;
        self.entries.push::<live::TimedSample>(&sample.to_words())
    }
}
