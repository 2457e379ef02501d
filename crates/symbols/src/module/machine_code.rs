//! What `loops` needs to know about a module.

use super::{Module, Reader};
use crate::calls::Callee;
use crate::dwarf::Layout;
use crate::loops::Binary;
use crate::{SourceFrame, SourceLoop};
use omprun_machine::{Instruction, Target};
use std::borrow::Cow;
use std::ops::Range;

impl Module {
    /// The source loops around the instruction that holds this byte, outermost first. The first question about a
    /// function decodes it. Code that cannot be decoded has no loops.
    pub fn loops(&self, address: u64) -> Vec<SourceLoop> {
        self.with(|reader| reader.tables.loops.around(&reader, address))
    }
}

impl Binary for Reader<'_, '_> {
    fn function(&self, address: u64) -> Option<Range<u64>> {
        if self.calls()?.plt_entry(address).is_some() {
            return None;
        }
        let symbol = self.symbols().containing(address);
        symbol.map(|symbol| symbol.range()).or_else(|| self.unwind_table().function(address))
    }

    fn bytes(&self, address: u64) -> &[u8] {
        self.calls().map_or(&[], |calls| calls.bytes(address))
    }

    fn decode(&self, bytes: &[u8], address: u64) -> Option<Instruction> {
        crate::arch::decode(self.calls()?.architecture, bytes, address)
    }

    fn callee(&self, target: Target) -> Option<Callee<'_>> {
        self.calls()?.callee_at(target)
    }

    fn name(&self, address: u64) -> Option<Cow<'_, str>> {
        self.symbols().starting_at(address).map(|symbol| symbol.name())
    }

    fn layout(&self, entry: u64, parts: &[Range<u64>]) -> Option<Layout> {
        self.ask_dwarf(|dwarf| dwarf.layout(entry, parts, &self.files.locator, &self.files.arenas))?
    }

    fn frames(&self, address: u64) -> Vec<SourceFrame> {
        self.resolve(address)
    }
}
