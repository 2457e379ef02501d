//! A loaded object's dynamic symbols.

use core::ffi::CStr;
use core::marker::PhantomData;

use libc::Elf64_Sym;
use omprun_sys::os::checked;

use super::Link;

const DT_NEEDED: u64 = 1;
const DT_PLTRELSZ: u64 = 2;
const DT_HASH: u64 = 4;
const DT_STRTAB: u64 = 5;
const DT_SYMTAB: u64 = 6;
const DT_RELA: u64 = 7;
const DT_RELASZ: u64 = 8;
const DT_INIT: u64 = 12;
const DT_SONAME: u64 = 14;
const DT_JMPREL: u64 = 23;
const DT_PREINIT_ARRAYSZ: u64 = 33;
const DT_GNU_HASH: u64 = 0x6fff_fef5;
const DT_VERSYM: u64 = 0x6fff_fff0;
const DT_VERDEF: u64 = 0x6fff_fffc;
const DT_VERNEED: u64 = 0x6fff_fffe;
const HIDDEN_VERSION: u16 = 0x8000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Dynamic<'loaded> {
    bias: u64,
    section: u64,
    loaded: PhantomData<&'loaded ()>,
}

/// The loader adds the bias to some entries of a dynamic section and not to others. Either way the table is near it.
fn table_address(entry: u64, bias: u64, section: u64) -> u64 {
    let biased = entry.wrapping_add(bias);
    if biased.abs_diff(section) < entry.abs_diff(section) { biased } else { entry }
}

/// The address of an object's first table, through checked reads.
pub fn lowest_table(link: &Link) -> Option<u64> {
    const MOST_ENTRIES: u64 = 1024;
    // SAFETY: plain numbers.
    let entry = |position: u64| unsafe { checked::value::<[u64; 2]>(link.dynamic.wrapping_add(position * 16)) };
    let entries = (0..MOST_ENTRIES).map_while(entry).take_while(|[tag, _]| *tag != 0);
    let tables = entries.filter(|[tag, _]| [DT_HASH, DT_GNU_HASH, DT_SYMTAB, DT_STRTAB, DT_RELA].contains(tag));
    tables.filter(|[_, entry]| *entry != 0).map(|[_, entry]| table_address(entry, link.bias, link.dynamic)).min()
}

/// A symbol that the loader looks up for an object.
pub struct Import<'object> {
    pub name: &'object [u8],
    /// Where the loader puts the answer, and what is there so far.
    pub place: u64,
    pub bound_to: u64,
    /// The type of the relocation.
    pub kind: u32,
    /// The object has a definition of its own, which another may replace.
    pub is_also_defined: bool,
    symbol: u64,
    importer: &'object Dynamic<'object>,
}

impl<'object> Import<'object> {
    pub fn wanted_version(&self) -> Option<&'object [u8]> {
        self.importer.wanted_version(self.symbol)
    }
}

impl Dynamic<'_> {
    /// The object must stay loaded while this is used. `section` may be 0.
    pub unsafe fn new(bias: u64, section: u64) -> Self {
        Self { bias, section, loaded: PhantomData }
    }

    /// The object must be loaded whenever the result is asked about its symbols. It may be compared at any time.
    pub unsafe fn assume_loaded(self) -> Dynamic<'static> {
        Dynamic { bias: self.bias, section: self.section, loaded: PhantomData }
    }

    pub fn bias(&self) -> u64 {
        self.bias
    }

    fn read<T: Copy>(&self, address: u64) -> T {
        // SAFETY: addresses come from tables that the loader has used, and every `T` here is plain numbers.
        unsafe { core::ptr::with_exposed_provenance::<T>(address as usize).read_unaligned() }
    }

    fn values(&self, tag: u64) -> impl Iterator<Item = u64> {
        let entries =
            (0..).take_while(|_| self.section != 0).map(|position| self.read::<[u64; 2]>(self.section + position * 16));
        entries.take_while(|entry| entry[0] != 0).filter(move |entry| entry[0] == tag).map(|entry| entry[1])
    }

    fn table(&self, tag: u64) -> Option<u64> {
        self.values(tag).next().map(|entry| table_address(entry, self.bias, self.section))
    }

    fn string_in(&self, strings: u64, offset: u64) -> &[u8] {
        // SAFETY: a string table holds C strings.
        unsafe { CStr::from_ptr(core::ptr::with_exposed_provenance((strings + offset) as usize)) }.to_bytes()
    }

    fn string(&self, offset: impl Into<u64>) -> &[u8] {
        self.table(DT_STRTAB).map_or(&[], |strings| self.string_in(strings, offset.into()))
    }

    fn version_number(&self, symbol: u64) -> u16 {
        self.table(DT_VERSYM).map_or(1, |versions| self.read(versions + symbol * 2))
    }

    pub fn soname(&self) -> Option<&[u8]> {
        self.values(DT_SONAME).next().map(|offset| self.string(offset))
    }

    pub fn needed(&self) -> impl Iterator<Item = &[u8]> {
        self.values(DT_NEEDED).map(|offset| self.string(offset))
    }

    /// The address of `_init`.
    pub fn initializer(&self) -> Option<u64> {
        self.table(DT_INIT)
    }

    /// Whether a program has functions that run before its libraries' constructors.
    pub fn has_early_code(&self) -> bool {
        self.values(DT_PREINIT_ARRAYSZ).any(|bytes| bytes > 0)
    }

    /// The address of the symbol's default version.
    pub fn definition(&self, name: &[u8]) -> Option<usize> {
        self.find(name, |symbol| self.version_number(symbol) & HIDDEN_VERSION == 0)
    }

    pub fn has_strong_definition(&self, name: &[u8]) -> bool {
        const STB_GLOBAL: u8 = 1;
        self.find(name, |symbol| self.symbol(symbol).is_some_and(|it| it.st_info >> 4 == STB_GLOBAL)).is_some()
    }

    /// Where the symbol's entry is in the table.
    pub fn symbol_address(&self, name: &[u8]) -> Option<u64> {
        Some(self.table(DT_SYMTAB)? + self.index_of(name, |_| true)? * size_of::<Elf64_Sym>() as u64)
    }

    fn symbol(&self, index: u64) -> Option<Elf64_Sym> {
        self.table(DT_SYMTAB).map(|symbols| self.symbol_in(symbols, index))
    }

    fn symbol_in(&self, symbols: u64, index: u64) -> Elf64_Sym {
        self.read(symbols + index * size_of::<Elf64_Sym>() as u64)
    }

    /// Whether the loader would take this object's symbol for an import that asks for `version`.
    pub fn provides(&self, name: &[u8], version: Option<&[u8]>) -> bool {
        self.definition_for(name, version).is_some()
    }

    /// The address that such an import would get.
    pub fn definition_for(&self, name: &[u8], version: Option<&[u8]>) -> Option<usize> {
        let fits = |symbol| version.is_none() || self.defined_version(symbol).is_none_or(|it| Some(it) == version);
        self.find(name, fits)
    }

    fn find(&self, name: &[u8], accept: impl Fn(u64) -> bool) -> Option<usize> {
        let symbol = self.symbol(self.index_of(name, accept)?)?;
        Some(self.bias.wrapping_add(symbol.st_value) as usize)
    }

    fn index_of(&self, name: &[u8], accept: impl Fn(u64) -> bool) -> Option<u64> {
        let (symbols, strings) = (self.table(DT_SYMTAB)?, self.table(DT_STRTAB)?);
        let check = |index: u64| {
            let symbol = self.symbol_in(symbols, index);
            (symbol.st_shndx != 0 && self.string_in(strings, symbol.st_name.into()) == name && accept(index))
                .then_some(index)
        };
        let word = |address| u64::from(self.read::<u32>(address));
        let Some(table) = self.table(DT_GNU_HASH) else { return (1..word(self.table(DT_HASH)? + 4)).find_map(check) };
        let hash = name.iter().fold(5381u32, |hash, &byte| hash.wrapping_mul(33).wrapping_add(byte.into()));
        let (bucket_count, first_hashed, buckets) = (word(table), word(table + 4), table + 16 + word(table + 8) * 8);
        let first = word(buckets + u64::from(hash).checked_rem(bucket_count)? * 4);
        let is_last = |index| word(buckets + (bucket_count + index - first_hashed) * 4) & 1 != 0;
        let chain =
            core::iter::successors((first != 0).then_some(first), |&index| (!is_last(index)).then_some(index + 1));
        chain.filter_map(check).next()
    }

    /// The entries of a version table, each of which says at `link` how far off the next one is.
    fn chain(&self, first: Option<u64>, link: u64) -> impl Iterator<Item = u64> {
        core::iter::successors(first, move |entry| match self.read::<u32>(entry + link) {
            0 => None,
            distance => Some(entry + u64::from(distance)),
        })
    }

    fn defined_version(&self, symbol: u64) -> Option<&[u8]> {
        let number = Some(self.version_number(symbol) & !HIDDEN_VERSION).filter(|&number| number > 1)?;
        let entry = self.chain(self.table(DT_VERDEF), 16).find(|entry| self.read::<u16>(entry + 4) == number)?;
        Some(self.string(self.read::<u32>(entry + u64::from(self.read::<u32>(entry + 12)))))
    }

    fn wanted_version(&self, symbol: u64) -> Option<&[u8]> {
        let number = self.version_number(symbol) & !HIDDEN_VERSION;
        let versions_of = |file: u64| self.chain(Some(file + u64::from(self.read::<u32>(file + 8))), 12);
        let mut versions = self.chain(self.table(DT_VERNEED), 12).flat_map(versions_of);
        versions
            .find(|entry| self.read::<u16>(entry + 6) == number)
            .map(|entry| self.string(self.read::<u32>(entry + 8)))
    }

    /// The OpenMP routines that the object calls in other objects.
    pub fn openmp_imports(&self) -> impl Iterator<Item = Import<'_>> {
        let is_openmp = |name: &[u8]| [&b"omp_"[..], b"GOMP_", b"__kmpc_"].iter().any(|it| name.starts_with(it));
        self.imports(is_openmp).filter(|import| !import.is_also_defined)
    }

    /// Those whose names pass the test. Each must be a function's.
    pub fn imports(&self, is_wanted: impl Fn(&[u8]) -> bool) -> impl Iterator<Item = Import<'_>> {
        let relocations = |table, size| {
            let span = self.table(table).zip(self.values(size).next());
            span.into_iter().flat_map(|(start, bytes)| (start..start + bytes).step_by(24))
        };
        let tables = self.table(DT_SYMTAB).zip(self.table(DT_STRTAB));
        relocations(DT_JMPREL, DT_PLTRELSZ).chain(relocations(DT_RELA, DT_RELASZ)).filter_map(move |relocation| {
            let (symbols, strings) = tables?;
            let [place, info] = self.read::<[u64; 2]>(relocation);
            let index = Some(info >> 32).filter(|&index| index != 0)?;
            let symbol = self.symbol_in(symbols, index);
            let (name, place) = (self.string_in(strings, symbol.st_name.into()), self.bias.wrapping_add(place));
            is_wanted(name).then(|| Import {
                name,
                place,
                bound_to: self.read(place),
                kind: info as u32,
                is_also_defined: symbol.st_shndx != 0,
                symbol: index,
                importer: self,
            })
        })
    }
}
