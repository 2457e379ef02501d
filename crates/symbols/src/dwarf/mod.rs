//! Lines, inline chains and declarations. `addr2line` finds the entries for an address; this module describes them.

mod contexts;
mod declaration;
mod lines;
mod scopes;
mod sections;
mod units;

use crate::SourceFrame;
use crate::image::Image;
use crate::locate::Locator;
use crate::names::Language;
use contexts::Contexts;
use declaration::Declaration;
use gimli::UnitOffset;
pub use lines::SourceLine;
use rustc_hash::FxHashMap;
pub use sections::{Arenas, companions};
use sections::{Dwarf, LoadError, SplitUnits};
use std::cell::RefCell;
use std::collections::hash_map::Entry;
use std::sync::Arc;
use units::{UnitKey, UnitRef, Units};

#[derive(Default)]
pub struct Lookup {
    pub physical: Option<Function>,
    /// Where the physical function is: at the address itself, or at the call of the first inlined function.
    pub place: SourceLine,
    /// Outermost first.
    pub inlined: Vec<SourceFrame>,
    pub language: Language,
}

pub struct Function {
    pub declaration: Declaration,
    pub entry: Option<u64>,
}

pub struct DebugInfo<'a> {
    contexts: Contexts<'a>,
    units: Units<'a>,
    split: SplitUnits<'a>,
    declarations: RefCell<FxHashMap<(UnitKey, UnitOffset), Declaration>>,
    opening_lines: RefCell<FxHashMap<UnitKey, lines::OpeningLines>>,
}

impl<'a> DebugInfo<'a> {
    pub fn load(image: &'a Image, locator: &Locator, arenas: &'a Arenas) -> Result<Self, LoadError> {
        let dwarf: Arc<Dwarf> = Arc::new(sections::load(image, locator, arenas)?);
        Ok(DebugInfo {
            contexts: Contexts::new(dwarf.clone()),
            units: Units::new(dwarf),
            split: SplitUnits::default(),
            declarations: RefCell::default(),
            opening_lines: RefCell::default(),
        })
    }

    pub fn lookup(&self, address: u64, locator: &Locator, arenas: &'a Arenas) -> gimli::Result<Lookup> {
        let context = self.contexts.at(address)?;
        for (wanted, supply) in context.preload_units(address) {
            let found = self.split.find(wanted.dwo_id, [wanted.comp_dir, wanted.path], &wanted.parent, locator, arenas);
            supply(found.map(|unit| Arc::new(unit.dwarf)))?;
        }
        let mut frames = context.find_frames(address).skip_all_loads()?;
        let Some(unit) = context.find_dwarf_and_unit(address).skip_all_loads() else {
            return Ok(Lookup::default());
        };
        let mut chain = Vec::new();
        while let Some(frame) = frames.next()? {
            chain.push((frame.dw_die_offset, frame.location.map(SourceLine::from).unwrap_or_default()));
        }
        let (physical, place) = chain.pop().unwrap_or_default();
        let mut lookup = Lookup { place, language: units::language(unit), ..Lookup::default() };
        if let Some(offset) = physical {
            let entry = unit.die_ranges(&unit.entry(offset)?)?.next()?.map(|range| range.begin);
            // A linker moves the functions that it discards to address 0, where a long one overlaps real code.
            if entry == Some(0) {
                return Ok(Lookup::default());
            }
            let declaration = self.declaration(unit, offset)?;
            lookup.physical = (!declaration.frame.function.is_empty()).then_some(Function { declaration, entry });
        }
        for (offset, place) in chain.into_iter().rev() {
            let Some(offset) = offset else { continue };
            let frame = self.declaration(unit, offset)?.frame;
            if !frame.function.is_empty() {
                lookup.inlined.push(SourceFrame { file: place.file, line: place.line, inlined: true, ..frame });
            }
        }
        Ok(lookup)
    }

    /// The first statement that the line table has at exactly this address.
    pub fn opening_line(&self, address: u64) -> gimli::Result<Option<SourceLine>> {
        let Some(unit) = self.contexts.at(address)?.find_dwarf_and_unit(address).skip_all_loads() else {
            return Ok(None);
        };
        let unit = self.units.line_owner(unit);
        let mut tables = self.opening_lines.borrow_mut();
        let table = match tables.entry(units::key(unit)) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(free) => free.insert(lines::OpeningLines::read(unit)?),
        };
        Ok(table.at(unit, address))
    }

    fn declaration(&self, unit: UnitRef<'_, 'a>, offset: UnitOffset) -> gimli::Result<Declaration> {
        // The many inlined copies of a function share the description of their origin.
        let entry = unit.entry(offset)?;
        let offset = match entry.attr_value(gimli::DW_AT_abstract_origin) {
            Some(gimli::AttributeValue::UnitRef(origin)) if entry.tag() == gimli::DW_TAG_inlined_subroutine => origin,
            _ => offset,
        };
        let key = (units::key(unit), offset);
        if let Some(known) = self.declarations.borrow().get(&key) {
            return Ok(known.clone());
        }
        let declaration = Declaration::read(&self.units, unit, offset, 0)?;
        self.declarations.borrow_mut().insert(key, declaration.clone());
        Ok(declaration)
    }
}
