//! The journal: a file that the process maps and updates in place, so that whatever ends the process loses nothing.
//!
//! It is a row of little-endian words: [`MAGIC`], the format version, then records, each behind a header word. Words
//! between records are 0.

use crate::limits::MAX_RECORD_WORDS;
use crate::record::PENDING_KIND;

pub const MAGIC: u64 = u64::from_le_bytes(*b"OMPRUNJL");
/// The words before the first record.
pub const PREAMBLE_WORDS: usize = 2;
/// A journal grows by whole pages.
pub const PAGE_BYTES: usize = 4096;

/// The word before a record of `words` words. Its upper half is a check, by which a reader finds the next record
/// after damage, or after a record that a running process was just adding.
pub const fn header(kind: u16, words: usize) -> u64 {
    let facts = kind as u32 | (words as u32) << 16;
    facts as u64 | ((facts.wrapping_mul(0x9e37_79b1) ^ 0xc0de_f00d) as u64) << 32
}

/// The kind and the number of words of the record that follows, if this is a header.
#[inline]
pub fn announced(word: u64) -> Option<(u16, usize)> {
    let (kind, words) = (word as u16, (word >> 16) as u16 as usize);
    (word == header(kind, words) && words < MAX_RECORD_WORDS).then_some((kind, words))
}

/// Finds the finished records in a journal's words.
pub struct Scan<Words> {
    word_at: Words,
    position: usize,
    end: usize,
    /// Words that were neither 0 nor part of a whole record.
    pub stray_words: usize,
}

/// A record's kind, and the positions of its words.
pub type Found = (u16, core::ops::Range<usize>);

impl<Words: Fn(usize) -> u64> Scan<Words> {
    /// `word_at` is asked only for positions below `end`.
    pub fn new(word_at: Words, end: usize) -> Self {
        Self { word_at, position: PREAMBLE_WORDS, end, stray_words: 0 }
    }
}

impl<Words: Fn(usize) -> u64> Iterator for Scan<Words> {
    type Item = Found;

    fn next(&mut self) -> Option<Found> {
        while self.position < self.end {
            let word = (self.word_at)(self.position);
            self.position += 1;
            let found = announced(word).map(|(kind, words)| (kind, self.position..self.position + words));
            if let Some((kind, span)) = found.filter(|(_, span)| span.end <= self.end) {
                self.position = span.end;
                if kind != PENDING_KIND {
                    return Some((kind, span));
                }
            } else if word != 0 {
                self.stray_words += 1;
            }
        }
        None
    }
}
