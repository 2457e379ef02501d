//! What the dynamic loader has loaded, found by reading its lists rather than by calling it. `dlsym` takes a lock
//! that a constructor may hold while it waits for our thread, calls `malloc`, and changes what `dlerror` says.

pub mod dynamic;
pub mod layout;
pub mod namespaces;
pub mod offload;
pub mod patch;
pub mod scope;
pub mod unload;

use core::ffi::{CStr, c_int, c_void};
use core::sync::atomic::AtomicUsize;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use omprun_sys::os;

use dynamic::Dynamic;

/// The public part of `struct link_map`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Link {
    pub bias: u64,
    pub name: u64,
    pub dynamic: u64,
    pub next: usize,
    previous: usize,
}

static OWN_LINK: AtomicUsize = AtomicUsize::new(0);
static LAST_STARTUP_LINK: AtomicUsize = AtomicUsize::new(0);

/// The entries from `first` on, with their addresses, up to the last one that was loaded when we started.
fn startup_links_from(first: usize) -> impl Iterator<Item = (usize, Link)> {
    let read = |address: usize| {
        // SAFETY: the entries of the libraries that a program starts with are never freed.
        (address != 0)
            .then(|| (address, unsafe { core::ptr::with_exposed_provenance::<Link>(address).read_volatile() }))
    };
    let last = LAST_STARTUP_LINK.load(Relaxed);
    core::iter::successors(read(first), move |(address, link)| if *address == last { None } else { read(link.next) })
}

/// The address of our own library's entry.
pub fn own_link() -> usize {
    const RTLD_DL_LINKMAP: c_int = 2;
    if OWN_LINK.load(Acquire) == 0 {
        let mut link = core::ptr::null_mut();
        // SAFETY: dladdr1 writes the two outputs, and a zeroed Dl_info is valid.
        unsafe { libc::dladdr1(own_link as *const c_void, &mut core::mem::zeroed(), &mut link, RTLD_DL_LINKMAP) };
        let link = link.expose_provenance();
        LAST_STARTUP_LINK.store(startup_links_from(link).last().map_or(0, |(address, _)| address), Relaxed);
        OWN_LINK.store(link, Release);
    }
    OWN_LINK.load(Relaxed)
}

/// Our own exports.
pub fn ours() -> Option<(Link, Dynamic<'static>)> {
    // SAFETY: our library is never unloaded.
    startup_links_from(own_link()).next().map(|(_, link)| (link, unsafe { Dynamic::new(link.bias, link.dynamic) }))
}

pub fn program() -> Option<Dynamic<'static>> {
    // SAFETY: the program is never unloaded.
    startup_links().next().map(|(_, link)| unsafe { Dynamic::new(link.bias, link.dynamic) })
}

/// The address of the program's entry, which heads the list.
pub fn first_link() -> usize {
    let previous = |&address: &usize| startup_links_from(address).next().map(|it| it.1.previous).filter(|&it| it != 0);
    core::iter::successors(Some(own_link()), previous).last().unwrap_or(0)
}

pub fn startup_links() -> impl Iterator<Item = (usize, Link)> {
    startup_links_from(first_link())
}

/// Has the kernel's own functions read clocks from now on.
pub fn find_vdso() {
    let vdso = startup_links().find(|(_, link)| link.bias == os::auxiliary(libc::AT_SYSINFO_EHDR) && link.bias != 0);
    // SAFETY: this is the vDSO, which is never unloaded.
    vdso.inspect(|(_, link)| unsafe { os::use_vdso(|name| Dynamic::new(link.bias, link.dynamic).definition(name)) });
}

/// How much of the memory of each new thread's stack goes to its thread-local storage.
pub fn static_storage_bytes() -> Option<usize> {
    static ASK: AtomicUsize = AtomicUsize::new(0);
    if ASK.load(Relaxed) == 0 {
        ASK.store(after_ours().find_map(|(_, library)| library.definition(b"_dl_get_tls_static_info"))?, Relaxed);
    }
    let (mut bytes, mut alignment) = (0, 0);
    // SAFETY: the loader's function of this name only writes these two.
    unsafe {
        core::mem::transmute::<usize, extern "C" fn(&mut usize, &mut usize)>(ASK.load(Relaxed))(
            &mut bytes,
            &mut alignment,
        )
    };
    Some(bytes)
}

/// The libraries that the program started with and that the loader searches after ours.
pub fn after_ours() -> impl Iterator<Item = (&'static [u8], Dynamic<'static>)> {
    startup_links_from(own_link()).skip(1).map(|(_, link)| {
        let path = core::ptr::with_exposed_provenance(link.name as usize);
        // SAFETY: these libraries are never unloaded, and each has a name.
        unsafe { (CStr::from_ptr(path).to_bytes(), Dynamic::new(link.bias, link.dynamic)) }
    })
}

/// A loaded object, valid for the visit.
pub struct Loaded<'visit> {
    pub name: &'visit [u8],
    pub dynamic: Dynamic<'visit>,
    segments: &'visit [libc::Elf64_Phdr],
}

impl Loaded<'_> {
    pub fn contains(&self, address: u64) -> bool {
        let inside = address.wrapping_sub(self.dynamic.bias());
        self.segments.iter().any(|it| it.p_type == libc::PT_LOAD && inside.wrapping_sub(it.p_vaddr) < it.p_memsz)
    }

    pub fn first_address(&self) -> u64 {
        self.dynamic
            .bias()
            .wrapping_add(self.segments.iter().find(|it| it.p_type == libc::PT_LOAD).map_or(0, |it| it.p_vaddr))
    }

    pub fn is_ours(&self) -> bool {
        self.contains(own_link as *const () as u64)
    }
}

/// The first answer that `visit` gives for a loaded object. Not for signal handlers.
pub fn find_loaded<T>(mut visit: impl FnMut(&Loaded) -> Option<T>) -> Option<T> {
    type Each = unsafe extern "C" fn(*mut libc::dl_phdr_info, usize, *mut c_void) -> c_int;
    type Visit<'a> = &'a mut dyn FnMut(&Loaded) -> bool;
    unsafe extern "C" fn each(info: *mut libc::dl_phdr_info, _size: usize, visit: *mut c_void) -> c_int {
        // SAFETY: the loader describes an object that it keeps loaded during the call, and `visit` is ours.
        unsafe {
            let info = &*info;
            let segments = core::slice::from_raw_parts(info.dlpi_phdr, info.dlpi_phnum.into());
            let section = segments.iter().find(|segment| segment.p_type == libc::PT_DYNAMIC);
            let dynamic = Dynamic::new(info.dlpi_addr, section.map_or(0, |it| info.dlpi_addr.wrapping_add(it.p_vaddr)));
            (*visit.cast::<Visit>())(&Loaded { name: CStr::from_ptr(info.dlpi_name).to_bytes(), dynamic, segments })
                .into()
        }
    }
    let mut answer = None;
    let mut visit: Visit = &mut |loaded| {
        answer = visit(loaded);
        answer.is_some()
    };
    // SAFETY: `each` gets the type that it expects.
    unsafe { of_libc!(dl_iterate_phdr: fn(Each, *mut c_void) -> c_int)(each, (&raw mut visit).cast()) };
    answer
}

pub fn for_each_loaded(mut visit: impl FnMut(&Loaded)) {
    find_loaded(|loaded| {
        visit(loaded);
        None::<()>
    });
}

/// The definition that one of our exports hides.
pub fn next_definition(name: &str, cache: &AtomicUsize) -> usize {
    definition_in(name, |_| true, cache)
}

/// The first definition in a library after ours whose path is accepted.
pub fn definition_in(name: &str, accepts: fn(&[u8]) -> bool, cache: &AtomicUsize) -> usize {
    if cache.load(Relaxed) == 0 {
        let mut libraries = after_ours().filter(|(path, _)| accepts(path));
        let found = libraries.find_map(|(_, library)| library.definition(name.as_bytes()));
        cache.store(found.unwrap_or_else(|| undefined(name)), Relaxed);
    }
    cache.load(Relaxed)
}

/// Ends the process as the loader would, had we not offered the symbol.
pub fn undefined(name: &str) -> ! {
    os::say(format_args!("symbol lookup error: the program calls {name}, which none of its libraries defines"));
    // SAFETY: no preconditions. This is our own export, which ends the measurement first.
    unsafe { libc::_exit(127) }
}

/// The function of this name and type that one of our exports hides. Unsafe: the type must be right.
macro_rules! real {
    ($name:ident: $($type:tt)*) => {
        $crate::loader::real!(|_| true => $name: $($type)*)
    };
    ($accepts:expr => $name:ident: fn($($argument:ty),*) $(-> $result:ty)?) => {{
        static ADDRESS: core::sync::atomic::AtomicUsize = core::sync::atomic::AtomicUsize::new(0);
        let address = $crate::loader::definition_in(stringify!($name), $accepts, &ADDRESS);
        core::mem::transmute::<usize, unsafe extern "C" fn($($argument),*) $(-> $result)?>(address)
    }};
}
pub(crate) use real;

/// The C library's own function. By its name we would get a sanitizer's, which is not ready when we start.
macro_rules! of_libc {
    ($($function:tt)*) => {
        $crate::loader::real!(|path| omprun_format::runtime::library_stem(path) == b"libc" => $($function)*)
    };
}
pub(crate) use of_libc;
