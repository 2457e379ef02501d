//! Unpacks the embedded measurement library to where the loader can map it, and nobody else can replace it.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};
use std::{env, iter};

use nix::sys::statvfs::{FsFlags, statvfs};
use nix::unistd::geteuid;
use omprun_io::{Existing, is_private, make_folder, make_private_folder, write_whole};

use crate::elf;
use crate::failure::{Failure, Result};

static CONTENT: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/libomprun.so"));
const NAME: &str = concat!("libomprun-", env!("OMPRUN_LIBRARY_HASH"), ".so");
/// A run that predicts gets a copy in which the symbols at these positions are exported too.
const FORECAST_SYMBOLS: &[usize] = include!(concat!(env!("OUT_DIR"), "/forecast_symbols.rs"));
const FORECAST_NAME: &str = concat!("libomprun-", env!("OMPRUN_LIBRARY_HASH"), "-predicting.so");
const GLOBAL_FUNCTION: u8 = 0x12;

/// The fraction of a second in an untouched copy's time of modification.
const SEAL_NS: u32 = 271_828_100;

const WRITABLE_BY_OTHERS: u32 = 0o022;
/// Others may read the library: a child that has changed its user still has it in `LD_PRELOAD`.
const FOLDER_MODE: u32 = 0o755;

pub fn unpack(predicts: bool) -> Result<PathBuf> {
    let mut content = Cow::Borrowed(CONTENT);
    FORECAST_SYMBOLS.iter().filter(|_| predicts).for_each(|&at| content.to_mut()[at] = GLOBAL_FUNCTION);
    let file = if predicts { FORECAST_NAME } else { NAME };
    let mut refusals = Vec::new();
    for (base, name) in places() {
        match private_folder(&base, &name).and_then(|folder| unpack_to(folder.join(file), &content)) {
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
    make_private_folder(&folder, FOLDER_MODE)?;
    Ok(folder)
}

fn unpack_to(path: PathBuf, content: &[u8]) -> io::Result<PathBuf> {
    let existing = match File::open(&path) {
        Ok(file) if is_private(&file.metadata()?, FOLDER_MODE) && holds(&file, content)? => return Ok(path),
        // Over NFS, replacing a copy that another rank has just made would take it away from those that have mapped it.
        Err(error) if error.kind() == ErrorKind::NotFound => Existing::Keep,
        _ => Existing::Replace,
    };
    write_whole(&path, 0o644, existing, |file| {
        file.write_all(content)?;
        let now = UNIX_EPOCH.elapsed().unwrap_or_default();
        // A file system that refuses the seal only makes each start compare the content.
        let _ = file.set_modified(UNIX_EPOCH + Duration::new(now.as_secs(), SEAL_NS));
        file.sync_all()
    })?;
    Ok(path)
}

/// Comparing the content would be a sixth of a run's start, so that is done only if the file has been written since.
fn holds(file: &File, content: &[u8]) -> io::Result<bool> {
    let facts = file.metadata()?;
    Ok(facts.len() == content.len() as u64
        && (facts.mtime_nsec() == i64::from(SEAL_NS) || *elf::map(file)? == *content))
}
