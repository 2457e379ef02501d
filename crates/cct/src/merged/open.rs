//! Reads a merged result: its totals where they are the view that is wanted, and else the chosen processes' records.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::OnceLock;

use omprun_format::read;
use omprun_symbols::{Module, Search};
use serde::de::DeserializeOwned;

use super::catalog::{self, Catalog, Entry};
use super::container::{Block, Input};
use super::records::{self, Source};
use super::{CATALOG, DETAILED_TOTALS, Error, NAMES, RUNTIME_TOTALS, TOTALS, TOTALS_LAYOUT, earlier_totals};
use crate::reader::{Reader, in_pieces};
use crate::sorted::Sorted;
use crate::symbolizer::Symbolizer;
use crate::symbolizer::{Answers, StoredSymbols};
use crate::{Folder, Measurement, Options};

pub struct Merged {
    input: Input,
    sections: BTreeMap<String, Block>,
    pub catalog: Catalog,
}

fn json<T: DeserializeOwned>(input: &Input, block: Option<&Block>) -> Result<T, Error> {
    serde_json::from_slice(&input.content(*block.ok_or_else(|| input.damaged())?)?).map_err(|_| input.damaged())
}

impl Merged {
    pub fn open(file: &Path) -> Result<Self, Error> {
        let input = Input::open(file)?;
        let sections = input.sections()?;
        let catalog: Catalog = json(&input, sections.get(CATALOG))?;
        if catalog.files.iter().any(|entry| entry.records.is_none() && entry.problem.is_none()) {
            return Err(input.damaged());
        }
        Ok(Self { input, sections, catalog })
    }

    /// The stored names, but for modules whose files can now be read better.
    pub fn names(&self, search: &Search) -> Result<StoredSymbols, Error> {
        let answers: Vec<Answers> = json(&self.input, self.sections.get(NAMES))?;
        if answers.len() != self.catalog.modules.len() {
            return Err(self.input.damaged());
        }
        let kept = self.catalog.modules.iter().zip(answers).filter(|(module, _)| !is_bettered(module, search));
        Ok(StoredSymbols(kept.map(|(module, answers)| (module.id.clone(), (module.status.clone(), answers))).collect()))
    }

    fn has_records(&self, file: &Path) -> bool {
        let numbers: BTreeSet<_> = self.catalog.files.iter().filter_map(|entry| Some(entry.records?.0)).collect();
        numbers.into_iter().all(|number| file.with_file_name(records::file_name(number)).exists())
    }

    fn totals(&self, file: &Path, options: &Options, search: &Search) -> Result<Option<Measurement>, Error> {
        let read = match self.catalog.totals_layout.as_str() {
            TOTALS_LAYOUT => |bytes: &[u8]| postcard::from_bytes(bytes),
            layout => match earlier_totals::reader(layout) {
                Some(read) if !self.has_records(file) => read,
                _ => return Ok(None),
            },
        };
        let section = match (options.runtime_frames, options.thread_details) {
            (false, false) => self.sections.get(TOTALS),
            (true, false) => self.sections.get(RUNTIME_TOTALS),
            (false, true) => self.sections.get(DETAILED_TOTALS),
            (true, true) => None,
        };
        let Some(&block) = section.filter(|_| {
            options.selection.is_everything()
                && options.focus.is_none()
                && !self.catalog.modules.iter().any(|module| is_bettered(module, search))
        }) else {
            return Ok(None);
        };
        let totals = read(&self.input.content(block)?).ok().filter(Measurement::is_consistent);
        let mut totals = totals.ok_or_else(|| self.input.damaged())?;
        totals.spreads.follow(&totals.tree);
        Ok(Some(totals))
    }
}

/// A file that was missing or stripped at the merge can be handed in later, as the warning about it says.
fn is_bettered(module: &catalog::Module, search: &Search) -> bool {
    let quality = module.status.quality();
    let is_worth_a_look = match module.status {
        omprun_symbols::Status::Lines | omprun_symbols::Status::Malformed(_) => false,
        _ => quality == 0 || !search.folders.is_empty(),
    };
    is_worth_a_look && Module::open(&module.id, search).status_of_all_files().quality() > quality
}

impl Entry {
    /// The measurement file as it was, or why it could not be read.
    pub fn bytes(&self, merged_file: &Path, source: &mut Source) -> Result<Result<Vec<u8>, String>, Error> {
        Ok(match self.records {
            Some(place) => Ok(source.read(merged_file, place)?),
            None => Err(self.problem.clone().unwrap_or_default()),
        })
    }
}

pub fn load(folder: &Folder, options: &Options, file_done: impl Fn(usize) + Sync) -> Result<Measurement, crate::Error> {
    let (file, search) = (&folder.files[0], folder.search(options));
    let merged = Merged::open(file)?;
    if let Some(totals) = merged.totals(file, options, &search)? {
        return Ok(totals);
    }
    let (named, reader) = (OnceLock::new(), OnceLock::new());
    let name = || named.get_or_init(|| merged.names(&search).map(|it| Symbolizer::with_names(search.clone(), it)));
    let is_wanted = |entry: &&Entry| entry.problem.is_some() || options.selection.has_rank(entry.rank);
    let wanted: Vec<_> = merged.catalog.files.iter().filter(is_wanted).collect();
    let add = |(sorted, source): &mut (Sorted, Source), entry: &&Entry| {
        let bytes = entry.bytes(file, source)?;
        let profile = bytes.and_then(|bytes| read::parse(&bytes, options.extent()).map_err(|error| error.to_string()));
        let symbolizer = name().as_ref().map_err(|_| merged.input.damaged())?;
        reader.get_or_init(|| Reader::new(symbolizer, options)).add(sorted, entry.path.as_ref(), &profile);
        file_done(wanted.len());
        Ok(())
    };
    let pieces = std::thread::scope(|scope| {
        // The names take half as long to read as one large process. Without the thread, they are read when needed.
        let _ = std::thread::Builder::new().spawn_scoped(scope, name);
        in_pieces(&wanted, add, |first, second| (first.0.merge(second.0), first.1))
    });
    name();
    let symbolizer = named.into_inner().expect("it was set just now")?;
    let (mut sorted, _) = pieces?;
    sorted.census.count_unread(merged.catalog.files.iter().filter_map(|entry| entry.rank));
    sorted.sources = symbolizer.source_files();
    sorted.unselected += merged.catalog.files.len() - wanted.len();
    sorted.finish(options.detail_limits)
}
