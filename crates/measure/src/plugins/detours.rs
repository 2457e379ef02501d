//! Gives a handler with its data an address, which can stand in a module's GOT.

use core::sync::atomic::{AtomicUsize, Ordering};

use omprun_sys::containers::Trie;

use crate::arch::{DETOURS, detours};

static TABLE: [AtomicUsize; DETOURS] = [const { AtomicUsize::new(0) }; DETOURS];
static USED: AtomicUsize = AtomicUsize::new(0);

detours!(TABLE);

/// Whether there are enough left for all that one runtime defines. Following some of its calls would mislead.
pub fn has_room() -> bool {
    const FOR_ONE_RUNTIME: usize = 256;
    USED.load(Ordering::Relaxed) + FOR_ONE_RUNTIME <= DETOURS
}

/// Code that jumps to the address in the first word of `data`, and passes `data` on to an intercepted function.
pub fn to<T>(data: &'static T) -> Option<usize> {
    static KNOWN: Trie<usize> = Trie::new();
    let data = core::ptr::from_ref(data).expose_provenance();
    let make = || {
        let index = USED.fetch_add(1, Ordering::Relaxed);
        TABLE.get(index)?.store(data, Ordering::Release);
        Some(detour(index))
    };
    KNOWN.get_or_add([data as u64, 0], make).copied()
}
