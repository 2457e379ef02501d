//! The bounds of functions, from `.eh_frame`, which stripping leaves in place.

use gimli::{BaseAddresses, CieOrFde, EhFrame, LittleEndian, UnwindSection};
use object::{Object, ObjectSection};
use std::ops::Range;

#[derive(Default)]
pub struct UnwindTable {
    functions: Vec<Range<u64>>,
}

impl UnwindTable {
    /// Keeps the entries before the first damaged one.
    pub fn read(file: &object::File) -> UnwindTable {
        let Some(section) = file.section_by_name(".eh_frame") else { return UnwindTable::default() };
        let eh_frame = EhFrame::new(section.data().unwrap_or_default(), LittleEndian);
        let bases = BaseAddresses::default().set_eh_frame(section.address());
        let mut functions = Vec::new();
        let mut entries = eh_frame.entries(&bases);
        while let Ok(Some(entry)) = entries.next() {
            if let CieOrFde::Fde(partial) = entry
                && let Ok(fde) = partial.parse(EhFrame::cie_from_offset)
            {
                functions.push(fde.initial_address()..fde.end_address());
            }
        }
        functions.sort_unstable_by_key(|function| (function.start, function.end));
        UnwindTable { functions }
    }

    pub fn function(&self, address: u64) -> Option<Range<u64>> {
        let after = self.functions.partition_point(|function| function.start <= address);
        self.functions[..after].last().filter(|function| function.contains(&address)).cloned()
    }
}
