//! Finds source files, and tells them from other files.

use std::fs::Metadata;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use omprun_format::runtime::is_system_file;
use omprun_io::{Readers, read_text, spelled_path};
use omprun_viewer_data::model::SourceStatus;

use super::Text;

const MAX_BYTES: u64 = 64 << 20;
/// Of languages that are compiled, and of what they include. In any letter case.
const ENDINGS: &str = "c h cc hh cp cpp hpp cxx hxx c++ h++ cppm ixx inl ipp tpp tcc txx icc inc def cu cuh hip cl ispc m mm \
                       f for ftn fpp fi fh f77 f90 f95 f03 f08 f18 cuf fypp h90 s asm y l yy ll rs go d zig adb ads pyx pxd pxi";

pub fn is_source(path: &Path) -> bool {
    match path.extension() {
        Some(ending) => ENDINGS.split_whitespace().any(|known| ending.eq_ignore_ascii_case(known)),
        // The C++ library's headers have none.
        None => {
            let folders = Vec::from_iter(path.iter());
            folders.windows(2).any(|pair| pair == ["include", "c++"])
        }
    }
}

pub fn is_users_source(path: &Path) -> bool {
    is_source(path) && !is_system_file(path.as_os_str().as_bytes())
}

pub struct OnDisk {
    real_path: PathBuf,
    metadata: Metadata,
}

impl OnDisk {
    /// A link that is named like a source file must lead to one.
    pub fn find(path: &Path) -> Result<Self, SourceStatus> {
        let real_path = path.canonicalize().map_err(|_| SourceStatus::Missing)?;
        let metadata = real_path.metadata().ok().filter(|it| it.is_file() && it.len() <= MAX_BYTES);
        let metadata = metadata.ok_or(SourceStatus::Missing)?;
        if is_source(&real_path) { Ok(Self { real_path, metadata }) } else { Err(SourceStatus::NotSource) }
    }

    /// An older version that is moved into place keeps its modification time, but not its change time.
    pub fn is_unchanged(&self, built_ns: u64, run_start_ns: u64) -> bool {
        let ns = |seconds: i64, more: i64| i128::from(seconds) * 1_000_000_000 + i128::from(more);
        let file = &self.metadata;
        ns(file.mtime(), file.mtime_nsec()) <= built_ns.min(run_start_ns).into()
            && ns(file.ctime(), file.ctime_nsec()) <= run_start_ns.into()
    }

    pub fn read(&self, path: &str) -> Option<Text> {
        let text = read_text(&self.real_path).ok()?;
        Some(Text { path: path.to_owned(), readers: Readers::of(&self.metadata), text })
    }
}

/// Looks for any ending of the path below the folders. The original itself counts only if it is older than the run.
pub fn below(folders: &[PathBuf], path: &str, run_start_ns: u64) -> Option<Text> {
    let named = spelled_path(path);
    let (parts, original) = (Vec::from_iter(named.iter()), named.canonicalize().ok());
    let endings = || (0..parts.len()).map(|skipped| parts[skipped..].iter().collect::<PathBuf>());
    let paths = folders.iter().flat_map(|folder| endings().filter(|it| it.is_relative()).map(|it| folder.join(it)));
    let is_edited = |found: &OnDisk| {
        let modified = found.metadata.modified().ok().and_then(|time| time.duration_since(std::time::UNIX_EPOCH).ok());
        original.as_ref() == Some(&found.real_path) && modified.is_none_or(|it| it.as_nanos() > run_start_ns.into())
    };
    paths.filter_map(|path| OnDisk::find(&path).ok()).filter(|found| !is_edited(found)).find_map(|it| it.read(path))
}
