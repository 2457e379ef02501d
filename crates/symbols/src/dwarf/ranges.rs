//! Ranges of addresses, and which of them describe code that is in the file.

use crate::image::Image;
use object::{Object, ObjectSection, SectionFlags};
use std::ops::Range;

/// Sorted and disjoint.
pub struct RangeMap<T>(Vec<(Range<u64>, T)>);

impl<T> RangeMap<T> {
    pub fn at(&self, address: u64) -> Option<&T> {
        self.entry(address).map(|(_, value)| value)
    }

    /// Whether one range holds all of this one.
    pub fn covers(&self, range: &Range<u64>) -> bool {
        self.entry(range.start).is_some_and(|(known, _)| range.end <= known.end)
    }

    fn entry(&self, address: u64) -> Option<&(Range<u64>, T)> {
        let after = self.0.partition_point(|(range, _)| range.start <= address);
        self.0[..after].last().filter(|(range, _)| range.contains(&address))
    }
}

/// Of ranges with one start, the first counts: every unit that compiled an inline function lists it, and the linker
/// kept the first one's code.
impl<T> FromIterator<(Range<u64>, T)> for RangeMap<T> {
    fn from_iter<Entries: IntoIterator<Item = (Range<u64>, T)>>(entries: Entries) -> Self {
        let mut entries = Vec::from_iter(entries);
        entries.sort_by_key(|(range, _)| range.start);
        let mut taken_until = 0;
        entries.retain_mut(|(range, _)| {
            range.start = range.start.max(taken_until);
            !range.is_empty() && {
                taken_until = range.end;
                true
            }
        });
        Self(entries)
    }
}

/// A file's executable sections, which a separate debug file lists too.
///
/// A linker leaves the debug information of the code that it discards, and moves its ranges to address 0. A long one
/// then overlaps real code, but none begins in it.
pub struct LinkedCode(RangeMap<()>);

impl LinkedCode {
    pub fn of(image: &Image) -> Self {
        let is_code = |section: &object::Section| match section.flags() {
            SectionFlags::Elf { sh_flags, .. } => sh_flags.contains(object::elf::SHF_EXECINSTR),
            _ => false,
        };
        let file = image.elf();
        let sections = file.iter().flat_map(|file| file.sections()).filter(is_code);
        Self(sections.map(|it| (it.address()..it.address().saturating_add(it.size()), ())).collect())
    }

    pub fn has(&self, range: &Range<u64>) -> bool {
        self.0.at(range.start).is_some()
    }
}

pub fn collect(mut ranges: gimli::RangeIter<super::sections::Slice>) -> gimli::Result<Vec<Range<u64>>> {
    std::iter::from_fn(|| ranges.next().transpose()).map(|range| range.map(|it| it.begin..it.end)).collect()
}
