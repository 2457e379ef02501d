//! Writes a file whole or not at all.

use std::fs::{File, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

/// What becomes of a file or link that has the name already.
#[derive(Clone, Copy)]
pub enum Existing {
    Replace,
    Keep,
}

/// Fills a temporary file beside `path` and renames it, so whoever has the old one mapped keeps that. The umask applies
/// to `mode`.
pub fn write_whole(
    path: &Path,
    mode: u32,
    existing: Existing,
    fill: impl FnOnce(&mut File) -> io::Result<()>,
) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    let mut file = tempfile::Builder::new().permissions(Permissions::from_mode(mode)).tempfile_in(folder)?;
    fill(file.as_file_mut())?;
    let renamed = match existing {
        Existing::Replace => file.persist(path),
        Existing::Keep => file.persist_noclobber(path),
    };
    match (renamed, existing) {
        (Err(refusal), Existing::Keep) if refusal.error.kind() == ErrorKind::AlreadyExists => Ok(()),
        (renamed, _) => renamed.map(drop).map_err(io::Error::from),
    }
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::io::Write;

    use super::*;

    fn write(path: &Path, existing: Existing, text: &str) {
        write_whole(path, 0o600, existing, |file| file.write_all(text.as_bytes())).unwrap();
    }

    #[test]
    fn a_failed_write_leaves_the_old_file_and_nothing_else() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("file");
        write(&path, Existing::Replace, "old");
        let fail = |file: &mut File| file.write_all(b"half").and(Err(ErrorKind::StorageFull.into()));
        assert_eq!(write_whole(&path, 0o600, Existing::Replace, fail).unwrap_err().kind(), ErrorKind::StorageFull);
        assert_eq!((fs::read(&path).unwrap(), fs::read_dir(&folder).unwrap().count()), (b"old".into(), 1));
    }

    #[test]
    fn a_file_is_kept_or_replaced_as_asked() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("file");
        write(&path, Existing::Keep, "first");
        write(&path, Existing::Keep, "second");
        assert_eq!((fs::read(&path).unwrap(), fs::read_dir(&folder).unwrap().count()), (b"first".into(), 1));
        write(&path, Existing::Replace, "third");
        assert_eq!(fs::read(&path).unwrap(), b"third");
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    }

    #[test]
    fn a_link_is_replaced_and_its_target_is_not() {
        let folder = tempfile::tempdir().unwrap();
        let (link, target) = (folder.path().join("link"), folder.path().join("target"));
        write(&target, Existing::Replace, "old");
        std::os::unix::fs::symlink(&target, &link).unwrap();
        write(&link, Existing::Replace, "new");
        assert_eq!([fs::read(&link).unwrap(), fs::read(&target).unwrap()], [b"new", b"old"]);
    }
}
