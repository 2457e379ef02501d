//! `store-symbols`.

use std::io::Write;

use anyhow::Result;
use omprun_cct::Selection;
use omprun_diagnose::units::counted;
use omprun_symbols::Search;

use crate::args::Folder;
use crate::terminal::{clean, note};

pub fn run(args: &Folder, out: &mut dyn Write) -> Result<()> {
    let loaded = args.load(Selection::default(), false)?;
    let into = loaded.folder.symbols();
    let search = Search { folders: args.search.search_path.iter().chain([&into]).cloned().collect() };
    let mut stored = Vec::new();
    // The vDSO has a name, but no file.
    for id in loaded.measurement.modules.keys().filter(|id| id.path.is_absolute()) {
        let files = omprun_symbols::store(id, &search, &into)?;
        if files.is_empty() {
            let path = id.path.display();
            note(&format!(
                "warning: {path} is not stored: it is missing or has changed. Name its folder in --search-path."
            ));
        }
        stored.extend(files);
    }
    let bytes: u64 = stored.iter().filter_map(|file| Some(file.metadata().ok()?.len())).sum();
    let (files, into) = (counted(stored.len() as f64, "file"), clean(&into.to_string_lossy()));
    Ok(writeln!(out, "Stored {files} ({:.1} MB) in {into}", bytes as f64 / 1e6)?)
}
