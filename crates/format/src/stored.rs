//! Where copies of a module's files are kept: in the user's cache, or in a measurement by `store-symbols`.

use core::fmt;

/// The program or library itself.
pub const BINARY: &str = "binary";
/// In the cache: holds the path that the binary had.
pub const ORIGIN: &str = "origin";
/// Whoever creates this file copies the binary, so that the ranks of a job do not all do it.
pub const CLAIM: &str = "binary.partial";
/// A claim that nobody has written to for so long was left by a process that got killed.
pub const STALE_CLAIM_S: i64 = 60;
/// A binary's access time says when it was last used. It is set no more often than this.
pub const USE_PRECISION_S: i64 = 3600;

/// The name of a module's folder.
pub struct Folder<'a> {
    pub path: &'a [u8],
    pub build_id: &'a [u8],
    pub file_size: u64,
    pub modified_ns: u64,
}

impl fmt::Display for Folder<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.build_id.is_empty() {
            return write!(out, "{:08x}-{}-{}", crc32fast::hash(self.path), self.file_size, self.modified_ns);
        }
        self.build_id.iter().try_for_each(|byte| write!(out, "{byte:02x}"))
    }
}
