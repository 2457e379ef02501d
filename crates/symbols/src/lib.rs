//! Addresses to functions, lines and inline chains.

mod frame;

pub use frame::{Frame, Outlined, Status};
use std::path::{Path, PathBuf};

/// A module as it was when it was measured.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ModuleId {
    pub path: PathBuf,
    pub build_id: Vec<u8>,
    pub file_size: u64,
    pub modified_ns: u64,
}

/// Extra places for binaries and debug files.
#[derive(Clone, Debug, Default)]
pub struct Search {
    pub folders: Vec<PathBuf>,
}

#[derive(Debug, thiserror::Error)]
#[error("cannot write {}: {source}", path.display())]
pub struct StoreError {
    pub path: PathBuf,
    pub source: std::io::Error,
}

pub struct Module {
    name: String,
    loader: Option<addr2line::Loader>,
}

impl Module {
    pub fn open(id: &ModuleId, _search: &Search) -> Module {
        let name = id.path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        Module { name, loader: addr2line::Loader::new(&id.path).ok() }
    }

    pub fn status(&self) -> Status {
        if self.loader.is_some() { Status::Lines } else { Status::Missing }
    }

    /// The physical function first, then those inlined into it. Never empty.
    pub fn resolve(&self, address: u64) -> Vec<Frame> {
        let mut frames = Vec::new();
        if let Some(mut found) = self.loader.as_ref().and_then(|loader| loader.find_frames(address).ok()) {
            while let Ok(Some(addr2line::Frame { function: Some(function), location, .. })) = found.next() {
                let mut frame = named(&function.raw_name().unwrap_or_default());
                frame.file = location.as_ref().and_then(|at| at.file).map(str::to_owned);
                frame.line = location.and_then(|at| at.line).unwrap_or(0);
                frame.inlined = true;
                frames.insert(0, frame);
            }
        }
        if frames.is_empty() {
            let symbol = self.loader.as_ref().and_then(|loader| loader.find_symbol(address));
            frames.push(named(symbol.unwrap_or(&format!("{}+{address:#x}", self.name))));
        }
        frames[0].inlined = false;
        frames
    }

    /// The outlined body that starts at `entry_address`, with the file and line of its pragma.
    pub fn body(&self, entry_address: u64) -> Frame {
        self.resolve(entry_address).swap_remove(0)
    }

    pub fn calls_import(&self, _call_last_byte: u64) -> Option<bool> {
        None
    }
}

fn named(linkage_name: &str) -> Frame {
    let full_name = addr2line::demangle_auto(linkage_name.into(), None).into_owned();
    let outlined = linkage_name.find("._omp_fn").or(linkage_name.find(".omp_"));
    Frame {
        function: full_name.split('(').next().unwrap_or_default().to_owned(),
        full_name,
        linkage_name: linkage_name.to_owned(),
        outlined: outlined.map(|at| Outlined { parent: (at > 0).then(|| named(&linkage_name[..at]).function) }),
        ..Frame::default()
    }
}

/// Copies the module's files below `into`, and returns the copies' paths.
pub fn store(id: &ModuleId, _search: &Search, into: &Path) -> Result<Vec<PathBuf>, StoreError> {
    let path = into.join(id.path.file_name().unwrap_or_default());
    std::fs::copy(&id.path, &path).map_err(|source| StoreError { path: path.clone(), source })?;
    Ok(vec![path])
}

pub fn is_runtime_symbol(linkage_name: &str) -> bool {
    ["__kmp", "kmp_", "GOMP_", "gomp_", "__ompt", "ompt_"].iter().any(|prefix| linkage_name.starts_with(prefix))
}
