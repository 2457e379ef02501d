//! Functions by address, from `.symtab` and `.dynsym`.

use object::{Object, ObjectSymbol, SymbolKind};
use std::borrow::Cow;
use std::ops::Range;

#[derive(Clone, Copy)]
pub struct Symbol<'a> {
    pub start: u64,
    size: u64,
    is_local: bool,
    name: &'a [u8],
}

impl<'a> Symbol<'a> {
    /// The name without its version (`@@GLIBC_2.14`).
    pub fn name(&self) -> Cow<'a, str> {
        String::from_utf8_lossy(self.name.split(|&byte| byte == b'@').next().unwrap_or_default())
    }

    pub fn range(&self) -> Range<u64> {
        self.start..self.start.saturating_add(self.size)
    }

    pub fn is_unsized(&self) -> bool {
        self.size == 0
    }

    /// Orders the aliases of one address, the name that a programmer would call first.
    fn obscurity(&self) -> impl Ord + use<'a> {
        let name = self.name();
        let underscores = name.bytes().take_while(|&byte| byte == b'_').count();
        (self.is_unsized(), self.is_local, name.starts_with("__GI_"), underscores, name.len(), name)
    }
}

pub struct SymbolTable<'a> {
    /// Sorted by start, with one symbol for each.
    symbols: Vec<Symbol<'a>>,
    /// The highest end among the symbols up to each index. Assembly code has symbols inside other symbols.
    reach: Vec<u64>,
}

impl<'a> SymbolTable<'a> {
    pub fn read(files: &[object::File<'a>]) -> Self {
        let mut symbols: Vec<Symbol> = files
            .iter()
            .flat_map(|file| file.symbols().chain(file.dynamic_symbols()))
            .filter(|symbol| symbol.section_index().is_some())
            .filter(|symbol| {
                symbol.kind() == SymbolKind::Text || (symbol.kind() == SymbolKind::Unknown && symbol.size() > 0)
            })
            .filter_map(|symbol| {
                let name = symbol.name_bytes().ok().filter(|name| name.first().is_some_and(|&byte| byte != b'@'))?;
                Some(Symbol { start: symbol.address(), size: symbol.size(), is_local: symbol.is_local(), name })
            })
            .collect();
        symbols.sort_unstable_by(|a, b| a.start.cmp(&b.start).then_with(|| a.obscurity().cmp(&b.obscurity())));
        symbols.dedup_by_key(|symbol| symbol.start);
        let reach = symbols.iter().scan(0, |reach, symbol| {
            *reach = symbol.start.saturating_add(symbol.size).max(*reach);
            Some(*reach)
        });
        SymbolTable { reach: reach.collect(), symbols }
    }

    pub fn containing(&self, address: u64) -> Option<Symbol<'a>> {
        let after = self.symbols.partition_point(|symbol| symbol.start <= address);
        let candidates = (0..after).rev().take_while(|&index| self.reach[index] > address);
        candidates.map(|index| self.symbols[index]).find(|symbol| address - symbol.start < symbol.size)
    }

    pub fn starting_at(&self, address: u64) -> Option<Symbol<'a>> {
        self.symbols.binary_search_by_key(&address, |symbol| symbol.start).ok().map(|index| self.symbols[index])
    }
}
