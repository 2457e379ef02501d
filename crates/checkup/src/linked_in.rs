//! Finds an OpenMP runtime that was linked statically, by a text that survives stripping.

use std::fs::{File, Metadata};
use std::path::{Path, PathBuf};

use object::{Object, ObjectSection, ReadCache};
use omprun_format::read::{ModuleInfo, Profile};
use omprun_format::runtime::Runtime;
use omprun_format::vocabulary::module_flag;

/// Says where a module's file is now, if it knows better than the measured path.
pub type Copies<'a> = &'a dyn Fn(&ModuleInfo) -> Option<PathBuf>;

/// Each text's first byte stands apart, or a program that holds this table would be taken for a runtime.
const MARKS: [(u8, &str, Runtime); 2] =
    [(b'\n', "libgomp: \0", Runtime::Gnu), (b'_', "_KMP_REGISTERED_LIB_%", Runtime::Llvm)];

/// The first of the user's modules that holds a runtime. It reads their files, if those or copies are still here.
pub fn runtime<'a>(profile: &'a Profile, copies: Copies) -> Option<(&'a ModuleInfo, Runtime)> {
    let mut users = profile.modules.iter().filter(|module| module.flags & !module_flag::PROGRAM == 0);
    users.find_map(|module| Some((module, runtime_in(module, copies(module).as_ref().unwrap_or(&module.path))?)))
}

fn runtime_in(module: &ModuleInfo, path: &Path) -> Option<Runtime> {
    let is_same_size = |file: &Metadata| !module.build_id.is_empty() || file.len() == module.file_size;
    path.metadata().ok().filter(Metadata::is_file).filter(is_same_size)?;
    let cache = ReadCache::new(File::open(path).ok()?);
    let file = object::File::parse(&cache).ok()?;
    if file.build_id().ok()?.unwrap_or_default() != module.build_id {
        return None;
    }
    let texts = file.section_by_name(".rodata")?.data().ok()?;
    let holds = |first, rest: &str| memchr::memmem::find_iter(texts, rest).any(|at| texts[..at].last() == Some(&first));
    MARKS.into_iter().find(|(first, rest, _)| holds(*first, rest)).map(|mark| mark.2)
}
