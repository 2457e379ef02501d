//! Folders and files that nobody else can change.

use std::fs::{DirBuilder, Metadata};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::Path;

use nix::unistd::geteuid;

/// Whether it is the user's own, and lets others do no more than `mode` does.
pub fn is_private(file: &Metadata, mode: u32) -> bool {
    file.uid() == geteuid().as_raw() && file.mode() & 0o077 & !mode == 0
}

/// Makes the folder unless it is there. Other ranks may be making it too.
pub fn make_folder(path: &Path, mode: u32) -> io::Result<()> {
    // On a network file system, looking costs less than trying.
    if path.exists() {
        return Ok(());
    }
    let made = DirBuilder::new().mode(mode).create(path);
    made.or_else(|error| if error.kind() == ErrorKind::AlreadyExists { Ok(()) } else { Err(error) })
}

/// Like [`make_folder`], but refuses a link, or a folder that is not [private](is_private).
pub fn make_private_folder(path: &Path, mode: u32) -> io::Result<()> {
    make_folder(path, mode)?;
    let found = path.symlink_metadata()?;
    if found.is_dir() && is_private(&found, mode) {
        return Ok(());
    }
    Err(io::Error::other(format!("{} is not a private folder", path.display())))
}

#[cfg(test)]
mod tests {
    use std::fs::{self, Permissions};
    use std::os::unix::fs::{PermissionsExt, symlink};

    use super::*;

    #[test]
    fn a_folder_that_gives_others_more_than_was_asked_is_refused() {
        let base = tempfile::tempdir().unwrap();
        let path = base.path().join("ours");
        make_private_folder(&path, 0o700).unwrap();
        for (found, asked, is_accepted) in [
            (0o700, 0o755, true),
            (0o755, 0o755, true),
            (0o775, 0o755, false),
            (0o757, 0o755, false),
            (0o750, 0o700, false),
        ] {
            fs::set_permissions(&path, Permissions::from_mode(found)).unwrap();
            assert_eq!(make_private_folder(&path, asked).is_ok(), is_accepted, "{found:o} for {asked:o}");
        }
    }

    #[test]
    fn a_link_to_a_private_folder_is_refused() {
        let base = tempfile::tempdir().unwrap();
        let (path, link) = (base.path().join("ours"), base.path().join("link"));
        make_private_folder(&path, 0o700).unwrap();
        symlink(&path, &link).unwrap();
        assert!(make_private_folder(&link, 0o700).is_err());
    }
}
