//! `--runtime libomp`: LLVM's runtime is preloaded in front of the libgomp that the program is linked to.

use core::sync::atomic::{AtomicBool, Ordering::Relaxed};

use omprun_format::runtime::Runtime;
use omprun_format::vocabulary::Topic;
use omprun_sys::containers::Shared;
use omprun_sys::os::memory::keep;
use omprun_sys::os::{self, CpuMask, Lossy, syscall};

use crate::loader::{self, Loaded};
use crate::process::Process;
use crate::settings::{self, Settings};

static FIRST_AFFINITY: Shared<CpuMask> = Shared::none();

pub fn is_on() -> bool {
    settings::get().is_some_and(|settings| settings.swapped_runtime)
}

/// Asked to bind threads, libgomp's constructor binds the main thread, and libomp would then see only that place.
pub fn remember_affinity(settings: &Settings) {
    let binds = |variable: &&[u8]| {
        [&b"OMP_PROC_BIND="[..], b"OMP_PLACES=", b"GOMP_CPU_AFFINITY="].iter().any(|it| variable.starts_with(it))
    };
    if settings.swapped_runtime && settings.openmp_variables.iter().any(binds) {
        FIRST_AFFINITY.set(keep(os::affinity(0)).map(|mask| &*mask));
    }
}

/// For when libomp starts.
pub fn restore_affinity() {
    static RESTORED: AtomicBool = AtomicBool::new(false);
    if let Some(mask) = FIRST_AFFINITY.get().filter(|_| !RESTORED.swap(true, Relaxed)) {
        // SAFETY: the kernel only reads the mask.
        let _ = unsafe { syscall!(SYS_sched_setaffinity, 0, size_of::<CpuMask>(), mask.as_ptr()) };
    }
}

/// Reports the routines that this module will take from libgomp, which knows nothing of libomp's threads.
pub fn check_imports(process: &Process, module: &Loaded) {
    if !is_on() || Runtime::of_path(module.name).is_some() {
        return;
    }
    let Some((_, libomp)) = loader::after_ours().find(|(_, library)| library.definition(b"__kmpc_fork_call").is_some())
    else {
        return;
    };
    let (name, imports) = (super::survey::name_of(process, module), &module.dynamic);
    let missing = imports.openmp_imports().map(|import| (import.name, import.wanted_version()));
    for (position, (symbol, version)) in
        missing.filter(|&(symbol, version)| version.is_some() && !libomp.provides(symbol, version)).enumerate()
    {
        process.store.journal.add_text(
            Topic::MissingSymbol,
            0,
            &[name, b"\0", symbol, b"@", version.unwrap_or_default()],
        );
        if position == 0 {
            os::say(format_args!(
                "{} needs {}, which libomp lacks, so the program's results may be wrong; run without --runtime libomp",
                Lossy(name),
                Lossy(symbol)
            ));
        }
    }
}
