//! How a debug file names the file into which `dwz` has moved what it shares with others.

use crate::image::Image;
use crate::locate::path_of;
use gimli::Reader;
use object::{Object, ObjectSection};
use std::path::Path;

pub struct Link<'a> {
    pub path: &'a Path,
    /// The supplement's build id or, in DWARF 5, its checksum.
    pub id: &'a [u8],
}

impl<'a> Link<'a> {
    pub fn of(debug: &'a Image) -> Option<Self> {
        let gnu = debug.elf()?.gnu_debugaltlink().ok().flatten().map(|(name, id)| Self { path: path_of(name), id });
        gnu.or_else(|| Self::standard(debug, false))
    }

    pub fn leads_to(&self, image: &Image) -> bool {
        image.has_build_id(self.id) || Link::standard(image, true).is_some_and(|own| own.id == self.id)
    }

    /// `.debug_sup`, which both files have (DWARF 5, section 7.3.6).
    fn standard(image: &'a Image, is_supplement: bool) -> Option<Self> {
        let bytes = image.elf()?.section_by_name(".debug_sup")?.data().ok()?;
        let mut section =
            gimli::EndianSlice::new(bytes.strip_prefix(&[5, 0, is_supplement.into()])?, gimli::LittleEndian);
        let path = path_of(section.read_null_terminated_slice().ok()?.slice());
        let length = section.read_uleb128().ok()?.try_into().ok()?;
        Some(Self { path, id: section.slice().get(..length).filter(|id| !id.is_empty())? })
    }
}
