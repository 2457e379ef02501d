//! Interpreters, and the compiled packages that are installed for them. Their users write scripts, and can neither
//! change nor rebuild this code, whatever debug information or OpenMP constructs it has.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use omprun_format::runtime::library_stem;

const PROGRAMS: [&str; 7] = ["python", "pypy", "perl", "ruby", "lua", "node", "bash"];
const LIBRARIES: [&str; 8] =
    ["libpython", "libpypy", "libperl", "libruby", "libjulia", "libR", "libjvm", "liboctinterp"];
/// Python's, R's and Julia's.
const FOLDERS: [&str; 5] = ["site-packages", "dist-packages", "lib-dynload", "site-library", ".julia"];

pub fn is_interpreter(path: &Path) -> bool {
    let name = library_stem(path.as_os_str().as_bytes());
    let name = &name[..name.iter().rposition(|byte| !byte.is_ascii_digit()).map_or(0, |last| last + 1)];
    let is_among = |names: &[&str]| names.iter().any(|known| known.as_bytes() == name);
    is_among(&LIBRARIES) || is_among(&PROGRAMS) && path.parent().is_some_and(|folder| folder.ends_with("bin"))
}

pub fn is_package(path: &Path) -> bool {
    path.iter().any(|folder| FOLDERS.iter().any(|known| folder == *known))
}
