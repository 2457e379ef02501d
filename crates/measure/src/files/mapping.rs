//! The memory under the journal.
//!
//! The whole address range is reserved at once, so records never move. No descriptor is kept: the file grows by its
//! path. A descendant's journal starts in anonymous memory and gets a file only when there is something to keep.

use core::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use omprun_format::limits::MAX_BYTES;
use omprun_sys::arch::PAGE;
use omprun_sys::containers::Shared;
use omprun_sys::os::file::{self, Descriptor};
use omprun_sys::os::memory::{ANONYMOUS, READ_WRITE, map_at, unmap};
use omprun_sys::os::{self, Errno, signal, syscall};
use omprun_sys::words::{Tally, Words};

use super::names::FileNames;

const FIRST_WORDS: usize = 4096;

pub struct Mapping {
    base: usize,
    reserved_words: usize,
    /// The words that are backed by memory or disk. They stay mapped for good.
    capacity: AtomicUsize,
    is_changing: AtomicBool,
    names: Shared<FileNames>,
}

/// The sole right to change a mapping. Signals are blocked meanwhile, so no handler waits for its own thread.
pub struct Change<'mapping> {
    mapping: &'mapping Mapping,
    _blocked: signal::Blocked,
}

pub enum CannotGrow {
    PastLimit { megabytes: usize },
    Failed(Errno),
}

impl Mapping {
    /// With room for at least `words` before it needs a file.
    pub fn in_memory(words: usize) -> os::Result<Self> {
        let capacity = (FIRST_WORDS + words.min(MAX_BYTES as usize / 8)).next_multiple_of(PAGE / 8);
        // Under a limit on address space, the program needs nearly all of it.
        let reserved_words =
            ((MAX_BYTES.min(os::limit(libc::RLIMIT_AS) / 64) as usize) / PAGE * PAGE / 8).max(capacity);
        // SAFETY: the second mapping replaces a part of the first, which is fresh.
        let base = unsafe {
            let base = map_at(0, reserved_words * 8, libc::PROT_NONE, ANONYMOUS, usize::MAX)?;
            map_at(base, capacity * 8, READ_WRITE, ANONYMOUS | libc::MAP_FIXED, usize::MAX)?
        };
        Ok(Self { base, reserved_words, capacity: capacity.into(), is_changing: false.into(), names: Shared::none() })
    }

    pub fn names(&self) -> Option<&'static FileNames> {
        self.names.get()
    }

    pub fn words(&self) -> Words {
        let capacity = self.capacity.load(Ordering::Acquire);
        // SAFETY: that part of the range stays mapped for good.
        unsafe { core::slice::from_raw_parts(core::ptr::with_exposed_provenance(self.base), capacity) }
    }

    pub fn is_at_limit(&self) -> bool {
        self.words().len() == self.reserved_words
    }

    /// `None` while another thread has it.
    pub fn change(&self) -> Option<Change<'_>> {
        let _blocked = (!self.is_changing.load(Ordering::Relaxed)).then(signal::Blocked::all)?;
        (!self.is_changing.swap(true, Ordering::Acquire)).then(|| Change { mapping: self, _blocked })
    }

    /// Lets go of the parent's file, but keeps the addresses valid for whatever still refers to them. The caller must
    /// be a forked child's only thread, and this must be done only once.
    pub unsafe fn abandon(&self) {
        self.is_changing.store(true, Ordering::Relaxed);
        let bytes = size_of_val(self.words());
        // SAFETY: the range is this mapping's. Records are only in its first `bytes`, and it can never change again.
        unsafe {
            let _ = map_at(self.base, bytes, READ_WRITE, ANONYMOUS | libc::MAP_FIXED, usize::MAX);
            unmap(self.base + bytes, self.reserved_words * 8 - bytes);
        }
    }

    /// Asks the kernel to write the file out, for readers on other hosts.
    pub fn flush(&self) {
        // SAFETY: changes no memory.
        let _ = unsafe { syscall!(SYS_msync, self.base, size_of_val(self.words()), libc::MS_SYNC) };
    }
}

impl Change<'_> {
    /// Moves the words into a file, unless they have one. What other threads write meanwhile would be lost, so this is
    /// done before a second thread is measured.
    pub fn persist(&mut self, create: impl FnOnce() -> os::Result<(&'static FileNames, Descriptor)>) -> os::Result<()> {
        let Mapping { base, reserved_words, ref names, .. } = *self.mapping;
        if names.get().is_some() {
            return Ok(());
        }
        let bytes = size_of_val(self.mapping.words());
        file::check_size(bytes)?;
        let (created, file) = create()?;
        // SAFETY: the range is this mapping's. Its words are only ever used atomically, and stay mapped throughout.
        let mapped = file.write_words(self.mapping.words()).and_then(|()| unsafe {
            // A failed fixed mapping may leave a hole, so see first that this file can be mapped.
            unmap(map_at(0, PAGE, READ_WRITE, libc::MAP_SHARED, file.number())?, PAGE);
            map_at(base, reserved_words * 8, READ_WRITE, libc::MAP_SHARED | libc::MAP_FIXED, file.number())
        });
        mapped.inspect_err(|_| file::remove(created.journal))?;
        // Past the file's end a read raises SIGBUS, and libomp reads whatever /proc/self/maps says that it may.
        // SAFETY: nothing refers to this part of the range yet.
        let _ = unsafe { syscall!(SYS_mprotect, base + bytes, reserved_words * 8 - bytes, libc::PROT_NONE) };
        names.set(Some(created));
        Ok(())
    }

    /// Makes the file longer, by enough to have `needed` words.
    pub fn grow(&mut self, needed: usize) -> Result<(), CannotGrow> {
        let from = self.mapping.words().len();
        let wanted = (needed + from / 2).max(from + FIRST_WORDS).next_multiple_of(PAGE / 8);
        match wanted.min(self.mapping.reserved_words) {
            to if to < needed => Err(CannotGrow::PastLimit { megabytes: to >> 17 }),
            to => self.extend(from, to).map_err(CannotGrow::Failed),
        }
    }

    fn extend(&mut self, from: usize, to: usize) -> os::Result<()> {
        file::resize(self.mapping.names().ok_or(Errno(libc::ENOENT))?.journal, to * 8)?;
        let start = self.mapping.base + from * 8;
        // SAFETY: the range is this mapping's, and the file is now behind it.
        let fresh: Words = unsafe {
            syscall!(SYS_mprotect, start, (to - from) * 8, READ_WRITE)?;
            core::slice::from_raw_parts(core::ptr::with_exposed_provenance(start), to - from)
        };
        for word in fresh.iter().step_by(PAGE / 8) {
            // On a full disk a store of ours would raise SIGBUS, where one by the kernel just fails.
            // SAFETY: the kernel writes this one word, which nobody has been given yet.
            unsafe { syscall!(SYS_rt_sigpending, word.as_ptr(), 8) }.map_err(|_| Errno(libc::ENOSPC))?;
            word.set(0);
        }
        self.mapping.capacity.store(to, Ordering::Release);
        Ok(())
    }
}

impl Drop for Change<'_> {
    fn drop(&mut self) {
        self.mapping.is_changing.store(false, Ordering::Release);
    }
}
