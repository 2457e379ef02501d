//! Writes measurement files outside a measured process, for tests, fuzzing and generated inputs.

use std::io;

use super::timeline::Block;
use crate::blocks::{Change, DeviceEvent, Event};
use crate::journal;
use crate::packed::{self, FRAME_MAX_BYTES, FrameEncoder};
use crate::record::{END_KIND, Record, Text, Timeline};
use crate::vocabulary::Topic;

/// Collects records as they stand in a file. With a process record whose span is 0, ticks are nanoseconds.
#[derive(Clone, Debug, Default)]
pub struct Builder {
    records: Vec<(u16, Vec<u64>)>,
}

impl Builder {
    pub fn record(&mut self, kind: u16, words: impl Into<Vec<u64>>) -> &mut Self {
        self.records.push((kind, words.into()));
        self
    }

    pub fn text(&mut self, topic: Topic, index: u64, bytes: &[u8]) -> &mut Self {
        let mut words = Text { topic: topic as u64, index, length: bytes.len() as u64 }.to_words().to_vec();
        words.extend(bytes.chunks(8).map(|chunk| chunk.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte))));
        self.record(<Text>::KIND, words)
    }

    /// All of one thread's changes of account, in order. The last is to node 0, unless the thread's record has an open
    /// account. If that record's `since` is later than the last change, the thread counts as summed from there.
    pub fn changes(&mut self, thread: u64, changes: &[Change]) -> &mut Self {
        self.blocks(thread, changes)
    }

    /// All of one stream's kernels and transfers.
    pub fn operations(&mut self, place: u64, operations: &[DeviceEvent]) -> &mut Self {
        self.blocks(place, operations)
    }

    fn blocks<E: Event>(&mut self, owner: u64, events: &[E]) -> &mut Self {
        const IN_BLOCK: usize = 800;
        if self.records.iter().all(|(kind, _)| *kind != <Timeline>::KIND) {
            self.record(<Timeline>::KIND, []);
        }
        for (before, events) in (0..).step_by(IN_BLOCK).zip(events.chunks(IN_BLOCK)) {
            self.record(E::KIND, Block { owner, before, ..Block::of(events) }.to_words());
        }
        self
    }

    pub fn journal(&self) -> Vec<u8> {
        let mut words = vec![journal::MAGIC, crate::VERSION.into()];
        for (kind, record) in &self.records {
            words.push(journal::header(*kind, record.len()));
            words.extend(record);
        }
        words.resize(words.len().next_multiple_of(512), 0);
        words.into_iter().flat_map(u64::to_le_bytes).collect()
    }

    pub fn packed(&self) -> io::Result<Vec<u8>> {
        let mut compressor = zstd::bulk::Compressor::new(1)?;
        compressor.include_checksum(true)?;
        let mut file = packed::preamble().to_vec();
        let mut buffer = [0; FRAME_MAX_BYTES];
        let mut encoder = FrameEncoder::new(&mut buffer);
        let has_events = self.records.iter().any(|(kind, _)| packed::section_of(*kind) == packed::EVENT_SECTION);
        let mut start = 0;
        for section in 0..packed::SECTIONS + usize::from(has_events) {
            start = file.len() as u64;
            for (kind, record) in self.records.iter().filter(|(kind, _)| packed::section_of(*kind) == section) {
                encoder.push(*kind, record.iter().copied());
                if encoder.is_full() {
                    file.extend(compressor.compress(encoder.take())?);
                }
            }
            if section + 1 == packed::SECTIONS {
                encoder.push(END_KIND, std::iter::empty());
            }
            file.extend(compressor.compress(encoder.take())?);
        }
        file.extend(has_events.then(|| packed::trailer(start)).into_iter().flatten());
        Ok(file)
    }
}
