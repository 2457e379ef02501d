//! Loads DWARF sections, from whichever files they are spread over.

use crate::image::Image;
use crate::locate::{Locator, Part, path_of};
use gimli::{DwoId, SectionId};
use object::{Object, ObjectSection};
use std::borrow::Cow;
use std::cell::OnceCell;
use std::path::{Path, PathBuf};
use typed_arena::Arena;

pub type Slice<'a> = gimli::EndianSlice<'a, gimli::LittleEndian>;
pub type Dwarf<'a> = gimli::Dwarf<Slice<'a>>;

/// A compressed section that claims to grow more than this is refused. Real ones grow 3 to 20 times.
const MAX_COMPRESSION_RATIO: u64 = 1024;

/// Holds what is opened or decompressed on demand, for as long as the module lives.
#[derive(Default)]
pub struct Arenas {
    images: Arena<Image>,
    buffers: Arena<Vec<u8>>,
}

#[derive(Debug, thiserror::Error)]
pub enum LoadError {
    #[error(transparent)]
    Elf(#[from] object::Error),
    #[error(transparent)]
    Dwarf(#[from] gimli::Error),
    #[error("{0} claims an impossible size")]
    Oversized(&'static str),
}

/// The DWARF in `image`, joined to the supplementary file that it may name.
pub fn load<'a>(image: &'a Image, locator: &Locator, arenas: &'a Arenas) -> Result<Dwarf<'a>, LoadError> {
    let mut dwarf = load_named(image, arenas, |id| Some(id.name()))?;
    if let Some(supplement) = locator.supplement(image) {
        dwarf.set_sup(load_named(arenas.images.alloc(supplement), arenas, |id| Some(id.name()))?);
    }
    dwarf.populate_abbreviations_cache(gimli::AbbreviationsCacheStrategy::Duplicates);
    Ok(dwarf)
}

fn load_named<'a>(
    image: &'a Image,
    arenas: &'a Arenas,
    name: fn(SectionId) -> Option<&'static str>,
) -> Result<Dwarf<'a>, LoadError> {
    let file = image.parse()?;
    Dwarf::load(|id| section(&file, name(id).filter(|_| is_needed(id)), arenas))
}

/// Variables' locations and macros are large, and decompressing them would be wasted.
fn is_needed(id: SectionId) -> bool {
    use SectionId::*;
    !matches!(id, DebugLoc | DebugLocLists | DebugMacinfo | DebugMacro | DebugNames | DebugTypes)
}

fn section<'a>(
    file: &object::File<'a>,
    name: Option<&'static str>,
    arenas: &'a Arenas,
) -> Result<Slice<'a>, LoadError> {
    let mut bytes: &[u8] = &[];
    if let Some(name) = name
        && let Some(section) = file.section_by_name(name)
    {
        let packed = section.compressed_data()?;
        if packed.uncompressed_size / MAX_COMPRESSION_RATIO > packed.data.len() as u64 {
            return Err(LoadError::Oversized(name));
        }
        bytes = match packed.decompress()? {
            Cow::Borrowed(bytes) => bytes,
            Cow::Owned(bytes) => arenas.buffers.alloc(bytes),
        };
    }
    Ok(Slice::new(bytes, gimli::LittleEndian))
}

/// Finds the units that `-gsplit-dwarf` has put in `.dwo` files or in a `.dwp` package.
#[derive(Default)]
pub struct SplitUnits<'a> {
    packages: OnceCell<Vec<(&'a Image, gimli::DwarfPackage<Slice<'a>>)>>,
}

pub struct SplitUnit<'a> {
    pub dwarf: Dwarf<'a>,
    part: Part,
    image: &'a Image,
}

impl<'a> SplitUnits<'a> {
    pub fn find(
        &self,
        id: DwoId,
        path: &Path,
        parent: &Dwarf<'a>,
        locator: &Locator,
        arenas: &'a Arenas,
    ) -> Option<SplitUnit<'a>> {
        let packages =
            self.packages.get_or_init(|| locator.packages().filter_map(|image| package(image, arenas)).collect());
        let packaged = packages.iter().find_map(|(image, package)| {
            Some(SplitUnit { dwarf: package.find_cu(id, parent).ok()??, part: Part::Package, image })
        });
        packaged.or_else(|| {
            locator.split_files(id, path).find_map(|image| {
                let image = arenas.images.alloc(image);
                let mut dwarf = load_named(image, arenas, SectionId::dwo_name).ok()?;
                dwarf.make_dwo(parent);
                let is_same_build = units(&dwarf).any(|unit| unit.dwo_id == Some(id));
                is_same_build.then_some(SplitUnit { dwarf, part: Part::Split(id), image })
            })
        })
    }
}

/// Where the compiler wrote the rest of the unit.
pub fn split_path(skeleton: gimli::UnitRef<Slice>) -> PathBuf {
    let name = skeleton.dwo_name().ok().flatten().and_then(|name| skeleton.attr_string(name).ok());
    [skeleton.comp_dir, name].iter().flatten().map(|piece| path_of(piece.slice())).collect()
}

fn package(image: Image, arenas: &Arenas) -> Option<(&Image, gimli::DwarfPackage<Slice<'_>>)> {
    let image = &*arenas.images.alloc(image);
    let file = image.elf()?;
    let load = |id: SectionId| section(&file, id.dwo_name(), arenas);
    Some((image, gimli::DwarfPackage::load(load, Slice::new(&[], gimli::LittleEndian)).ok()?))
}

pub fn units<'a>(dwarf: &Dwarf<'a>) -> impl Iterator<Item = gimli::Unit<Slice<'a>>> {
    dwarf.units().map_while(Result::ok).filter_map(|header| dwarf.unit(header).ok())
}

/// The other files that the DWARF in `image` needs.
pub fn companions<'a>(image: &'a Image, locator: &Locator, arenas: &'a Arenas) -> Vec<(Part, &'a Image)> {
    let mut found: Vec<(Part, &Image)> = Vec::new();
    found.extend(locator.supplement(image).map(|image| (Part::Supplement, &*arenas.images.alloc(image))));
    let Ok(dwarf) = load(image, locator, arenas) else { return found };
    let split = SplitUnits::default();
    for unit in units(&dwarf) {
        let Some(id) = unit.dwo_id else { continue };
        let path = split_path(unit.unit_ref(&dwarf));
        if let Some(SplitUnit { part, image, .. }) = split.find(id, &path, &dwarf, locator, arenas)
            && !found.iter().any(|(_, known)| std::ptr::eq(*known, image))
        {
            found.push((part, image));
        }
    }
    found
}
