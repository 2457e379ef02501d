//! Starting to measure: when the library is loaded, and again in a forked child.

use core::ffi::{c_char, c_int, c_void};
use core::sync::atomic::{AtomicBool, Ordering};

use omprun_format::vocabulary::{Ending, Role, process_flag};
use omprun_sys::clock;
use omprun_sys::os::{self, Errno};
use omprun_sys::stack::StackBounds;
use omprun_sys::words::Tally;

use crate::loader::{self, of_libc, unload};
use crate::process::{self, Process, finish_with_status, persist};
use crate::runtimes::{survey, swap};
use crate::settings::{self, Settings};
use crate::thread::{self, Claim, Visit};
use crate::{handler, modules};

static STARTED: AtomicBool = AtomicBool::new(false);
static STARTED_FIRST: AtomicBool = AtomicBool::new(false);
/// As it starts, a sanitizer may run the program again by a raw call: under `ulimit -s unlimited`, or to do without
/// random addresses. That takes the process's first environment, so the settings stay in there until the program begins.
static MAY_START_AGAIN: AtomicBool = AtomicBool::new(false);

unsafe extern "C" {
    static mut environ: *mut *const c_char;
}

pub fn environment() -> *mut *const c_char {
    // SAFETY: reads one pointer, as `getenv` does.
    unsafe { environ }
}

/// The library is linked to be initialised before all others, the C library included, so `environ` is not set yet.
#[used]
#[unsafe(link_section = ".init_array")]
static CONSTRUCTOR: unsafe extern "C" fn(c_int, *const *const c_char, *mut *const c_char) = {
    unsafe extern "C" fn constructor(_count: c_int, _arguments: *const *const c_char, initial: *mut *const c_char) {
        let is_first = environment().is_null();
        STARTED_FIRST.store(is_first, Ordering::Relaxed);
        // SAFETY: the loader gives the environment, and no thread has been started without passing through here.
        unsafe { start_once(if is_first { initial } else { environment() }) };
    }
    constructor
};

/// Runs after the program's own destructors, and before those of its libraries. A prediction ends here, because a runtime
/// that shuts down in a crowd spins until each of its workers has had a turn.
#[used]
#[unsafe(link_section = ".fini_array")]
static DESTRUCTOR: extern "C" fn() = {
    extern "C" fn destructor() {
        thread::with_idle_events(|events| events.stop_forecast());
    }
    destructor
};

/// Before glibc 2.34 libpthread is initialised first, and other constructors can reach our exports before ours runs.
#[inline]
pub fn ensure_started() {
    if !STARTED.load(Ordering::Relaxed) && !environment().is_null() {
        // SAFETY: starting a thread comes through here too, so this is still the only one.
        unsafe { start_once(environment()) };
    }
}

#[cold]
unsafe fn start_once(environment: *mut *const c_char) {
    extern "C" fn at_exit(status: c_int, _: *mut c_void) {
        thread::with_idle_events(|events| events.stop_forecast());
        finish_with_status(status);
    }
    extern "C" fn at_quick_exit(_: *mut c_void, status: c_int) {
        finish_with_status(status);
    }
    if STARTED.swap(true, Ordering::Relaxed) {
        return;
    }
    os::remember_stderr();
    // SAFETY: the caller has the environment to itself.
    let Some(settings) = (unsafe { settings::read(environment) }) else { return };
    if may_have_sanitizer() {
        MAY_START_AGAIN.store(true, Ordering::Relaxed);
        os::memory::stay_near_the_libraries();
    } else {
        // SAFETY: likewise.
        unsafe { settings::hide(settings, environment) };
    }
    if !settings.follows_children && settings.launched_pid != os::pid() {
        return;
    }
    process::stop_at_any_fork();
    loader::find_vdso();
    match settings.stretch {
        Some(stretch) => {
            // The launch is known by the calendar's clock, which may be set while we run.
            let age_ns = os::clock_ns(libc::CLOCK_REALTIME).saturating_sub(settings.launch_unix_ns);
            clock::confine(stretch.after(os::clock_ns(libc::CLOCK_MONOTONIC).saturating_sub(age_ns)));
        }
        None => clock::choose_source(),
    }
    thread::prepare();
    handler::take_over();
    swap::remember_affinity(settings);
    // SAFETY: these are the functions' types, and the handlers are in a library that is never unloaded.
    unsafe {
        // Registered first, it runs after every destructor. glibc gives the status to the second handler too.
        of_libc!(on_exit: fn(extern "C" fn(c_int, *mut c_void), usize) -> c_int)(at_exit, 0);
        of_libc!(__cxa_at_quick_exit: fn(extern "C" fn(*mut c_void, c_int), usize) -> c_int)(at_quick_exit, 0);
        of_libc!(__register_atfork: fn(usize, usize, unsafe extern "C" fn(), usize) -> c_int)(0, 0, after_fork, 0);
    }
    // Before the clock starts. omprun has kept the first program itself.
    if !settings.is_first {
        modules::keep_program();
    }
    // SAFETY: the program has not yet run.
    let bounds = unsafe { StackBounds::of_main_thread() };
    if let Some(process) = begin(settings, settings.start_paused, bounds, None) {
        // SAFETY: no thread had any state before this call, so none is in use.
        survey::startup_modules(process, &mut unsafe { Visit::begin() });
        process.note_clock_rate();
    }
}

/// One that is linked in statically has no symbols to know it by, but its code runs before any library's.
fn may_have_sanitizer() -> bool {
    loader::program().is_some_and(|program| program.has_early_code())
        || loader::after_ours().any(|(_, library)| library.definition(b"__sanitizer_set_report_path").is_some())
}

/// For when the libraries are ready, and the program's own constructors have not run.
pub fn note_program_begins() {
    if let Some(settings) = settings::get().filter(|_| MAY_START_AGAIN.swap(false, Ordering::Relaxed)) {
        // SAFETY: any other thread is a library's, and finds only strings that stay valid, as during `unsetenv`.
        unsafe { settings::hide(settings, environment()) };
        process::get().inspect(|it| _ = it.record.flags.fetch_and(!process_flag::MAY_START_AGAIN, Ordering::Relaxed));
    }
}

pub fn call_at_exit(handler: extern "C" fn(*mut c_void)) {
    // SAFETY: this is the function's type, and the handler is in a library that is never unloaded.
    unsafe { of_libc!(__cxa_atexit: fn(extern "C" fn(*mut c_void), usize, usize) -> c_int)(handler, 0, 0) };
}

/// Only for the C library to call, in a forked child.
unsafe extern "C" fn after_fork() {
    let _blocked = os::signal::Blocked::all();
    handler::after_fork();
    unload::after_fork();
    let parent = process::take_parents();
    thread::after_fork();
    if let Some(parent) = parent {
        let (ending, flags) = (Ending::from_word(parent.record.ending.get()), parent.record.flags.get());
        // SAFETY: this is the child's only thread, and the parent's measurement is handed out once.
        unsafe { parent.mapping.abandon() };
        if !matches!(ending, Some(Ending::Stopped | Ending::Control)) && parent.settings.follows_children {
            let process =
                begin(parent.settings, clock::is_paused_by_request(), thread::stack_bounds(), Some((parent, flags)));
            process.inspect(|process| process.note_clock_rate());
        }
    }
}

/// A parent comes with its flags, since its records are gone by now.
fn begin(
    settings: &'static Settings,
    paused: bool,
    bounds: StackBounds,
    parent: Option<(&Process, u64)>,
) -> Option<&'static Process> {
    clock::start(paused);
    let started_first = STARTED_FIRST.load(Ordering::Relaxed);
    let Some(process) = Process::new(settings, paused, started_first, parent.map(|(parent, _)| parent)) else {
        os::say(format_args!("this process is not measured: {}", Errno(libc::ENOMEM)));
        return None;
    };
    if let Some((_, flags)) = parent {
        // The runtime is not started again in a child, and goes on calling the tool that it has.
        process.store.flag(flags & (process_flag::OMPT_OFFERED | process_flag::OMPT_ACTIVE));
    }
    if MAY_START_AGAIN.load(Ordering::Relaxed) {
        process.store.flag(process_flag::MAY_START_AGAIN);
    }
    process.begin_measuring();
    if settings.launched_pid == os::pid() {
        process.store.flag(process_flag::LAUNCHED);
        persist();
    } else if settings.is_in_inner_job && parent.is_none() {
        // A rank without a file would be taken for missing.
        persist();
    }
    if let Some(claim) = Claim::take(process, Role::Main) {
        claim.begin_running_thread(bounds);
    }
    Some(process)
}
