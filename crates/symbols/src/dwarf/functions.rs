//! A unit's functions by address, and the calls that were inlined into each.

use super::index::{Lazy, force};
use super::ranges::{self, RangeMap};
use super::units::UnitRef;
use gimli::{Abbreviation, UnitOffset};
use std::ops::Range;

pub struct Functions {
    /// Positions in `all`.
    ranges: RangeMap<usize>,
    all: Vec<Subprogram>,
}

pub struct Subprogram {
    pub offset: UnitOffset,
    pub entry: u64,
    /// By depth.
    inlined: Lazy<Vec<RangeMap<UnitOffset>>>,
}

impl Functions {
    /// Leaves out those that are not within the unit's `linked` ranges. Their own addresses cannot tell: gold moves a
    /// discarded function to its offset in its section.
    pub fn read(unit: UnitRef, linked: &RangeMap<()>) -> gimli::Result<Self> {
        let (mut ranges, mut all) = (Vec::new(), Vec::new());
        let mut entries = unit.entries_raw(None)?;
        while !entries.is_empty() {
            let offset = entries.next_offset();
            let Some(abbreviation) = entries.read_abbreviation()? else { continue };
            entries.skip_attributes(abbreviation.attributes())?;
            if abbreviation.tag() == gimli::DW_TAG_subprogram {
                let own = ranges_of(unit, offset, abbreviation)?;
                let Some(entry) = own.first().filter(|first| linked.covers(first)) else { continue };
                all.push(Subprogram { offset, entry: entry.start, inlined: Lazy::new() });
                ranges.extend(own.into_iter().filter(|it| linked.covers(it)).map(|it| (it, all.len() - 1)));
            }
        }
        Ok(Self { ranges: ranges.into_iter().collect(), all })
    }

    pub fn at(&self, address: u64) -> Option<&Subprogram> {
        self.ranges.at(address).map(|&position| &self.all[position])
    }
}

impl Subprogram {
    /// The entries of the inlined calls that hold the address, outermost first.
    pub fn inlined_at(&self, unit: UnitRef, address: u64) -> gimli::Result<Vec<UnitOffset>> {
        let depths = force(&self.inlined, || self.read_inlined(unit))?;
        Ok(depths.iter().map_while(|calls| calls.at(address).copied()).collect())
    }

    fn read_inlined(&self, unit: UnitRef) -> gimli::Result<Vec<RangeMap<UnitOffset>>> {
        let mut depths: Vec<Vec<_>> = Vec::new();
        // The depths in the tree of the calls around the entry, and of a nested function that is being passed over.
        let (mut open, mut nested) = (Vec::new(), None);
        let mut entries = unit.entries_raw(Some(self.offset))?;
        while !entries.is_empty() && (entries.next_depth() > 0 || entries.next_offset() == self.offset) {
            let (depth, offset) = (entries.next_depth(), entries.next_offset());
            let Some(abbreviation) = entries.read_abbreviation()? else { continue };
            entries.skip_attributes(abbreviation.attributes())?;
            while open.pop_if(|outer| *outer >= depth).is_some() {}
            nested = nested.filter(|function| *function < depth);
            match abbreviation.tag() {
                _ if nested.is_some() || depth == 0 => {}
                gimli::DW_TAG_subprogram => nested = Some(depth),
                gimli::DW_TAG_inlined_subroutine => {
                    depths.resize_with(depths.len().max(open.len() + 1), Vec::new);
                    depths[open.len()]
                        .extend(ranges_of(unit, offset, abbreviation)?.into_iter().map(|it| (it, offset)));
                    open.push(depth);
                }
                _ => {}
            }
        }
        Ok(depths.into_iter().map(RangeMap::from_iter).collect())
    }
}

fn ranges_of(unit: UnitRef, offset: UnitOffset, abbreviation: &Abbreviation) -> gimli::Result<Vec<Range<u64>>> {
    let has_code =
        abbreviation.attributes().iter().any(|it| matches!(it.name(), gimli::DW_AT_low_pc | gimli::DW_AT_ranges));
    if has_code { ranges::collect(unit.die_ranges(&unit.entry(offset)?)?) } else { Ok(Vec::new()) }
}
