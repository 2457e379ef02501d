//! Finds and reads the source files that the debug information names.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use omprun_cct::Measurement;

const MAX_BYTES: u64 = 64 << 20;

pub struct SourceText {
    pub lines: Vec<String>,
    /// The file was changed after the run began, so its lines may have moved.
    pub changed: bool,
}

/// Looks for any ending of the path below the folders, and then at the path itself.
pub fn read(path: &Path, folders: &[PathBuf], measurement: &Measurement) -> Option<SourceText> {
    let parts: Vec<_> = path.iter().collect();
    let endings = || (0..parts.len()).map(|skipped| parts[skipped..].iter().collect::<PathBuf>());
    let elsewhere = folders.iter().flat_map(|folder| endings().filter(|it| it.is_relative()).map(|it| folder.join(it)));
    let (bytes, modified, found_at) = elsewhere.chain([path.to_owned()]).find_map(|path| {
        let metadata = path.metadata().ok().filter(|it| it.is_file() && it.len() <= MAX_BYTES)?;
        Some((std::fs::read(&path).ok()?, metadata.modified().ok()?, path))
    })?;
    let start = measurement.processes.iter().map(|process| process.start_unix_ns).min().unwrap_or(0);
    Some(SourceText {
        lines: String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').lines().map(str::to_owned).collect(),
        // A copy's time says nothing about its content.
        changed: found_at == path && modified > SystemTime::UNIX_EPOCH + Duration::from_nanos(start),
    })
}
