//! Copies a module's files, so that a measurement can be analyzed elsewhere or after a rebuild.

use crate::dwarf::{self, Arenas};
use crate::image::Image;
use crate::locate::{Locator, ModuleId, Part, Search};
use omprun_io::Readers;
use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};
use std::{fs, io};

#[derive(Debug, thiserror::Error)]
#[error("cannot write {}: {source}", path.display())]
pub struct StoreError {
    pub path: PathBuf,
    pub source: io::Error,
}

/// Copies every file that the module resolves from to below `into`, where a [`Search`] of that folder finds it.
/// Returns the copies' paths: none if the module is missing, rebuilt or malformed.
pub fn store(id: &ModuleId, search: &Search, into: &Path) -> Result<Vec<PathBuf>, StoreError> {
    store_for(Readers::All, u64::MAX, id, search, into)
}

/// The copies can be read only by those of `readers` who can read the originals. A file is left out if it would take
/// them past `most_bytes`.
pub(crate) fn store_for(
    readers: Readers,
    mut most_bytes: u64,
    id: &ModuleId,
    search: &Search,
    into: &Path,
) -> Result<Vec<PathBuf>, StoreError> {
    let locator = Locator::new(id, search);
    let arenas = Arenas::default();
    let binary = locator.binary().ok();
    let debug = locator.debug_file(binary.as_ref());
    let is_apart = |debug: &&Image| binary.as_ref().is_none_or(|binary| binary.path != debug.path);
    let mut parts: Vec<(Part, &Image)> = Vec::new();
    parts.extend(binary.iter().map(|image| (Part::Binary, image)));
    parts.extend(debug.iter().filter(is_apart).map(|image| (Part::Debug, image)));
    if let Some(image) = debug.as_ref().or(binary.as_ref()) {
        parts.extend(dwarf::companions(image, &locator, &arenas));
    }
    parts.retain(|(_, image)| {
        most_bytes.checked_sub(image.bytes().len() as u64).map(|left| most_bytes = left).is_some()
    });
    let copy = |(part, image): (Part, &Image)| {
        let path = into.join(id.stored_path(part));
        match copy(image, &path, readers.and(image.readers)) {
            Ok(()) => Ok(path),
            Err(source) => Err(StoreError { path, source }),
        }
    };
    parts.into_iter().map(copy).collect()
}

/// The copy keeps the time at which the file was built, which tells whether a source file has changed since.
fn copy(image: &Image, path: &Path, readers: Readers) -> io::Result<()> {
    // A smaller file is of a stripped twin.
    if path.metadata().is_ok_and(|copy| {
        copy.len() >= image.bytes().len() as u64 && readers.and(Readers::of(&copy)) == Readers::of(&copy)
    }) {
        return Ok(());
    }
    fs::create_dir_all(path.parent().unwrap_or(path))?;
    readers.write(path, image.bytes(), Some(UNIX_EPOCH + Duration::from_nanos(image.modified_ns)))
}
