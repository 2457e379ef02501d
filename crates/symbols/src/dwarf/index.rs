//! Finds the unit for an address. A unit is parsed when it is first needed: the C library alone has thousands.

use super::functions::Functions;
use super::lines::LineTable;
use super::ranges::{self, LinkedCode, RangeMap};
use super::sections::{Dwarf, Slice};
use super::units::UnitRef;
use gimli::{DebugInfoOffset, UnitType};
use rustc_hash::FxHashSet;
use std::cell::OnceCell;
use std::ops::Range;
use std::sync::Arc;

type Unit<'a> = gimli::Unit<Slice<'a>>;
pub type Lazy<T> = OnceCell<gimli::Result<T>>;

pub fn force<T>(cell: &Lazy<T>, read: impl FnOnce() -> gimli::Result<T>) -> gimli::Result<&T> {
    cell.get_or_init(read).as_ref().map_err(|error| *error)
}

pub struct Index<'a> {
    dwarf: Arc<Dwarf<'a>>,
    code: Arc<LinkedCode>,
    /// The units in `.debug_aranges`, which Clang does not write.
    listed: Table<'a>,
    others: Lazy<Table<'a>>,
}

struct Table<'a> {
    /// Positions in `units`.
    ranges: RangeMap<usize>,
    units: Vec<(DebugInfoOffset, Lazy<Box<CodeUnit<'a>>>)>,
}

impl<'a> Index<'a> {
    pub fn new(dwarf: Arc<Dwarf<'a>>, code: LinkedCode) -> Self {
        let (mut ranges, mut units) = (Vec::new(), Vec::new());
        for header in dwarf.debug_aranges.headers().map_while(Result::ok) {
            let entries = header.entries().filter_map(Result::ok).map(|entry| entry.range());
            ranges.extend(entries.map(|it| it.begin..it.end).filter(|it| code.has(it)).map(|it| (it, units.len())));
            units.push((header.debug_info_offset(), Lazy::new()));
        }
        let listed = Table { ranges: ranges.into_iter().collect(), units };
        Index { dwarf, code: Arc::new(code), listed, others: Lazy::new() }
    }

    pub fn at(&self, address: u64) -> gimli::Result<Option<&CodeUnit<'a>>> {
        let table = match self.listed.ranges.at(address) {
            Some(_) => &self.listed,
            None => force(&self.others, || self.read_others())?,
        };
        let Some(&position) = table.ranges.at(address) else { return Ok(None) };
        let (offset, unit) = &table.units[position];
        Ok(Some(force(unit, || self.read(*offset).map(Box::new))?))
    }

    fn read(&self, offset: DebugInfoOffset) -> gimli::Result<CodeUnit<'a>> {
        let unit = self.dwarf.unit(self.dwarf.unit_header(offset)?)?;
        let (dwarf, code) = (self.dwarf.clone(), self.code.clone());
        Ok(CodeUnit { dwarf, code, unit, split: Lazy::new(), lines: Lazy::new(), functions: Lazy::new() })
    }

    fn read_others(&self) -> gimli::Result<Table<'a>> {
        let listed: FxHashSet<_> = self.listed.units.iter().map(|(offset, _)| *offset).collect();
        let (mut ranges, mut units) = (Vec::new(), Vec::new());
        for header in self.dwarf.units() {
            let header = header?;
            let has_code = matches!(header.type_(), UnitType::Compilation | UnitType::Skeleton(_));
            let Some(offset) = header.debug_info_offset().filter(|it| has_code && !listed.contains(it)) else {
                continue;
            };
            // One unit that cannot be read does not spoil the others.
            let Ok(linked) = self.read(offset).and_then(|unit| unit.linked_ranges()) else { continue };
            ranges.extend(linked.into_iter().map(|range| (range, units.len())));
            units.push((offset, Lazy::new()));
        }
        Ok(Table { ranges: ranges.into_iter().collect(), units })
    }
}

/// A compilation unit that has code in the module.
pub struct CodeUnit<'a> {
    dwarf: Arc<Dwarf<'a>>,
    code: Arc<LinkedCode>,
    unit: Unit<'a>,
    split: Lazy<Option<(Dwarf<'a>, Unit<'a>)>>,
    lines: Lazy<LineTable>,
    functions: Lazy<Functions>,
}

impl<'a> CodeUnit<'a> {
    /// The unit in the module's own file, which has the line table. With `-gsplit-dwarf` it has little else.
    pub fn skeleton(&self) -> UnitRef<'_, 'a> {
        self.unit.unit_ref(&self.dwarf)
    }

    /// The unit that has the functions, or the skeleton if `find_split` finds no file for it.
    pub fn entries(&self, find_split: impl FnOnce() -> Option<Dwarf<'a>>) -> gimli::Result<UnitRef<'_, 'a>> {
        let split = force(&self.split, || {
            let Some(dwarf) = self.unit.dwo_id.and_then(|_| find_split()) else { return Ok(None) };
            let Some(header) = dwarf.units().next()? else { return Ok(None) };
            let mut unit = dwarf.unit(header)?;
            unit.copy_relocated_attributes(&self.unit);
            Ok(Some((dwarf, unit)))
        })?;
        Ok(split.as_ref().map_or(self.skeleton(), |(dwarf, unit)| unit.unit_ref(dwarf)))
    }

    pub fn lines(&self) -> gimli::Result<&LineTable> {
        force(&self.lines, || LineTable::read(self.skeleton(), &self.code))
    }

    /// `entries` is what [`Self::entries`] gives.
    pub fn functions(&self, entries: UnitRef) -> gimli::Result<&Functions> {
        force(&self.functions, || {
            Functions::read(entries, &self.linked_ranges()?.into_iter().map(|it| (it, ())).collect())
        })
    }

    fn linked_ranges(&self) -> gimli::Result<Vec<Range<u64>>> {
        let mut ranges = ranges::collect(self.skeleton().unit_ranges()?)?;
        if ranges.is_empty() {
            return Ok(self.lines()?.ranges().collect());
        }
        ranges.retain(|range| self.code.has(range));
        Ok(ranges)
    }
}
