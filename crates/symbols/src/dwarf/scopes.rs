//! Which namespace, module, class or function each function of a unit is declared in. DWARF has no links to parents.

use super::units::UnitRef;
use gimli::{DwTag, UnitOffset};

#[derive(Clone, Copy)]
pub struct Scope {
    pub offset: UnitOffset,
    pub tag: DwTag,
    parent: Option<usize>,
}

/// In the order of the file, so a scope's descendants follow it.
pub struct ScopeTree(Vec<Scope>);

impl Scope {
    pub fn is_class(&self) -> bool {
        matches!(self.tag, gimli::DW_TAG_class_type | gimli::DW_TAG_structure_type | gimli::DW_TAG_union_type)
    }

    pub fn is_function(&self) -> bool {
        self.tag == gimli::DW_TAG_subprogram
    }
}

impl ScopeTree {
    pub fn read(unit: UnitRef) -> gimli::Result<ScopeTree> {
        let mut scopes = Vec::new();
        let mut open: Vec<(isize, usize)> = Vec::new();
        let mut entries = unit.entries_raw(None)?;
        while !entries.is_empty() {
            let (depth, offset) = (entries.next_depth(), entries.next_offset());
            let Some(abbreviation) = entries.read_abbreviation()? else { continue };
            entries.skip_attributes(abbreviation.attributes())?;
            while open.pop_if(|(open_depth, _)| *open_depth >= depth).is_some() {}
            let scope = Scope { offset, tag: abbreviation.tag(), parent: open.last().map(|&(_, index)| index) };
            let is_namespace = matches!(scope.tag, gimli::DW_TAG_namespace | gimli::DW_TAG_module);
            if is_namespace || scope.is_class() || scope.is_function() {
                open.push((depth, scopes.len()));
                scopes.push(scope);
            }
        }
        Ok(ScopeTree(scopes))
    }

    pub fn parent(&self, offset: UnitOffset) -> Option<Scope> {
        Some(self.0[self.0[self.index(offset)?].parent?])
    }

    /// The scopes directly inside `parent`, or at the top of the unit.
    pub fn children(&self, parent: Option<UnitOffset>) -> impl Iterator<Item = Scope> {
        let parent = parent.and_then(|offset| self.index(offset));
        let descendants =
            self.0[parent.map_or(0, |index| index + 1)..].iter().take_while(move |scope| scope.parent >= parent);
        descendants.filter(move |scope| scope.parent == parent).copied()
    }

    fn index(&self, offset: UnitOffset) -> Option<usize> {
        self.0.binary_search_by_key(&offset, |scope| scope.offset).ok()
    }
}
