//! Things that last from one time to another, packed as text that the page decodes only when they are in sight.
//!
//! Each has the same count of numbers: the step from the end of the one before, doubled, and less 1 if it goes back;
//! its length; and then its own. A number is written five bits to a character, the lowest first. The character's code
//! is [`LAST_DIGITS`] plus those bits for the last one, and [`EARLIER_DIGITS`] plus them for the others. JSON escapes none
//! of these, and gzip finds the repeats that Base64 would hide.

use serde::Serialize;

const LAST_DIGITS: u8 = b'(';
const EARLIER_DIGITS: u8 = b'^';
const BLOCK_LENGTH: usize = 256;

/// In order of start. Times are nanoseconds from the first process's start.
#[derive(Default, Serialize)]
pub struct Track(Vec<Block>);

#[derive(Serialize)]
struct Block {
    /// The first step counts from here.
    start: u64,
    /// The latest end.
    end: u64,
    count: usize,
    text: String,
    #[serde(skip)]
    last_end: u64,
}

impl Track {
    pub fn push(&mut self, start: u64, end: u64, own: impl IntoIterator<Item = u64>) {
        if self.0.last().is_none_or(|block| block.count == BLOCK_LENGTH) {
            self.0.push(Block { start, end, count: 0, text: String::new(), last_end: start });
        }
        let block = self.0.last_mut().expect("one was just added if there was none");
        let step = start.abs_diff(block.last_end).saturating_mul(2) - u64::from(start < block.last_end);
        for mut number in [step, end.saturating_sub(start)].into_iter().chain(own) {
            while number >= 32 {
                block.text.push(char::from(EARLIER_DIGITS + (number % 32) as u8));
                number /= 32;
            }
            block.text.push(char::from(LAST_DIGITS + number as u8));
        }
        (block.end, block.count, block.last_end) = (block.end.max(end), block.count + 1, end);
    }
}
