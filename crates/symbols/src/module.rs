//! One executable or library: joins what its DWARF, symbol tables and unwind table say about an address.

mod machine_code;
mod sharing;
mod tail_calls;

use crate::calls::{Callee, Calls, Import};
use crate::dwarf::{Arenas, DebugInfo, Lookup};
use crate::image::Image;
use crate::locate::{Locator, ModuleId, Search};
use crate::loops::LoopTable;
use crate::names::{self, Language};
use crate::symbol_table::{Symbol, SymbolTable};
use crate::unwind_table::UnwindTable;
use crate::{SourceFrame, Status, is_runtime_symbol};
use omprun_io::spell_path;
use std::cell::OnceCell;
use std::panic::{AssertUnwindSafe, catch_unwind};

struct Files {
    locator: Locator,
    binary: Result<Image, Status>,
    debug: Option<Image>,
    arenas: Arenas,
}

/// Each table is read when it is first needed.
#[derive(Default)]
struct Tables<'a> {
    symbols: OnceCell<SymbolTable<'a>>,
    unwind: OnceCell<UnwindTable>,
    calls: OnceCell<Option<Calls<'a>>>,
    dwarf: OnceCell<Option<DebugInfo<'a>>>,
    loops: LoopTable,
    /// The first thing found wrong with the DWARF.
    damage: OnceCell<String>,
}

self_cell::self_cell! {
    struct Contents {
        owner: Files,
        #[not_covariant]
        dependent: Tables,
    }
}

/// Addresses are the file's virtual addresses: run-time addresses less the load bias. For a caller's frame, give the
/// return address less one.
pub struct Module(Contents);

impl Module {
    /// Finds the module's files. Whatever is wrong with them shows in [`status`](Self::status), and lookups then
    /// give addresses in place of names.
    pub fn open(id: &ModuleId, search: &Search) -> Module {
        let locator = Locator::new(id, search);
        let binary = locator.binary();
        let debug = locator.debug_file(binary.as_ref().ok());
        let files = Files { locator, binary, debug, arenas: Arenas::default() };
        Module(Contents::new(files, |_| Tables::default()))
    }

    /// Damage and gaps in the debug information are noticed by the lookups that meet them, so ask after those.
    pub fn status(&self) -> Status {
        self.with(|reader| reader.status())
    }

    /// The status without a lookup, but with a search for every supplement and `.dwo`.
    pub fn status_of_all_files(&self) -> Status {
        self.with(|reader| {
            let Files { locator, arenas, .. } = reader.files;
            reader.ask_dwarf(|dwarf| Ok(dwarf.split_units_found(locator, arenas)));
            reader.status()
        })
    }

    /// The physical function first, then those inlined into it. Never empty.
    pub fn resolve(&self, address: u64) -> Vec<SourceFrame> {
        self.with(|reader| reader.resolve(address))
    }

    /// The outlined OpenMP body that starts at `entry_address`, with the file and line of its pragma.
    pub fn body(&self, entry_address: u64) -> SourceFrame {
        let mut frame = self.resolve(entry_address).swap_remove(0);
        if frame.function_line != 0 {
            frame.file.clone_from(&frame.function_file);
            frame.line = frame.function_line;
        }
        frame
    }

    /// Whether the call that ends at this byte goes straight to the OpenMP runtime, linked statically or not. If the
    /// runtime was entered by a call that does not, the function called has left by a tail call.
    pub fn calls_runtime(&self, call_last_byte: u64) -> Option<bool> {
        self.with(|reader| match reader.calls()?.callee(call_last_byte)? {
            Callee::Import(Import::Named(name)) => Some(is_runtime_symbol(name)),
            Callee::Import(_) => None,
            Callee::Local { address } => {
                Some(reader.symbols().starting_at(address).is_some_and(|symbol| is_runtime_symbol(&symbol.name())))
            }
            Callee::Pointer => Some(false),
        })
    }

    fn with<T>(&self, read: impl for<'a> FnOnce(Reader<'a, '_>) -> T) -> T {
        self.0.with_dependent(|files, tables| read(Reader { files, tables }))
    }
}

#[derive(Clone, Copy)]
struct Reader<'a, 'tables> {
    files: &'a Files,
    tables: &'tables Tables<'a>,
}

impl<'a, 'tables> Reader<'a, 'tables> {
    fn status(self) -> Status {
        let has_symbols = || self.images().any(Image::has_symbols);
        let lacks_part = self.tables.dwarf.get().and_then(|dwarf| dwarf.as_ref()?.missing());
        match (self.tables.damage.get(), lacks_part, &self.files.binary) {
            (Some(damage), ..) => Status::Malformed(format!("damaged debug information: {damage}")),
            (_, Some(path), _) => Status::PartMissing(spell_path(path)),
            _ if self.images().any(Image::has_dwarf) => Status::Lines,
            (.., Ok(binary)) => match binary.debug_link().filter(|_| self.images().all(|it| it.path == binary.path)) {
                Some((name, _)) => Status::DebugFileMissing { name: spell_path(name), has_symbols: has_symbols() },
                None if has_symbols() => Status::SymbolsOnly,
                None => Status::Stripped,
            },
            _ if has_symbols() => Status::SymbolsOnly,
            (.., Err(status)) => status.clone(),
        }
    }

    fn resolve(self, address: u64) -> Vec<SourceFrame> {
        if let Some(import) = self.calls().and_then(|calls| calls.plt_entry(address)) {
            return vec![self.plt_frame(import)];
        }
        let lookup = self.ask_dwarf(|dwarf| dwarf.lookup(address, &self.files.locator, &self.files.arenas));
        let Lookup { physical, place, inlined, language } = lookup.unwrap_or_default();
        // The symbol at the entry names the whole function; that of its cold part has no public alias.
        let entry = physical.as_ref().and_then(|function| function.entry);
        let symbol = self.symbol(entry.unwrap_or(address));
        let entry = entry.or(symbol.map(|symbol| symbol.start));
        let symbol_name = symbol.map(|symbol| symbol.name());
        let mut frame = match (physical, symbol_name) {
            (Some(function), symbol_name) => function.declaration.physical_frame(symbol_name.as_deref()),
            (None, Some(symbol_name)) => names::frame(&symbol_name, language),
            (None, None) => nameless(format!("{}+{:#x}", self.file_name(), self.function_start(address))),
        };
        (frame.file, frame.line) = (place.file, place.line);
        // GCC gives a body no declaration, but opens it with a line-table row for the pragma.
        if names::is_gcc_body(&frame.linkage_name)
            && let Some(pragma) = entry.and_then(|entry| self.ask_dwarf(|dwarf| dwarf.opening_line(entry))?)
        {
            (frame.function_file, frame.function_line) = (pragma.file, pragma.line);
        }
        let mut chain: Vec<SourceFrame> = [frame].into_iter().chain(inlined).collect();
        chain.dedup_by(rejoin);
        chain
    }

    /// A symbol without a size reaches as far as the unwind entry that starts with it.
    fn symbol(self, address: u64) -> Option<Symbol<'a>> {
        let symbols = self.symbols();
        symbols
            .containing(address)
            .or_else(|| symbols.starting_at(self.function_start(address)).filter(Symbol::is_unsized))
    }

    fn function_start(self, address: u64) -> u64 {
        self.unwind_table().function(address).map_or(address, |function| function.start)
    }

    fn unwind_table(self) -> &'tables UnwindTable {
        let read = || self.binary().map(|binary| UnwindTable::read(&binary)).unwrap_or_default();
        self.tables.unwind.get_or_init(read)
    }

    fn plt_frame(self, import: Import) -> SourceFrame {
        let target = match import {
            Import::Named(name) => Some(name.into()),
            Import::Selected { resolver } => self.symbols().starting_at(resolver).map(|symbol| symbol.name()),
            Import::Unknown => None,
        };
        let Some(target) = target else { return nameless(format!("{}@plt", self.file_name())) };
        let mut frame = names::frame(&target, Language::Unknown);
        for name in [&mut frame.function, &mut frame.full_name, &mut frame.linkage_name] {
            name.push_str("@plt");
        }
        frame
    }

    fn ask_dwarf<T>(self, ask: impl FnOnce(&DebugInfo<'a>) -> gimli::Result<T>) -> Option<T> {
        let Files { locator, arenas, .. } = self.files;
        let load = || {
            let image = self.images().find(|image| image.has_dwarf())?;
            self.noting_damage(|| DebugInfo::load(image, locator, arenas))
        };
        let dwarf = self.tables.dwarf.get_or_init(load).as_ref()?;
        self.noting_damage(|| ask(dwarf))
    }

    /// A panic in a parser costs one module its lines, not the user the whole report.
    fn noting_damage<T, E: ToString>(self, read: impl FnOnce() -> Result<T, E>) -> Option<T> {
        let damage = match catch_unwind(AssertUnwindSafe(read)) {
            Ok(Ok(value)) => return Some(value),
            Ok(Err(error)) => error.to_string(),
            Err(_) => "the parser failed".to_owned(),
        };
        self.tables.damage.get_or_init(|| damage);
        None
    }

    fn symbols(self) -> &'tables SymbolTable<'a> {
        let read = || SymbolTable::read(&self.images().filter_map(Image::elf).collect::<Vec<_>>());
        self.tables.symbols.get_or_init(read)
    }

    fn calls(self) -> Option<&'tables Calls<'a>> {
        self.tables.calls.get_or_init(|| Some(Calls::read(&self.binary()?))).as_ref()
    }

    fn binary(self) -> Option<object::File<'a>> {
        self.files.binary.as_ref().ok()?.elf()
    }

    fn images(self) -> impl Iterator<Item = &'a Image> {
        self.files.debug.iter().chain(&self.files.binary)
    }

    fn file_name(self) -> String {
        let path = &self.files.locator.id.path;
        path.file_name().unwrap_or(path.as_os_str()).to_string_lossy().into_owned()
    }
}

/// GCC splits a function to inline its first test, and may inline the rest back. That shows as a call to itself from
/// the line of its declaration, and is no recursion.
fn rejoin(inner: &mut SourceFrame, outer: &mut SourceFrame) -> bool {
    let is_split = outer.line != 0
        && (outer.line, outer.function_line) == (inner.function_line, inner.function_line)
        && outer.function == inner.function;
    if is_split {
        (outer.file, outer.line) = (inner.file.take(), inner.line);
    }
    is_split
}

fn nameless(label: String) -> SourceFrame {
    SourceFrame { function: label.clone(), full_name: label, ..SourceFrame::default() }
}
