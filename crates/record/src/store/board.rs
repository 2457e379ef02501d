//! The latest writes to hot cache lines, for all of a process's threads. It is private memory, and no part of the file.

use core::sync::atomic::AtomicU64;

use omprun_sys::containers::mix;
use omprun_sys::os::memory::zeroed;
use omprun_sys::words::Tally;

/// A cache line is kept in this many parts, so a longer one's are more than a byte.
const PARTS: u64 = 64;

pub struct Touch {
    pub thread: u64,
    pub address: u64,
    pub bytes: u8,
    pub line_bytes: u64,
    pub writes: bool,
    pub time: u64,
}

#[derive(Clone, Copy)]
pub enum Meeting {
    AtSameBytes,
    AtOtherBytes,
}

/// A line's posts are all in one row, where the oldest gives way.
#[derive(Clone, Copy)]
pub struct Board(&'static [[AtomicU64; 8]]);

impl Board {
    pub fn new() -> Option<Self> {
        Some(Self(zeroed::<AtomicU64>(8 * 256)?.as_chunks().0))
    }

    /// Looks for other threads' writes to the line from `since` on, and posts this one if it is a write.
    pub fn visit(self, touch: Touch, since: u64) -> Option<Meeting> {
        let Touch { thread, address, bytes, line_bytes, writes, time } = touch;
        let (hash, offset) = (mix(mix(1, address.checked_div(line_bytes)?), 1), address % line_bytes);
        let row = self.0.get(hash as usize % self.0.len())?;
        let [first, last] = [0, bytes.saturating_sub(1).into()].map(|byte: u64| (offset + byte) * PARTS / line_bytes);
        let own = Post::new(hash, thread, first, last.min(PARTS - 1) - first, time);
        let stretch = time.saturating_sub(since) >> Post::TIME_SHIFT;
        let posts = row.iter().map(|word| Post(word.get()));
        let others = posts.filter(|it| it.line() == own.line() && it.thread() != own.thread());
        // Another thread's sample may be a little later than this one, and yet be posted first.
        let meanwhile = others.filter(|it| it.age_at(own) <= stretch || own.age_at(*it) <= 1);
        let written = meanwhile.fold(0, |parts, post| parts | post.parts());
        if writes {
            let staleness = |word: &&AtomicU64| (Post(word.get()).repeats(own), Post(word.get()).age_at(own));
            row.iter().max_by_key(staleness)?.set(own.0);
        }
        (written != 0).then_some(if written & own.parts() != 0 { Meeting::AtSameBytes } else { Meeting::AtOtherBytes })
    }
}

/// A write to a hot line, in one word so that it is read and replaced whole.
#[derive(Clone, Copy)]
struct Post(u64);

impl Post {
    const TIME_BITS: u32 = 26;
    /// The time is kept in units of 2 to the power of this many ticks, and wraps around after 20 minutes or more.
    const TIME_SHIFT: u32 = 16;

    fn new(line_hash: u64, thread: u64, first_part: u64, further_parts: u64, time: u64) -> Self {
        let fields = [(line_hash >> 50 | 1, 14), (thread, 12), (first_part, 6), (further_parts, 6)];
        let all = fields.into_iter().chain([(time >> Self::TIME_SHIFT, Self::TIME_BITS)]);
        Self(all.fold(0, |word, (value, bits)| (word << bits) | (value % (1 << bits))))
    }

    fn line(self) -> u64 {
        self.0 >> 50
    }

    fn thread(self) -> u64 {
        self.0 >> 38 & 0xfff
    }

    /// A bit for each part of the line.
    fn parts(self) -> u64 {
        u64::MAX >> (63 - (self.0 >> Self::TIME_BITS & 63)) << (self.0 >> 32 & 63)
    }

    fn repeats(self, other: Self) -> bool {
        self.0 >> Self::TIME_BITS == other.0 >> Self::TIME_BITS
    }

    fn age_at(self, now: Self) -> u64 {
        if self.0 == 0 { u64::MAX } else { now.0.wrapping_sub(self.0) % (1 << Self::TIME_BITS) }
    }
}
