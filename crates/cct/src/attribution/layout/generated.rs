//! Code that belongs to no file.

use super::{Placer, Slot};
use crate::marks::MARKS;
use crate::{Frame, FrameKind, Location};

impl Placer<'_> {
    /// What a perf map has named is a function of the module `<generated code>`.
    pub(super) fn generated(&mut self, above: Slot, name: &str) -> Slot {
        let is_mangled = ["_Z", "_R"].iter().any(|prefix| name.starts_with(prefix));
        let name = if is_mangled { &omprun_symbols::frame_of_symbol(name).function } else { name };
        let frame = Frame { module: MARKS.generated.frame.name.clone(), ..Frame::named(FrameKind::Function, name) };
        let slot = self.push(above.in_user_code(), &Location::of(frame));
        Slot { user: slot.cursor, ..slot }
    }
}
