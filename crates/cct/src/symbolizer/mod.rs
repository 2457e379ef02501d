//! Names each address once, for all processes and all reading threads.

mod stored;

use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError, RwLock};

use omprun_format::read::ModuleInfo;
use omprun_symbols::{self as symbols, Module, ModuleId, Search, SourceLoop, Spin, Status};
use rustc_hash::{FxHashMap, FxHashSet};

pub use self::stored::{Answers, StoredSymbols};
use crate::{Frame, FrameKind, Location, Shared, SourceFiles};

pub struct Symbolizer {
    search: Arc<Search>,
    keeps_answers: bool,
    binaries: Mutex<FxHashMap<ModuleId, Arc<Binary>>>,
}

impl Symbolizer {
    pub fn new(search: Search) -> Self {
        Self { search: Arc::new(search), keeps_answers: false, binaries: Mutex::default() }
    }

    /// One that answers from `names` for the modules in it, and keeps all its answers for [`Self::into_names`].
    pub fn with_names(search: Search, names: StoredSymbols) -> Self {
        let new = Self { keeps_answers: true, ..Self::new(search) };
        for (id, (status, answers)) in names.0 {
            new.with_id(id).opened.get_or_init(|| Opened::new(Origin::Stored(status), answers));
        }
        new
    }

    /// The source of all that has been named.
    pub fn source_files(&self) -> SourceFiles {
        let mut all = SourceFiles::default();
        let binaries = lock(&self.binaries);
        binaries.values().filter_map(|binary| binary.opened.get()).for_each(|it| all.merge(lock(it).sources.clone()));
        all
    }

    pub fn into_names(self) -> StoredSymbols {
        let binaries = lock(&self.binaries);
        let opened = binaries.iter().filter_map(|(id, binary)| Some((id, lock(binary.opened.get()?))));
        StoredSymbols(opened.map(|(id, mut it)| (id.clone(), (it.status(), std::mem::take(&mut it.answers)))).collect())
    }

    pub fn binary(&self, module: &ModuleInfo) -> Arc<Binary> {
        let ModuleInfo { path, build_id, file_size, modified_ns, .. } = module.clone();
        self.with_id(ModuleId { path, build_id, file_size, modified_ns })
    }

    pub fn file_of(&self, module: &ModuleInfo) -> Option<std::path::PathBuf> {
        self.binary(module).id.find(&self.search).map(|binary| binary.path)
    }

    fn with_id(&self, id: ModuleId) -> Arc<Binary> {
        let mut binaries = lock(&self.binaries);
        let number = binaries.len() as u32;
        let binary = binaries.entry(id).or_insert_with_key(|id| {
            Arc::new(Binary {
                name: id.path.file_name().unwrap_or_default().to_string_lossy().into_owned(),
                id: id.clone(),
                number,
                search: Arc::clone(&self.search),
                keeps_answers: self.keeps_answers,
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
    pub is_gcc_body: bool,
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
    /// Tells it from the symbolizer's others.
    pub number: u32,
    pub name: String,
    search: Arc<Search>,
    keeps_answers: bool,
    opened: OnceLock<Mutex<Opened>>,
    known: RwLock<FxHashMap<Query, Chain>>,
}

enum Origin {
    File(Module),
    /// A merged result, whose answers are all that is known.
    Stored(Status),
}

struct Opened {
    origin: Origin,
    answers: Answers,
    /// Unlike `answers`, also for the addresses that are in no waiting loop.
    spins: FxHashMap<u64, Option<Spin>>,
    frames: FxHashSet<Shared<Frame>>,
    files: FxHashSet<Shared<String>>,
    sources: SourceFiles,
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
        let Opened { origin, answers, .. } = &mut *self.open();
        *answers.calls_runtime.entry(call).or_insert_with(|| match origin {
            Origin::File(module) => module.calls_runtime(call),
            Origin::Stored(_) => None,
        })
    }

    pub fn mpi_callee(&self, call: u64) -> Option<String> {
        let Opened { origin, answers, .. } = &mut *self.open();
        let name = answers.mpi_callees.entry(call).or_insert_with(|| match origin {
            Origin::File(module) => module.mpi_callee(call),
            Origin::Stored(_) => None,
        });
        name.clone()
    }

    /// The loops around the address, outermost first.
    pub fn loops(&self, address: u64) -> Vec<SourceLoop> {
        let Opened { origin, answers, .. } = &mut *self.open();
        match origin {
            Origin::File(module) => answers.loops.entry(address).or_insert_with(|| module.loops(address)).clone(),
            Origin::Stored(_) => answers.loops.get(&address).cloned().unwrap_or_default(),
        }
    }

    /// For the instruction that starts at the address, or the call that ends there.
    pub fn spin(&self, address: u64, is_call: bool) -> Option<Spin> {
        let Opened { origin, answers, spins, .. } = &mut *self.open();
        let spin = *spins.entry(address).or_insert_with(|| match origin {
            Origin::File(module) if is_call => module.spin_at_call(address),
            Origin::File(module) => module.spin(address),
            Origin::Stored(_) => answers.spins.get(&address).copied(),
        });
        answers.spins.extend(spin.map(|spin| (address, spin)));
        spin
    }

    /// The static variable that holds this byte.
    pub fn variable(&self, address: u64) -> Option<String> {
        let Opened { origin, answers, .. } = &mut *self.open();
        let name = answers.variables.entry(address).or_insert_with(|| match origin {
            Origin::File(module) => module.variable(address),
            Origin::Stored(_) => None,
        });
        name.clone()
    }

    pub fn is_open(&self) -> bool {
        self.opened.get().is_some()
    }

    pub fn status(&self) -> Status {
        self.open().status()
    }

    fn open(&self) -> MutexGuard<'_, Opened> {
        let open = || Opened::new(Origin::File(Module::open(&self.id, &self.search)), Answers::default());
        lock(self.opened.get_or_init(open))
    }

    fn answer(&self, query: Query) -> Chain {
        let known = || self.known.read().unwrap_or_else(PoisonError::into_inner).get(&query).cloned();
        known().unwrap_or_else(|| {
            let mut opened = self.open();
            // Another thread may have answered it while this one waited.
            known().unwrap_or_else(|| {
                let frames = self.frames(&mut opened, query);
                frames.iter().for_each(|frame| opened.sources.add(&self.id, frame));
                let chain: Chain = frames.into_iter().map(|frame| opened.symbol(frame, &self.name)).collect();
                self.known.write().unwrap_or_else(PoisonError::into_inner).insert(query, Arc::clone(&chain));
                chain
            })
        })
    }

    fn frames(&self, opened: &mut Opened, query: Query) -> Vec<symbols::SourceFrame> {
        let (kept, address) = match query {
            Query::Code(address) => (&mut opened.answers.code, address),
            Query::Body(entry) => (&mut opened.answers.bodies, entry),
        };
        let Origin::File(module) = &opened.origin else {
            let nameless =
                || symbols::SourceFrame { function: format!("{}+{address:#x}", self.name), ..Default::default() };
            return kept.get(&address).filter(|frames| !frames.is_empty()).cloned().unwrap_or_else(|| vec![nameless()]);
        };
        let frames = match query {
            Query::Code(_) => module.resolve(address),
            Query::Body(_) => vec![module.body(address)],
        };
        if self.keeps_answers {
            kept.insert(address, frames.clone());
        }
        frames
    }
}

impl Opened {
    fn new(origin: Origin, answers: Answers) -> Mutex<Self> {
        let (spins, frames, files, sources) = Default::default();
        Mutex::new(Self { origin, answers, spins, frames, files, sources })
    }

    fn status(&self) -> Status {
        match &self.origin {
            Origin::File(module) => module.status(),
            Origin::Stored(status) => status.clone(),
        }
    }

    fn symbol(&mut self, found: symbols::SourceFrame, module: &str) -> Symbol {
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
            is_gcc_body: found.linkage_name.contains("._omp_fn."),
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
