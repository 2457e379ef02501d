//! Everything that the DWARF says about the code of one function: its scopes and its rows of the line table.

use super::lines::file_path;
use super::sections::Slice;
use super::units::{self, UnitRef};
use super::{Arenas, DebugInfo};
use crate::locate::Locator;
use crate::names::Language;
use gimli::{AttributeValue, UnitOffset};
use rustc_hash::FxHashMap;
use std::ops::Range;

/// Bounds the chains of references and of scopes in a damaged file.
const MAX_LINKS: usize = 4;
const MAX_NESTING: usize = 256;

#[derive(Default)]
pub struct Layout {
    /// The function itself is first, and a scope comes before those inside it.
    pub scopes: Vec<Scope>,
    /// By address. Of several at one address, the last describes the instruction.
    pub rows: Vec<Row>,
    pub files: Vec<Option<String>>,
    pub language: Language,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Position {
    /// An index into [`Layout::files`].
    pub file: u32,
    pub line: u32,
}

#[derive(Clone, Copy)]
pub struct Row {
    pub address: u64,
    pub position: Position,
    pub is_statement: bool,
}

/// A function, an inlined call or a block.
#[derive(Default)]
pub struct Scope {
    pub parent: Option<usize>,
    pub ranges: Vec<Range<u64>>,
    /// Set for an inlined call.
    pub call: Option<Position>,
    pub variables: Vec<Variable>,
}

#[derive(PartialEq)]
pub struct Variable {
    pub name: String,
    pub line: u32,
}

impl<'a> DebugInfo<'a> {
    /// The layout of the function whose code is `parts`, which are sorted.
    pub fn layout(
        &self,
        entry: u64,
        parts: &[Range<u64>],
        locator: &Locator,
        arenas: &'a Arenas,
    ) -> gimli::Result<Option<Layout>> {
        let Some(code) = self.index.at(entry)? else { return Ok(None) };
        let unit = code.entries(|| self.split_of(code.skeleton(), locator, arenas))?;
        let mut files = Files { unit: code.skeleton(), numbers: FxHashMap::default(), paths: Vec::new() };
        let mut scopes = match code.functions(unit)?.at(entry) {
            Some(function) => self.scopes(unit, function.offset, &mut files)?,
            None => vec![Scope::default()],
        };
        scopes[0].ranges = parts.to_vec();
        let mut rows = Vec::new();
        for part in parts {
            let sequence = code.lines()?.sequence(part.start);
            let before = |address| sequence.partition_point(|row| row.address < address);
            // A function on the same line as the one before it may have no row of its own.
            let is_inherited = sequence.get(before(part.start)).is_none_or(|row| row.address != part.start);
            let own = sequence.get(before(part.start).saturating_sub(is_inherited.into())..before(part.end));
            rows.extend(own.unwrap_or_default().iter().map(|row| Row {
                address: row.address.max(part.start),
                position: files.position(row.file, row.line.into()),
                is_statement: row.is_statement,
            }));
        }
        Ok(Some(Layout { scopes, rows, files: files.paths, language: units::language(unit) }))
    }

    fn scopes(&self, unit: UnitRef<'_, 'a>, function: UnitOffset, files: &mut Files) -> gimli::Result<Vec<Scope>> {
        let mut scopes = vec![Scope::default()];
        // The scope that is open at each depth. What is deeper belongs to a type or to another function.
        let mut open = vec![0];
        let mut entries = unit.entries_at_offset(function)?;
        entries.next_dfs()?;
        while let Some(entry) = entries.next_dfs()?
            && let Ok(depth @ 1..) = usize::try_from(entry.depth())
        {
            open.truncate(depth);
            let Some(&parent) = open.get(depth - 1).filter(|_| depth < MAX_NESTING) else { continue };
            match entry.tag() {
                gimli::DW_TAG_variable => scopes[parent].variables.extend(self.variable(unit, entry.offset())),
                tag @ (gimli::DW_TAG_lexical_block | gimli::DW_TAG_inlined_subroutine) => {
                    let call = (tag == gimli::DW_TAG_inlined_subroutine).then(|| {
                        let file = match entry.attr_value(gimli::DW_AT_call_file) {
                            Some(AttributeValue::FileIndex(file)) => file,
                            _ => u64::MAX,
                        };
                        let line = entry.attr(gimli::DW_AT_call_line).and_then(|line| line.udata_value());
                        files.position(file, line.unwrap_or(0))
                    });
                    let mut scope = Scope { parent: Some(parent), call, ..Scope::default() };
                    let mut ranges = unit.die_ranges(entry)?;
                    while let Some(range) = ranges.next()? {
                        scope.ranges.push(range.begin..range.end);
                    }
                    open.push(scopes.len());
                    scopes.push(scope);
                }
                _ => {}
            }
        }
        Ok(scopes)
    }

    fn variable<'unit>(&'unit self, mut unit: UnitRef<'unit, 'a>, mut offset: UnitOffset) -> Option<Variable> {
        for _ in 0..MAX_LINKS {
            let entry = unit.entry(offset).ok()?;
            if let Some(name) = entry.attr_value(gimli::DW_AT_name) {
                let name: Slice = unit.attr_string(name).ok()?;
                let line = entry.attr(gimli::DW_AT_decl_line).and_then(|line| line.udata_value()?.try_into().ok());
                return Some(Variable { name: name.to_string_lossy().into_owned(), line: line.unwrap_or(0) });
            }
            (unit, offset) = self.units.follow(unit, entry.attr_value(gimli::DW_AT_abstract_origin)?)?;
        }
        None
    }
}

/// Gives each path one number. A line table can have two for it.
struct Files<'unit, 'a> {
    unit: UnitRef<'unit, 'a>,
    numbers: FxHashMap<u64, u32>,
    paths: Vec<Option<String>>,
}

impl Files<'_, '_> {
    fn position(&mut self, file: u64, line: u64) -> Position {
        let file = *self.numbers.entry(file).or_insert_with(|| {
            let path = file_path(self.unit, file);
            let known = self.paths.iter().position(|known| *known == path);
            known.unwrap_or_else(|| {
                self.paths.push(path);
                self.paths.len() - 1
            }) as u32
        });
        Position { file, line: line.try_into().unwrap_or(0) }
    }
}
