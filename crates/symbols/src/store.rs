//! Copies a module's files, so that a measurement can be analyzed elsewhere or after a rebuild.

use crate::dwarf::{self, Arenas};
use crate::image::Image;
use crate::locate::{Locator, ModuleId, Part, Search};
use std::path::{Path, PathBuf};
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
    let locator = Locator::new(id, search);
    let arenas = Arenas::default();
    let binary = locator.binary().ok();
    let debug = locator.debug_file(binary.as_ref());
    let mut parts: Vec<(Part, &Image)> = Vec::new();
    parts.extend(binary.iter().map(|image| (Part::Binary, image)));
    parts.extend(debug.iter().map(|image| (Part::Debug, image)));
    if let Some(image) = debug.as_ref().or(binary.as_ref()) {
        parts.extend(dwarf::companions(image, &locator, &arenas));
    }
    let copy = |(part, image): (Part, &Image)| {
        let path = into.join(id.stored_path(part));
        match replace(&path, image.bytes()) {
            Ok(()) => Ok(path),
            Err(source) => Err(StoreError { path, source }),
        }
    };
    parts.into_iter().map(copy).collect()
}

/// Writes and then renames, because a reader may have the old file mapped.
fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    use std::io::Write;
    use std::os::unix::fs::PermissionsExt;

    let folder = path.parent().unwrap_or(path);
    fs::create_dir_all(folder)?;
    let mut file = tempfile::Builder::new().permissions(fs::Permissions::from_mode(0o666)).tempfile_in(folder)?;
    file.write_all(bytes)?;
    file.persist(path)?;
    Ok(())
}
