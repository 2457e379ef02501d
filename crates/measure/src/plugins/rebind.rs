//! Leads a library's imports through us, to the very definitions that the loader has chosen for them or would choose.

use core::sync::atomic::{AtomicUsize, Ordering};

use omprun_format::vocabulary::Loss;

use super::detours;
use crate::adapters::entry_points::EntryPoint;
use crate::adapters::ompt;
use crate::arch::{ADDRESS_RELOCATION, CALL_RELOCATION};
use crate::loader::dynamic::Import;
use crate::loader::layout::Layout;
use crate::loader::scope::{Library, Scope};
use crate::loader::{self, patch};
use crate::process;

/// What is to stand in for a function of the C library's, given its name and its address.
pub type StandIn<'a> = &'a dyn Fn(&[u8], usize) -> Option<usize>;

/// The library must be relocated, and `scope` be where the loader looks first for its symbols.
pub unsafe fn rebind(library: Library, scope: &Scope, stand_in: StandIn) -> Option<()> {
    let ((_, ours), dynamic) = (loader::ours()?, library.dynamic());
    if !detours::has_room() {
        process::get()?.store.lose(Loss::NoRoom, 1);
        return None;
    }
    let headers = library.headers()?;
    let extent = Layout::read(headers)?.range;
    for import in dynamic.imports(|name| ours.definition(name).is_some()) {
        let is_unbound = import.kind == CALL_RELOCATION && extent.contains(&import.bound_to);
        let definition = |library: Library<'_>| library.dynamic().definition_for(import.name, import.wanted_version());
        let definer = match import.kind {
            _ if is_unbound => scope.members().find(|&it| definition(it).is_some()),
            CALL_RELOCATION | ADDRESS_RELOCATION => {
                library.first_in_namespace().and_later().find(|&it| definition(it) == Some(import.bound_to as usize))
            }
            _ => None,
        };
        // We pass calls on to a symbol's default version.
        let definer =
            definer.filter(|&it| it.dynamic() != ours && definition(it) == it.dynamic().definition(import.name));
        let replacement = definer.and_then(|definer| replacement(&import, definer, stand_in));
        if let Some(replacement) = replacement.filter(|_| import.place.is_multiple_of(8)) {
            let entry = core::ptr::with_exposed_provenance_mut(import.place as usize);
            // SAFETY: this is an aligned entry of the GOT, and the replacement does what the definition does. Other
            // threads that could protect the page wait for the lock that a `Library` proves.
            unsafe {
                patch::while_writable(headers, import.place, || {
                    AtomicUsize::from_ptr(entry).store(replacement, Ordering::Release);
                })
            };
        }
    }
    Some(())
}

fn replacement(import: &Import, definer: Library, stand_in: StandIn) -> Option<usize> {
    let dynamic = definer.dynamic();
    if import.name == b"ompt_start_tool" {
        // A runtime's own definition only looks for a tool. Any other is a tool, and wins.
        dynamic.definition(b"__kmpc_fork_call").map(|_| ompt::ompt_start_tool as *const () as usize)
    } else if let Some(entry) = EntryPoint::named(import.name) {
        detours::to(entry.bound_to(definer.path(), dynamic)?)
    } else {
        stand_in(import.name, dynamic.definition(import.name)?)
    }
}
