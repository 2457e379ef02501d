//! Finds CUPTI.

use core::ffi::{CStr, c_char};

use omprun_format::runtime::library_stem;
use omprun_sys::os::Text;
use omprun_sys::os::file::Path;

use super::abi::CallbackData;
use crate::adapters::functions::functions;
use crate::loader::dynamic::Dynamic;
use crate::loader::{Link, find_loaded};
use crate::{settings, start};

functions! {
    subscribe = "cuptiSubscribe" (*mut usize, unsafe extern "C" fn(usize, u32, u32, *const CallbackData), usize);
    unsubscribe = "cuptiUnsubscribe" (usize);
    callback_name = "cuptiGetCallbackName" (u32, u32, *mut *const c_char);
    enable_callback = "cuptiEnableCallback" (u32, usize, u32, u32);
    register_buffers = "cuptiActivityRegisterCallbacks" (
        extern "C" fn(&mut usize, &mut usize, &mut usize),
        unsafe extern "C" fn(usize, u32, *mut u8, usize, usize)
    );
    enable_activity = "cuptiActivityEnable" (u32);
    disable_activity = "cuptiActivityDisable" (u32);
    next_record = "cuptiActivityGetNextRecord" (*mut u8, usize, *mut *const u32);
    dropped_records = "cuptiActivityGetNumDroppedRecords" (usize, u32, *mut usize);
    flush_all = "cuptiActivityFlushAll" (u32);
    timestamp = "cuptiGetTimestamp" (*mut u64);
}

/// The versions whose records we can read, newest first.
const NAMES: [&[u8]; 2] = [b"libcupti.so.13", b"libcupti.so.12"];

pub enum Absent {
    NotFound,
    /// The program has a version that we cannot read, and two cannot share a process.
    OtherVersion,
}

/// The library stays loaded for good.
pub fn open() -> Result<Dynamic<'static>, Absent> {
    match loaded(b"libcupti") {
        Some((path, soname)) if NAMES.contains(&soname.bytes()) => load(path.as_c_str()).ok_or(Absent::NotFound),
        Some(_) => Err(Absent::OtherVersion),
        None => search().ok_or(Absent::NotFound),
    }
}

fn loaded(stem: &[u8]) -> Option<(Path, Text<32>)> {
    find_loaded(|it| {
        let soname = it.dynamic.soname().filter(|soname| library_stem(soname) == stem)?;
        Some((Path::from_bytes(it.name), Text::from_bytes(soname)))
    })
}

fn search() -> Option<Dynamic<'static>> {
    // A toolkit's layout, NVIDIA's Python packages for CUDA 12, and an older toolkit's layout.
    const FROM_RUNTIME: [&[u8]; 3] = [b"/", b"/../../cuda_cupti/lib/", b"/../extras/CUPTI/lib64/"];
    const FROM_TOOLKIT: [&[u8]; 3] = [b"/lib64/", b"/extras/CUPTI/lib64/", b"/lib/"];
    let runtime = loaded(b"libcudart");
    let runtime_folder = runtime.as_ref().and_then(|(path, _)| path.bytes().rsplitn(2, |&byte| byte == b'/').nth(1));
    let toolkit = variable("CUDA_HOME").or_else(|| variable("CUDA_PATH")).unwrap_or(b"/usr/local/cuda");
    let mut names = NAMES;
    if runtime.as_ref().is_some_and(|(_, soname)| soname.bytes().ends_with(b".12")) {
        names.reverse();
    }
    names.into_iter().find_map(|name| {
        let beside_runtime = runtime_folder.into_iter().flat_map(|folder| FROM_RUNTIME.map(|way| [folder, way]));
        let loaders_own_search: [&[u8]; 2] = [b"", b""];
        beside_runtime.chain([loaders_own_search]).chain(FROM_TOOLKIT.map(|way| [toolkit, way])).find_map(|place| {
            let mut path = Path::new();
            place.iter().chain([&name]).for_each(|part| path.push(part));
            load(path.as_c_str())
        })
    })
}

fn variable(name: &str) -> Option<&'static [u8]> {
    // SAFETY: reads the environment as `getenv` does.
    unsafe { settings::strings(start::environment()) }
        .find_map(|entry| settings::value_of(entry, name))
        .filter(|value| !value.is_empty())
}

/// The driver has just called `dlopen` itself to get here, so calling the loader adds no hazard.
fn load(path: &CStr) -> Option<Dynamic<'static>> {
    // SAFETY: the path is a C string. glibc's handle is the library's entry in the loader's list, and is never closed.
    unsafe {
        let link = libc::dlopen(path.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NODELETE).cast::<Link>().as_ref();
        // The program must not find our failure there.
        libc::dlerror();
        link.map(|link| Dynamic::new(link.bias, link.dynamic))
    }
}
