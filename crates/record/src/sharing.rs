//! Finds the cache lines that threads take from each other.
//!
//! A sample gives the address that its thread was held up at. Two samples seldom fall on one line by chance, so a line
//! that comes up again among a thread's last few is *hot* for it. Each thread posts its writes to hot lines on a board.
//! A sample *meets* another thread if that has posted a write to the line since this one's earliest remembered sample
//! on it: both were at the line in the same stretch of the run. Sharing that moves from line to line is not seen.
//!
//! Addresses come from the program's registers, so they stay in private memory. Only meetings are recorded.

use omprun_format::vocabulary::{NodeKind, access_flag};
use omprun_machine::{Access, Mode, Suspects};
use omprun_sys::containers::BoundedVec;
use omprun_sys::words::{Tally, live};
use omprun_unwind::arch::{INSTRUCTION_POINTER, REGISTERS, rules_out, suspects};

use crate::store::Store;
use crate::store::board::{Meeting, Touch};
use crate::store::node_records::NodeRecords;
use crate::store::tree::Node;
use crate::thread::ThreadRecords;

const REMEMBERED_ACCESSES: usize = 32;
const KNOWN_INSTRUCTIONS: usize = 128;
const SEEN_INSTRUCTIONS: usize = 32;
/// On each side of a sampled instruction.
const CODE_BYTES: u64 = 256;
const SMALLEST_PAGE: u64 = 4096;

/// The interrupted thread and its process.
pub trait Interrupted {
    fn registers(&self) -> [u64; REGISTERS];
    fn flags(&self) -> u64;
    fn read_code(&self, address: u64, into: &mut [u8]) -> bool;
    /// The id of the module whose static data this is, and the address in that module.
    fn static_place(&self, address: u64) -> Option<(u32, u64)>;
}

/// One thread's part.
pub struct Sharing {
    store: &'static Store,
    thread: u64,
    line_bytes: u64,
    records: NodeRecords,
    code: KnownCode,
    /// Lines and times, as a ring.
    recent: [(u64, u64); REMEMBERED_ACCESSES],
    accesses: usize,
}

impl Sharing {
    pub fn new(store: &'static Store, thread: &ThreadRecords, line_bytes: u64) -> Option<Self> {
        let thread = thread.thread.index.get();
        let records = NodeRecords::new(store.journal, thread, 2)?;
        Some(Self {
            store,
            thread,
            line_bytes,
            records,
            code: KnownCode::new()?,
            recent: Default::default(),
            accesses: 0,
        })
    }

    /// For a clock sample at `node`. `None` if there was no room for its record.
    pub fn add(&mut self, node: &Node, interrupted: &impl Interrupted, now: u64) -> Option<()> {
        let (label, registers) = (node.label, interrupted.registers());
        // A runtime's node stands for a whole function, and so does one whose recursion was folded.
        let is_this_instruction = matches!(label.kind, NodeKind::Frame | NodeKind::HostFrame)
            && label.module != 0
            && label.address != label.function
            && label.address % SMALLEST_PAGE == registers[INSTRUCTION_POINTER] % SMALLEST_PAGE;
        if !is_this_instruction || self.store.process.peak_workers.get() == 0 {
            return Some(());
        }
        let known = self.code.at(node, || read_suspects(interrupted, registers[INSTRUCTION_POINTER]));
        let Suspects { finished, finished_length, bypasses, next } = known.unwrap_or_default();
        let finished = finished.filter(|_| rules_out(bypasses, interrupted.flags()));
        let mut last_line = None;
        for (access, distance) in [(finished, finished_length), (next, 0)] {
            let Some((access, address)) = access.and_then(|it| Some((it, it.address.with(&registers)?))) else {
                continue;
            };
            let line = address.checked_div(self.line_bytes)?;
            // One sample must not make a line hot by itself.
            if last_line.replace(line) != Some(line)
                && let Some(meeting) = self.meet(access, (address, line), now)
            {
                return self.record(node, (access, distance), meeting, || interrupted.static_place(address));
            }
        }
        Some(())
    }

    fn meet(&mut self, access: Access, (address, line): (u64, u64), now: u64) -> Option<Meeting> {
        let since = self.recent.iter().filter(|(earlier, _)| *earlier == line).map(|(_, time)| *time).min();
        self.recent[self.accesses % REMEMBERED_ACCESSES] = (line, now);
        self.accesses += 1;
        let (thread, line_bytes, writes) = (self.thread, self.line_bytes, access.mode != Mode::Read);
        let touch = Touch { thread, address, bytes: access.bytes, line_bytes, writes, time: now };
        self.store.board.visit(touch, since?)
    }

    fn record(
        &mut self,
        node: &Node,
        (access, distance): (Access, u8),
        meeting: Meeting,
        static_place: impl FnOnce() -> Option<(u32, u64)>,
    ) -> Option<()> {
        let flags = match access.mode {
            Mode::Read => 0,
            Mode::Write => access_flag::WRITES,
            Mode::Atomic => access_flag::WRITES | access_flag::ATOMIC,
        };
        let record = self.records.at::<live::Meetings>(node, flags | u64::from(distance))?;
        if record.same_bytes.get() + record.other_bytes.get() == 0
            && let Some((module, address)) = static_place()
        {
            record.address.set(address);
            record.module.set(module.into());
        }
        match meeting {
            Meeting::AtSameBytes => record.same_bytes.add(1),
            Meeting::AtOtherBytes => record.other_bytes.add(1),
        }
        Some(())
    }
}

/// By the id of the sampled node, which stands for one instruction even if libraries come and go.
struct KnownCode {
    ids: [u32; KNOWN_INSTRUCTIONS],
    suspects: BoundedVec<Suspects>,
    decoded: usize,
    /// Decoding takes longer than all the rest of a sample, so it waits for a second one, which few nodes get soon.
    seen_once: [u32; SEEN_INSTRUCTIONS],
}

impl KnownCode {
    fn new() -> Option<Self> {
        let suspects = BoundedVec::new(KNOWN_INSTRUCTIONS)?;
        Some(Self { ids: [0; KNOWN_INSTRUCTIONS], suspects, decoded: 0, seen_once: Default::default() })
    }

    fn at(&mut self, node: &Node, decode: impl FnOnce() -> Suspects) -> Option<Suspects> {
        if let Some(position) = self.ids.iter().position(|&id| id == node.id) {
            return self.suspects.get(position).copied();
        } else if core::mem::replace(&mut self.seen_once[node.id as usize % SEEN_INSTRUCTIONS], node.id) != node.id {
            return None;
        }
        self.suspects.push(Suspects::default());
        let oldest = self.decoded.checked_rem(self.suspects.len())?;
        self.decoded += 1;
        (*self.ids.get_mut(oldest)?, self.suspects[oldest]) = (node.id, decode());
        Some(self.suspects[oldest])
    }
}

/// Keeps to the instruction's own page if a neighbour cannot be read.
#[inline(never)]
fn read_suspects(interrupted: &impl Interrupted, pc: u64) -> Suspects {
    let mut room = [0; 2 * CODE_BYTES as usize];
    let in_page = pc % SMALLEST_PAGE;
    for (before, after) in
        [(CODE_BYTES, CODE_BYTES), (in_page.min(CODE_BYTES), CODE_BYTES.min(SMALLEST_PAGE - in_page))]
    {
        if let Some(code) = room.get_mut(..(before + after) as usize)
            && interrupted.read_code(pc.wrapping_sub(before), code)
        {
            return suspects(code, before as usize, pc, |address, into| interrupted.read_code(address, into));
        }
    }
    Suspects::default()
}
