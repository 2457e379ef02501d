//! The mapped journal: handing out records, and growing the file.
//!
//! The whole address range is reserved at once, so records never move. No descriptor is kept: the file grows by its
//! path. A descendant's journal starts in anonymous memory and gets a file only when there is something to keep.

use core::ffi::CStr;
use core::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering};

use omprun_format::journal::{MAGIC, PREAMBLE_WORDS, header};
use omprun_format::limits::{MAX_BYTES, MAX_TEXT_BYTES};
use omprun_format::record::{PENDING_KIND, Record, Text};
use omprun_format::vocabulary::Topic;

use super::Tally;
use super::files::Names;
use crate::arch::{self, PAGE};
use crate::containers::Shared;
use crate::os::file::{self, Descriptor};
use crate::os::memory::{ANONYMOUS, READ_WRITE, map_at, unmap};
use crate::os::{self, Errno, signal, syscall};
use crate::process;

pub type Words = &'static [AtomicU64];

pub const LINE_WORDS: usize = 8;
const FIRST_WORDS: usize = 4096;

pub struct Journal {
    base: usize,
    reserved_words: usize,
    /// The words that are backed by memory or disk.
    capacity: AtomicUsize,
    used: AtomicUsize,
    growing: AtomicBool,
    names: Shared<Names>,
}

impl Journal {
    /// With room for at least `words` before it needs a file.
    pub fn in_memory(words: usize) -> os::Result<Self> {
        let capacity = (FIRST_WORDS + words).next_multiple_of(PAGE / 8);
        // Under a limit on address space, the program needs nearly all of it.
        let reserved_words =
            ((MAX_BYTES.min(os::limit(libc::RLIMIT_AS) / 64) as usize) / PAGE * PAGE / 8).max(capacity);
        // SAFETY: the second mapping replaces a part of the first, which is fresh.
        let base = unsafe {
            let base = map_at(0, reserved_words * 8, libc::PROT_NONE, ANONYMOUS, usize::MAX)?;
            map_at(base, capacity * 8, READ_WRITE, ANONYMOUS | libc::MAP_FIXED, usize::MAX)?
        };
        let journal = Self {
            base,
            reserved_words,
            capacity: capacity.into(),
            used: PREAMBLE_WORDS.into(),
            growing: false.into(),
            names: Shared::none(),
        };
        journal.words().iter().zip([MAGIC, omprun_format::VERSION.into()]).for_each(|(word, value)| word.set(value));
        Ok(journal)
    }

    pub fn names(&self) -> Option<&'static Names> {
        self.names.get()
    }

    /// Everything handed out so far.
    pub fn words(&self) -> Words {
        self.span(0, self.used.load(Ordering::Acquire))
    }

    fn span(&self, start: usize, words: usize) -> Words {
        // SAFETY: callers stay below the capacity, and that part of the range stays mapped for good.
        unsafe { core::slice::from_raw_parts(core::ptr::with_exposed_provenance(self.base + start * 8), words) }
    }

    /// Moves the journal into a file. The caller must be the process's only measured thread.
    pub fn persist(&self, create: impl FnOnce() -> os::Result<(&'static Names, Descriptor)>) -> os::Result<()> {
        let _blocked = signal::Blocked::all();
        let bytes = self.capacity.load(Ordering::Relaxed) * 8;
        file::check_size(bytes)?;
        let (names, descriptor) = create()?;
        // SAFETY: nothing else writes to the journal meanwhile, and the file's mapping has the same content.
        let mapped = unsafe {
            let content = core::slice::from_raw_parts(core::ptr::with_exposed_provenance(self.base), bytes);
            file::write_all(descriptor.0, content).and_then(|()| {
                // A failed fixed mapping may leave a hole, so see first that this file can be mapped.
                unmap(map_at(0, PAGE, READ_WRITE, libc::MAP_SHARED, descriptor.0)?, PAGE);
                map_at(self.base, self.reserved_words * 8, READ_WRITE, libc::MAP_SHARED | libc::MAP_FIXED, descriptor.0)
            })
        };
        mapped.inspect_err(|_| file::remove(names.journal))?;
        // Past the file's end a read raises SIGBUS, and libomp reads whatever /proc/self/maps says that it may.
        // SAFETY: nothing refers to this part of the range yet.
        let _ = unsafe { syscall!(SYS_mprotect, self.base + bytes, self.reserved_words * 8 - bytes, libc::PROT_NONE) };
        self.names.set(Some(names));
        Ok(())
    }

    /// In a forked child: lets go of the parent's file, but keeps the addresses valid for whatever still refers to them.
    pub fn abandon(&self) {
        let bytes = self.capacity.load(Ordering::Relaxed) * 8;
        // SAFETY: the range is the journal's, and records are only ever in its first `bytes`.
        unsafe {
            let _ = map_at(self.base, bytes, READ_WRITE, ANONYMOUS | libc::MAP_FIXED, usize::MAX);
            unmap(self.base + bytes, self.reserved_words * 8 - bytes);
        }
    }

    /// Asks the kernel to write the journal out, for readers on other hosts.
    pub fn flush(&self) {
        // SAFETY: changes no memory.
        let _ = unsafe { syscall!(SYS_msync, self.base, self.words().len() * 8, libc::MS_SYNC) };
    }

    /// Zeroed words that start at a multiple of `alignment`.
    pub fn take(&self, words: usize, alignment: usize) -> Option<Words> {
        const PATIENCE: usize = 100_000;
        for _ in 0..PATIENCE {
            let (used, capacity) = (self.used.load(Ordering::Relaxed), self.capacity.load(Ordering::Acquire));
            let start = used.next_multiple_of(alignment);
            let end = start + words;
            // Growing early spares other threads' handlers, which do not wait for it.
            if end > capacity - capacity / 4 && self.grow(capacity, end) {
                continue;
            }
            if end <= capacity {
                if self.used.compare_exchange_weak(used, end, Ordering::AcqRel, Ordering::Relaxed).is_ok() {
                    return Some(self.span(start, words));
                }
            } else if arch::slots().in_handler.get() || !process::is_measuring() {
                break;
            } else {
                os::yield_cpu();
            }
        }
        None
    }

    /// Whether the capacity is now above `seen`.
    fn grow(&self, seen: usize, needed: usize) -> bool {
        if self.growing.load(Ordering::Relaxed)
            || !process::is_measuring()
            || (seen == self.reserved_words && needed <= seen)
        {
            return false;
        }
        let _blocked = signal::Blocked::all();
        let Some(names) = self.names().or_else(|| process::persist().and_then(|()| self.names())) else { return false };
        if self.growing.swap(true, Ordering::Acquire) {
            return false;
        }
        if self.capacity.load(Ordering::Relaxed) == seen {
            let wanted =
                (needed + seen / 2).max(seen + FIRST_WORDS).next_multiple_of(PAGE / 8).min(self.reserved_words);
            if wanted < needed {
                process::stop(format_args!("the profile has reached its size limit of {} MB", wanted >> 17));
            } else if let Err(error) = self.extend(names.journal, seen, wanted) {
                process::stop_writing(error);
            }
        }
        self.growing.store(false, Ordering::Release);
        self.capacity.load(Ordering::Acquire) > seen
    }

    fn extend(&self, path: &CStr, from: usize, to: usize) -> os::Result<()> {
        file::resize(path, to * 8)?;
        // SAFETY: the range is the journal's, and only gains access.
        unsafe { syscall!(SYS_mprotect, self.base + from * 8, (to - from) * 8, READ_WRITE) }?;
        for word in self.span(from, to - from).iter().step_by(PAGE / 8) {
            // On a full disk a store of ours would raise SIGBUS, where one by the kernel just fails.
            // SAFETY: the kernel writes this one word, which nobody has been given yet.
            unsafe { syscall!(SYS_rt_sigpending, word.as_ptr(), 8) }.map_err(|_| Errno(libc::ENOSPC))?;
            word.set(0);
        }
        self.capacity.store(to, Ordering::Release);
        Ok(())
    }

    pub fn add<R: Live>(&self, leading: &[u64]) -> Option<&'static R> {
        R::at(publish(self.take(1 + R::WORDS, 1)?, R::KIND, leading.iter().copied())?)
    }

    /// Adds a text made of these parts.
    pub fn add_text(&self, topic: Topic, index: u64, parts: &[&[u8]]) -> Option<()> {
        let length = parts.iter().map(|part| part.len()).sum::<usize>().min(MAX_TEXT_BYTES);
        write_text(self.take(text_words(length), 1)?, topic, index, parts)
    }
}

/// The room that a text takes, with its header.
pub const fn text_words(bytes: usize) -> usize {
    1 + <Text>::WORDS + bytes.div_ceil(8)
}

/// Fills `room` with as much of the text as fits.
pub fn write_text(room: Words, topic: Topic, index: u64, parts: &[&[u8]]) -> Option<()> {
    let fits = room.len().checked_sub(text_words(0))? * 8;
    let mut bytes = parts.iter().copied().flatten().copied();
    let facts = Text { topic: topic as u64, index, length: bytes.clone().count().min(fits) as u64 };
    let content = core::iter::repeat_with(|| u64::from_le_bytes(core::array::from_fn(|_| bytes.next().unwrap_or(0))));
    publish(room, <Text>::KIND, facts.to_words().into_iter().chain(content)).map(drop)
}

/// Makes `room` a record that starts with these words. A reader sees it only once they are there.
pub fn publish(room: Words, kind: u16, leading: impl Iterator<Item = u64>) -> Option<Words> {
    let (first, words) = room.split_first()?;
    first.set(header(PENDING_KIND, words.len()));
    words.iter().zip(leading).for_each(|(word, value)| word.store(value, Ordering::Release));
    first.store(header(kind, words.len()), Ordering::Release);
    Some(words)
}

/// A record of atomic words, to be updated where it lies.
pub trait Live: Record + Sync + Sized + 'static {
    #[inline(always)]
    fn at(words: Words) -> Option<&'static Self> {
        // SAFETY: every implementor is a `repr(C)` row of `WORDS` atomic words.
        (words.len() >= Self::WORDS).then(|| unsafe { &*words.as_ptr().cast::<Self>() })
    }
}

macro_rules! live {
    ($($name:ident)*) => {
        /// The records as the writer sees them.
        pub mod live {
            $(pub type $name = omprun_format::record::$name<core::sync::atomic::AtomicU64>;)*
        }
        $(impl Live for live::$name {})*
    };
}

live!(Process Module Callback Lost Thread Mailbox Placement Node Samples Counts Account Region Barrier Loop MutexBlame LockSite Span Moment DeviceWork DeviceLoad);
