//! Keeps a copy of the program, so that the measurement outlives it. The library does the same for what that loads and starts.

use std::ffi::OsString;

use omprun_checkup::Problem;
use omprun_symbols::{BadLimit, Cache, ModuleId};

use crate::failure::{Failure, Result};
use crate::program::Program;
use crate::terminal;

pub fn open() -> Result<Option<Cache>> {
    Cache::of_user().map_err(|error| Failure::new("bad-cache-limit", error.to_string(), BadLimit::CURE))
}

/// Only the first rank of a job looks after the cache as a whole.
pub fn keep(cache: &Cache, program: &Program, is_first_rank: bool) {
    let id = program.elf().and_then(|_| ModuleId::of_file(&program.path));
    let kept = id.map_or(Ok(false), |id| cache.keep(&id));
    // A cache that cannot be trimmed now is trimmed by a later run.
    let _ = match kept {
        Ok(true) => cache.trim(),
        _ if is_first_rank => cache.trim_if_grown(),
        _ => Ok(()),
    };
    if let (Err(error), true) = (kept, is_first_rank) {
        let message = format!("no copy of {} is kept in {}: {error}", program.path.display(), cache.folder.display());
        terminal::note_problem(&Problem::new(
            "not-cached",
            message,
            "run ompanalyze store-symbols before you rebuild it",
        ));
    }
}

/// For [`omprun_format::settings::KEEP`].
pub fn setting(cache: &Cache) -> OsString {
    [format!("{}:", cache.limit_bytes).into(), cache.folder.clone().into_os_string()].into_iter().collect()
}
