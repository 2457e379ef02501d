//! Copies the user's binaries into their cache, so that the profile keeps its names when they are rebuilt.
//!
//! Safe in a signal handler. `omprun_symbols::Cache` reads the copies, and removes old ones.

use core::ffi::CStr;

use omprun_format::runtime::is_system_file;
use omprun_format::stored::{self, BINARY, CLAIM, ORIGIN, STALE_CLAIM_S, USE_PRECISION_S};
use omprun_sys::os::file::{self, Descriptor};
use omprun_sys::os::memory::keep_bytes;
use omprun_sys::os::{self, Errno, Text};

use crate::settings;

/// A loaded file, and where its copy belongs.
pub struct Binary {
    path: &'static CStr,
    build_id: &'static [u8],
    /// Where the file has the build id.
    build_id_offset: u64,
    /// Of a file that has none.
    size_and_time: (u64, u64),
    folder: &'static CStr,
    copy: &'static CStr,
    claim: &'static CStr,
}

fn path_of(parts: &[&[u8]]) -> Option<&'static CStr> {
    CStr::from_bytes_with_nul(keep_bytes(&[keep_bytes(parts)?, b"\0"])?).ok()
}

impl Binary {
    /// `None` if it is not to be kept.
    pub fn of(module: &stored::Folder, build_id_offset: u64) -> Option<Self> {
        let (cache, _) =
            settings::get()?.cache.filter(|_| module.path.starts_with(b"/") && !is_system_file(module.path))?;
        let folder = path_of(&[cache, b"/", Text::<160>::format(format_args!("{module}")).bytes()])?;
        let inside = |name: &str| path_of(&[folder.to_bytes(), b"/", name.as_bytes()]);
        Some(Self {
            path: path_of(&[module.path])?,
            build_id: keep_bytes(&[module.build_id])?,
            build_id_offset,
            size_and_time: (module.file_size, module.modified_ns),
            folder,
            copy: inside(BINARY)?,
            claim: inside(CLAIM)?,
        })
    }

    /// Copies the file unless that has been done. Returns false if it is still to be done, because of `most_bytes`.
    pub fn keep(&self, most_bytes: u64) -> bool {
        let (Ok(original), Some((_, limit))) = (file::status(self.path), settings::get().and_then(|it| it.cache))
        else {
            return true;
        };
        let bytes = original.st_size as u64;
        if self.is_kept(&original) || bytes > limit {
            return true;
        }
        if bytes <= most_bytes {
            self.copy();
        }
        bytes <= most_bytes
    }

    /// A smaller copy is of a stripped twin.
    fn is_kept(&self, original: &libc::stat) -> bool {
        let copy = file::status(self.copy).ok().filter(|copy| copy.st_size >= original.st_size);
        copy.inspect(|copy| {
            if now_s() - copy.st_atime > USE_PRECISION_S {
                file::set_times(self.copy, copy);
            }
        })
        .is_some()
    }

    fn copy(&self) -> Option<()> {
        let from = Descriptor::open(self.path, libc::O_RDONLY).ok()?;
        let original = &from.status().ok().filter(|status| self.is_loaded(&from, status))?;
        file::check_size(original.st_size as usize).ok()?;
        file::make_private_folder(self.folder);
        // A finished claim takes the original's time of change, and so is fresh only by its time of use.
        if file::status(self.claim).is_ok_and(|claim| now_s() - claim.st_mtime.max(claim.st_atime) > STALE_CLAIM_S) {
            file::remove(self.claim);
        }
        let to = Descriptor::create_private(self.claim).ok()?;
        // Another rank may have finished since the first look.
        let copied = if self.is_kept(original) {
            Err(Errno(libc::EEXIST))
        } else {
            from.copy_to(&to, original.st_size as usize)
        };
        drop((from, to));
        if let Ok(origin) = Descriptor::create_private(path_of(&[self.folder.to_bytes(), b"/", ORIGIN.as_bytes()])?) {
            let _ = origin.write_all(self.path.to_bytes());
        }
        file::set_times(self.claim, original);
        copied.and_then(|()| file::rename(self.claim, self.copy)).inspect_err(|_| file::remove(self.claim)).ok()
    }

    /// The file at the path may have been rebuilt since it was loaded.
    fn is_loaded(&self, file: &Descriptor, status: &libc::stat) -> bool {
        let mut room = [0; 64];
        match room.get_mut(..self.build_id.len()) {
            Some([]) => self.size_and_time == file::size_and_time(status),
            Some(found) => file.read_at(found, self.build_id_offset).is_ok() && found == self.build_id,
            None => false,
        }
    }
}

fn now_s() -> i64 {
    (os::clock_ns(libc::CLOCK_REALTIME) / 1_000_000_000) as i64
}
