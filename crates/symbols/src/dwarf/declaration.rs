//! A function's names and where it is declared.
//!
//! A mangled name is used where the DWARF has one. GCC gives none to functions with internal linkage, lambdas, main
//! programs and contained procedures; their names are qualified by the scopes around them, whether they are inlined
//! or not, so that both forms get the same name.

use super::lines::file_path;
use super::scopes::{Scope, ScopeTree};
use super::sections::Slice;
use super::units::{self, UnitRef, Units};
use crate::SourceFrame;
use crate::names::{self, Language, cpp};
use gimli::{AttributeValue, DwAt, UnitOffset};

type Entry<'a> = gimli::DebuggingInformationEntry<Slice<'a>>;

/// Bounds the chains of references and of scopes, which can be circular in a damaged file.
const MAX_LINKS: usize = 16;
const MAX_NESTING: usize = 32;

#[derive(Clone)]
pub struct Declaration {
    pub frame: SourceFrame,
    language: Language,
    name_source: NameSource,
}

#[derive(Clone, Copy, PartialEq)]
enum NameSource {
    Symbol,
    Scopes,
    /// A bare name, which may lack its scopes (`-gline-tables-only`) or be a library's private alias.
    Doubtful,
}

/// The attributes of a function, gathered along its abstract origin and specification.
struct Attributes<'unit, 'a> {
    name: Option<String>,
    linkage_name: Option<String>,
    file: Option<String>,
    line: Option<u32>,
    language: Language,
    /// The last entry of the chain, which is the one inside the function's scope.
    unit: UnitRef<'unit, 'a>,
    offset: UnitOffset,
}

impl<'unit, 'a> Attributes<'unit, 'a> {
    fn read(units: &'unit Units<'a>, unit: UnitRef<'unit, 'a>, offset: UnitOffset) -> gimli::Result<Self> {
        let language = units::language(unit);
        let mut found = Attributes { name: None, linkage_name: None, file: None, line: None, language, unit, offset };
        for _ in 0..MAX_LINKS {
            let (unit, entry) = (found.unit, found.unit.entry(found.offset)?);
            found.name = found.name.or_else(|| text(unit, &entry, gimli::DW_AT_name));
            for attribute in [gimli::DW_AT_linkage_name, gimli::DW_AT_MIPS_linkage_name] {
                found.linkage_name = found.linkage_name.or_else(|| text(unit, &entry, attribute));
            }
            found.file = found.file.or_else(|| declared_file(units, unit, &entry));
            found.line = found.line.or_else(|| number(&entry, gimli::DW_AT_decl_line));
            let link = entry.attr_value(gimli::DW_AT_abstract_origin).or(entry.attr_value(gimli::DW_AT_specification));
            let Some((next, offset)) = link.and_then(|link| units.follow(unit, link)) else { break };
            // Link-time optimization mixes languages in one unit; the declaration's unit knows better.
            if units::key(next) != units::key(unit) && units::language(next) != Language::Unknown {
                found.language = units::language(next);
            }
            (found.unit, found.offset) = (next, offset);
        }
        found.name = found.name.map(|name| names::as_declared(name, found.language));
        Ok(found)
    }
}

impl Declaration {
    pub fn read<'a>(
        units: &Units<'a>,
        unit: UnitRef<'_, 'a>,
        offset: UnitOffset,
        nesting: usize,
    ) -> gimli::Result<Self> {
        let Attributes { name, linkage_name, mut file, mut line, language, unit, offset } =
            Attributes::read(units, unit, offset)?;
        let symbol = linkage_name.as_deref().or(name.as_deref()).unwrap_or_default();
        let mut frame = names::frame(symbol, language);
        let mut name_source = NameSource::Symbol;
        let is_decoded = names::is_mangled(symbol) && frame.function != symbol;
        // Flang 19 gives the main program its symbol for a name.
        let better_name = name.as_ref().filter(|name| !is_decoded && !names::is_main_program(name));
        if frame.outlined.is_some() {
            if let Some(parent) = parent_of_body(units, unit, offset, symbol, nesting)? {
                names::set_parent(&mut frame, &parent);
            }
        } else if let Some(name) = better_name {
            let tree = if language == Language::Flat { None } else { Some(units.scopes(unit)?) };
            let parent = tree.as_ref().and_then(|tree| tree.parent(offset));
            let scope = scope_name(units, unit, parent, nesting)?;
            frame.function = cpp::join(&scope, &cpp::shorten_unqualified(name));
            frame.full_name = cpp::join(&scope, name);
            // A lambda's operator has no position, but its class has.
            if let Some(class) = parent.filter(|parent| line.is_none() && parent.is_class()) {
                let class = unit.entry(class.offset)?;
                (file, line) = (declared_file(units, unit, &class), number(&class, gimli::DW_AT_decl_line));
            }
            let is_doubtful =
                (parent.is_none() && line.is_none()) || (language == Language::Flat && name.starts_with('_'));
            name_source = if is_doubtful { NameSource::Doubtful } else { NameSource::Scopes };
        }
        (frame.function_file, frame.function_line) = (file, line.unwrap_or(0));
        Ok(Declaration { frame, language, name_source })
    }

    /// The frame of the function's own code, for which the symbol table may know more.
    pub fn physical_frame(self, symbol: Option<&str>) -> SourceFrame {
        let Declaration { frame, language, name_source } = self;
        let Some(symbol) = symbol else { return frame };
        let named = || names::frame(symbol, language);
        if name_source == NameSource::Doubtful {
            SourceFrame { function_file: frame.function_file, function_line: frame.function_line, ..named() }
        } else if name_source == NameSource::Scopes && symbol.starts_with("_Z") {
            SourceFrame { linkage_name: symbol.to_owned(), full_name: named().full_name, ..frame }
        } else if name_source == NameSource::Scopes && language == Language::Fortran {
            SourceFrame { linkage_name: symbol.to_owned(), ..frame }
        } else {
            frame
        }
    }
}

/// The name of the function that holds an outlined body, where the body's own name does not tell it exactly.
fn parent_of_body<'a>(
    units: &Units<'a>,
    unit: UnitRef<'_, 'a>,
    offset: UnitOffset,
    symbol: &str,
    nesting: usize,
) -> gimli::Result<Option<String>> {
    let parent = if names::is_gcc_body(symbol) {
        units.scopes(unit)?.parent(offset).filter(Scope::is_function)
    } else if names::parent_symbol(symbol).is_some_and(names::is_main_program) {
        let is_program = |entry: Entry| {
            let convention = entry.attr_value(gimli::DW_AT_calling_convention);
            entry.has_attr(gimli::DW_AT_main_subprogram)
                || convention == Some(AttributeValue::CallingConvention(gimli::DW_CC_program))
        };
        units
            .scopes(unit)?
            .children(None)
            .find(|scope| scope.offset != offset && unit.entry(scope.offset).is_ok_and(is_program))
    } else {
        None
    };
    Ok(Some(scope_name(units, unit, parent, nesting)?).filter(|name| !name.is_empty()))
}

/// The short, qualified name of a scope; empty for the top of the unit.
fn scope_name<'a>(
    units: &Units<'a>,
    unit: UnitRef<'_, 'a>,
    scope: Option<Scope>,
    nesting: usize,
) -> gimli::Result<String> {
    let Some(scope) = scope.filter(|_| nesting < MAX_NESTING) else { return Ok(String::new()) };
    if scope.is_function() {
        let frame = Declaration::read(units, unit, scope.offset, nesting + 1)?.frame;
        return Ok(frame.outlined.map_or(frame.function, |body| body.parent.unwrap_or_default()));
    }
    let Attributes { name, unit, offset, .. } = Attributes::read(units, unit, scope.offset)?;
    let tree = units.scopes(unit)?;
    let outer = scope_name(units, unit, tree.parent(offset), nesting + 1)?;
    Ok(match name.filter(|name| !name.starts_with("<lambda")) {
        Some(name) => cpp::join(&outer, &cpp::shorten_unqualified(&name)),
        None if scope.is_class() => {
            let lambda = lambda_number(unit, &tree, offset).map(|number| format!("{{lambda#{number}}}"));
            cpp::join(&outer, lambda.as_deref().unwrap_or("{unnamed type}"))
        }
        None => outer,
    })
}

/// Counts the closure types of a scope in source order, from 1.
fn lambda_number(unit: UnitRef, tree: &ScopeTree, class: UnitOffset) -> Option<usize> {
    let closure_position = |class: UnitOffset| {
        let entry = unit.entry(class).ok()?;
        let is_call_operator = |member: Scope| {
            let name = unit.entry(member.offset).ok().and_then(|member| text(unit, &member, gimli::DW_AT_name));
            name.is_some_and(|name| name.starts_with("operator()") || name.contains("<lambda>"))
        };
        let is_unnamed = text(unit, &entry, gimli::DW_AT_name).is_none_or(|name| name.starts_with("<lambda"));
        (is_unnamed && tree.children(Some(class)).any(is_call_operator))
            .then(|| (number(&entry, gimli::DW_AT_decl_line), number(&entry, gimli::DW_AT_decl_column)))
    };
    let position = closure_position(class)?;
    let siblings = tree.children(tree.parent(class).map(|parent| parent.offset)).filter(Scope::is_class);
    Some(1 + siblings.filter_map(|sibling| closure_position(sibling.offset)).filter(|other| *other < position).count())
}

fn declared_file<'a>(units: &Units<'a>, unit: UnitRef<'_, 'a>, entry: &Entry<'a>) -> Option<String> {
    let AttributeValue::FileIndex(index) = entry.attr_value(gimli::DW_AT_decl_file)? else { return None };
    file_path(units.line_owner(unit), index)
}

fn text<'a>(unit: UnitRef<'_, 'a>, entry: &Entry<'a>, attribute: DwAt) -> Option<String> {
    let text = unit.attr_string(entry.attr_value(attribute)?).ok()?;
    (!text.is_empty()).then(|| text.to_string_lossy().into_owned())
}

fn number(entry: &Entry, attribute: DwAt) -> Option<u32> {
    entry.attr(attribute)?.udata_value()?.try_into().ok().filter(|&number| number != 0)
}
