//! The bodies that are passed to the entry points which open a region under OMPT.
//!
//! Flang 22 gives a body no line in the debug information, and the call that of the first statement inside. Only the
//! call's location has the pragma's.

use core::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};

use omprun_format::limits::BODY_ADDRESS_BITS;
use omprun_format::vocabulary::Topic;
use omprun_record::traits;
use omprun_sys::containers::Trie;

use super::location;
use crate::host::Events;

const RECENT: usize = 512;
/// Well within a file's limit on texts.
const MOST_LINES: usize = 20_000;

/// The program's bodies whose lines have been recorded, each mixed with the store that has it.
static KNOWN: [AtomicU64; RECENT] = [const { AtomicU64::new(0) }; RECENT];

/// False for a body of the runtime's own, which forks through its own exports. `location` must be 0 or an `ident_t`'s
/// address.
#[inline(always)]
pub unsafe fn is_the_programs(events: &mut Events, body: u64, location: usize) -> bool {
    let (cell, key) = (&KNOWN[(body >> 4) as usize % RECENT], body ^ store_address(events).rotate_left(32));
    // SAFETY: the caller vouches for the location.
    cell.load(Relaxed) == key
        || unsafe { examine(events, body, location) }.inspect(|()| cell.store(key, Relaxed)).is_some()
}

/// For when a library may have been unloaded.
pub fn forget() {
    KNOWN.iter().filter(|cell| cell.load(Relaxed) != 0).for_each(|cell| cell.store(0, Relaxed));
}

/// A forked child has another store.
#[inline(always)]
fn store_address(events: &Events) -> u64 {
    core::ptr::from_ref(events.store()).addr() as u64
}

#[cold]
#[inline(never)]
unsafe fn examine(events: &mut Events, body: u64, location: usize) -> Option<()> {
    static RECORDED: Trie<()> = Trie::new();
    static LINES: AtomicUsize = AtomicUsize::new(0);
    let code = Some(events.describe(body)).filter(|code| code.traits & traits::RUNTIME == 0)?;
    // SAFETY: the caller vouches for the location, whose module is making a call.
    let line = unsafe { location::text(location) }.rsplit(|&byte| byte == b';').nth(3).filter(|&line| line != b"0");
    if let Some(line) = line.filter(|_| code.object != 0 && code.address >> BODY_ADDRESS_BITS == 0) {
        let index = u64::from(code.object) << BODY_ADDRESS_BITS | code.address;
        RECORDED.get_or_add([store_address(events), index], || {
            let has_room = LINES.fetch_add(1, Relaxed) < MOST_LINES;
            has_room.then(|| events.store().journal.add_text(Topic::BodyLine, index, &[line]));
            Some(())
        });
    }
    Some(())
}
