//! The files `records-N`, one for each rank that merged: the measurement's files, one after another.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use super::Error;
use super::container::{Block, Input};

pub fn file_name(number: u32) -> String {
    format!("records-{number}")
}

/// Reads those beside a merged file, and keeps the latest open.
#[derive(Default)]
pub struct Source(Option<(u32, Input)>);

impl Source {
    pub fn read(&mut self, merged_file: &Path, (number, block): (u32, Block)) -> Result<Vec<u8>, Error> {
        let input = match self.0.take() {
            Some((open, input)) if open == number => input,
            _ => Input::open(&merged_file.with_file_name(file_name(number))).map_err(|error| match error {
                Error::Unreadable { path, source } if source.kind() == io::ErrorKind::NotFound => {
                    Error::NoRecords(path)
                }
                other => other,
            })?,
        };
        self.0.insert((number, input)).1.content(block)
    }
}

/// One that any thread adds to.
pub struct Sink {
    number: u32,
    path: PathBuf,
    /// With its length.
    file: Mutex<(File, u64)>,
}

impl Sink {
    pub fn create(folder: &Path, number: u32) -> Result<Self, Error> {
        let path = folder.join(file_name(number));
        match File::create_new(&path) {
            Ok(file) => Ok(Self { number, path, file: Mutex::new((file, 0)) }),
            Err(source) => Err(Error::Unwritable { path, source }),
        }
    }

    pub fn add(&self, content: &[u8]) -> Result<(u32, Block), Error> {
        let add = || {
            let (block, bytes) = Block::pack(content)?;
            let (file, length) = &mut *self.file.lock().unwrap_or_else(PoisonError::into_inner);
            file.write_all(&bytes)?;
            let offset = std::mem::replace(length, *length + block.length);
            Ok((self.number, Block { offset, ..block }))
        };
        add().map_err(|source| Error::Unwritable { path: self.path.clone(), source })
    }

    /// People remove the measurement once it is merged, so the copy must be on the disk by then.
    pub fn finish(self) -> Result<(), Error> {
        let (file, _) = self.file.into_inner().unwrap_or_else(PoisonError::into_inner);
        file.sync_all().map_err(|source| Error::Unwritable { path: self.path, source })
    }
}
