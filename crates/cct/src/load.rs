//! Loads a measurement from its files, or from what `merge` made of them.

use std::path::PathBuf;

use omprun_format::read;

use crate::reader::{Reader, in_pieces};
use crate::sorted::Sorted;
use crate::symbolizer::Symbolizer;
use crate::{Error, Folder, Measurement, Options, folder, merged};

/// Calls `file_done` with the number of files, once for each that it reads, from any thread.
pub fn load(folder: &Folder, options: &Options, file_done: impl Fn(usize) + Sync) -> Result<Measurement, Error> {
    let mut measurement = match folder.is_merged() {
        true => merged::load(folder, options, file_done)?,
        false => load_files(folder, options, file_done)?,
    };
    if !options.loops {
        measurement.hide_loops();
    }
    Ok(measurement)
}

fn load_files(folder: &Folder, options: &Options, file_done: impl Fn(usize) + Sync) -> Result<Measurement, Error> {
    let symbolizer = Symbolizer::new(folder.search(options));
    let reader = Reader::new(&symbolizer, options);
    let add = |sorted: &mut Sorted, file: &PathBuf| {
        let profile =
            folder::read_process(file, options.extent()).and_then(|bytes| read::parse(&bytes, options.extent()));
        reader.add(sorted, file, &profile.map_err(|error| error.to_string()));
        file_done(folder.files.len());
        Ok(())
    };
    let mut sorted = in_pieces(&folder.files, add, Sorted::merge)?;
    sorted.sources = symbolizer.source_files();
    // Whoever names one file knows that there are others.
    if !folder.path.is_dir() {
        sorted.census = Default::default();
    }
    sorted.finish(options.detail_limits)
}
