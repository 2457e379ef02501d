//! Compilation units, reached by reference rather than by address.

use super::scopes::ScopeTree;
use super::sections::{self, Dwarf, Slice};
use crate::names::Language;
use gimli::{AttributeValue, DebugInfoOffset, DwoId, UnitHeader, UnitOffset};
use rustc_hash::FxHashMap;
use std::cell::{OnceCell, RefCell};
use std::sync::Arc;

type Unit<'a> = gimli::Unit<Slice<'a>>;
pub type UnitRef<'unit, 'a> = gimli::UnitRef<'unit, Slice<'a>>;

/// Tells units apart across all of a module's files: where the unit's entries are in memory.
pub type UnitKey = usize;

pub fn key(unit: UnitRef) -> UnitKey {
    unit.header.range_from(unit.header.root_offset()..).map_or(0, |entries| entries.as_ptr().addr())
}

pub fn language(unit: UnitRef) -> Language {
    let root = unit.entry(unit.header.root_offset()).ok();
    let Some(AttributeValue::Language(language)) = root.and_then(|root| root.attr_value(gimli::DW_AT_language)) else {
        return Language::Unknown;
    };
    match language.static_string().and_then(|name| name.strip_prefix("DW_LANG_")) {
        Some("C" | "C89" | "C99" | "C11" | "C17" | "C23" | "Mips_Assembler" | "Assembly") => Language::Flat,
        Some(name) if name.starts_with("Fortran") => Language::Fortran,
        Some(_) => Language::Scoped,
        None => Language::Unknown,
    }
}

type LazyUnit<'a> = (UnitHeader<Slice<'a>>, OnceCell<Option<Unit<'a>>>);

pub struct Units<'a> {
    dwarf: Arc<Dwarf<'a>>,
    own: OnceCell<Vec<LazyUnit<'a>>>,
    supplementary: OnceCell<Vec<LazyUnit<'a>>>,
    skeletons: OnceCell<FxHashMap<DwoId, Unit<'a>>>,
    scopes: RefCell<FxHashMap<UnitKey, Arc<ScopeTree>>>,
}

impl<'a> Units<'a> {
    pub fn new(dwarf: Arc<Dwarf<'a>>) -> Self {
        let (own, supplementary, skeletons, scopes) = Default::default();
        Units { dwarf, own, supplementary, skeletons, scopes }
    }

    /// The entry that an attribute refers to. Link-time optimization and `dwz` make references between units.
    pub fn follow<'unit>(
        &'unit self,
        from: UnitRef<'unit, 'a>,
        reference: AttributeValue<Slice<'a>>,
    ) -> Option<(UnitRef<'unit, 'a>, UnitOffset)> {
        let is_own = std::ptr::eq(from.dwarf, &*self.dwarf);
        match reference {
            AttributeValue::UnitRef(offset) => Some((from, offset)),
            AttributeValue::DebugInfoRef(offset) if is_own => find(&self.dwarf, &self.own, offset),
            AttributeValue::DebugInfoRef(offset) if from.dwo_id.is_some() => {
                Some((from, offset.to_unit_offset(&from.header)?))
            }
            AttributeValue::DebugInfoRef(offset) | AttributeValue::DebugInfoRefSup(offset) => {
                find(self.dwarf.sup()?, &self.supplementary, offset)
            }
            _ => None,
        }
    }

    /// The unit whose line table serves `unit`: for a split unit, its skeleton in the binary.
    pub fn line_owner<'unit>(&'unit self, unit: UnitRef<'unit, 'a>) -> UnitRef<'unit, 'a> {
        let read = || sections::units(&self.dwarf).filter_map(|unit| Some((unit.dwo_id?, unit))).collect();
        let skeleton = unit.dwo_id.and_then(|id| self.skeletons.get_or_init(read).get(&id));
        skeleton.map_or(unit, |skeleton| skeleton.unit_ref(&self.dwarf))
    }

    pub fn scopes(&self, unit: UnitRef) -> gimli::Result<Arc<ScopeTree>> {
        if let Some(tree) = self.scopes.borrow().get(&key(unit)) {
            return Ok(tree.clone());
        }
        let tree = Arc::new(ScopeTree::read(unit)?);
        self.scopes.borrow_mut().insert(key(unit), tree.clone());
        Ok(tree)
    }
}

fn find<'unit, 'a>(
    dwarf: &'unit Dwarf<'a>,
    units: &'unit OnceCell<Vec<LazyUnit<'a>>>,
    offset: DebugInfoOffset,
) -> Option<(UnitRef<'unit, 'a>, UnitOffset)> {
    let units =
        units.get_or_init(|| dwarf.units().map_while(Result::ok).map(|header| (header, OnceCell::new())).collect());
    let after = units.partition_point(|(header, _)| header.offset().0 <= offset.0);
    let (header, unit) = units[..after].last()?;
    let unit = unit.get_or_init(|| dwarf.unit(*header).ok()).as_ref()?;
    Some((unit.unit_ref(dwarf), offset.to_unit_offset(header)?))
}
