//! Memory for preparing an `exec`. It is mapped for each thread, and used again, since a `vfork` child cannot free it.

use core::cell::Cell;
use core::ffi::c_char;
use core::ptr;

use omprun_sys::os::memory;

use crate::arch::per_thread;

per_thread! {
    /// Its address and size.
    fn exec_room() -> Cell<(usize, usize)>;
}

/// Hands out the calling thread's room for building arguments and environments.
pub struct Room(&'static mut [u8]);

impl Room {
    /// The room of an earlier call on this thread must no longer be in use.
    pub unsafe fn of(bytes: usize) -> Option<Self> {
        let slot = exec_room();
        if slot.get().1 < bytes {
            // SAFETY: the caller says that the room is free.
            unsafe { free() };
            slot.set((memory::map(2 * bytes)?, 2 * bytes));
        }
        // SAFETY: the mapping is this thread's, and the caller says that it is free.
        Some(Self(unsafe { core::slice::from_raw_parts_mut(ptr::with_exposed_provenance_mut(slot.get().0), bytes) }))
    }

    fn take(&mut self, bytes: usize) -> Option<&'static mut [u8]> {
        let (taken, rest) = core::mem::take(&mut self.0).split_at_mut_checked(bytes.next_multiple_of(8))?;
        self.0 = rest;
        Some(taken)
    }

    pub fn string(&mut self, bytes: impl Iterator<Item = u8> + Clone) -> Option<*const c_char> {
        let room = self.take(bytes.clone().count() + 1)?;
        room.iter_mut().zip(bytes.chain([0])).for_each(|(to, from)| *to = from);
        Some(room.as_ptr().cast())
    }

    pub fn array(&mut self, entries: impl Iterator<Item = *const c_char> + Clone) -> Option<*const *const c_char> {
        let room = self.take((entries.clone().count() + 1) * 8)?;
        let bytes = entries.chain([ptr::null()]).flat_map(|entry| entry.expose_provenance().to_ne_bytes());
        room.iter_mut().zip(bytes).for_each(|(to, from)| *to = from);
        Some(room.as_ptr().cast())
    }
}

/// The room must no longer be in use.
pub unsafe fn free() {
    if let (address, bytes @ 1..) = exec_room().take() {
        // SAFETY: the mapping is this thread's, and the caller says that it is free.
        unsafe { memory::unmap(address, bytes) };
    }
}
