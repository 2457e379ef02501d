//! `--runtime libomp`: finds LLVM's runtime, and checks that it can stand in for the program's own.
//!
//! libomp is preloaded in front of libgomp. Whatever it lacks would still bind to libgomp, which knows nothing of
//! libomp's teams, and the program would crash or compute something else.

use std::collections::{BTreeSet, HashSet};
use std::ffi::OsStr;
use std::io::ErrorKind;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use omprun_format::runtime::Runtime;

use crate::elf::{self, Elf, Kind, Symbol};
use crate::failure::{Failure, Result};
use crate::options::{Options, RuntimeChoice};
use crate::program::Program;
use crate::{folder, library};

const FILE_NAMES: [&str; 2] = ["libomp.so.5", "libomp.so"];

pub struct Libomp {
    pub path: PathBuf,
    elf: Elf,
}

impl Libomp {
    pub fn chosen_by(options: &Options) -> Result<Option<Self>> {
        match (options.runtime, &options.libomp) {
            (Some(RuntimeChoice::Native), Some(_)) => {
                Err(Failure::new("usage", "--libomp contradicts --runtime native", "leave one of them out"))
            }
            (_, Some(path)) => Self::named(path).map(Some),
            (Some(RuntimeChoice::Libomp), None) => Self::installed().map(Some).ok_or_else(|| {
                let cure = "install it (Debian and Ubuntu: libomp-dev), or name it with --libomp PATH";
                Failure::new("libomp-not-found", "found no libomp", cure)
            }),
            _ => Ok(None),
        }
    }

    pub fn installed() -> Option<Self> {
        search_folders().iter().find_map(|folder| Self::in_folder(folder))
    }

    fn in_folder(folder: &Path) -> Option<Self> {
        FILE_NAMES.iter().find_map(|name| Self::open(&folder.join(name)).ok())
    }

    fn named(path: &Path) -> Result<Self> {
        let found = if path.is_dir() { Self::in_folder(path).ok_or("it holds none".into()) } else { Self::open(path) };
        found.map_err(|reason| {
            let message = format!("cannot use {} as libomp: {reason}", path.display());
            Failure::new("not-libomp", message, "give --libomp the path of LLVM's libomp.so")
        })
    }

    fn open(path: &Path) -> std::result::Result<Self, String> {
        let path = std::path::absolute(path).map_err(|error| error.to_string())?;
        let is_file = path.metadata().map_err(|error| error.to_string())?.is_file();
        let Some(Ok(Kind::Native(elf))) = is_file.then(|| elf::open(&path)) else {
            return Err("it is not a library for this architecture".into());
        };
        let is_entry_point = |symbol: &Symbol| symbol.name == b"__kmpc_fork_call" && !symbol.is_import;
        if !elf.symbols().is_ok_and(|symbols| symbols.iter().any(is_entry_point)) {
            return Err("it is not LLVM's OpenMP runtime".into());
        }
        Ok(Self { path, elf })
    }

    /// A script has no imports; the measurement library checks the programs that it starts.
    pub fn check_provides_for(&self, program: &Program) -> Result<()> {
        let Some(Ok(Some(loader))) = program.elf().map(Elf::interpreter) else { return Ok(()) };
        let symbols = self.elf.symbols().unwrap_or_default();
        let exports = symbols.iter().filter(|symbol| !symbol.is_import);
        let provided: HashSet<_> = exports.flat_map(|it| [(it.name, it.version), (it.name, None)]).collect();
        let mut needs = Vec::new();
        for path in [program.path.clone()].into_iter().chain(libraries_of(&program.path, &loader)?) {
            if Runtime::of_path(path.as_os_str().as_bytes()).is_some() {
                continue;
            }
            let kind = elf::open(&path).map_err(|error| unchecked(&path, &error.to_string()))?;
            let Kind::Native(module) = kind else { continue };
            let symbols = module.symbols().map_err(|error| unchecked(&path, &error.to_string()))?;
            let missing =
                symbols.iter().filter(|it| is_openmp_import(it) && !provided.contains(&(it.name, it.version)));
            let missing: BTreeSet<_> = missing.map(versioned_name).collect();
            if !missing.is_empty() {
                needs.push(format!("{} needs {}", path.display(), Vec::from_iter(missing).join(", ")));
            }
        }
        if needs.is_empty() {
            return Ok(());
        }
        Err(Failure::new(
            "missing-symbols",
            format!("{} lacks OpenMP symbols that the program uses ({})", self.path.display(), needs.join("; ")),
            "leave out --runtime libomp, since omprun measures libgomp itself",
        ))
    }

    /// Its path, or a link to it beside our library if `LD_PRELOAD` cannot hold that.
    pub fn preload_path(&self, library: &Path) -> Result<PathBuf> {
        if library::fits_ld_preload(&self.path) {
            return Ok(self.path.clone());
        }
        let link = library.with_file_name(format!("libomp-{:016x}.so", folder::stable_id(&self.path)));
        match std::os::unix::fs::symlink(&self.path, &link) {
            Err(error) if error.kind() != ErrorKind::AlreadyExists => {
                let message = format!("cannot use {} as libomp: making a link to it: {error}", self.path.display());
                Err(Failure::new("not-libomp", message, "copy it to a path without spaces or colons"))
            }
            _ => Ok(link),
        }
    }
}

fn is_openmp_import(symbol: &Symbol) -> bool {
    let from_runtime = symbol.library.map_or(symbol.name.starts_with(b"GOMP_"), |it| Runtime::of_path(it).is_some());
    symbol.is_import && from_runtime
}

fn versioned_name(symbol: &Symbol) -> String {
    let parts: Vec<_> = [symbol.name].into_iter().chain(symbol.version).map(String::from_utf8_lossy).collect();
    parts.join("@")
}

/// Asks the program's own loader, which runs none of its code to answer.
fn libraries_of(program: &Path, loader: &Path) -> Result<Vec<PathBuf>> {
    // $ORIGIN is the folder of the real file, not of a link to it.
    let listing = program
        .canonicalize()
        .and_then(|program| Command::new(loader).arg("--list").arg(program).stdin(Stdio::null()).output())
        .map_err(|error| unchecked(program, &error.to_string()))?;
    if !listing.status.success() {
        return Err(unchecked(program, omprun_io::decode(&listing.stderr).trim()));
    }
    Ok(listing.stdout.split(|&byte| byte == b'\n').filter_map(listed_path).collect())
}

/// Reads `NAME => PATH (0xADDRESS)` or `PATH (0xADDRESS)`. The vDSO has no path.
fn listed_path(line: &[u8]) -> Option<PathBuf> {
    const ARROW: &[u8] = b" => ";
    let entry = line[..line.iter().rposition(|&byte| byte == b'(')?].trim_ascii();
    let path = entry.windows(ARROW.len()).position(|it| it == ARROW).map_or(entry, |at| &entry[at + ARROW.len()..]);
    Some(PathBuf::from(OsStr::from_bytes(path))).filter(|path| path.is_file())
}

fn unchecked(module: &Path, reason: &str) -> Failure {
    Failure::new(
        "imports-unchecked",
        format!("cannot check the OpenMP symbols of {}: {reason}", module.display()),
        "check that the program runs without omprun, or leave out --runtime libomp",
    )
}

/// What the user's environment selects comes first, then the system's, then Debian's versioned LLVMs from the newest.
fn search_folders() -> Vec<PathBuf> {
    let listed_in = |name| env::var_os(name).map_or_else(Vec::new, |value| env::split_paths(&value).collect());
    let arch = env::consts::ARCH;
    let mut folders = listed_in("LD_LIBRARY_PATH");
    folders.retain(|folder| !folder.as_os_str().is_empty());
    let compilers = listed_in("PATH").into_iter().filter_map(|folder| folder.join("clang").canonicalize().ok());
    let prefixes = compilers.filter_map(|clang| Some(clang.parent()?.parent()?.to_owned()));
    for prefix in listed_in("CONDA_PREFIX").into_iter().chain(prefixes).chain(["/usr/local".into(), "/usr".into()]) {
        let names = [&format!("lib/{arch}-linux-gnu"), &format!("lib/{arch}-unknown-linux-gnu"), "lib64", "lib"];
        folders.extend(names.map(|name| prefix.join(name)));
    }
    let entries = fs::read_dir("/usr/lib").into_iter().flatten().flatten();
    let versions: BTreeSet<u32> =
        entries.filter_map(|entry| entry.file_name().to_str()?.strip_prefix("llvm-")?.parse().ok()).collect();
    folders.extend(versions.iter().rev().map(|version| format!("/usr/lib/llvm-{version}/lib").into()));
    folders
}
