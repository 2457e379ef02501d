//! The source text that a run carries with it. This is a released format, in which fields may only be added.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::{Result, anyhow};
use omprun_cct::Folder;
use omprun_io::{Readers, read_text};
use omprun_viewer_data::model::{Excerpt, SourceStatus};
use serde::{Deserialize, Serialize};

use super::{Sources, explain, on_disk};
use crate::terminal::note;

const FILE_NAME: &str = "sources.json";
const VERSION: u32 = 1;
const MAX_BYTES: u64 = 256 << 20;

#[derive(Serialize, Deserialize)]
struct Document {
    version: u32,
    /// By path.
    files: BTreeMap<String, Excerpt>,
}

pub struct Carried {
    pub files: BTreeMap<String, Excerpt>,
    pub readers: Readers,
}

impl Carried {
    pub fn read(folder: &Folder) -> Option<Self> {
        let path = folder.symbols().join(FILE_NAME);
        let metadata = path.symlink_metadata().ok()?;
        let json = (metadata.is_file() && metadata.len() <= MAX_BYTES).then(|| read_text(&path).ok()).flatten();
        let document = json.and_then(|json| serde_json::from_str::<Document>(&json).ok());
        let document = document.filter(|document| document.version == VERSION).or_else(|| {
            note(&format!(
                "warning: {} is unreadable, damaged or from a newer release. Copy it again.",
                path.display()
            ));
            None
        })?;
        Some(Self { files: document.files, readers: Readers::of(&metadata) })
    }
}

impl Sources<'_> {
    pub fn are_carried(&self) -> bool {
        self.carried.is_some()
    }

    /// Writes the sampled functions' text into a run's folder of symbols, and returns the number of files that it is from.
    pub fn carry(&self, symbols: &Path) -> Result<usize> {
        let mut files = BTreeMap::new();
        for &path in self.files.keys() {
            match self.excerpt(path) {
                Ok(excerpt) => _ = files.insert(path.to_owned(), excerpt),
                // The system's libraries name their sources too, by relative paths.
                Err(SourceStatus::Missing) if !path.starts_with('/') || !on_disk::is_users_source(path.as_ref()) => {}
                Err(status) => note(&format!("warning: {}", explain(path, status))),
            }
        }
        let (count, path) = (files.len(), symbols.join(FILE_NAME));
        let json = serde_json::to_vec(&Document { version: VERSION, files })?;
        let written = fs::create_dir_all(symbols).and_then(|()| self.readers().write(&path, &json, None));
        written
            .map(|()| count)
            .map_err(|error| anyhow!("cannot write {}: {error}. Free space, or copy the run.", path.display()))
    }
}
