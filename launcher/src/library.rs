//! Unpacks the embedded measurement library to where the loader can map it, and nobody else can replace it.

use std::fs::{self, DirBuilder, File, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::{env, iter};

use nix::sys::statvfs::{FsFlags, statvfs};
use nix::unistd::geteuid;

use crate::elf;
use crate::failure::{Failure, Result};

static CONTENT: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/libomprun.so"));
const NAME: &str = concat!("libomprun-", env!("OMPRUN_LIBRARY_HASH"), ".so");

const WRITABLE_BY_OTHERS: u32 = 0o022;

pub fn unpack() -> Result<PathBuf> {
    let mut refusals = Vec::new();
    for (base, name) in places() {
        match private_folder(&base, &name).and_then(|folder| unpack_in(&folder)) {
            Ok(path) => return Ok(path),
            Err(error) => refusals.push(format!("{}: {error}", base.display())),
        }
    }
    Err(Failure::new(
        "no-place-for-library",
        format!("found no place for the measurement library ({})", refusals.join("; ")),
        "set XDG_CACHE_HOME to a folder of your own that allows execution",
    ))
}

/// The loader splits `LD_PRELOAD` at spaces and colons and expands `$`, with no way to escape any of them.
pub fn fits_ld_preload(path: &Path) -> bool {
    !path.as_os_str().as_bytes().iter().any(|byte| b" :$".contains(byte))
}

/// Folders, each with the name of ours inside it.
fn places() -> impl Iterator<Item = (PathBuf, String)> {
    let named_by = |variable| env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute());
    let own =
        [named_by("XDG_CACHE_HOME"), named_by("HOME").map(|home| home.join(".cache")), named_by("XDG_RUNTIME_DIR")];
    let shared = named_by("TMPDIR").into_iter().chain(["/tmp", "/dev/shm", "/var/tmp"].map(PathBuf::from));
    let in_shared = format!(".omprun-{}", geteuid());
    own.into_iter().flatten().zip(iter::repeat("omprun".to_owned())).chain(shared.zip(iter::repeat(in_shared)))
}

fn private_folder(base: &Path, name: &str) -> io::Result<PathBuf> {
    let refuse = |reason| Err(io::Error::other(reason));
    make_folder(base, 0o700)?;
    let base = base.canonicalize()?;
    if !fits_ld_preload(&base) {
        return refuse("its path has a space, a colon or a dollar sign");
    }
    if statvfs(&base)?.flags().contains(FsFlags::ST_NOEXEC) {
        return refuse("it is mounted noexec");
    }
    for ancestor in base.ancestors() {
        let mode = ancestor.metadata()?.mode();
        if mode & WRITABLE_BY_OTHERS != 0 && mode & libc::S_ISVTX == 0 {
            return refuse("others can rename what is in it");
        }
    }
    let folder = base.join(name);
    // Others may read it: a child that has changed its user still has the library in LD_PRELOAD.
    make_folder(&folder, 0o755)?;
    let found = folder.symlink_metadata()?;
    if found.is_dir() && is_private(&found) { Ok(folder) } else { refuse("omprun's folder in it is not private") }
}

fn make_folder(path: &Path, mode: u32) -> io::Result<()> {
    if path.exists() { Ok(()) } else { unless_another_rank_won(DirBuilder::new().mode(mode).create(path)) }
}

pub fn unless_another_rank_won(creation: io::Result<()>) -> io::Result<()> {
    creation.or_else(|error| if error.kind() == ErrorKind::AlreadyExists { Ok(()) } else { Err(error) })
}

fn is_private(file: &fs::Metadata) -> bool {
    file.uid() == geteuid().as_raw() && file.mode() & WRITABLE_BY_OTHERS == 0
}

fn unpack_in(folder: &Path) -> io::Result<PathBuf> {
    let path = folder.join(NAME);
    let is_damaged = match File::open(&path) {
        Ok(file) if is_private(&file.metadata()?) && *elf::map(&file)? == *CONTENT => return Ok(path),
        Ok(_) => true,
        Err(error) => error.kind() != ErrorKind::NotFound,
    };
    let mut file = tempfile::Builder::new().permissions(Permissions::from_mode(0o644)).tempfile_in(folder)?;
    file.write_all(CONTENT)?;
    // Over NFS, replacing a sound copy would take it away from the ranks on other hosts that have mapped it.
    let stored = if is_damaged { file.persist(&path) } else { file.persist_noclobber(&path) };
    unless_another_rank_won(stored.map(drop).map_err(io::Error::from))?;
    Ok(path)
}
