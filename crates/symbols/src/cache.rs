//! The user's own copies of the binaries that they have measured, so that a rebuild costs no profile its names.
//!
//! It has a folder for each module, laid out as [`store`](crate::store) does. The measurement library adds binaries too.

use crate::locate::Part;
use crate::store::store_for;
use crate::{ModuleId, Search};
use nix::unistd::{AccessFlags, eaccess, geteuid};
use omprun_format::runtime::is_system_file;
use omprun_format::stored::{BINARY, CLAIM, ORIGIN, STALE_CLAIM_S, USE_PRECISION_S};
use omprun_io::{Readers, make_folder, make_private_folder, read_text};
use std::fs::{self, DirBuilder, File, FileTimes, Metadata};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};
use std::{env, io};

const LIMIT_VARIABLE: &str = "OMPRUN_CACHE_MB";
const DEFAULT_MEGABYTES: u64 = 1000;
/// Says that the debug files are there too. The library copies only the binary.
const WHOLE: &str = "whole";
/// Has the time that the cache's folder had when it was last found to be within its limit.
const TRIMMED: &str = "trimmed";

#[derive(Debug, thiserror::Error)]
#[error("{LIMIT_VARIABLE} is {0:?}, which is not a whole number of megabytes")]
pub struct BadLimit(String);

impl BadLimit {
    pub const CURE: &str = "set it to a number such as 1000, or to 0 to turn the cache of binaries off";
}

#[derive(Clone, Debug)]
pub struct Cache {
    pub folder: PathBuf,
    /// 0 if it is turned off.
    pub limit_bytes: u64,
}

pub struct CacheEntry {
    pub folder: PathBuf,
    /// Where the binary was. Empty while it is being copied.
    pub origin: String,
    pub bytes: u64,
    pub last_used: SystemTime,
}

impl Cache {
    /// `None` if it is turned off, or there is no private place for it.
    pub fn of_user() -> Result<Option<Self>, BadLimit> {
        let limit_bytes = limit_bytes()?;
        Ok((limit_bytes > 0).then(place).flatten().map(|folder| Self { folder, limit_bytes }))
    }

    /// Even if it is turned off.
    pub fn for_upkeep() -> Result<Option<Self>, BadLimit> {
        let limit_bytes = limit_bytes()?;
        Ok(place().map(|folder| Self { folder, limit_bytes }))
    }

    pub fn folder_of(&self, id: &ModuleId) -> PathBuf {
        self.folder.join(id.stored_folder())
    }

    /// Whether a user can rebuild it, and it can be known again.
    pub fn is_wanted(id: &ModuleId) -> bool {
        id.path.is_absolute()
            && !is_system_file(id.path.as_os_str().as_bytes())
            && (!id.build_id.is_empty() || id.file_size > 0)
    }

    /// Copies the module's files, unless that has been done or another process is doing it. Returns whether it did.
    pub fn keep(&self, id: &ModuleId) -> io::Result<bool> {
        let folder = self.folder_of(id);
        let Some(original) = id.path.metadata().ok().filter(|_| Self::is_wanted(id)) else { return Ok(false) };
        let copy = self.folder.join(id.stored_path(Part::Binary));
        let is_kept =
            || copy.metadata().ok().filter(|copy| copy.len() >= original.len() && folder.join(WHOLE).exists());
        if let Some(kept) = is_kept() {
            return mark_as_used(&copy, &kept).map(|()| false);
        }
        // What is at the path now may be another build.
        if id.find(&Search::default()).is_none() {
            return Ok(false);
        }
        if original.len() > self.limit_bytes {
            return Err(io::Error::other(format!("it is larger than the cache, which {LIMIT_VARIABLE} limits")));
        }
        DirBuilder::new().mode(0o700).recursive(true).create(&folder)?;
        let Some(_claim) = Claim::take(folder.join(CLAIM))?.filter(|_| is_kept().is_none()) else { return Ok(false) };
        store_for(Readers::Owner, self.limit_bytes, id, &Search::default(), &self.folder).map_err(|it| it.source)?;
        Readers::Owner.write(&folder.join(ORIGIN), id.path.as_os_str().as_bytes(), None)?;
        Readers::Owner.write(&folder.join(WHOLE), &[], None)?;
        Ok(true)
    }

    /// The most recently used first.
    pub fn entries(&self) -> Vec<CacheEntry> {
        let entry = |folder: PathBuf| {
            let changed = folder.symlink_metadata().ok().filter(Metadata::is_dir)?.modified().ok()?;
            let used = folder.join(BINARY).metadata().and_then(|binary| binary.accessed()).unwrap_or(UNIX_EPOCH);
            let files = fs::read_dir(&folder).ok()?.filter_map(|file| file.ok()?.metadata().ok());
            let origin = read_text(folder.join(ORIGIN)).unwrap_or_default();
            Some(CacheEntry { bytes: files.map(|file| file.len()).sum(), last_used: used.max(changed), origin, folder })
        };
        let folders = fs::read_dir(&self.folder).into_iter().flatten().flatten();
        let mut entries: Vec<_> = folders.filter_map(|folder| entry(folder.path())).collect();
        entries.sort_by_key(|entry| std::cmp::Reverse(entry.last_used));
        entries
    }

    /// Removes the entries that were used longest ago, until the rest is within the limit.
    pub fn trim(&self) -> io::Result<()> {
        let mark = File::options().append(true).create(true).mode(0o600).open(self.folder.join(TRIMMED))?;
        mark.set_modified(self.folder.metadata()?.modified()?)?;
        let mut bytes = 0;
        let is_over = |entry: &&CacheEntry| {
            bytes += entry.bytes;
            bytes > self.limit_bytes
        };
        self.entries().iter().filter(is_over).try_for_each(CacheEntry::remove)
    }

    /// Costs two looks if no entry has been added since the last time.
    pub fn trim_if_grown(&self) -> io::Result<()> {
        let time = |path: &Path| path.metadata().and_then(|it| it.modified()).ok();
        if time(&self.folder) == time(&self.folder.join(TRIMMED)) { Ok(()) } else { self.trim() }
    }
}

impl CacheEntry {
    pub fn remove(&self) -> io::Result<()> {
        // Another process may be removing it too.
        fs::remove_dir_all(&self.folder).or_else(|error| if self.folder.exists() { Err(error) } else { Ok(()) })
    }
}

fn limit_bytes() -> Result<u64, BadLimit> {
    let text = env::var_os(LIMIT_VARIABLE).unwrap_or_default().to_string_lossy().into_owned();
    let megabytes =
        if text.is_empty() { DEFAULT_MEGABYTES } else { text.trim().parse().map_err(|_| BadLimit(text))? };
    Ok(megabytes.saturating_mul(1_000_000))
}

/// Beside the unpacked measurement library, whose folder others may read.
fn place() -> Option<PathBuf> {
    let named_by = |variable| env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute());
    let own = [named_by("XDG_CACHE_HOME"), named_by("HOME").map(|home| home.join(".cache"))];
    let temporary = (Path::new("/tmp").to_owned(), format!(".omprun-{}", geteuid()));
    own.into_iter().flatten().map(|base| (base, "omprun".to_owned())).chain([temporary]).find_map(|(base, name)| {
        let (ours, folder) = (base.join(&name), base.join(name).join("binaries"));
        make_folder(&base, 0o700).ok()?;
        make_private_folder(&ours, 0o755).ok()?;
        make_private_folder(&folder, 0o700).ok()?;
        eaccess(&folder, AccessFlags::W_OK).is_ok().then_some(folder)
    })
}

fn is_older_than(seconds: i64, time: io::Result<SystemTime>) -> bool {
    time.is_ok_and(|time| time.elapsed().is_ok_and(|age| age > Duration::from_secs(seconds as u64)))
}

fn mark_as_used(copy: &Path, found: &Metadata) -> io::Result<()> {
    match is_older_than(USE_PRECISION_S, found.accessed()) {
        true => File::open(copy)?.set_times(FileTimes::new().set_accessed(SystemTime::now())),
        false => Ok(()),
    }
}

/// The right to copy a module's files.
struct Claim(PathBuf);

impl Claim {
    fn take(path: PathBuf) -> io::Result<Option<Self>> {
        // The library gives a finished claim its original's time of change.
        if is_older_than(STALE_CLAIM_S, path.metadata().and_then(|claim| Ok(claim.modified()?.max(claim.accessed()?))))
        {
            let _ = fs::remove_file(&path);
        }
        match File::options().write(true).create_new(true).mode(0o600).open(&path) {
            Ok(_) => Ok(Some(Self(path))),
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(None),
            Err(error) => Err(error),
        }
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.0);
    }
}
