//! The bytes in a block of events. Each block can be decoded alone.
//!
//! An event is a time and a *symbol* of two numbers, which says what happened. Programs repeat themselves, so writer and
//! reader both keep the symbols that lately followed the previous two. An event's first number holds its distance from the
//! event before and, in its low two bits, which of those symbols it has. Any other symbol is spelled out after that. All
//! numbers are LEB128.

use crate::record::{Changes, Operations, Record};

/// The most that one event takes.
pub const MAX_EVENT_BYTES: usize = 40;
/// Before the bytes of either kind of block.
pub const BLOCK_HEAD_WORDS: usize = <Changes>::WORDS;
const _: () = assert!(<Operations>::WORDS == BLOCK_HEAD_WORDS);

pub const fn is_block(kind: u16) -> bool {
    kind == <Changes>::KIND || kind == <Operations>::KIND
}

/// A thread opens another account.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Change {
    pub time: u64,
    /// The account's node, or 0 if the thread ends.
    pub node: u32,
    pub step: Step,
}

/// What a change does to the regions, tasks and target constructs that the thread is inside.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    Stay,
    /// Into an instance of the construct at this node.
    Enter(u32),
    /// Out of this many instances, or all if there are fewer. Only the outermost of them can be complete.
    Leave {
        levels: u32,
        is_complete: bool,
    },
}

impl Step {
    pub const fn leave_all(is_complete: bool) -> Self {
        Self::Leave { levels: u32::MAX, is_complete }
    }
}

/// A kernel or a transfer. They may come in any order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DeviceEvent {
    pub start: u64,
    pub end: u64,
    pub node: u32,
    pub bytes: u64,
}

pub trait Event: Sized {
    /// Of the record that holds a block of these.
    const KIND: u16;

    fn write(&self, coder: &mut Coder<impl AsMut<[Guesses]>>, out: &mut impl FnMut(u8));
    fn read(coder: &mut Coder<impl AsMut<[Guesses]>>, bytes: &mut &[u8]) -> Option<Self>;
}

impl Event for Change {
    const KIND: u16 = <Changes>::KIND;

    #[inline]
    fn write(&self, coder: &mut Coder<impl AsMut<[Guesses]>>, out: &mut impl FnMut(u8)) {
        let step = match self.step {
            Step::Stay => 0,
            Step::Enter(node) => u64::from(node ^ self.node) << 2 | 1,
            Step::Leave { levels, is_complete } => u64::from(levels) << 2 | 2 | u64::from(is_complete),
        };
        let distance = self.time.saturating_sub(coder.time);
        coder.time += distance;
        coder.write(distance, [self.node.into(), step], out);
    }

    #[inline]
    fn read(coder: &mut Coder<impl AsMut<[Guesses]>>, bytes: &mut &[u8]) -> Option<Self> {
        let (distance, [node, step]) = coder.read(bytes)?;
        let (node, detail) = (u32::try_from(node).ok()?, u32::try_from(step >> 2).ok()?);
        coder.time = coder.time.checked_add(distance)?;
        let step = match step & 3 {
            0 => Step::Stay,
            1 => Step::Enter(detail ^ node),
            kind => Step::Leave { levels: detail, is_complete: kind == 3 },
        };
        Some(Self { time: coder.time, node, step })
    }
}

impl Event for DeviceEvent {
    const KIND: u16 = <Operations>::KIND;

    fn write(&self, coder: &mut Coder<impl AsMut<[Guesses]>>, out: &mut impl FnMut(u8)) {
        let distance = self.start.abs_diff(coder.time) << 1 | u64::from(self.start < coder.time);
        coder.write(distance, [self.node.into(), self.bytes], out);
        coder.time = self.end.max(self.start);
        write_number(coder.time - self.start, out);
    }

    fn read(coder: &mut Coder<impl AsMut<[Guesses]>>, bytes: &mut &[u8]) -> Option<Self> {
        let (distance, [node, size]) = coder.read(bytes)?;
        let start = match distance & 1 {
            0 => coder.time.checked_add(distance >> 1),
            _ => coder.time.checked_sub(distance >> 1),
        }?;
        coder.time = start.checked_add(read_number(bytes)?)?;
        Some(Self { start, end: coder.time, node: node.try_into().ok()?, bytes: size })
    }
}

type Symbol = [u64; 2];
const GUESSES: usize = 3;
/// The symbols that followed one context, the latest first.
pub type Guesses = [Symbol; GUESSES];
pub const CONTEXTS: usize = 128;

/// What the events so far in a block say about the next. The measured process keeps the table off its threads' stacks.
pub struct Coder<Table = [Guesses; CONTEXTS]> {
    table: Table,
    /// Hashes of the previous two symbols.
    previous: [u64; 2],
    time: u64,
}

impl Default for Coder {
    fn default() -> Self {
        Self::new([Guesses::default(); CONTEXTS])
    }
}

impl<Table: AsMut<[Guesses]>> Coder<Table> {
    /// The table has [`CONTEXTS`] rows of zeros.
    pub fn new(table: Table) -> Self {
        Self { table, previous: [0; 2], time: 0 }
    }

    pub fn begin_block(&mut self) {
        self.table.as_mut().fill(Guesses::default());
        (self.previous, self.time) = ([0; 2], 0);
    }

    #[inline]
    fn guesses(&mut self) -> Option<&mut Guesses> {
        let context = self.previous[0] ^ self.previous[1].rotate_left(CONTEXTS.ilog2());
        self.table.as_mut().get_mut((context >> (64 - CONTEXTS.ilog2())) as usize)
    }

    #[inline]
    fn learn(&mut self, symbol: Symbol, guess: usize) {
        if let Some(row) = self.guesses().filter(|_| guess > 0) {
            *row = [symbol, row[0], if guess == 1 { row[2] } else { row[1] }];
        }
        let hash = (symbol[0] ^ symbol[1].rotate_left(24)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        self.previous = [hash, self.previous[0]];
    }

    #[inline]
    fn write(&mut self, distance: u64, symbol: Symbol, out: &mut impl FnMut(u8)) {
        let is_it = |known: &Symbol| known[0] == symbol[0] && known[1] == symbol[1];
        let guess = self.guesses().and_then(|row| row.iter().position(is_it)).unwrap_or(GUESSES);
        write_number(distance << 2 | guess as u64, out);
        if guess == GUESSES {
            symbol.into_iter().for_each(|number| write_number(number, out));
        }
        self.learn(symbol, guess);
    }

    #[inline]
    fn read(&mut self, bytes: &mut &[u8]) -> Option<(u64, Symbol)> {
        let first = read_number(bytes)?;
        let guess = first as usize & 3;
        let symbol = match self.guesses()?.get(guess) {
            Some(&known) => known,
            None => [read_number(bytes)?, read_number(bytes)?],
        };
        self.learn(symbol, guess);
        Some((first >> 2, symbol))
    }
}

#[inline]
fn write_number(mut number: u64, out: &mut impl FnMut(u8)) {
    while number >= 0x80 {
        out(number as u8 | 0x80);
        number >>= 7;
    }
    out(number as u8);
}

#[inline]
pub(crate) fn read_number(bytes: &mut &[u8]) -> Option<u64> {
    let mut number = 0;
    for shift in (0..64).step_by(7) {
        let byte = *bytes.split_off_first()?;
        number |= u64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Some(number);
        }
    }
    None
}
