//! The text of the sampled functions, as it was when it was measured.
//!
//! A measurement may be someone else's, and its debug information can name any path. So only source files are read, and
//! only the sampled functions are given out.

mod carried;
mod on_disk;

use std::cell::Cell;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use omprun_cct::{Folder, Measurement, Options, SourceFile};
use omprun_io::{Readers, read_text, spelled_path};
use omprun_symbols::{Cache, ModuleId, Search};
use omprun_viewer_data::model::{Excerpt, SourceStatus};
use serde::{Deserialize, Serialize};

use self::carried::Carried;
use self::on_disk::OnDisk;

/// Lines given before and after a function's.
const AROUND: u32 = 5;

/// A whole file. The cache holds these as JSON.
#[derive(Serialize, Deserialize)]
struct Text {
    path: String,
    readers: Readers,
    text: String,
}

pub struct Sources<'a> {
    measurement: &'a Measurement,
    options: &'a Options,
    /// Those with a line in the tree.
    files: BTreeMap<&'a str, SourceFile>,
    carried: Option<Carried>,
    /// Who may read all that has been given out.
    readers: Cell<Readers>,
}

impl<'a> Sources<'a> {
    pub fn of(measurement: &'a Measurement, folder: &Folder, options: &'a Options) -> Self {
        let mut files = BTreeMap::new();
        for at in measurement.tree.nodes().map(|node| measurement.tree.location(node)).filter(|at| at.line > 0) {
            let Some(path) = at.file.as_ref().map(|path| path.as_str()) else { continue };
            let file =
                files.entry(path).or_insert_with(|| measurement.sources.0.get(path).cloned().unwrap_or_default());
            file.reach(at.line, at.line);
        }
        // A target construct can name its own file.
        let programs = || measurement.modules.iter().filter(|(_, used)| used.is_program).map(|(id, _)| id.clone());
        files.values_mut().filter(|file| file.modules.is_empty()).for_each(|file| file.modules.extend(programs()));
        Self { measurement, options, files, carried: Carried::read(folder), readers: Cell::new(Readers::All) }
    }

    pub fn readers(&self) -> Readers {
        self.readers.get()
    }

    pub fn excerpt(&self, path: &str) -> Result<Excerpt, SourceStatus> {
        let file = self.files.get(path).ok_or(SourceStatus::Missing)?;
        let carried = self.carried.as_ref().and_then(|it| Some((it.files.get(path)?.clone(), it.readers)));
        let (excerpt, readers) = match carried {
            Some(carried) => carried,
            None => self.whole(path, file).map(|it| (sampled_part(&it.text, file), it.readers))?,
        };
        self.readers.set(self.readers().and(readers));
        Ok(excerpt)
    }

    fn whole(&self, path: &str, file: &SourceFile) -> Result<Text, SourceStatus> {
        if !on_disk::is_source(path.as_ref()) {
            return Err(SourceStatus::NotSource);
        }
        let options = self.options;
        let original = || original(path, &file.modules, self.measurement, options.cache.as_ref());
        let kept = || file.modules.iter().find_map(|id| read_kept(options.cache.as_ref()?, id, path));
        // The user vouches for a copy, whose time says nothing about its content.
        let elsewhere = || on_disk::below(&options.search_path, path, start_ns(self.measurement));
        original().or_else(|absent| kept().or_else(elsewhere).ok_or(absent))
    }
}

fn start_ns(measurement: &Measurement) -> u64 {
    measurement.processes.iter().map(|process| process.start_unix_ns).min().unwrap_or(0)
}

/// The file at its own path, if it is still what these modules were built from.
fn original<'a>(
    path: &str,
    modules: impl IntoIterator<Item = &'a ModuleId>,
    measurement: &Measurement,
    cache: Option<&Cache>,
) -> Result<Text, SourceStatus> {
    let found = OnDisk::find(&spelled_path(path))?;
    let search = Search { folders: cache.iter().map(|cache| cache.folder.clone()).collect() };
    let built_ns = modules.into_iter().filter_map(|id| id.find(&search)).map(|binary| binary.built_ns).min();
    // Another machine may have another version at the same path, and older than the run.
    let host = || read_text("/proc/sys/kernel/hostname").unwrap_or_default();
    if built_ns.is_none() && measurement.main_process().is_none_or(|process| process.host != host().trim_end()) {
        return Err(SourceStatus::Missing);
    }
    if !found.is_unchanged(built_ns.unwrap_or(u64::MAX), start_ns(measurement)) {
        return Err(SourceStatus::Changed);
    }
    found.read(path).ok_or(SourceStatus::Missing)
}

fn sampled_part(text: &str, file: &SourceFile) -> Excerpt {
    let mut functions = file.functions.iter().peekable();
    let mut shown_until = 0;
    let is_shown = |(number, _): &(u32, &str)| {
        while let Some((_, last)) = functions.next_if(|(first, _)| first.saturating_sub(AROUND) <= *number) {
            shown_until = last.saturating_add(AROUND).max(shown_until);
        }
        *number <= shown_until
    };
    (1..).zip(text.lines()).filter(is_shown).map(|(number, line)| (number, line.to_owned())).collect()
}

fn kept_path(cache: &Cache, id: &ModuleId, path: &str) -> PathBuf {
    cache.folder_of(id).join(format!("source-{:08x}.json", crc32fast::hash(path.as_bytes())))
}

fn read_kept(cache: &Cache, id: &ModuleId, path: &str) -> Option<Text> {
    serde_json::from_str(&read_text(kept_path(cache, id, path)).ok()?).ok().filter(|kept: &Text| kept.path == path)
}

/// Puts into the cache what the measurement needs after a rebuild or an edit. A full or broken cache fails no analysis.
pub fn keep(measurement: &Measurement, cache: &Cache) {
    let own = measurement.modules.iter().filter(|(_, used)| used.is_surely_users()).map(|(id, _)| id);
    let with_lines = measurement.sources.0.values().flat_map(|file| &file.modules);
    let modules: std::collections::BTreeSet<_> = own.chain(with_lines).filter(|id| Cache::is_wanted(id)).collect();
    let mut has_grown = modules.iter().filter(|id| cache.keep(id).unwrap_or(false)).count() > 0;
    for (path, file) in measurement.sources.0.iter().filter(|(path, _)| on_disk::is_users_source(Path::new(path))) {
        for id in file.modules.iter().filter(|id| modules.contains(id)) {
            let kept = kept_path(cache, id, path);
            let is_due = !kept.exists() && cache.folder_of(id).exists();
            let text = is_due.then(|| original(path, [id], measurement, Some(cache)).ok()).flatten();
            let json = text.and_then(|text| serde_json::to_vec(&text).ok());
            has_grown |= json.is_some_and(|json| Readers::Owner.write(&kept, &json, None).is_ok());
        }
    }
    let _ = if has_grown { cache.trim() } else { cache.trim_if_grown() };
}

/// Why a file's text is not shown, and the cure.
pub fn explain(path: &str, status: SourceStatus) -> String {
    match status {
        SourceStatus::NotSource => format!("{path} is not named like a source file, so its text is not shown."),
        SourceStatus::Changed => format!(
            "{path} was changed after the measured build, so its text is not shown. Name a folder with the old file in \
             --search-path."
        ),
        _ => format!("cannot read {path}. Name its folder in --search-path."),
    }
}
