//! Writes a merged result, in one process or in many.
//!
//! One process makes the [`Draft`] and hands its [`Plan`] to all. Each reads its share into a [`Part`]. The parts are
//! merged in their order, and the draft is finished with the sum.

use std::ffi::OsString;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use omprun_format::read;
use omprun_io::{Existing, write_whole};
use serde::{Deserialize, Serialize};
use tempfile::TempDir;

use super::catalog::{self, Catalog, Entry};
use super::open::Merged;
use super::records::{Sink, Source};
use super::{CATALOG, DETAILED_TOTALS, Error, FILE_NAME, NAMES, RUNTIME_TOTALS, TOTALS, TOTALS_LAYOUT, container};
use crate::reader::{Reader, in_pieces};
use crate::sorted::Sorted;
use crate::symbolizer::StoredSymbols;
use crate::symbolizer::Symbolizer;
use crate::{Detail, DetailLimits, DetailSize};
use crate::{Folder, Measurement, Options, folder};

/// A folder beside the output, which takes the output's name once it is whole. Dropping it removes it.
pub struct Draft {
    folder: TempDir,
    output: PathBuf,
}

/// The files are listed once, since a job that still runs changes its folder.
#[derive(Serialize, Deserialize)]
pub struct Plan {
    folder: OsString,
    files: Vec<OsString>,
    draft: OsString,
}

/// What some of the files come to.
#[derive(Default, Serialize, Deserialize)]
pub struct Part {
    /// With the processes' costs apart, unless there are too many.
    totals: Sorted,
    runtime_totals: Sorted,
    /// The totals' details lack timelines and the devices' loads.
    has_timelines: bool,
    files: Vec<Entry>,
    names: StoredSymbols,
}

/// A file of the measurement.
enum Item<'a> {
    Plain(&'a Path),
    InMerged(&'a Path, &'a Entry),
}

impl Plan {
    /// Reads share `number` of `shares`, and copies its records into the draft. `file_done` is as in [`crate::load`].
    pub fn read_share(
        &self,
        (number, shares): (u32, u32),
        options: &Options,
        file_done: impl Fn(usize) + Sync,
    ) -> Result<Part, crate::Error> {
        let folder = Folder { path: self.folder.clone().into(), files: self.files.iter().map(PathBuf::from).collect() };
        let search = folder.search(options);
        let merged = folder.is_merged().then(|| Merged::open(&folder.files[0])).transpose()?;
        let items: Vec<_> = match &merged {
            Some(merged) => merged.catalog.files.iter().map(|entry| Item::InMerged(&folder.files[0], entry)).collect(),
            None => folder.files.iter().map(|file| Item::Plain(file)).collect(),
        };
        let start = |number: u32| items.len() * number as usize / shares as usize;
        let items = &items[start(number)..start(number + 1)];
        if items.is_empty() {
            return Ok(Part::default());
        }
        let names = merged.as_ref().map(|merged| merged.names(&search)).transpose()?.unwrap_or_default();
        let symbolizer = Symbolizer::with_names(search, names);
        let sink = Sink::create(self.draft.as_ref(), number)?;

        // A run that is small enough to keep its threads apart is soon read again for that.
        let detail_limits = DetailLimits(DetailSize { records: 0, ..options.detail_limits.0 });
        let detailed = Options { thread_details: true, detail_limits, ..Options::default() };
        let with_runtime = Options { runtime_frames: true, ..Options::default() };
        let readers =
            [Reader::new(&symbolizer, &detailed).without_timelines(), Reader::new(&symbolizer, &with_runtime)];
        let add = |(part, source): &mut (Part, Source), item: &Item| {
            let (path, bytes) = match *item {
                Item::Plain(path) => {
                    (path, folder::read_process(path, read::Extent::Whole).map_err(|error| error.to_string()))
                }
                Item::InMerged(file, entry) => (entry.path.as_ref(), entry.bytes(file, source)?),
            };
            let records = bytes.as_ref().ok().map(|bytes| sink.add(bytes)).transpose()?;
            let profile = bytes.and_then(|bytes| read::from_bytes(&bytes).map_err(|error| error.to_string()));
            readers[0].add(&mut part.totals, path, &profile);
            readers[1].add(&mut part.runtime_totals, path, &profile);
            part.has_timelines |=
                profile.as_ref().is_ok_and(|it| it.spans.len() + it.timed_samples.len() + it.device_loads.len() > 0);
            let rank = profile.as_ref().ok().and_then(read::Profile::rank);
            part.files.push(Entry { path: path.to_string_lossy().into(), rank, problem: profile.err(), records });
            file_done(items.len());
            Ok(())
        };
        let (mut part, _) = in_pieces(items, add, |first, second| (first.0.merge(second.0), first.1))?;
        sink.finish()?;
        [&mut part.totals, &mut part.runtime_totals]
            .into_iter()
            .for_each(|totals| totals.sources = symbolizer.source_files());
        Ok(Part { names: symbolizer.into_names(), ..part })
    }
}

impl Part {
    /// `next` is of the files that follow this part's.
    pub fn merge(mut self, next: Self) -> Self {
        self.totals = self.totals.merge(next.totals);
        self.runtime_totals = self.runtime_totals.merge(next.runtime_totals);
        self.has_timelines |= next.has_timelines;
        self.files.extend(next.files);
        self.names.merge(next.names);
        self
    }
}

impl Draft {
    pub fn beside(output: &Path) -> Result<Self, Error> {
        // This drops a final slash, which would hide a file or a link of that name.
        let output: PathBuf = output.components().collect();
        let (Some(parent), Some(name), Err(_)) = (output.parent(), output.file_name(), output.symlink_metadata())
        else {
            return Err(Error::Exists(output));
        };
        let mut prefix = name.to_owned();
        prefix.push(".partial-");
        let folder = fs::create_dir_all(parent).and_then(|()| TempDir::with_prefix_in(prefix, parent));
        let folder = folder.map_err(|error| Error::Unwritable { path: output.clone(), source: error.kind().into() })?;
        Ok(Self { folder, output })
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    pub fn plan(&self, folder: &Folder) -> Plan {
        let files = folder.files.iter().map(OsString::from).collect();
        // Other hosts may reach the working folder by another path.
        let draft = self.output.with_file_name(self.folder.path().file_name().unwrap_or_default());
        Plan { folder: folder.path.clone().into(), files, draft: draft.into() }
    }

    /// Takes the sum of all parts, and returns the measurement's totals.
    pub fn finish(self, all: Part, options: &Options) -> Result<Measurement, crate::Error> {
        let mut totals = all.totals.finish(options.detail_limits)?;
        let runtime_totals = all.runtime_totals.finish(options.detail_limits)?;
        let (modules, answers): (_, Vec<_>) =
            all.names.0.into_iter().map(|(id, (status, answers))| (catalog::Module { id, status }, answers)).unzip();
        let catalog = Catalog { totals_layout: TOTALS_LAYOUT.into(), files: all.files, modules };
        let mut write = || -> io::Result<()> {
            let encode = |totals: &Measurement| postcard::to_allocvec(totals).map_err(io::Error::other);
            let mut sections = vec![(CATALOG, serde_json::to_vec(&catalog)?), (NAMES, serde_json::to_vec(&answers)?)];
            if totals.detail < Detail::Threads && !all.has_timelines {
                sections.push((DETAILED_TOTALS, encode(&totals)?));
            }
            totals.keep_only(Detail::Totals);
            sections.extend([(TOTALS, encode(&totals)?), (RUNTIME_TOTALS, encode(&runtime_totals)?)]);
            // A draft that a kill leaves behind must not pass for a result.
            write_whole(&self.folder.path().join(FILE_NAME), 0o666, Existing::Replace, |file| {
                container::write(file, &sections).and_then(|()| file.sync_all())
            })
        };
        write().map_err(|source| Error::Unwritable { path: self.output.clone(), source })?;
        self.publish()?;
        Ok(totals)
    }

    /// Gives the folder the output's name. That fails if a file, or a folder with anything in it, has taken it meanwhile.
    pub fn publish(mut self) -> Result<(), Error> {
        fs::rename(self.folder.path(), &self.output).map_err(|source| match self.output.symlink_metadata() {
            Ok(_) => Error::Exists(self.output.clone()),
            Err(_) => Error::Unwritable { path: self.output.clone(), source },
        })?;
        self.folder.disable_cleanup(true);
        Ok(())
    }
}
