//! Finds a measurement's files.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{fs, io};

use omprun_format::read;
use omprun_format::{JOURNAL_EXTENSION, PACKED_EXTENSION};
use omprun_symbols::Search;

use crate::{Error, MergedError, Options};

const MERGED_EXTENSION: &str = "merged";

/// A measurement folder or a merged result, or one file of either.
#[derive(Clone, Debug)]
pub struct Folder {
    /// As the user named it.
    pub path: PathBuf,
    /// One for each process, or else a merged result's one.
    pub files: Vec<PathBuf>,
}

impl Folder {
    pub fn open(path: &Path) -> Result<Self, Error> {
        let unreadable = |source| Error::Unreadable { path: path.to_owned(), source };
        if !path.metadata().map_err(unreadable)?.is_dir() {
            return Ok(Self { path: path.to_owned(), files: vec![path.to_owned()] });
        }
        let (merged, all): (BTreeSet<_>, _) =
            measurement_files(path).map_err(unreadable)?.partition(|it| is_merged(it));
        if merged.len() > usize::from(all.is_empty()) {
            return Err(MergedError::Mixed(path.to_owned()).into());
        }
        let is_superseded = |file: &Path| is_journal(file) && all.contains(&file.with_extension(PACKED_EXTENSION));
        let files: Vec<_> = all.iter().filter(|file| !is_superseded(file)).cloned().chain(merged).collect();
        if files.is_empty() {
            if let repeats @ [first, ..] = &numbered_runs(path)[..] {
                return Err(Error::Repeated { path: path.to_owned(), runs: repeats.len(), first: first.clone() });
            }
            return Err(Error::NotAMeasurement { path: path.to_owned(), inside: newest_in(path) });
        }
        Ok(Self { path: path.to_owned(), files })
    }

    /// The newest measurement or folder of repeated runs among the folders in `place`, or else `place` itself.
    pub fn newest(place: &Path) -> Result<PathBuf, Error> {
        match newest_in(place) {
            Some(path) => Ok(path.strip_prefix(".").unwrap_or(&path).to_owned()),
            None => Self::open(place).map(|folder| folder.path).map_err(|_| Error::NoneHere),
        }
    }

    /// A run, or those that `omprun --repeat` put in a folder.
    pub fn repeats_in(path: &Path) -> Vec<PathBuf> {
        match Self::open(path) {
            Err(Error::Repeated { .. }) => numbered_runs(path),
            _ => vec![path.to_owned()],
        }
    }

    /// A run or a folder of repeats, or else the folders in `path` that are such.
    pub fn series_in(path: &Path) -> Vec<PathBuf> {
        let holds_runs = |folder: &Path| matches!(Self::open(folder), Ok(_) | Err(Error::Repeated { .. }));
        let inside = fs::read_dir(path).into_iter().flatten().flatten().map(|entry| entry.path());
        let mut series: Vec<_> = inside.filter(|folder| folder.is_dir() && holds_runs(folder)).collect();
        series.sort();
        if series.is_empty() || holds_runs(path) { vec![path.to_owned()] } else { series }
    }

    /// A run, or the runs in a folder of them. A `run-N` that holds nothing is a run that failed, and is not passed over.
    pub fn runs_in(path: &Path) -> Vec<PathBuf> {
        let is_run = |folder: &PathBuf| {
            let is_numbered = folder.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"run-"));
            folder.is_dir() && (is_numbered || Self::open(folder).is_ok())
        };
        let inside = fs::read_dir(path).into_iter().flatten().flatten().map(|entry| entry.path());
        let mut runs: Vec<_> = inside.filter(is_run).collect();
        runs.sort();
        if runs.is_empty() || Self::open(path).is_ok() { vec![path.to_owned()] } else { runs }
    }

    /// Where stored copies of the measured binaries are kept.
    pub fn symbols(&self) -> PathBuf {
        let folder = if self.path.is_dir() { &self.path } else { self.path.parent().unwrap_or(&self.path) };
        folder.join("symbols")
    }

    /// Whether the file is named as a process's file or a merged result is.
    pub fn could_hold(file: &Path) -> bool {
        file.extension().is_some_and(|ending| ending == PACKED_EXTENSION) || is_journal(file) || is_merged(file)
    }

    pub fn is_merged(&self) -> bool {
        self.files.first().is_some_and(|file| is_merged(file))
    }

    pub fn search(&self, options: &Options) -> Search {
        let stored = Some(self.symbols()).filter(|stored| stored.is_dir());
        let cache = options.cache.iter().map(|cache| cache.folder.clone());
        Search { folders: options.search_path.iter().cloned().chain(stored).chain(cache).collect() }
    }
}

/// Reads a process's file, which its process may just be replacing.
pub(crate) fn read_process(file: &Path, extent: read::Extent) -> Result<Vec<u8>, read::Error> {
    match read::bytes_of(file, extent) {
        Err(read::Error::Io(error)) if error.kind() == io::ErrorKind::NotFound && is_journal(file) => {
            read::bytes_of(&file.with_extension(PACKED_EXTENSION), extent)
        }
        result => result,
    }
}

fn is_merged(file: &Path) -> bool {
    file.extension().is_some_and(|ending| ending == MERGED_EXTENSION)
}

fn is_journal(file: &Path) -> bool {
    file.extension().is_some_and(|ending| ending == JOURNAL_EXTENSION)
}

fn measurement_files(folder: &Path) -> io::Result<impl Iterator<Item = PathBuf> + use<>> {
    // Archives made on a Mac put a `._NAME` beside each file.
    let visible =
        fs::read_dir(folder)?.flatten().filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
    let files = visible.filter(|entry| !entry.file_type().is_ok_and(|kind| kind.is_dir())).map(|entry| entry.path());
    Ok(files.filter(|file| Folder::could_hold(file)))
}

fn is_numbered_run(folder: &Path) -> bool {
    let number = folder.file_name().and_then(|name| name.to_str()?.strip_prefix("run-"));
    number.is_some_and(|number| number.parse::<u32>().is_ok()) && folder.is_dir()
}

fn numbered_runs(path: &Path) -> Vec<PathBuf> {
    let inside = fs::read_dir(path).into_iter().flatten().flatten().map(|entry| entry.path());
    let mut runs: Vec<_> = inside.filter(|folder| is_numbered_run(folder)).collect();
    runs.sort();
    runs
}

/// Goes by a file's time, since storing symbols changes the folder's.
fn newest_in(place: &Path) -> Option<PathBuf> {
    let written = |run: &PathBuf| measurement_files(run).ok()?.find_map(|file| file.metadata().ok()?.modified().ok());
    let dated = fs::read_dir(place).ok()?.flatten().map(|entry| entry.path()).filter_map(|path| {
        let modified = written(&path).or_else(|| numbered_runs(&path).iter().filter_map(written).max())?;
        Some((modified, path))
    });
    dated.max().map(|(_, path)| path)
}
