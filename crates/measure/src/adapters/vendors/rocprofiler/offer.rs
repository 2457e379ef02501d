//! Shows `rocprofiler_configure` to the loader only where that is safe.
//!
//! ROCm's runtimes bring rocprofiler-register, which loads the SDK if it sees that symbol, and ends the process if it
//! cannot. So the symbol is local in our file (see `launcher/build.rs`), and is made global once the SDK is known to be there.

use core::sync::atomic::{AtomicBool, Ordering::Relaxed};

use omprun_format::vocabulary::GpuSource;
use omprun_sys::containers::Shared;
use omprun_sys::os::Lossy;
use omprun_sys::os::file::{self, Path};
use omprun_sys::os::memory::{keep, keep_bytes};

use crate::adapters::vendors::contains;
use crate::loader::layout::Headers;
use crate::loader::{self, Loaded, find_loaded, patch};
use crate::{gpu, settings, start};

const REGISTER: &[u8] = b"librocprofiler-register";
const SDK: &[u8] = b"librocprofiler-sdk.so";

/// As it was at the start, which is when the loader reads it.
static SEARCH_PATH: Shared<&[u8]> = Shared::none();

/// For when libraries have been loaded, before their constructors run. No two threads may be here at once.
pub unsafe fn offer_tool() {
    static IS_OFFERED: AtomicBool = AtomicBool::new(false);
    static HAS_WARNED: AtomicBool = AtomicBool::new(false);
    if !gpu::is_wanted(GpuSource::Rocprofiler) {
        return;
    }
    if SEARCH_PATH.get().is_none() {
        // SAFETY: reads the environment as `getenv` does.
        let path =
            unsafe { settings::strings(start::environment()) }.find_map(|it| settings::value_of(it, "LD_LIBRARY_PATH"));
        SEARCH_PATH.set(keep_bytes(&[path.unwrap_or_default()]).and_then(keep).map(|path| &*path));
    }
    let is_rocms = |module: &Loaded| contains(module.name, b"librocprofiler");
    let any = |test: &dyn Fn(&Loaded) -> bool| find_loaded(|it| (is_rocms(it) && test(it)).then_some(())).is_some();
    if !any(&|_| true) {
        return;
    }
    let has_sdk = any(&|module| module.dynamic.definition(b"rocprofiler_create_context").is_some());
    let is_register = |module: &Loaded| module.dynamic.soname().is_some_and(|name| name.starts_with(REGISTER));
    let would_fail = |module: &Loaded| {
        let fails = is_register(module) && !has_sdk && !can_load_sdk(module);
        if fails && !HAS_WARNED.swap(true, Relaxed) {
            let cause =
                format_args!("AMD devices are not measured: {} cannot load rocprofiler-sdk", Lossy(module.name));
            let cure = "run on the libraries of a ROCm that has it, or use --gpu off";
            gpu::problem(GpuSource::Rocprofiler, format_args!("{cause}; {cure}"));
        }
        fails
    };
    // A library that comes later can make it unsafe again.
    let is_safe = !any(&would_fail) && (has_sdk || any(&is_register));
    // SAFETY: the caller keeps other threads out.
    if is_safe != IS_OFFERED.load(Relaxed) && unsafe { show(b"rocprofiler_configure", is_safe) }.is_some() {
        IS_OFFERED.store(is_safe, Relaxed);
    }
}

/// It looks in the loader's paths and beside itself. First it finds itself by its usual name, which a copy in a Python
/// package may not have.
#[inline(never)]
fn can_load_sdk(register: &Loaded) -> bool {
    let has_its_name = register.dynamic.soname().is_some_and(|name| name[REGISTER.len()..].starts_with(b".so."));
    let path = SEARCH_PATH.get().copied().unwrap_or_default();
    let listed = path.split(|&byte| byte == b':').filter(|folder| folder.starts_with(b"/"));
    let has_sdk = |folder: &[u8]| {
        let mut path = Path::from_bytes(folder);
        [b"/", SDK].iter().for_each(|part| path.push(part));
        file::status(path.as_c_str()).is_ok()
    };
    has_its_name && register.name.rsplitn(2, |&byte| byte == b'/').skip(1).chain(listed).any(has_sdk)
}

/// No other thread may be doing this.
unsafe fn show(name: &[u8], is_global: bool) -> Option<()> {
    const LOCAL_FUNCTION: u8 = 0x02;
    const GLOBAL_FUNCTION: u8 = 0x12;
    let value = if is_global { GLOBAL_FUNCTION } else { LOCAL_FUNCTION };
    let (link, ours) = loader::ours()?;
    let kind = ours.symbol_address(name)? + core::mem::offset_of!(libc::Elf64_Sym, st_info) as u64;
    // SAFETY: this is a byte of our own symbol table, which the loader reads whole, and which is right either way.
    unsafe {
        let write = || core::ptr::with_exposed_provenance_mut::<u8>(kind as usize).write_volatile(value);
        patch::while_writable(Headers::of_library(&link)?, kind, write)
    }
}
