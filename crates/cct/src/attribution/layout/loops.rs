//! Puts the loops around an address between the functions of its inline chain.

use omprun_symbols::SourceLoop;

use super::{Placer, Slot};
use crate::attribution::modules::Module;
use crate::symbolizer::Symbol;
use crate::{Frame, FrameKind, Location, LoopFacts, Place, Shared};

impl Placer<'_> {
    /// Shows the functions of the chain from position `first` on. A library's functions keep their loops to themselves.
    pub(super) fn chain(
        &mut self,
        mut slot: Slot,
        module: &Module,
        address: u64,
        chain: &[Symbol],
        first: usize,
    ) -> Slot {
        let shows_loops = chain.iter().any(|symbol| module.is_users(symbol));
        let loops = if shows_loops { module.binary.loops(address) } else { Vec::new() };
        for (level, symbol) in (0..).zip(chain).skip(first) {
            let own = Vec::from_iter(loops.iter().filter(|found| found.level == level && !symbol.is_offload));
            // Each frame is at the line of the next.
            let lines = own.iter().map(|found| (found.file.clone().map(Shared::new), found.line));
            let mut lines = lines.chain([(symbol.location.file.clone(), symbol.location.line)]);
            let (file, line) = lines.next().unwrap_or_default();
            slot = self.user_frame(slot, symbol, &Location { file, line, ..symbol.location.clone() });
            for (found, (file, line)) in own.iter().zip(lines) {
                let frame = Shared::new(loop_frame(found, &symbol.location.frame));
                self.loops.entry(frame.clone()).or_default().merge(LoopFacts::of(found));
                slot = self.push(slot, &Location { frame, file, line, inlined: false });
                slot = Slot { user: slot.cursor, loop_copy: Some((slot.cursor, found.arithmetic)), ..slot };
            }
        }
        slot
    }
}

fn loop_frame(found: &SourceLoop, function: &Frame) -> Frame {
    let place =
        Place { function: function.function.clone(), file: found.file.clone().map(Shared::new), line: found.line };
    let (name, address) = match place.has_line() {
        true => (format!("<loop> {place}"), 0),
        false => (format!("<loop> {}+{:#x}", function.module, found.address), found.address),
    };
    let Place { function: holder, file, line } = place;
    Frame { name, kind: FrameKind::Loop, function: holder, module: function.module.clone(), file, line, address }
}
