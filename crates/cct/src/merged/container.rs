//! The magic and the version, then named sections of which each is compressed and has a checksum, then an empty one.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{Error, VERSION};

const MAGIC: &[u8] = b"OMPRUNMG";
const NAME_BYTES: usize = 16;
const HEADER_BYTES: usize = NAME_BYTES + 12;
const END: &str = "end";
const MAX_SECTIONS: usize = 1000;
/// Of one section, uncompressed. The totals of 100,000 threads take a hundredth of it.
const MAX_BYTES: u64 = 4 << 30;

/// A zstd frame somewhere in a file.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Block {
    pub offset: u64,
    pub length: u64,
    /// Of the compressed bytes.
    pub crc32: u32,
}

impl Block {
    /// The block, yet without an offset, and its bytes.
    pub fn pack(content: &[u8]) -> io::Result<(Self, Vec<u8>)> {
        if content.len() as u64 > MAX_BYTES {
            return Err(io::Error::other(format!("a section is past the limit of {} GiB", MAX_BYTES >> 30)));
        }
        let bytes = zstd::bulk::compress(content, 1)?;
        Ok((Self { offset: 0, length: bytes.len() as u64, crc32: crc32fast::hash(&bytes) }, bytes))
    }
}

pub struct Input {
    pub path: PathBuf,
    file: File,
    length: u64,
}

impl Input {
    pub fn open(path: &Path) -> Result<Self, Error> {
        let unreadable = |source| Error::Unreadable { path: path.to_owned(), source };
        // Opening a FIFO would wait for a writer.
        let metadata = path.metadata().map_err(unreadable)?;
        if !metadata.is_file() {
            return Err(Error::Foreign(path.to_owned()));
        }
        Ok(Self { path: path.to_owned(), file: File::open(path).map_err(unreadable)?, length: metadata.len() })
    }

    pub fn damaged(&self) -> Error {
        Error::Damaged(self.path.clone())
    }

    fn bytes(&self, offset: u64, length: u64) -> Result<Vec<u8>, Error> {
        if offset.saturating_add(length) > self.length {
            return Err(Error::CutShort(self.path.clone()));
        }
        let mut bytes = vec![0; length as usize];
        let read = self.file.read_exact_at(&mut bytes, offset);
        read.map(|()| bytes).map_err(|source| Error::Unreadable { path: self.path.clone(), source })
    }

    pub fn content(&self, block: Block) -> Result<Vec<u8>, Error> {
        let bytes = self.bytes(block.offset, block.length)?;
        let size = zstd::zstd_safe::get_frame_content_size(&bytes).ok().flatten();
        let size = size.filter(|size| *size <= MAX_BYTES && crc32fast::hash(&bytes) == block.crc32);
        size.and_then(|size| zstd::bulk::decompress(&bytes, size as usize).ok()).ok_or_else(|| self.damaged())
    }

    /// Walks the whole file's headers, so one that is cut short is always noticed.
    pub fn sections(&self) -> Result<BTreeMap<String, Block>, Error> {
        let number = |bytes: &[u8]| bytes.iter().rfold(0, |number, &byte| number << 8 | u64::from(byte));
        if !MAGIC.starts_with(&self.bytes(0, self.length.min(MAGIC.len() as u64))?) {
            return Err(Error::Foreign(self.path.clone()));
        }
        let version = number(&self.bytes(MAGIC.len() as u64, 4)?) as u32;
        match version {
            0 => return Err(self.damaged()),
            1..=VERSION => {}
            _ => return Err(Error::Newer { path: self.path.clone(), version, newest: VERSION }),
        }
        let (mut sections, mut next) = (BTreeMap::new(), MAGIC.len() as u64 + 4);
        for _ in 0..MAX_SECTIONS {
            let header = self.bytes(next, HEADER_BYTES as u64 + 4)?;
            let (header, check) = header.split_at(HEADER_BYTES);
            if u64::from(crc32fast::hash(header)) != number(check) {
                break;
            }
            let name = String::from_utf8_lossy(&header[..NAME_BYTES]).trim_end_matches('\0').to_owned();
            if name == END {
                return Ok(sections);
            }
            let (length, crc32) = header[NAME_BYTES..].split_at(8);
            let block =
                Block { offset: next + HEADER_BYTES as u64 + 4, length: number(length), crc32: number(crc32) as u32 };
            next = block.offset.saturating_add(block.length);
            sections.insert(name, block);
        }
        Err(self.damaged())
    }
}

pub fn write(out: &mut impl Write, sections: &[(&str, Vec<u8>)]) -> io::Result<()> {
    out.write_all(&[MAGIC, &VERSION.to_le_bytes()].concat())?;
    for (name, content) in sections.iter().chain(&[(END, Vec::new())]) {
        let (block, bytes) = if *name == END { Default::default() } else { Block::pack(content)? };
        let mut header = Vec::new();
        name.as_bytes().chain(io::repeat(0)).take(NAME_BYTES as u64).read_to_end(&mut header)?;
        header.extend(block.length.to_le_bytes().into_iter().chain(block.crc32.to_le_bytes()));
        header.extend(crc32fast::hash(&header).to_le_bytes());
        out.write_all(&header)?;
        out.write_all(&bytes)?;
    }
    Ok(())
}
