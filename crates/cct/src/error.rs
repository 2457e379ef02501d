//! Why a measurement or a merged result cannot be used.

use std::io;
use std::path::PathBuf;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot read {}: {source}. Name the folder that omprun wrote.", path.display())]
    Unreadable { path: PathBuf, source: io::Error },
    #[error("{} is not a measurement: it holds no .omprun or .journal file. {}", path.display(), match inside {
        Some(inside) => format!("Did you mean {}?", inside.display()),
        None => "Name the folder that omprun wrote.".into(),
    })]
    NotAMeasurement { path: PathBuf, inside: Option<PathBuf> },
    #[error(
        "{} holds {runs} repeated runs, and this command reads one. Name one, such as {}; `report`, `scaling` and `diff` \
         take the whole folder.",
        path.display(), first.display()
    )]
    Repeated { path: PathBuf, runs: usize, first: PathBuf },
    #[error("there is no measurement in the current folder. Name one, or make one with `omprun -- PROGRAM`.")]
    NoneHere,
    #[error("{0}")]
    NothingUsable(String),
    #[error("no measured thread matches --rank and --thread. `ompanalyze threads` lists them.")]
    NothingSelected,
    #[error(transparent)]
    Merged(#[from] MergedError),
}

#[derive(Debug, thiserror::Error)]
pub enum MergedError {
    #[error("cannot read {}: {source}. Check its permissions, or merge again.", path.display())]
    Unreadable { path: PathBuf, source: io::Error },
    #[error("{} is not a merged result. Name the folder that `ompanalyze merge` wrote.", .0.display())]
    Foreign(PathBuf),
    #[error(
        "{} has merged format version {version}, and this ompanalyze reads up to version {newest}. Use the \
         ompanalyze that wrote it, or merge the measurement again with this one.",
        path.display()
    )]
    Newer { path: PathBuf, version: u32, newest: u32 },
    #[error("{} is cut short. Copy it again, or merge again.", .0.display())]
    CutShort(PathBuf),
    #[error("{} is damaged. Copy it again, or merge again.", .0.display())]
    Damaged(PathBuf),
    #[error(
        "{} is missing, and this view needs the processes' own records. Copy the whole merged folder.", .0.display()
    )]
    NoRecords(PathBuf),
    #[error(
        "{} holds a merged result and other measurement files. Name one file, or give each a folder of its own.",
        .0.display()
    )]
    Mixed(PathBuf),
    #[error("{} is there already, and merge replaces nothing. Name a new folder with -o.", .0.display())]
    Exists(PathBuf),
    #[error("cannot write {}: {source}. Name another folder with -o, or free space.", path.display())]
    Unwritable { path: PathBuf, source: io::Error },
}
