//! The names of a process's files.

use core::ffi::CStr;

use omprun_format::settings::FilePrefix;
use omprun_format::{JOURNAL_EXTENSION, PACKED_EXTENSION};
use omprun_sys::os::file::{self, Descriptor};
use omprun_sys::os::memory::{keep, keep_bytes};
use omprun_sys::os::{self, Errno, Text};

use super::pack;
use crate::settings::Settings;

pub struct FileNames {
    pub journal: &'static CStr,
    /// The packed file while it is being written.
    pub partial: &'static CStr,
    pub packed: &'static CStr,
}

/// Creates a journal under a name that no earlier program with this process id has used.
pub fn create(settings: &Settings) -> os::Result<(&'static FileNames, Descriptor)> {
    let mut stem = Text::<128>::format(format_args!("/{}", FilePrefix(settings.run)));
    if let Some(rank) = settings.rank {
        stem.append(format_args!("r{rank}-"));
    }
    for &byte in os::host_name().bytes().iter().take_while(|&&byte| byte != b'.') {
        stem.push(&[if byte.is_ascii_alphanumeric() { byte } else { b'_' }]);
    }
    for turn in 0.. {
        let numbers = Text::<32>::format(format_args!("-{}-{turn}.", os::pid()));
        let name = |extension: &str| {
            let path = keep_bytes(&[settings.folder, stem.bytes(), numbers.bytes(), extension.as_bytes(), b"\0"])?;
            CStr::from_bytes_with_nul(path).ok()
        };
        let names = || {
            keep(FileNames {
                journal: name(JOURNAL_EXTENSION)?,
                partial: name("partial")?,
                packed: name(PACKED_EXTENSION)?,
            })
        };
        let names = names().ok_or(Errno(libc::ENOMEM))?;
        if file::status(names.packed).is_ok() {
            continue;
        }
        match Descriptor::open(names.journal, libc::O_RDWR | libc::O_CREAT | libc::O_EXCL) {
            Err(Errno(libc::EEXIST)) => pack::predecessor(names),
            created => return created.map(|descriptor| (&*names, descriptor)),
        }
    }
    Err(Errno(libc::EEXIST))
}
