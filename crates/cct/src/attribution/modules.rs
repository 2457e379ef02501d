//! One process's modules, and how the frames of each are shown.

use std::cell::{Cell, OnceCell, RefCell};
use std::os::unix::ffi::OsStrExt;
use std::sync::Arc;

use omprun_format::read::{ModuleInfo, NodeInfo, Profile};
use omprun_format::vocabulary::{NodeKind, module_flag};
use omprun_symbols::ModuleId;
use rustc_hash::FxHashMap;

use crate::owner::Provenance;
use crate::symbolizer::{Binary, Chain, Symbol, Symbolizer};
use crate::{Frame, Measurement, ModuleUse, Owner, Shared};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ModuleKind {
    Program,
    Library,
    System,
    Runtime,
    /// An offload runtime, or a GPU vendor's driver or runtime.
    Offload,
    /// The program's code for one of LLVM's host devices, in a file that is gone when the program ends.
    DeviceImage,
    Profiler,
}

impl ModuleKind {
    fn of(module: &ModuleInfo) -> Self {
        let has = |flag| module.flags & flag != 0;
        let path = module.path.as_os_str().as_bytes();
        match () {
            () if has(module_flag::PROFILER) => Self::Profiler,
            () if has(module_flag::PROGRAM) => Self::Program,
            () if has(module_flag::OFFLOAD) => Self::Offload,
            () if has(module_flag::RUNTIME) => Self::Runtime,
            () if path.starts_with(b"/tmp/tmpfile_") => Self::DeviceImage,
            () if has(module_flag::SYSTEM) => Self::System,
            () => Self::Library,
        }
    }
}

pub struct Module {
    pub kind: ModuleKind,
    pub binary: Arc<Binary>,
    provenance: OnceCell<Provenance>,
    named: Cell<bool>,
    has_constructs: Cell<bool>,
    is_recorded: Cell<bool>,
}

impl Module {
    pub fn code(&self, address: u64) -> Chain {
        self.named.set(true);
        self.binary.code(address)
    }

    /// Whether it is the user's, as far as that is known before the whole measurement is.
    pub fn is_users(&self, symbol: &Symbol) -> bool {
        self.is_users_frame(&symbol.location.frame)
    }

    fn is_users_frame(&self, frame: &Frame) -> bool {
        let provenance = || Provenance::of(&self.binary.id, self.kind == ModuleKind::Program);
        Owner::of(frame, *self.provenance.get_or_init(provenance)) == Owner::User
    }

    pub fn body(&self, entry: u64) -> Chain {
        self.note_construct();
        self.binary.body(entry)
    }

    pub fn note_construct(&self) {
        self.named.set(true);
        self.has_constructs.set(true);
    }
}

pub struct Modules {
    all: Vec<Module>,
    /// The answers of [`Self::is_users_frame`], each of which takes dozens of comparisons of names.
    is_users: RefCell<FxHashMap<Shared<Frame>, bool>>,
}

impl Modules {
    pub fn of(profile: &Profile, symbolizer: &Symbolizer) -> Self {
        let module = |info| Module {
            kind: ModuleKind::of(info),
            binary: symbolizer.binary(info),
            provenance: OnceCell::new(),
            named: Cell::new(false),
            has_constructs: Cell::new(false),
            is_recorded: Cell::new(false),
        };
        Self { all: profile.modules.iter().map(module).collect(), is_users: RefCell::default() }
    }

    /// Whether they are this process's too.
    pub fn are_of(&self, profile: &Profile) -> bool {
        let is_same = |(module, info): (&Module, &ModuleInfo)| {
            let ModuleId { path, build_id, file_size, modified_ns } = &module.binary.id;
            (path.as_os_str(), build_id, *file_size, *modified_ns, module.kind)
                == (info.path.as_os_str(), &info.build_id, info.file_size, info.modified_ns, ModuleKind::of(info))
        };
        self.all.len() == profile.modules.len() && self.all.iter().zip(&profile.modules).all(is_same)
    }

    pub fn get(&self, position: Option<u32>) -> Option<&Module> {
        self.all.get(position? as usize)
    }

    /// As [`Module::is_users`], for a function, loop or construct of the tree.
    pub fn is_users_frame(&self, frame: &Shared<Frame>) -> bool {
        let mut known = self.is_users.borrow_mut();
        known.get(frame).copied().unwrap_or_else(|| {
            let is_users = self.all.iter().any(|it| it.binary.name == frame.module && it.is_users_frame(frame));
            known.insert(frame.clone(), is_users);
            is_users
        })
    }

    /// The first time, finds the program's frames and loops while a second thread reads the system libraries that it
    /// calls. The C library's debug file takes as long as all the rest, and every reading thread would wait for each.
    pub fn warm_up(&self, profile: &Profile) {
        let module_of = |node: &NodeInfo, kind| {
            self.get(node.module).filter(|module| node.kind == NodeKind::Frame && module.kind == kind)
        };
        if !self.all.iter().any(|module| module.kind == ModuleKind::Program && !module.binary.is_open()) {
            return;
        }
        let caller = |node: &NodeInfo| Some(&profile.nodes[node.parent? as usize]);
        // `_start`, right below the root, calls the C library too, but those frames are never shown.
        let is_called = |node: &&NodeInfo| {
            caller(node)
                .is_some_and(|it| module_of(it, ModuleKind::Program).is_some() && caller(it).and_then(caller).is_some())
        };
        let called = profile.nodes.iter().filter(is_called);
        let system: Vec<_> =
            called.filter_map(|it| Some((&*module_of(it, ModuleKind::System)?.binary, it.address))).collect();
        std::thread::scope(|scope| {
            // Without the thread, the frames are named when they are met.
            let name = || system.iter().for_each(|(binary, address)| _ = binary.code(*address));
            let _ = std::thread::Builder::new().spawn_scoped(scope, name);
            for node in &profile.nodes {
                if let Some(module) = module_of(node, ModuleKind::Program)
                    && module.binary.code(node.address).iter().any(|symbol| module.is_users(symbol))
                {
                    module.binary.loops(node.address);
                }
            }
        });
    }

    /// Since the last time.
    pub fn record_use(&self, into: &mut Measurement) {
        for module in self.all.iter().filter(|module| module.kind != ModuleKind::Profiler) {
            if module.is_recorded.replace(true) && !module.named.get() {
                continue;
            }
            let used = ModuleUse {
                status: module.named.take().then(|| module.binary.status()),
                is_program: module.kind == ModuleKind::Program,
                has_constructs: module.has_constructs.take(),
            };
            into.use_module(module.binary.id.clone(), used);
        }
    }
}
