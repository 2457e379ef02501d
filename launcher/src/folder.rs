//! The measurement folder and the run's id. A folder holds one run, and no run is mixed with another or destroyed.

use std::ffi::OsStr;
use std::fs;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use nix::unistd::{AccessFlags, eaccess};
use omprun_format::settings::FilePrefix;
use omprun_format::{JOURNAL_EXTENSION, PACKED_EXTENSION};

use crate::failure::{Failure, Result};
use crate::job::Job;
use crate::ranks::Ranks;

/// Every rank looks at the folder, so a large job's ranks must not each read all of it.
const MAX_ENTRIES_PER_RANK: usize = 4096;

/// Dropping it, which a successful `exec` never does, removes the folders that were made for it and are still empty.
pub struct Folder {
    pub as_typed: PathBuf,
    pub absolute: PathBuf,
    pub run: u64,
    made: Made,
}

/// Deepest first.
struct Made(Vec<PathBuf>);

impl Drop for Made {
    fn drop(&mut self) {
        let _ = self.0.iter().try_for_each(fs::remove_dir);
    }
}

/// From the kernel: the runs of `--repeat` are forks, which would all inherit one generator's state.
pub fn random_id() -> u64 {
    getrandom::u64().expect("the kernel gives random numbers")
}

/// The same in every process of one build.
pub fn stable_id(of: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::new().hash_one(of)
}

impl Folder {
    pub fn claim(named: Option<&Path>, program: &OsStr, job: Option<&Job>, ranks: Option<&Ranks>) -> Result<Self> {
        let job = job.filter(|job| job.has_peers());
        let rank = job.map(|job| job.rank);
        let run = job.map_or_else(random_id, |job| stable_id((&job.identity, job.size, ranks)));
        let folder = match named {
            Some(path) => Self::named(path, run, rank)?,
            None => Self::first_free(program, run, rank)?,
        };
        folder.check_writable(rank.unwrap_or(0) == 0).map_err(|error| unwritable(&folder.as_typed, &error))?;
        Ok(folder)
    }

    /// As it can be pasted into a command.
    pub fn as_argument(&self) -> String {
        // A leading hyphen would make it an option.
        let start = if self.as_typed.as_os_str().as_encoded_bytes().starts_with(b"-") { "./" } else { "" };
        shlex::try_quote(&format!("{start}{}", self.as_typed.display())).unwrap_or_default().into_owned()
    }

    fn named(path: &Path, run: u64, rank: Option<u32>) -> Result<Self> {
        let folder = Self::make(path, run)?;
        folder.earlier_run(rank)?.map_or(Ok(folder), |_| Err(occupied(path)))
    }

    /// One job can run omprun several times on each rank. The second time, each rank moves on to the same second name.
    fn first_free(program: &OsStr, run: u64, rank: Option<u32>) -> Result<Self> {
        let key = if rank.is_some() { format!("job-{:08x}", run as u32) } else { local_time() };
        let stem = format!("omprun-{}-{key}", plain_name(program));
        let mut attempt = 0;
        loop {
            attempt += 1;
            let (name, run) = if attempt == 1 {
                (stem.clone(), run)
            } else {
                (format!("{stem}-{attempt}"), stable_id((run, attempt)))
            };
            if rank.is_none() {
                match fs::create_dir(&name) {
                    Ok(()) => return Self::existing(name.as_ref(), run, Made(vec![(&name).into()])),
                    Err(error) if error.kind() == ErrorKind::AlreadyExists => continue,
                    Err(error) => return Err(unwritable(name.as_ref(), &error)),
                }
            }
            let folder = Self::make(name.as_ref(), run)?;
            match folder.earlier_run(rank)? {
                None => return Ok(folder),
                Some(Seen::ByEveryRank) => {}
                Some(Seen::BySomeRanks) => return Err(occupied(&folder.as_typed)),
            }
        }
    }

    fn make(path: &Path, run: u64) -> Result<Self> {
        let is_missing = |folder: &&Path| !folder.as_os_str().is_empty() && !folder.exists();
        let made = Made(path.ancestors().take_while(is_missing).map(Path::to_owned).collect());
        fs::create_dir_all(path).map_err(|error| match error.kind() {
            ErrorKind::AlreadyExists => unwritable(path, &ErrorKind::NotADirectory.into()),
            _ => unwritable(path, &error),
        })?;
        Self::existing(path, run, made)
    }

    fn existing(path: &Path, run: u64, made: Made) -> Result<Self> {
        let absolute = path.canonicalize().map_err(|error| unwritable(path, &error))?;
        Ok(Self { as_typed: path.to_owned(), absolute, run, made })
    }

    /// Looks for a file of another run, or one that this rank has written already.
    fn earlier_run(&self, rank: Option<u32>) -> Result<Option<Seen>> {
        let limit = rank.map_or(usize::MAX, |_| MAX_ENTRIES_PER_RANK);
        let prefix = FilePrefix(self.run).to_string();
        let own = format!("r{}-", rank.unwrap_or(0));
        let (mut entries, mut found) = (0, false);
        for entry in fs::read_dir(&self.absolute).map_err(|error| unwritable(&self.as_typed, &error))?.take(limit) {
            let name = entry.map_err(|error| unwritable(&self.as_typed, &error))?.file_name();
            let extension = Path::new(&name).extension().unwrap_or_default();
            if extension == PACKED_EXTENSION || extension == JOURNAL_EXTENSION {
                found |= name.to_string_lossy().strip_prefix(&prefix).is_none_or(|rest| rest.starts_with(&own));
            }
            entries += 1;
        }
        Ok(found.then_some(if entries < limit { Seen::ByEveryRank } else { Seen::BySomeRanks }))
    }

    /// Only a real file shows up every refusal, and one rank's is enough.
    fn check_writable(&self, with_a_file: bool) -> io::Result<()> {
        eaccess(&self.absolute, AccessFlags::W_OK | AccessFlags::X_OK)?;
        if with_a_file && self.made.0.is_empty() {
            tempfile::tempfile_in(&self.absolute)?;
        }
        Ok(())
    }
}

enum Seen {
    ByEveryRank,
    /// The folder has more entries than a rank looks at, so the ranks cannot agree to move on.
    BySomeRanks,
}

fn occupied(path: &Path) -> Failure {
    Failure::new(
        "folder-in-use",
        format!("{} already holds a measurement", path.display()),
        "name another folder with -o, or remove this one",
    )
}

fn unwritable(path: &Path, error: &io::Error) -> Failure {
    Failure::new(
        "folder-unwritable",
        format!("cannot write to the folder {}: {error}", path.display()),
        "name a writable one with -o",
    )
}

/// The program's name as a part of a file name that needs no quoting.
fn plain_name(program: &OsStr) -> String {
    const MAX_CHARACTERS: usize = 48;
    let name = Path::new(program).file_name().unwrap_or_default().to_string_lossy();
    let plain = |it: char| if it.is_alphanumeric() || "-+.".contains(it) { it } else { '_' };
    name.chars().take(MAX_CHARACTERS).map(plain).collect()
}

fn local_time() -> String {
    jiff::Zoned::now().strftime("%Y%m%d-%H%M%S").to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_programs_name_is_made_plain_and_short() {
        assert_eq!(plain_name("/bin/lös er\n$x.exe".as_ref()), "lös_er__x.exe");
        assert_eq!(plain_name("x".repeat(255).as_ref()).len(), 48);
    }

    #[test]
    fn a_rank_looks_for_its_own_files_and_other_runs() {
        let path = tempfile::tempdir().unwrap();
        for name in ["00000007-r10-host-1-0.omprun", "00000007-r2-host-2-0.journal", "notes.txt"] {
            fs::write(path.path().join(name), "").unwrap();
        }
        let is_free = |run, rank| Folder::named(path.path(), run, rank).is_ok();
        assert!(is_free(7, Some(1)));
        assert!(!is_free(7, Some(10)) && !is_free(7, Some(2)) && !is_free(8, Some(1)) && !is_free(8, None));
    }
}
