//! Names each address once, for all processes and all reading threads.

use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError, RwLock};

use omprun_format::read::ModuleInfo;
use omprun_symbols::{self as symbols, Module, ModuleId, Search, Status};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::{Frame, FrameKind, Location, Shared};

pub struct Symbolizer {
    search: Arc<Search>,
    binaries: Mutex<FxHashMap<ModuleId, Arc<Binary>>>,
}

impl Symbolizer {
    pub fn new(search: Search) -> Self {
        Self { search: Arc::new(search), binaries: Mutex::default() }
    }

    pub fn binary(&self, module: &ModuleInfo) -> Arc<Binary> {
        let ModuleInfo { path, build_id, file_size, modified_ns, .. } = module.clone();
        let mut binaries = lock(&self.binaries);
        let binary = binaries.entry(ModuleId { path, build_id, file_size, modified_ns }).or_insert_with_key(|id| {
            Arc::new(Binary {
                name: id.path.file_name().unwrap_or_default().to_string_lossy().into_owned(),
                id: id.clone(),
                search: Arc::clone(&self.search),
                opened: OnceLock::new(),
                known: RwLock::default(),
            })
        });
        Arc::clone(binary)
    }
}

/// One function in an address's inline chain.
pub struct Symbol {
    /// An outlined function's frame has its parent as `function`, where that is known.
    pub location: Location,
    pub is_outlined: bool,
    pub has_parent: bool,
    /// It has a name of its own, and not just an address.
    pub is_named: bool,
    /// It belongs to an OpenMP runtime that was linked statically.
    pub is_runtime: bool,
    /// Likewise, to a GPU vendor's runtime.
    pub is_offload: bool,
}

/// The physical function first. Never empty.
pub type Chain = Arc<[Symbol]>;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Query {
    Code(u64),
    Body(u64),
}

/// A program or library, which is opened when the first of its addresses is asked for.
pub struct Binary {
    pub id: ModuleId,
    pub name: String,
    search: Arc<Search>,
    opened: OnceLock<Mutex<Opened>>,
    known: RwLock<FxHashMap<Query, Chain>>,
}

struct Opened {
    module: Module,
    frames: FxHashSet<Shared<Frame>>,
    files: FxHashSet<Shared<String>>,
}

impl Binary {
    pub fn code(&self, address: u64) -> Chain {
        self.answer(Query::Code(address))
    }

    /// The outlined function that starts here, at its pragma's line.
    pub fn body(&self, entry: u64) -> Chain {
        self.answer(Query::Body(entry))
    }

    pub fn calls_runtime(&self, call: u64) -> Option<bool> {
        self.open().module.calls_runtime(call)
    }

    pub fn status(&self) -> Status {
        self.open().module.status()
    }

    fn open(&self) -> MutexGuard<'_, Opened> {
        lock(self.opened.get_or_init(|| {
            let module = Module::open(&self.id, &self.search);
            Mutex::new(Opened { module, frames: FxHashSet::default(), files: FxHashSet::default() })
        }))
    }

    fn answer(&self, query: Query) -> Chain {
        let known = || self.known.read().unwrap_or_else(PoisonError::into_inner).get(&query).cloned();
        known().unwrap_or_else(|| {
            let mut opened = self.open();
            // Another thread may have answered it while this one waited.
            known().unwrap_or_else(|| {
                let frames = match query {
                    Query::Code(address) => opened.module.resolve(address),
                    Query::Body(entry) => vec![opened.module.body(entry)],
                };
                let chain: Chain = frames.into_iter().map(|frame| opened.symbol(frame, &self.name)).collect();
                self.known.write().unwrap_or_else(PoisonError::into_inner).insert(query, Arc::clone(&chain));
                chain
            })
        })
    }
}

impl Opened {
    fn symbol(&mut self, found: symbols::Frame, module: &str) -> Symbol {
        let file = found.file.map(|file| intern(&mut self.files, file));
        let parent = found.outlined.as_ref().and_then(|outlined| outlined.parent.clone());
        let has_parent = parent.is_some();
        let frame = Frame {
            function: parent.unwrap_or_else(|| found.function.clone()),
            module: module.to_owned(),
            file: found.function_file.map(|file| intern(&mut self.files, file)).or_else(|| file.clone()),
            ..Frame::named(FrameKind::Function, &found.function)
        };
        let location =
            Location { frame: intern(&mut self.frames, frame), file, line: found.line, inlined: found.inlined };
        Symbol {
            is_outlined: found.outlined.is_some(),
            has_parent,
            is_named: !found.linkage_name.is_empty(),
            is_runtime: symbols::is_runtime_symbol(&found.linkage_name),
            is_offload: crate::kernels::is_vendors(&location),
            location,
        }
    }
}

/// Equal values that are one allocation compare at once.
fn intern<T: Eq + std::hash::Hash>(pool: &mut FxHashSet<Shared<T>>, value: T) -> Shared<T> {
    let shared = Shared::new(value);
    pool.get(&shared).cloned().unwrap_or_else(|| {
        pool.insert(shared.clone());
        shared
    })
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
