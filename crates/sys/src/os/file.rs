//! Files. A descriptor lives only for a moment: the program may close or reuse any number at any time.

use core::ffi::CStr;
use core::mem::MaybeUninit;
use core::sync::atomic::AtomicU64;

use super::{Errno, Result, Text, syscall};

pub type Path = Text<4096>;

pub struct Descriptor(usize);

impl Descriptor {
    /// The descriptor must be open, and nobody else's to close.
    pub unsafe fn adopt(number: usize) -> Self {
        Self(number)
    }

    pub fn number(&self) -> usize {
        self.0
    }

    pub fn write_all(&self, bytes: &[u8]) -> Result<()> {
        write_to(self.0, bytes)
    }

    /// Other threads may be changing the words, since only the kernel reads them.
    pub fn write_words(&self, words: &[AtomicU64]) -> Result<()> {
        write_from(self.0, words.as_ptr().expose_provenance(), size_of_val(words))
    }

    pub fn open(path: &CStr, flags: i32) -> Result<Self> {
        Self::open_with_mode(path, flags, 0o666)
    }

    /// Fails if the file exists.
    pub fn create_private(path: &CStr) -> Result<Self> {
        Self::open_with_mode(path, libc::O_WRONLY | libc::O_CREAT | libc::O_EXCL, 0o600)
    }

    fn open_with_mode(path: &CStr, flags: i32, mode: u32) -> Result<Self> {
        // SAFETY: the path is a C string.
        unsafe { syscall!(SYS_openat, libc::AT_FDCWD, path.as_ptr(), flags | libc::O_CLOEXEC, mode) }.map(Self)
    }

    pub fn status(&self) -> Result<libc::stat> {
        status_at(self.0 as i32, c"", libc::AT_EMPTY_PATH)
    }

    pub fn read_at(&self, into: &mut [u8], offset: u64) -> Result<usize> {
        // SAFETY: the kernel writes within the slice.
        unsafe { syscall!(SYS_pread64, self.0, into.as_mut_ptr(), into.len(), offset) }
    }

    /// Fails if this file has fewer bytes.
    pub fn copy_to(&self, other: &Self, mut bytes: usize) -> Result<()> {
        while bytes > 0 {
            // SAFETY: the kernel copies from file to file, and touches none of our memory.
            match unsafe { syscall!(SYS_sendfile, other.0, self.0, 0, bytes) } {
                Ok(0) => return Err(Errno(libc::EIO)),
                Ok(copied) => bytes = bytes.saturating_sub(copied),
                Err(Errno(libc::EINTR)) => {}
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    /// Shows `each` the start of every line, for as long as it returns true.
    pub fn for_each_line(&self, mut each: impl FnMut(&[u8]) -> bool) -> Option<()> {
        // The buffers are small, since the caller's stack may be.
        let (mut chunk, mut line) = ([0; 256], Text::<128>::new());
        while let length @ 1.. = self.read(&mut chunk).ok()? {
            for &byte in chunk.get(..length)? {
                if byte != b'\n' {
                    line.push(&[byte]);
                } else if !each(core::mem::take(&mut line).bytes()) {
                    return Some(());
                }
            }
        }
        Some(())
    }

    pub fn read(&self, into: &mut [u8]) -> Result<usize> {
        // SAFETY: the kernel writes within the slice.
        unsafe { syscall!(SYS_read, self.0, into.as_mut_ptr(), into.len()) }
    }
}

impl Drop for Descriptor {
    fn drop(&mut self) {
        // SAFETY: the descriptor is ours.
        let _ = unsafe { syscall!(SYS_close, self.0) };
    }
}

pub(super) fn write_to(descriptor: usize, bytes: &[u8]) -> Result<()> {
    write_from(descriptor, bytes.as_ptr().expose_provenance(), bytes.len())
}

fn write_from(descriptor: usize, address: usize, bytes: usize) -> Result<()> {
    let mut done = 0;
    while done < bytes {
        // SAFETY: the kernel only reads, and checks the addresses.
        match unsafe { syscall!(SYS_write, descriptor, address + done, bytes - done) } {
            Ok(written) => done += written,
            Err(Errno(libc::EINTR)) => {}
            Err(error) => return Err(error),
        }
    }
    Ok(())
}

/// The start of a small file, such as one in /proc.
pub fn read_small<const N: usize>(path: &CStr) -> Option<Text<N>> {
    let file = Descriptor::open(path, libc::O_RDONLY).ok()?;
    let mut text = Text::new();
    text.fill(|into| file.read(into).ok())?;
    Some(text)
}

pub fn read_link(link: &CStr, target: &mut Path) -> Option<()> {
    target.fill(|into| {
        // SAFETY: the path is a C string, and the kernel writes within the slice.
        unsafe { syscall!(SYS_readlinkat, libc::AT_FDCWD, link.as_ptr(), into.as_mut_ptr(), into.len()) }.ok()
    })
}

fn status_at(descriptor: i32, path: &CStr, flags: i32) -> Result<libc::stat> {
    let mut status = MaybeUninit::<libc::stat>::zeroed();
    // SAFETY: the kernel writes one stat, for which zeros are valid too.
    unsafe {
        syscall!(SYS_newfstatat, descriptor, path.as_ptr(), status.as_mut_ptr(), flags).map(|_| status.assume_init())
    }
}

pub fn status(path: &CStr) -> Result<libc::stat> {
    status_at(libc::AT_FDCWD, path, 0)
}

/// Tells open files apart.
pub fn identity(descriptor: i32) -> Option<u64> {
    status_at(descriptor, c"", libc::AT_EMPTY_PATH).ok().map(|status| status.st_dev.rotate_left(40) ^ status.st_ino)
}

/// Refuses a size at which the kernel would end the program with SIGXFSZ.
pub fn check_size(bytes: usize) -> Result<()> {
    if bytes as u64 <= super::limit(libc::RLIMIT_FSIZE) { Ok(()) } else { Err(Errno(libc::EFBIG)) }
}

/// What an ordinary user can still write on the file's disk, if its file system says.
pub fn free_bytes(path: &CStr) -> Option<u64> {
    // SAFETY: zeros are a valid structure, and the kernel only reads the path and fills the structure.
    let disk = unsafe {
        let mut disk: libc::statfs = core::mem::zeroed();
        syscall!(SYS_statfs, path.as_ptr(), &raw mut disk).ok()?;
        disk
    };
    (disk.f_blocks > 0).then(|| disk.f_bavail.saturating_mul(disk.f_bsize as u64))
}

pub fn resize(path: &CStr, bytes: usize) -> Result<()> {
    check_size(bytes)?;
    // SAFETY: the path is a C string.
    unsafe { syscall!(SYS_truncate, path.as_ptr(), bytes) }.map(drop)
}

pub fn rename(from: &CStr, to: &CStr) -> Result<()> {
    // SAFETY: the paths are C strings.
    unsafe { syscall!(SYS_renameat, libc::AT_FDCWD, from.as_ptr(), libc::AT_FDCWD, to.as_ptr()) }.map(drop)
}

pub fn remove(path: &CStr) {
    // SAFETY: the path is a C string.
    let _ = unsafe { syscall!(SYS_unlinkat, libc::AT_FDCWD, path.as_ptr(), 0) };
}

/// What identifies a file that has no build id.
pub fn size_and_time(status: &libc::stat) -> (u64, u64) {
    let modified_ns = (status.st_mtime as u64).wrapping_mul(1_000_000_000).wrapping_add(status.st_mtime_nsec as u64);
    (status.st_size as u64, modified_ns)
}

pub fn make_private_folder(path: &CStr) {
    // SAFETY: the path is a C string.
    let _ = unsafe { syscall!(SYS_mkdirat, libc::AT_FDCWD, path.as_ptr(), 0o700) };
}

/// Marks a file as used now, and as modified when `like` was.
pub fn set_times(path: &CStr, like: &libc::stat) {
    let times = [(0, libc::UTIME_NOW), (like.st_mtime, like.st_mtime_nsec)];
    let times = times.map(|(tv_sec, tv_nsec)| libc::timespec { tv_sec, tv_nsec });
    // SAFETY: the path is a C string, and the kernel reads the two times.
    let _ = unsafe { syscall!(SYS_utimensat, libc::AT_FDCWD, path.as_ptr(), times.as_ptr(), 0) };
}
