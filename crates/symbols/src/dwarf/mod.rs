//! Lines, inline chains and declarations.

mod declaration;
mod functions;
mod index;
mod layout;
mod lines;
mod ranges;
mod scopes;
mod sections;
mod units;

use crate::SourceFrame;
use crate::image::Image;
use crate::locate::Locator;
use crate::names::Language;
use declaration::Declaration;
use gimli::UnitOffset;
use index::Index;
pub use layout::{Layout, Position};
pub use lines::SourceLine;
use ranges::LinkedCode;
use rustc_hash::FxHashMap;
pub use sections::{Arenas, companions};
use sections::{Dwarf, LoadError, SplitUnits};
use std::cell::{OnceCell, RefCell};
use std::path::{Path, PathBuf};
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
    dwarf: Arc<Dwarf<'a>>,
    index: Index<'a>,
    units: Units<'a>,
    split: SplitUnits<'a>,
    declarations: RefCell<FxHashMap<(UnitKey, UnitOffset), Declaration>>,
    /// The first file that was needed and not found.
    missing: OnceCell<PathBuf>,
}

impl<'a> DebugInfo<'a> {
    pub fn load(image: &'a Image, locator: &Locator, arenas: &'a Arenas) -> Result<Self, LoadError> {
        let dwarf: Arc<Dwarf> = Arc::new(sections::load(image, locator, arenas)?);
        let missing = crate::locate::supplement_path(image).filter(|_| dwarf.sup().is_none());
        Ok(DebugInfo {
            index: Index::new(dwarf.clone(), LinkedCode::of(image)),
            units: Units::new(dwarf.clone()),
            dwarf,
            split: SplitUnits::default(),
            declarations: RefCell::default(),
            missing: missing.map(OnceCell::from).unwrap_or_default(),
        })
    }

    /// A supplement or a `.dwo` that the lookups so far had to do without.
    pub fn missing(&self) -> Option<&Path> {
        self.missing.get().map(PathBuf::as_path)
    }

    pub fn lookup(&self, address: u64, locator: &Locator, arenas: &'a Arenas) -> gimli::Result<Lookup> {
        let Some(code) = self.index.at(address)? else { return Ok(Lookup::default()) };
        let skeleton = code.skeleton();
        let unit = code.entries(|| self.split_of(skeleton, locator, arenas))?;
        let place = code.lines()?.at(address).map(|row| row.place(skeleton)).unwrap_or_default();
        let mut lookup = Lookup { place, language: units::language(unit), ..Lookup::default() };
        let Some(function) = code.functions(unit)?.at(address) else { return Ok(lookup) };
        let (declaration, entry) = (self.declaration(unit, function.offset)?, Some(function.entry));
        lookup.physical = (!declaration.frame.function.is_empty()).then_some(Function { declaration, entry });
        for offset in function.inlined_at(unit, address)?.into_iter().rev() {
            let call = lines::of_call(skeleton, &unit.entry(offset)?);
            let SourceLine { file, line } = std::mem::replace(&mut lookup.place, call);
            let frame = self.declaration(unit, offset)?.frame;
            if !frame.function.is_empty() {
                lookup.inlined.push(SourceFrame { file, line, inlined: true, ..frame });
            }
        }
        lookup.inlined.reverse();
        Ok(lookup)
    }

    /// The first statement that the line table has at exactly this address.
    pub fn opening_line(&self, address: u64) -> gimli::Result<Option<SourceLine>> {
        let Some(code) = self.index.at(address)? else { return Ok(None) };
        Ok(code.lines()?.opening(address).map(|row| row.place(code.skeleton())))
    }

    pub fn split_units_found(&self, locator: &Locator, arenas: &'a Arenas) -> bool {
        let mut skeletons = sections::units(&self.dwarf).filter(|unit| unit.dwo_id.is_some());
        skeletons.all(|unit| self.split_of(unit.unit_ref(&self.dwarf), locator, arenas).is_some())
    }

    fn split_of(&self, skeleton: UnitRef<'_, 'a>, locator: &Locator, arenas: &'a Arenas) -> Option<Dwarf<'a>> {
        let path = sections::split_path(skeleton);
        let found = self.split.find(skeleton.dwo_id?, &path, &self.dwarf, locator, arenas);
        if found.is_none() {
            self.missing.get_or_init(|| path);
        }
        found.map(|unit| unit.dwarf)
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
