//! Reads a file but for its blocks of events, which can be a thousand times as large as the rest.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::os::unix::fs::FileExt;

use crate::{blocks, journal, packed};

/// The result is a file of the same kind, with the same damage.
pub fn bytes(file: File, length: u64) -> io::Result<Vec<u8>> {
    let (mut magic, mut trailer) = ([0; 8], [0; packed::TRAILER_BYTES]);
    if file.read_exact_at(&mut magic, 0).is_ok() && u64::from_le_bytes(magic) == journal::MAGIC {
        return of_journal(BufReader::new(file), length);
    }
    let has_room =
        length.checked_sub(trailer.len() as u64).is_some_and(|at| file.read_exact_at(&mut trailer, at).is_ok());
    let wanted = packed::start_of_events(&trailer).filter(|_| has_room).unwrap_or(length).min(length);
    let mut bytes = Vec::with_capacity(wanted as usize);
    file.take(wanted).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn of_journal(mut file: BufReader<File>, length: u64) -> io::Result<Vec<u8>> {
    let (mut bytes, mut left, mut word) = (Vec::new(), length as usize, [0; 8]);
    while left >= word.len() {
        file.read_exact(&mut word)?;
        left -= word.len();
        let record = journal::announced(u64::from_le_bytes(word)).filter(|(_, words)| 8 * words <= left);
        let (kind, size) = record.map_or((0, 0), |(kind, words)| (kind, 8 * words));
        left -= size;
        if blocks::is_block(kind) {
            file.seek_relative(size as i64)?;
        } else {
            bytes.extend(word);
            let start = bytes.len();
            bytes.resize(start + size, 0);
            file.read_exact(&mut bytes[start..])?;
        }
    }
    // A part of a page marks a journal that is cut short.
    bytes.resize(bytes.len() + (length as usize - bytes.len()) % journal::PAGE_BYTES, 0);
    Ok(bytes)
}
