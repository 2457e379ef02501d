//! Finds the files that belong to a measured module. A file is used only if it proves to be from the same build.

mod supplement;

use crate::Status;
use crate::image::Image;
use object::Object;
use omprun_format::stored;
use serde::{Deserialize, Serialize};
use std::ffi::OsStr;
use std::io::ErrorKind;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{env, fs};

const SYSTEM_DEBUG_FOLDER: &str = "/usr/lib/debug";

/// A module as it was when it was measured.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ModuleId {
    #[serde(with = "crate::path_bytes")]
    pub path: PathBuf,
    /// May be empty.
    pub build_id: Vec<u8>,
    /// With `modified_ns`, identifies a file that has no build id. Both are 0 if unknown, and then no file matches.
    pub file_size: u64,
    pub modified_ns: u64,
}

pub struct FoundBinary {
    pub path: PathBuf,
    /// When the measured file was written, in nanoseconds since 1970.
    pub built_ns: u64,
}

/// Extra places for binaries and debug files. Each is searched by file name, by the original path below it, as a
/// `.build-id` tree, and as a folder written by `store`.
#[derive(Clone, Debug, Default)]
pub struct Search {
    pub folders: Vec<PathBuf>,
}

/// The files that a module's debug information can be spread over.
#[derive(Clone, Copy)]
pub enum Part {
    Binary,
    Debug,
    /// What `dwz` found common to several debug files.
    Supplement,
    /// A `.dwp` file.
    Package,
    /// A `.dwo` file.
    Split(gimli::DwoId),
}

impl ModuleId {
    pub fn is_vdso(&self) -> bool {
        matches!(self.path.to_str(), Some("linux-vdso.so.1" | "[vdso]"))
    }

    /// As a measurement of this file would record it.
    pub fn of_file(path: &Path) -> Option<Self> {
        let image = Image::open(&path.canonicalize().ok()?).ok()?;
        let build_id = image.elf()?.build_id().ok()?.unwrap_or_default().to_vec();
        let (file_size, modified_ns) =
            if build_id.is_empty() { (image.bytes().len() as u64, image.modified_ns) } else { (0, 0) };
        Some(Self { path: image.path, build_id, file_size, modified_ns })
    }

    /// The measured file, or a copy of it.
    pub fn find(&self, search: &Search) -> Option<FoundBinary> {
        let image = Locator::new(self, search).binary().ok()?;
        Some(FoundBinary { path: image.path, built_ns: image.modified_ns })
    }

    /// The name of the folder that its files are stored in.
    pub(crate) fn stored_folder(&self) -> String {
        let Self { path, build_id, file_size, modified_ns } = self;
        let path = path.as_os_str().as_bytes();
        stored::Folder { path, build_id, file_size: *file_size, modified_ns: *modified_ns }.to_string()
    }

    /// Where `store` keeps a part, relative to its folder.
    pub(crate) fn stored_path(&self, part: Part) -> PathBuf {
        Path::new(&self.stored_folder()).join(match part {
            Part::Binary => stored::BINARY.to_owned(),
            Part::Debug => "debug".to_owned(),
            Part::Supplement => "supplement".to_owned(),
            Part::Package => "package.dwp".to_owned(),
            Part::Split(id) => format!("{:016x}.dwo", id.0),
        })
    }
}

pub struct Locator {
    pub id: ModuleId,
    folders: Vec<PathBuf>,
}

impl Locator {
    pub fn new(id: &ModuleId, search: &Search) -> Locator {
        Locator { id: id.clone(), folders: search.folders.clone() }
    }

    /// The measured binary, or what is wrong with the file at its original path.
    pub fn binary(&self) -> Result<Image, Status> {
        self.original().or_else(|status| {
            // The stored path names the size and time, so a copy that has lost its time stamp is still known.
            let stored = open_all(self.stored(Part::Binary)).filter(|image| self.matches(image, self.id.modified_ns));
            let copies = open_all(self.copies()).filter(|image| self.matches(image, image.modified_ns));
            stored
                .chain(copies)
                .chain(self.under_any_name().filter(Image::has_code))
                .find(|image| image.elf().is_some())
                .ok_or(status)
        })
    }

    fn original(&self) -> Result<Image, Status> {
        if self.id.is_vdso() {
            return Image::own_vdso().filter(|vdso| vdso.has_build_id(&self.id.build_id)).ok_or(Status::Missing);
        }
        // The program opened it by a descriptor, whose number means something else here.
        if ["/proc", "/dev/fd"].iter().any(|folder| self.id.path.starts_with(folder))
            && self.id.path.parent().is_some_and(|folder| folder.ends_with("fd"))
        {
            return Err(Status::Missing);
        }
        let image = Image::open(&self.id.path).map_err(|error| match error.kind() {
            ErrorKind::NotFound | ErrorKind::NotADirectory => Status::Missing,
            _ => Status::Malformed(error.to_string()),
        })?;
        image.parse().map_err(|error| Status::Malformed(format!("not a whole ELF file: {error}")))?;
        if self.matches(&image, image.modified_ns) { Ok(image) } else { Err(Status::Rebuilt) }
    }

    fn matches(&self, image: &Image, modified_ns: u64) -> bool {
        if !self.id.build_id.is_empty() {
            return image.has_build_id(&self.id.build_id);
        }
        self.id.file_size > 0 && (self.id.file_size, self.id.modified_ns) == (image.bytes().len() as u64, modified_ns)
    }

    /// A separate debug file, an unstripped copy or its own packed symbols, if one has what `binary` lacks.
    pub fn debug_file(&self, binary: Option<&Image>) -> Option<Image> {
        if binary.is_some_and(Image::has_dwarf) {
            return None;
        }
        let mut paths = self.stored(Part::Debug);
        paths.extend(self.by_build_id(&self.id.build_id, ".debug"));
        paths.extend(self.in_folders(&with_suffix(&self.id.path, ".debug")));
        // The file at the original path may have been stripped since.
        paths.extend([self.stored(Part::Binary), self.copies()].concat());
        let by_build_id = open_all(paths).filter(|image| image.has_build_id(&self.id.build_id));
        let linked = binary.into_iter().filter_map(|binary| self.by_debug_link(binary));
        let is_gone = binary.is_none_or(|binary| binary.path != self.id.path);
        let mut symbols_only = None;
        for image in by_build_id.chain(linked).chain(is_gone.then(|| self.under_any_name()).into_iter().flatten()) {
            if image.has_dwarf() {
                return Some(image);
            }
            if symbols_only.is_none() && image.has_symbols() && !binary.is_some_and(Image::has_symbols) {
                symbols_only = Some(image);
            }
        }
        symbols_only.or_else(|| binary.filter(|binary| !binary.has_symbols())?.packed_symbols())
    }

    fn by_debug_link(&self, binary: &Image) -> Option<Image> {
        let (name, crc) = binary.debug_link()?;
        let mut paths = self.stored(Part::Debug);
        for folder in own_folders(binary) {
            let beside = folder.join(name);
            paths.extend([folder.join(".debug").join(name), below(Path::new(SYSTEM_DEBUG_FOLDER), &beside), beside]);
        }
        paths.extend(self.in_folders(&self.id.path.with_file_name(name)));
        open_all(paths).find(|image| crc32fast::hash(image.bytes()) == crc)
    }

    pub fn supplement(&self, debug: &Image) -> Option<Image> {
        let link = supplement::Link::of(debug)?;
        let mut paths = self.stored(Part::Supplement);
        paths.extend(own_folders(debug).map(|folder| folder.join(link.path)));
        paths.extend(self.by_build_id(link.id, ".debug"));
        paths.extend(self.in_folders(link.path));
        open_all(paths).find(|image| link.leads_to(image))
    }

    /// Files that may be the module's `.dwp`. Only the ids of the units in them can tell.
    pub fn packages(&self) -> impl Iterator<Item = Image> + use<> {
        let path = with_suffix(&self.id.path, ".dwp");
        open_all([self.stored(Part::Package), self.in_folders(&path), vec![path]].concat())
    }

    /// Files that may be the `.dwo` that the compiler wrote to `path`.
    pub fn split_files(&self, id: gimli::DwoId, path: &Path) -> impl Iterator<Item = Image> + use<> {
        let beside = self.id.path.with_file_name(path.file_name().unwrap_or_default());
        open_all([self.stored(Part::Split(id)), vec![path.to_owned(), beside], self.in_folders(path)].concat())
    }

    fn copies(&self) -> Vec<PathBuf> {
        [self.in_folders(&self.id.path), self.by_build_id(&self.id.build_id, "")].concat()
    }

    /// The files of this build that are directly in a search folder. A library that was deleted, or only ever in
    /// memory, has no name to go by.
    fn under_any_name(&self) -> impl Iterator<Item = Image> {
        let folders = self.folders.iter().filter(|_| !self.id.build_id.is_empty());
        let images = folders.flat_map(|folder| {
            let mut paths: Vec<_> = fs::read_dir(folder).into_iter().flatten().flatten().map(|it| it.path()).collect();
            paths.sort();
            open_all(paths)
        });
        images.filter(|image| image.has_build_id(&self.id.build_id))
    }

    fn stored(&self, part: Part) -> Vec<PathBuf> {
        self.folders.iter().map(|folder| folder.join(self.id.stored_path(part))).collect()
    }

    fn in_folders(&self, original: &Path) -> Vec<PathBuf> {
        let name = original.file_name().unwrap_or_default();
        self.folders.iter().flat_map(|folder| [folder.join(name), below(folder, original)]).collect()
    }

    fn by_build_id(&self, build_id: &[u8], suffix: &str) -> Vec<PathBuf> {
        let Some((first, rest)) = build_id.split_first() else { return Vec::new() };
        let relative = format!(".build-id/{first:02x}/{}{suffix}", hex(rest));
        let roots = self.folders.iter().map(PathBuf::as_path).chain([Path::new(SYSTEM_DEBUG_FOLDER)]);
        let fetched = Path::new(&hex(build_id)).join(if suffix.is_empty() { "executable" } else { "debuginfo" });
        roots.map(|root| root.join(&relative)).chain(debuginfod_caches().map(|cache| cache.join(&fetched))).collect()
    }
}

/// Where elfutils keeps what it has fetched for gdb, perf or `debuginfod-find`. We fetch nothing ourselves.
fn debuginfod_caches() -> impl Iterator<Item = PathBuf> {
    let places = [
        ("DEBUGINFOD_CACHE_PATH", ""),
        ("HOME", ".debuginfod_client_cache"),
        ("XDG_CACHE_HOME", "debuginfod_client"),
        ("HOME", ".cache/debuginfod_client"),
    ];
    places.into_iter().filter_map(|(variable, below)| {
        env::var_os(variable).filter(|folder| !folder.is_empty()).map(|folder| Path::new(&folder).join(below))
    })
}

/// The supplement that a debug file refers to.
pub fn supplement_path(debug: &Image) -> Option<PathBuf> {
    supplement::Link::of(debug).map(|link| link.path.to_owned())
}

pub fn path_of(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}

fn open_all(paths: Vec<PathBuf>) -> impl Iterator<Item = Image> {
    paths.into_iter().filter_map(|path| Image::open(&path).ok())
}

/// The folder that a file was opened in, and the one that it is in once symbolic links are followed.
fn own_folders(image: &Image) -> impl Iterator<Item = PathBuf> {
    let paths = [Some(image.path.clone()), image.path.canonicalize().ok()];
    paths.into_iter().filter_map(|path| Some(path?.parent()?.to_owned()))
}

fn below(folder: &Path, path: &Path) -> PathBuf {
    folder.join(path.strip_prefix("/").unwrap_or(path))
}

fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    let mut path = path.as_os_str().to_owned();
    path.push(suffix);
    path.into()
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}
