//! What an ELF file tells the loader.

use std::ffi::OsStr;
use std::fs::File;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use memmap2::Mmap;
use object::elf::{self, FileHeader64};
use object::read::elf::{Dyn, FileHeader, ProgramHeader, Sym};
use object::{Endianness, Object};

#[cfg(target_arch = "x86_64")]
const NATIVE: object::Architecture = object::Architecture::X86_64;
#[cfg(target_arch = "aarch64")]
const NATIVE: object::Architecture = object::Architecture::Aarch64;

pub fn map(file: &File) -> io::Result<Mmap> {
    // SAFETY: only files that the loader maps too are mapped, and it relies as much on their not changing under it.
    unsafe { Mmap::map(file) }
}

#[derive(Debug)]
pub enum Kind {
    Native(Elf),
    /// With the name of its architecture.
    Foreign(String),
    /// A script, or a file that only the kernel can judge.
    Other,
}

#[derive(Debug)]
pub struct Elf(Mmap);

/// A dynamic symbol.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Symbol<'file> {
    pub name: &'file [u8],
    pub version: Option<&'file [u8]>,
    /// For a versioned import, the library that had it at link time.
    pub library: Option<&'file [u8]>,
    pub is_import: bool,
}

pub fn open(path: &Path) -> io::Result<Kind> {
    let bytes = map(&File::open(path)?)?;
    Ok(match FileHeader64::<Endianness>::parse(&*bytes).ok().and_then(|it| Some(it.e_machine(it.endian().ok()?))) {
        Some(elf::EM_X86_64) if NATIVE == object::Architecture::X86_64 => Kind::Native(Elf(bytes)),
        Some(elf::EM_AARCH64) if NATIVE == object::Architecture::Aarch64 => Kind::Native(Elf(bytes)),
        _ if bytes.starts_with(&elf::ELFMAG) => {
            object::File::parse(&*bytes).map_or(Kind::Other, |file| Kind::Foreign(format!("{:?}", file.architecture())))
        }
        _ => Kind::Other,
    })
}

impl Elf {
    fn header(&self) -> object::Result<(&FileHeader64<Endianness>, Endianness, &[u8])> {
        let header = FileHeader64::parse(&*self.0)?;
        Ok((header, header.endian()?, &self.0))
    }

    pub fn interpreter(&self) -> object::Result<Option<PathBuf>> {
        let (header, endian, bytes) = self.header()?;
        let mut paths = header.program_headers(endian, bytes)?.iter().map(|it| it.interpreter(endian, bytes));
        Ok(paths.find_map(Result::transpose).transpose()?.map(|path| OsStr::from_bytes(path).into()))
    }

    /// Whether it has a name as a library, as the loader has and a static program has not.
    pub fn is_library(&self) -> object::Result<bool> {
        let (header, endian, bytes) = self.header()?;
        let mut tables = header.program_headers(endian, bytes)?.iter().map(|it| it.dynamic(endian, bytes));
        let entries = tables.find_map(Result::transpose).transpose()?.unwrap_or_default();
        Ok(entries.iter().any(|entry| entry.d_tag(endian) == elf::DT_SONAME))
    }

    pub fn needed_libraries(&self) -> object::Result<Vec<&[u8]>> {
        let (header, endian, bytes) = self.header()?;
        let table = header.sections(endian, bytes)?.dynamic_table(endian, bytes)?;
        table.iter().filter(|entry| entry.tag == elf::DT_NEEDED).map(|entry| table.string(entry)).collect()
    }

    pub fn symbols(&self) -> object::Result<Vec<Symbol<'_>>> {
        let (header, endian, bytes) = self.header()?;
        let sections = header.sections(endian, bytes)?;
        let table = sections.symbols(endian, bytes, elf::SHT_DYNSYM)?;
        let versions = sections.versions(endian, bytes)?.unwrap_or_default();
        let symbols = table.enumerate().skip(1).map(|(index, symbol)| {
            let version = versions.version(versions.version_index(endian, index).index())?;
            Ok(Symbol {
                name: table.symbol_name(endian, symbol)?,
                version: version.map(|version| version.name()),
                library: version.and_then(|version| version.file()),
                is_import: symbol.is_undefined(endian),
            })
        });
        symbols.collect()
    }
}
