//! `dlopen`, and the arrival of libraries.
//!
//! It searches the paths of whoever calls it, so we only note the call and jump on. The moment between relocation and
//! the first constructor comes from `__gmon_start__`, which every module's `_init` calls if anyone defines it.

use core::cell::Cell;
use core::ffi::c_int;
use core::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use omprun_sys::os::memory;

use super::rebind::rebind;
use crate::adapters::vendors::rocprofiler;
use crate::arch::{Call, Next, intercepted, per_thread};
use crate::loader::scope::{self, Library, Scope};
use crate::loader::{self, Loaded};
use crate::process;

#[derive(Clone, Copy, Default)]
struct Opening {
    is_under_way: bool,
    /// Under `RTLD_DEEPBIND`, the last entry of the loader's list before the call; otherwise 0.
    deep_after: usize,
}

// SAFETY: zeros are the default.
unsafe impl bytemuck::Zeroable for Opening {}

per_thread! {
    /// The thread's last call, until a library is initialised. That may be another's, if the call has loaded nothing.
    fn opening() -> Cell<Opening>;
}

/// The thread is about to open a library in the program's own namespace.
pub fn expect(flags: c_int) {
    let mut deep_after = 0;
    if flags & libc::RTLD_DEEPBIND != 0 && process::is_measuring() {
        // SAFETY: our library is never unloaded.
        unsafe { scope::with_library(loader::own_link(), |ours| deep_after = ours.last_in_namespace().address()) };
    }
    opening().set(Opening { is_under_way: true, deep_after });
}

#[unsafe(no_mangle)]
#[unsafe(naked)]
pub unsafe extern "C" fn dlopen() {
    unsafe extern "C" fn handle(call: &mut Call) -> Next {
        static REAL: AtomicUsize = AtomicUsize::new(0);
        expect(call.arguments[1] as c_int);
        // SAFETY: the program's own call, passed on.
        unsafe { Next::jump(loader::next_definition("dlopen", &REAL)) }
    }
    intercepted!(handle)
}

#[unsafe(no_mangle)]
#[unsafe(naked)]
pub unsafe extern "C" fn __gmon_start__() {
    unsafe extern "C" fn handle(call: &mut Call) -> Next {
        static HAS_SEEN_STARTUP: AtomicBool = AtomicBool::new(false);
        let Opening { is_under_way, deep_after } = opening().take();
        if !process::is_measuring() || HAS_SEEN_STARTUP.swap(true, Relaxed) && !is_under_way {
            return Next::RETURN;
        }
        let is_deep = deep_after != 0 && !is_from_startup(call.return_address());
        // SAFETY: our library is never unloaded, and one thread at a time is let in. While the loader initialises an
        // opened library, it has relocated all that it lists, and keeps other threads from loading more.
        unsafe {
            scope::with_library(loader::own_link(), |ours| {
                rocprofiler::offer_tool();
                if is_deep {
                    memory::on_fresh_stack(&mut || rebind_latest(ours.last_in_namespace(), deep_after));
                }
            });
        }
        Next::RETURN
    }
    intercepted!(handle)
}

/// Such a module is initialised without the loader's lock, perhaps after a call that has loaded nothing.
fn is_from_startup(code: u64) -> bool {
    let is_it = |module: &Loaded| module.name.is_empty() || loader::after_ours().any(|(_, it)| it == module.dynamic);
    loader::find_loaded(|module| module.contains(code).then(|| is_it(module))).unwrap_or(true)
}

/// For the library that was opened last, and those that came with it. All must be relocated.
unsafe fn rebind_latest(last: Library, last_before: usize) {
    let is_needed_by_earlier = |library: &Library| {
        library.and_earlier().skip(1).any(|earlier| earlier.dynamic().needed().any(|name| library.answers_to(name)))
    };
    let mut new = last.and_earlier().take_while(|library| library.address() != last_before);
    let Some(opened) = new.find(|library| !is_needed_by_earlier(library)) else { return };
    let scope = Scope::of(&[opened]);
    // Our export, if that passes the call on to the same function.
    let stand_in = |name: &[u8], address| {
        let is_a_tools = matches!(name, b"rocprofiler_configure" | b"InitializeInjection");
        let next = loader::after_ours().find_map(|(_, library)| library.definition(name)).filter(|_| !is_a_tools);
        loader::ours()?.1.definition(name).filter(|_| next == Some(address))
    };
    for library in opened.and_later() {
        // SAFETY: the caller says that it is relocated, and this scope comes first under `RTLD_DEEPBIND`.
        unsafe { rebind(library, &scope, &stand_in) };
    }
}
