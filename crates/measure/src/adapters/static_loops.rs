//! With a `work` callback, LLVM's runtime prints a warning for a static loop whose location does not say what kind of
//! construct it is. Flang's do not, and neither do old Clang's. The runtime takes them for loops, so we say that for them.

use omprun_sys::containers::{Trie, mix};

use crate::arch::Call;

/// In an `ident_t`'s flags: a loop, `sections` or `distribute`.
pub const ANY_KIND: u32 = 0xe00;
const LOOP: u32 = 0x200;

/// An `ident_t`.
#[derive(Clone, Copy)]
#[repr(C)]
struct Location {
    reserved: u32,
    flags: u32,
    more_reserved: u64,
    text: u64,
}

/// The call's first argument must be null or an `ident_t`.
pub unsafe fn state_the_kind(call: &mut Call) {
    /// The program's own is read-only, and the runtime may keep the pointer.
    static COPIES: Trie<Location> = Trie::new();
    let given = core::ptr::with_exposed_provenance::<Location>(call.arguments[0]);
    // SAFETY: the caller says what it is.
    let Some(given) = (!given.is_null()).then(|| unsafe { given.read_unaligned() }) else { return };
    if given.flags & ANY_KIND == 0 {
        let key = [mix(mix(given.reserved.into(), 1 << 32), given.more_reserved) ^ u64::from(given.flags), given.text];
        if let Some(copy) = COPIES.get_or_add(key, || Some(Location { flags: given.flags | LOOP, ..given })) {
            call.arguments[0] = core::ptr::from_ref(copy).expose_provenance();
        }
    }
}
