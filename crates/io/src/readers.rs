//! Who may read a file, so that nobody else can read a copy of it.

use serde::{Deserialize, Serialize};
use std::fs::{File, Metadata, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;
use std::time::SystemTime;

use crate::whole::{Existing, write_whole};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Readers {
    Owner,
    Group(u32),
    All,
}

impl Readers {
    pub fn of(file: &Metadata) -> Self {
        match file.mode() & 0o044 {
            0o044 => Self::All,
            0o040 => Self::Group(file.gid()),
            _ => Self::Owner,
        }
    }

    /// Those who may read both files.
    pub fn and(self, other: Self) -> Self {
        match (self, other) {
            (Self::All, both) | (both, Self::All) => both,
            _ if self == other => self,
            _ => Self::Owner,
        }
    }

    /// To create a file with. The umask still applies.
    pub fn mode(self) -> u32 {
        match self {
            Self::Owner => 0o600,
            Self::Group(_) => 0o660,
            Self::All => 0o666,
        }
    }

    /// Takes away what others may do with a file that is about to be written. It may be an old one, or of another group.
    pub fn restrict(self, file: &File) -> io::Result<()> {
        let found = file.metadata()?;
        let allowed = if self.and(Self::Group(found.gid())) == Self::Owner { Self::Owner } else { self }.mode();
        if self == Self::All || !found.is_file() || found.mode() & 0o066 & !allowed == 0 {
            return Ok(());
        }
        file.set_permissions(Permissions::from_mode(found.mode() & allowed))
    }

    /// Writes a file that only these may read, whole or not at all.
    pub fn write(self, path: &Path, bytes: &[u8], modified: Option<SystemTime>) -> io::Result<()> {
        write_whole(path, self.mode(), Existing::Replace, |file| {
            self.restrict(file)?;
            file.write_all(bytes)?;
            modified.map_or(Ok(()), |time| file.set_modified(time))
        })
    }
}
