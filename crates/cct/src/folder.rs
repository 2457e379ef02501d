//! Finds a measurement's files.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{fs, io};

use omprun_format::read::{self, Profile};
use omprun_format::{JOURNAL_EXTENSION, PACKED_EXTENSION};

use crate::Error;

/// A measurement folder, or one file of it.
#[derive(Clone, Debug)]
pub struct Folder {
    /// As the user named it.
    pub path: PathBuf,
    /// One for each process.
    pub files: Vec<PathBuf>,
}

impl Folder {
    pub fn open(path: &Path) -> Result<Self, Error> {
        let unreadable = |source| Error::Unreadable { path: path.to_owned(), source };
        if !path.metadata().map_err(unreadable)?.is_dir() {
            return Ok(Self { path: path.to_owned(), files: vec![path.to_owned()] });
        }
        let all: BTreeSet<_> = measurement_files(path).map_err(unreadable)?.collect();
        let is_superseded = |file: &Path| is_journal(file) && all.contains(&file.with_extension(PACKED_EXTENSION));
        let files: Vec<_> = all.iter().filter(|file| !is_superseded(file)).cloned().collect();
        if files.is_empty() {
            return Err(Error::NotAMeasurement { path: path.to_owned(), inside: newest_in(path) });
        }
        Ok(Self { path: path.to_owned(), files })
    }

    /// The newest measurement among the folders in `place`, or else `place` itself.
    pub fn newest(place: &Path) -> Result<Self, Error> {
        let newest = newest_in(place);
        let folder = Self::open(newest.as_deref().map_or(place, |path| path.strip_prefix(".").unwrap_or(path)));
        folder.map_err(|error| if newest.is_none() { Error::NoneHere } else { error })
    }

    /// Where stored copies of the measured binaries are kept.
    pub fn symbols(&self) -> PathBuf {
        let folder = if self.path.is_dir() { &self.path } else { self.path.parent().unwrap_or(&self.path) };
        folder.join("symbols")
    }
}

/// Reads a process's file, which its process may just be replacing.
pub(crate) fn read_process(file: &Path) -> Result<Profile, read::Error> {
    match read::from_file(file) {
        Err(read::Error::Io(error)) if error.kind() == io::ErrorKind::NotFound && is_journal(file) => {
            read::from_file(&file.with_extension(PACKED_EXTENSION))
        }
        result => result,
    }
}

fn is_journal(file: &Path) -> bool {
    file.extension().is_some_and(|ending| ending == JOURNAL_EXTENSION)
}

fn measurement_files(folder: &Path) -> io::Result<impl Iterator<Item = PathBuf> + use<>> {
    let is_packed = |file: &Path| file.extension().is_some_and(|ending| ending == PACKED_EXTENSION);
    // Archives made on a Mac put a `._NAME` beside each file.
    let visible =
        fs::read_dir(folder)?.flatten().filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
    let files = visible.filter(|entry| !entry.file_type().is_ok_and(|kind| kind.is_dir())).map(|entry| entry.path());
    Ok(files.filter(move |file| is_packed(file) || is_journal(file)))
}

/// Goes by a file's time, since storing symbols changes the folder's.
fn newest_in(place: &Path) -> Option<PathBuf> {
    let dated = fs::read_dir(place).ok()?.flatten().filter_map(|entry| {
        let modified = measurement_files(&entry.path()).ok()?.find_map(|file| file.metadata().ok()?.modified().ok())?;
        Some((modified, entry.path()))
    });
    dated.max().map(|(_, path)| path)
}
