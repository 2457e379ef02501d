//! `store-symbols`.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::Result;
use omprun_diagnose::units::counted;
use omprun_symbols::ModuleId;

use crate::args::Handover;
use crate::input;
use crate::terminal::{clean, note};

pub fn run(args: &Handover, out: &mut dyn Write) -> Result<()> {
    // Each module's first copies, with the folder that they are in.
    let mut first = BTreeMap::<ModuleId, (PathBuf, Vec<PathBuf>)>::new();
    for run in args.folder.runs()? {
        let loaded = input::load(Some(&run), args.folder.search.options()?)?;
        let (into, search, mut stored) = (loaded.folder.symbols(), loaded.folder.search(&loaded.options), Vec::new());
        // The vDSO has a name, but no file.
        for id in loaded.measurement.modules.keys().filter(|id| id.path.is_absolute()) {
            // Without links, each run gets copies of its own.
            let _ = first.get(id).map(|(from, files)| link(files, from, &into));
            let files = omprun_symbols::store(id, &search, &into)?;
            if files.is_empty() && !first.contains_key(id) {
                let path = id.path.display();
                note(&format!(
                    "warning: {path} is not stored: it is missing or has changed. Name its folder in --search-path."
                ));
            }
            first.entry(id.clone()).or_insert_with(|| (into.clone(), files.clone()));
            stored.extend(files);
        }
        let bytes: u64 = stored.iter().filter_map(|file| Some(file.metadata().ok()?.len())).sum();
        let sources = args.with_source.then(|| loaded.sources().carry(&into)).transpose()?;
        let text = sources.map(|files| format!(" and text from {}", counted(files as f64, "source file")));
        let (files, into) = (counted(stored.len() as f64, "file"), clean(&into.to_string_lossy()));
        writeln!(out, "Stored {files} ({:.1} MB){} in {into}", bytes as f64 / 1e6, text.unwrap_or_default())?;
    }
    Ok(())
}

/// Each run of a folder can then be handed on alone, and all of them take the room of one.
fn link(files: &[PathBuf], from: &Path, into: &Path) -> io::Result<()> {
    files.iter().try_for_each(|file| {
        let link = into.join(file.strip_prefix(from).unwrap_or(file));
        fs::create_dir_all(link.parent().unwrap_or(into)).and_then(|()| fs::hard_link(file, link))
    })
}
