//! What a node of the displayed tree stands for.

use std::cmp::Ordering;
use std::fmt;
use std::hash::{BuildHasher, Hash, Hasher};
use std::ops::Deref;
use std::sync::Arc;

use rustc_hash::FxBuildHasher;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FrameKind {
    /// `<program root>`, `<thread root>` or `<partial call paths>`.
    Root,
    Idle,
    /// Stands for unknown code: generated code, or the frames that a broken stack walk missed.
    Unknown,
    Function,
    Parallel,
    Teams,
    Task,
    Target,
    /// A leaf for work on a device, such as `<gpu copyin>`. The host spends no time in it.
    Device,
    BarrierWait,
    TaskWait,
    MutexWait,
    /// `<gpu wait>` or `<gpu sync>`.
    DeviceWait,
    /// In the OpenMP runtime, or in omprun's library.
    Overhead,
    OffCpu,
    /// A loop of the source, below the function or construct in which it is written.
    Loop,
    /// All that happens inside one call. Only a tree that is shown to people has these.
    MpiCall,
}

impl FrameKind {
    pub fn is_region(self) -> bool {
        matches!(self, Self::Parallel | Self::Teams)
    }

    pub fn is_construct(self) -> bool {
        self.is_region() || matches!(self, Self::Task | Self::Target)
    }

    pub fn is_wait(self) -> bool {
        matches!(self, Self::BarrierWait | Self::TaskWait | Self::MutexWait | Self::DeviceWait)
    }

    /// Whether the frame's own time is the program's work.
    pub fn is_work(self) -> bool {
        !self.is_wait() && !matches!(self, Self::Idle | Self::Overhead | Self::OffCpu)
    }
}

/// A function, a construct or a pseudo-frame. A function's inlined copies, overloads and instantiations are one frame.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Frame {
    /// As it is shown: `solve`, `<omp parallel> solver.c:42`, `<off cpu>`.
    pub name: String,
    pub kind: FrameKind,
    /// The user's function that this is, or that holds this construct. Otherwise the name.
    pub function: String,
    /// The file name of the program or library.
    pub module: String,
    /// Where the function or construct is written.
    pub file: Option<Shared<String>>,
    /// A construct's or a loop's line.
    pub line: u32,
    /// Tells apart constructs on one line, and loops that have no line.
    pub address: u64,
}

impl Frame {
    /// Where a construct or a loop is written.
    pub fn place(&self) -> Place {
        Place { function: self.function.clone(), file: self.file.clone(), line: self.line }
    }

    pub(crate) fn named(kind: FrameKind, name: &str) -> Self {
        let (name, function) = (name.to_owned(), name.to_owned());
        Self { name, kind, function, module: String::new(), file: None, line: 0, address: 0 }
    }
}

/// A frame at one of its lines: the line that was running, or that made the call. A wait is at its caller's line.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Location {
    pub frame: Shared<Frame>,
    pub file: Option<Shared<String>>,
    /// 0 if unknown.
    pub line: u32,
    pub inlined: bool,
}

impl Location {
    pub(crate) fn of(frame: Frame) -> Self {
        Self { file: frame.file.clone(), line: frame.line, inlined: false, frame: Shared::new(frame) }
    }

    pub fn place(&self) -> Place {
        Place { function: self.frame.function.clone(), file: self.file.clone(), line: self.line }
    }
}

/// A line of the user's source.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Place {
    pub function: String,
    pub file: Option<Shared<String>>,
    pub line: u32,
}

impl Place {
    /// The source file's path, or nothing.
    pub fn path(&self) -> &str {
        self.file.as_ref().map_or("", |file| file)
    }

    pub fn has_line(&self) -> bool {
        self.file.is_some() && self.line > 0
    }
}

/// `solver.c:42`, or the function where the line is unknown.
impl fmt::Display for Place {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.has_line() { write!(out, "{}:{}", base_name(self.path()), self.line) } else { self.function.fmt(out) }
    }
}

pub fn base_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// A value that is cheap to copy, hash and compare. It compares by content, so also across measurements.
#[derive(Debug, Eq)]
pub struct Shared<T: Eq>(Arc<(T, u64)>);

impl<T: Eq + Hash> Shared<T> {
    pub fn new(value: T) -> Self {
        let hash = FxBuildHasher.hash_one(&value);
        Self(Arc::new((value, hash)))
    }
}

impl<T: Eq> Clone for Shared<T> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}

impl<T: Eq> PartialEq for Shared<T> {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0) || (self.0.1 == other.0.1 && **self == **other)
    }
}

impl<T: Ord> Ord for Shared<T> {
    fn cmp(&self, other: &Self) -> Ordering {
        if Arc::ptr_eq(&self.0, &other.0) { Ordering::Equal } else { T::cmp(self, other) }
    }
}

impl<T: Ord> PartialOrd for Shared<T> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<T: Eq> Hash for Shared<T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.0.1);
    }
}

impl<T: Eq> Deref for Shared<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0.0
    }
}

impl<T: Eq + Serialize> Serialize for Shared<T> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        T::serialize(self, out)
    }
}

impl<'de, T: Eq + Hash + Deserialize<'de>> Deserialize<'de> for Shared<T> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        T::deserialize(input).map(Self::new)
    }
}

/// Whether the file is one that gets included, as far as its name tells. The C++ library's have no extension.
pub(crate) fn is_header(path: &str) -> bool {
    let extension = base_name(path).rsplit_once('.').map(|(_, extension)| extension.to_ascii_lowercase());
    extension.is_none_or(|it| it.starts_with('h') || ["cuh", "inc", "inl", "ipp", "tcc", "tpp", "txx"].contains(&&*it))
}
