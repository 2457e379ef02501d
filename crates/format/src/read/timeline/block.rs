//! A block of events, still encoded.

use crate::blocks::{BLOCK_HEAD_WORDS, Coder, Event};
use crate::record::Changes;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Block {
    /// A thread's index, or a stream's place.
    pub owner: u64,
    /// How many events its owner's earlier blocks have.
    pub before: u64,
    pub count: u64,
    pub bytes: Box<[u8]>,
}

impl Block {
    pub fn from_words(words: &[u64]) -> Self {
        let Changes { thread, before, count } = Changes::from_words(words);
        let words = words.get(BLOCK_HEAD_WORDS..).unwrap_or_default();
        let mut bytes = vec![0; size_of_val(words)];
        bytes.as_chunks_mut().0.iter_mut().zip(words).for_each(|(to, word)| *to = word.to_le_bytes());
        Self { owner: thread, before, count, bytes: bytes.into() }
    }

    pub fn to_words(&self) -> Vec<u64> {
        let word = |chunk: &[u8]| chunk.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte));
        [self.owner, self.before, self.count].into_iter().chain(self.bytes.chunks(8).map(word)).collect()
    }

    pub fn of(events: &[impl Event]) -> Self {
        let (mut coder, mut bytes) = (Coder::default(), Vec::new());
        events.iter().for_each(|event| event.write(&mut coder, &mut |byte| bytes.push(byte)));
        Self { count: events.len() as u64, bytes: bytes.into(), ..Self::default() }
    }

    /// Fewer than `count` if the block is damaged.
    pub fn events<E: Event>(&self) -> impl Iterator<Item = E> {
        let (mut coder, mut rest) = (Box::new(Coder::default()), &self.bytes[..]);
        (0..self.count).map_while(move |_| E::read(&mut coder, &mut rest))
    }
}
