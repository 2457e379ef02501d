//! Finds the program, and says beforehand if the loader would leave our library out of it.

use std::ffi::{CString, OsStr};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::{env, io, ptr};

use nix::errno::Errno;
use nix::sys::statvfs::{FsFlags, statvfs};
use nix::unistd::{AccessFlags, eaccess, getgid, getuid};
use omprun_format::runtime::library_stem;

use crate::elf::{self, Elf, Kind};
use crate::failure::{CANNOT_EXECUTE, Failure, NOT_FOUND, Result};

pub struct Program {
    /// Has a slash in it, so that `execvp` runs the file that was checked.
    pub path: PathBuf,
    kind: Kind,
}

impl Program {
    pub fn find(name: &OsStr) -> Result<Self> {
        let path = locate(name).map_err(|error| cannot_run(name.as_ref(), error))?;
        // A program can be executable without being readable.
        Ok(Self { kind: elf::open(&path).unwrap_or(Kind::Other), path })
    }

    pub fn elf(&self) -> Option<&Elf> {
        if let Kind::Native(elf) = &self.kind { Some(elf) } else { None }
    }

    /// Whether one of the libraries that it names itself passes the test.
    pub fn links(&self, test: impl Fn(&[u8]) -> bool) -> bool {
        let needed = self.elf().and_then(|elf| elf.needed_libraries().ok());
        needed.is_some_and(|libraries| libraries.into_iter().any(test))
    }

    /// Whether the library can stop it before its own code runs. It cannot know what a script's interpreter would do.
    pub fn can_be_probed(&self) -> bool {
        let symbols = self.elf().and_then(|elf| elf.symbols().ok()).unwrap_or_default();
        symbols.iter().any(|symbol| symbol.is_import && symbol.name == b"__libc_start_main")
    }

    pub fn check_measurable(&self) -> Result<()> {
        let refuse =
            |code, what: &str, cure: &str| Err(Failure::new(code, format!("{} {what}", self.path.display()), cure));
        let elf = match &self.kind {
            Kind::Native(elf) => elf,
            Kind::Foreign(architecture) => {
                let what = format!("is built for another architecture ({architecture})");
                return refuse("foreign-program", &what, &format!("build it for {}", env::consts::ARCH));
            }
            Kind::Other => return Ok(()),
        };
        match elf.interpreter() {
            Ok(None) if elf.is_library() == Ok(false) => refuse(
                "static-program",
                "is statically linked, so the measurement library cannot be loaded into it",
                "link it without -static or, to measure only the programs that it starts, run: omprun -- env PROGRAM",
            ),
            Ok(Some(loader)) if is_musl(&loader) => refuse(
                "musl-program",
                "is linked with musl, and the measurement library needs glibc",
                "build it against glibc",
            ),
            _ => match self.privilege() {
                Some(privilege) => refuse(
                    "privileged-program",
                    &format!("{privilege}, so the loader would leave the measurement library out"),
                    "measure a plain copy of it, made with cp",
                ),
                None => Ok(()),
            },
        }
    }

    /// What would put the loader in its secure mode, in which it ignores paths in `LD_PRELOAD`.
    fn privilege(&self) -> Option<&'static str> {
        let file = self.path.metadata().ok()?;
        let changed_id = changed_id(file.mode(), file.uid() == getuid().as_raw(), file.gid() == getgid().as_raw());
        let privilege = changed_id
            .filter(|_| !nix::sys::prctl::get_no_new_privs().unwrap_or(false))
            .or_else(|| (!getuid().is_root() && has_capabilities(&self.path)).then_some("has file capabilities"))?;
        (!statvfs(&self.path).ok()?.flags().contains(FsFlags::ST_NOSUID)).then_some(privilege)
    }
}

fn changed_id(mode: u32, is_own_user: bool, is_own_group: bool) -> Option<&'static str> {
    const SETGID: u32 = libc::S_ISGID | libc::S_IXGRP;
    let setuid = (mode & libc::S_ISUID != 0 && !is_own_user).then_some("is setuid");
    setuid.or((mode & SETGID == SETGID && !is_own_group).then_some("is setgid"))
}

pub fn is_address_sanitizer(library: &[u8]) -> bool {
    library_stem(library) == b"libasan" || String::from_utf8_lossy(library).contains("libclang_rt.asan")
}

fn is_musl(loader: &Path) -> bool {
    loader.file_name().is_some_and(|name| name.as_bytes().starts_with(b"ld-musl"))
}

fn has_capabilities(path: &Path) -> bool {
    CString::new(path.as_os_str().as_bytes()).is_ok_and(|path| {
        // SAFETY: both strings end in a NUL, and with a size of 0 nothing is written.
        unsafe { libc::getxattr(path.as_ptr(), c"security.capability".as_ptr(), ptr::null_mut(), 0) > 0 }
    })
}

/// Searches as `execvp` does.
fn locate(name: &OsStr) -> std::result::Result<PathBuf, Errno> {
    let executable = |path: PathBuf| {
        eaccess(&path, AccessFlags::X_OK)?;
        if path.is_file() { Ok(path) } else { Err(Errno::EACCES) }
    };
    if name.is_empty() || name.as_bytes().contains(&b'/') {
        return executable(name.into());
    }
    let mut failure = Errno::ENOENT;
    for folder in env::split_paths(&env::var_os("PATH").unwrap_or("/bin:/usr/bin".into())) {
        let path = if folder.as_os_str().is_empty() { Path::new(".") } else { &folder }.join(name);
        match executable(path.clone()) {
            Ok(path) => return Ok(path),
            Err(Errno::EACCES) if path.exists() => failure = Errno::EACCES,
            Err(_) => {}
        }
    }
    Err(failure)
}

pub fn cannot_run(program: &Path, error: Errno) -> Failure {
    let is_bare_name = !program.as_os_str().as_bytes().contains(&b'/');
    let cure = match error {
        Errno::ENOENT if is_bare_name && program.is_file() => format!("write ./{}", program.display()),
        Errno::ENOENT if is_bare_name => "check its name and PATH".into(),
        Errno::ENOENT if program.exists() => {
            "its interpreter or loader is missing; check a script's #! line, also for a DOS line ending".into()
        }
        Errno::ENOENT => "check its path".into(),
        _ => "check that it is a program, and that it runs without omprun".into(),
    };
    let message = format!("cannot run {}: {}", program.display(), io::Error::from(error));
    let status = if error == Errno::ENOENT { NOT_FOUND } else { CANNOT_EXECUTE };
    Failure { status, ..Failure::new("cannot-run", message, cure) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_set_id_bit_matters_only_where_it_changes_an_id() {
        assert_eq!(changed_id(0o4755, false, true), Some("is setuid"));
        assert_eq!(changed_id(0o2755, true, false), Some("is setgid"));
        assert_eq!(changed_id(0o6755, true, true), None);
        assert_eq!(changed_id(0o2745, false, false), None);
        assert_eq!(changed_id(0o0755, false, false), None);
    }
}
