//! A perf event that signals the thread that opened it.
//!
//! Its descriptor is closed at once: the mapping of its ring keeps the event alive. The program can then close or
//! reuse every descriptor, and has its whole limit to itself.

use core::sync::atomic::{AtomicU64, Ordering};

use omprun_format::event::{PerfAttributes, Sampled};
use omprun_format::locked_memory::RING_PAGES;
use omprun_record::Overflows;
use omprun_sys::arch::page_bytes;
use omprun_sys::os::file::{self, Descriptor};
use omprun_sys::os::memory::{READ_WRITE, map_at, unmap};
use omprun_sys::os::{self, syscall};
use omprun_sys::words::Tally;

use crate::process::Process;
use crate::signals::SIGNAL;

fn mapping_bytes() -> usize {
    RING_PAGES * page_bytes()
}

const ENABLED_WORD: usize = 3;
const RUNNING_WORD: usize = 4;
const HEAD_WORD: usize = 128;
const TAIL_WORD: usize = 129;

pub struct Ring {
    process: &'static Process,
    address: usize,
    /// The period of an overflow whose record has none.
    period: u64,
}

/// An event on every kind of core. A plain hardware event counts only on a hybrid Intel processor's fast cores.
pub struct Rings(Ring, Option<Ring>);

impl Rings {
    pub fn open(process: &'static Process, event: &Sampled) -> Option<Self> {
        let attributes = event.perf_attributes()?;
        let plain = Ring::open(process, attributes)?;
        let unit = event.event.needs_hardware_counter().then(|| file::read_small::<16>(c"/sys/devices/cpu_atom/type"));
        let unit = unit.flatten().and_then(|text| core::str::from_utf8(text.bytes()).ok()?.trim().parse().ok());
        Some(Self(plain, unit.and_then(|unit| Ring::open(process, attributes.on_cores(unit)))))
    }

    pub fn drain(&mut self) -> Overflows {
        self.0.drain().plus(self.1.as_mut().map(Ring::drain).unwrap_or_default())
    }
}

impl Ring {
    pub fn open(process: &'static Process, attributes: PerfAttributes) -> Option<Self> {
        loop {
            match Self::try_open(process, attributes, u64::MAX) {
                Some(ring) => return ring,
                None => os::step_aside(),
            }
        }
    }

    /// The outcome of [`Self::open`] for a process that may have `most` rings, unless that would have to wait for
    /// another thread.
    pub fn try_open(process: &'static Process, attributes: PerfAttributes, most: u64) -> Option<Option<Self>> {
        // A handler of the program's that never returns would leave the others waiting for good.
        let _blocked = os::signal::Blocked::all();
        (!process.opening_event.swap(true, Ordering::Acquire)).then(|| {
            let ring = (process.rings.get() < most).then(|| Self::open_alone(process, attributes)).flatten();
            process.opening_event.store(false, Ordering::Release);
            ring
        })
    }

    fn open_alone(process: &'static Process, attributes: PerfAttributes) -> Option<Self> {
        const CLOSE_ON_EXEC: usize = 8;
        const F_SETSIG: i32 = 10;
        const F_SETOWN_EX: i32 = 15;
        const F_OWNER_TID: u32 = 0;
        let owner = [F_OWNER_TID, os::tid()];
        // SAFETY: the kernel only reads the attributes and the owner, and picks the mapping's address.
        unsafe {
            let file = Descriptor::adopt(
                syscall!(SYS_perf_event_open, &raw const attributes, 0, -1isize, -1isize, CLOSE_ON_EXEC).ok()?,
            );
            let address = map_at(0, mapping_bytes(), READ_WRITE, libc::MAP_SHARED, file.number()).ok()?;
            process.rings.fetch_add(1, Ordering::Relaxed);
            let ring = Self { process, address, period: attributes.period_or_frequency };
            syscall!(SYS_fcntl, file.number(), F_SETSIG, SIGNAL).ok()?;
            syscall!(SYS_fcntl, file.number(), F_SETOWN_EX, &raw const owner).ok()?;
            syscall!(SYS_fcntl, file.number(), libc::F_SETFL, libc::O_ASYNC).ok()?;
            Some(ring)
        }
    }

    fn word(&self, position: usize) -> &AtomicU64 {
        // SAFETY: the position is brought inside the mapping, which lasts as long as `self`.
        unsafe { &*core::ptr::with_exposed_provenance(self.address + position * 8 % mapping_bytes()) }
    }

    /// The overflows since the last call.
    pub fn drain(&mut self) -> Overflows {
        const LOST: u32 = 2;
        const THROTTLE: u32 = 5;
        const SAMPLE: u32 = 9;
        let (head, mut tail) = (self.word(HEAD_WORD).load(Ordering::Acquire), self.word(TAIL_WORD).get());
        let (wanted_ns, counted_ns) = (self.word(ENABLED_WORD).get(), self.word(RUNNING_WORD).get());
        let mut overflows = Overflows { wanted_ns, counted_ns, ..Overflows::default() };
        while tail < head {
            let field =
                |position: usize| self.word((page_bytes() + (tail as usize + position * 8) % page_bytes()) / 8).get();
            let (kind, bytes) = (field(0) as u32, field(0) >> 48);
            match kind {
                SAMPLE => {
                    self.period = if bytes > 8 { field(1) } else { self.period };
                    overflows.count += 1;
                    overflows.total += self.period;
                }
                LOST => overflows.lost += field(2),
                THROTTLE => overflows.lost += 1,
                _ => {}
            }
            tail += bytes.max(8);
        }
        self.word(TAIL_WORD).store(head, Ordering::Release);
        overflows
    }
}

impl Drop for Ring {
    fn drop(&mut self) {
        // SAFETY: the mapping is ours alone. Removing it ends the event.
        unsafe { unmap(self.address, mapping_bytes()) };
        self.process.rings.fetch_sub(1, Ordering::Relaxed);
    }
}
