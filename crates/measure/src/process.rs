//! The measurement of one process, from its start or `fork` to its end.

use core::ffi::{c_char, c_int, c_void};
use core::fmt;
use core::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, Ordering};

use omprun_format::vocabulary::{Break, Ending, Loss, NodeKind, Role, Topic, process_flag};

use crate::containers::{List, Shared};
use crate::gpu::Devices;
use crate::loader::modules::Modules;
use crate::loader::unload;
use crate::openmp::mutex::Watches;
use crate::os::memory::keep;
use crate::os::{self, Errno, Lossy, Text};
use crate::seat::{self, StackBounds};
use crate::settings::{self, Settings};
use crate::store::journal::{Journal, Words, live, text_words, write_text};
use crate::store::tree::{Label, Node, Tree};
use crate::store::{Tally, files, pack};
use crate::thread::Thread;
use crate::{adapters, arch, clock, interpose};

pub struct Process {
    pub settings: &'static Settings,
    pub journal: &'static Journal,
    pub record: &'static live::Process,
    pub tree: Tree,
    pub modules: &'static Modules,
    pub threads: List<Thread>,
    pub thread_count: AtomicU32,
    /// Stands in for a context that there was no room for.
    pub lost_context: &'static Node,
    pub watches: Watches,
    pub devices: Devices,
    /// The workers that are in a team now.
    pub engaged_workers: AtomicU64,
    /// Held around the moment for which a perf event has a descriptor, so that we never take more than one.
    pub opening_event: AtomicBool,
    /// Threads have to share CPUs, which makes CPU timers late.
    pub is_crowded: AtomicBool,
    losses: [&'static live::Lost; Loss::ALL.len()],
    /// Set aside, since the reason may be that there is no more room.
    stop_reason: Words,
    /// The thread that is winding the measurement up, or [`FINISHED`].
    finisher: AtomicU32,
}

const FINISHED: u32 = u32::MAX;
const STOP_REASON_BYTES: usize = 256;

static PROCESS: Shared<Process> = Shared::none();
/// A page of its own, which the kernel clears in every child, even one that is made without `fork`'s handlers.
#[repr(align(4096))]
struct Page(AtomicBool);
static MEASURING_PAGE: Page = Page(AtomicBool::new(false));
static MEASURING: &AtomicBool = &MEASURING_PAGE.0;
static STARTED: AtomicBool = AtomicBool::new(false);
static STARTED_FIRST: AtomicBool = AtomicBool::new(false);

unsafe extern "C" {
    static mut environ: *mut *const c_char;
    fn __cxa_atexit(handler: extern "C" fn(*mut c_void), argument: *mut c_void, library: *mut c_void) -> c_int;
    fn __cxa_at_quick_exit(handler: extern "C" fn(*mut c_void), library: *mut c_void) -> c_int;
}

#[inline(always)]
pub fn is_measuring() -> bool {
    MEASURING.load(Ordering::Relaxed)
}

/// The process, while it is being measured.
pub fn get() -> Option<&'static Process> {
    PROCESS.get().filter(|_| is_measuring())
}

/// The process even after a stop, but not in a `vfork` child, which shares its parent's memory.
fn own() -> Option<&'static Process> {
    PROCESS.get().filter(|process| process.record.pid.get() == os::pid().into())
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
    extern "C" fn at_exit(_: *mut c_void) {
        finish(Ending::Exit);
    }
    if STARTED.swap(true, Ordering::Relaxed) {
        return;
    }
    os::remember_stderr();
    // SAFETY: the caller has the environment to itself.
    let Some(settings) = (unsafe { settings::take(environment) }) else { return };
    if !settings.follows_children && settings.launched_pid != os::pid() {
        return;
    }
    // SAFETY: the page holds only the flag, for which zero is a value.
    let _ = unsafe { os::syscall!(SYS_madvise, MEASURING.as_ptr(), size_of::<Page>(), libc::MADV_WIPEONFORK) };
    os::find_clock();
    clock::choose_source();
    seat::prepare();
    interpose::signals::take_over();
    adapters::swap::remember_affinity(settings);
    // Registered first, it runs after every destructor.
    call_at_exit(at_exit);
    // SAFETY: the handlers are functions of a library that is never unloaded.
    unsafe {
        libc::pthread_atfork(None, None, Some(after_fork));
        __cxa_at_quick_exit(at_exit, core::ptr::null_mut());
    }
    begin(settings, settings.start_paused, StackBounds::of_main_thread(), None);
}

pub fn call_at_exit(handler: extern "C" fn(*mut c_void)) {
    // SAFETY: the handler is a function of a library that is never unloaded.
    unsafe { __cxa_atexit(handler, core::ptr::null_mut(), core::ptr::null_mut()) };
}

extern "C" fn after_fork() {
    let _blocked = os::signal::Blocked::all();
    interpose::signals::after_fork();
    unload::after_fork();
    MEASURING.store(false, Ordering::Relaxed);
    let parent = PROCESS.get();
    let bounds = arch::slots().stack.get();
    arch::slots().thread.set(None);
    PROCESS.set(None);
    if let Some(parent) = parent {
        let (ending, flags) = (Ending::from_word(parent.record.ending.get()), parent.record.flags.get());
        parent.journal.abandon();
        if !matches!(ending, Some(Ending::Stopped | Ending::Control)) && parent.settings.follows_children {
            begin(parent.settings, clock::is_paused(), bounds, Some((parent, flags)));
        }
    }
}

fn begin(settings: &'static Settings, paused: bool, bounds: StackBounds, parent: Option<(&Process, u64)>) {
    clock::start(paused);
    let Some(process) = Process::new(settings, paused) else {
        return os::say(format_args!("this process is not measured: {}", Errno(libc::ENOMEM)));
    };
    if let Some((parent, flags)) = parent {
        // The runtime is not started again in a child, and goes on calling the tool that it has.
        process.flag(flags & (process_flag::OMPT_OFFERED | process_flag::OMPT_ACTIVE));
        process.is_crowded.store(parent.is_crowded.load(Ordering::Relaxed), Ordering::Relaxed);
    }
    PROCESS.set(Some(process));
    MEASURING.store(true, Ordering::Release);
    if settings.launched_pid == os::pid() {
        process.flag(process_flag::LAUNCHED);
        persist();
    }
    if let Some(thread) = seat::take(process, Role::Main) {
        seat::begin(thread, bounds);
        if parent.is_none() {
            adapters::survey::startup_modules(process);
        }
    }
    process.note_clock_rate();
}

impl Process {
    fn new(settings: &'static Settings, paused: bool) -> Option<&'static Self> {
        let texts = settings.openmp_variables.iter().chain([&settings.command]);
        let journal = &*keep(Journal::in_memory(texts.map(|text| text_words(text.len())).sum()).ok()?)?;
        let record = journal.add::<live::Process>(&[
            os::pid().into(),
            os::parent_pid().into(),
            settings.run,
            settings.launch,
            settings.rank.map_or(0, |rank| u64::from(rank) + 1),
        ])?;
        record.start_unix_ns.set(os::clock_ns(libc::CLOCK_REALTIME));
        record.allowed_cpus.set(os::affinity(0).iter().map(|word| u64::from(word.count_ones())).sum());
        for (applies, flag) in [
            (settings.tool_disabled, process_flag::TOOL_DISABLED),
            (settings.swapped_runtime, process_flag::RUNTIME_SWAPPED),
            (settings.timeline, process_flag::TIMELINE),
            (settings.gpu_sources.is_empty(), process_flag::GPU_OFF),
            (paused, process_flag::STARTED_PAUSED),
        ] {
            record.flags.add(if applies { flag } else { 0 });
        }
        journal.add_text(Topic::Command, 0, &[settings.command])?;
        journal.add_text(Topic::Host, 0, &[os::host_name().bytes()])?;
        journal.add_text(Topic::CpuModel, 0, &[arch::cpu_model().split(|&byte| byte == 0).next()?.trim_ascii()])?;
        for (index, event) in (0..).zip(settings.events.iter().flatten()) {
            journal.add_text(Topic::Event, index, &[Text::<64>::format(format_args!("{event}")).bytes()])?;
        }
        settings.openmp_variables.iter().try_for_each(|variable| journal.add_text(Topic::Setting, 0, &[variable]))?;

        let mut losses = [journal.add::<live::Lost>(&[Loss::ALL[0] as u64])?; Loss::ALL.len()];
        for (record, cause) in losses.iter_mut().zip(Loss::ALL).skip(1) {
            *record = journal.add(&[*cause as u64])?;
        }
        let tree = Tree::new(journal);
        let lost = Label::plain(NodeKind::Broken, Break::ContextLost as u64);
        let process = keep(Self {
            settings,
            journal,
            record,
            lost_context: tree.child(tree.root(NodeKind::ProgramRoot)?, lost)?,
            tree,
            modules: keep(Modules::new(journal, STARTED_FIRST.load(Ordering::Relaxed)))?,
            threads: List::new(),
            thread_count: AtomicU32::new(0),
            watches: Watches::new()?,
            devices: Devices::new(),
            engaged_workers: AtomicU64::new(0),
            opening_event: AtomicBool::new(false),
            is_crowded: AtomicBool::new(false),
            losses,
            stop_reason: journal.take(text_words(STOP_REASON_BYTES), 1)?,
            finisher: AtomicU32::new(0),
        })?;
        Some(process)
    }

    #[inline]
    pub fn flag(&self, flags: u64) {
        if self.record.flags.get() & flags != flags {
            self.record.flags.fetch_or(flags, Ordering::Relaxed);
        }
    }

    #[cold]
    pub fn lose(&self, cause: Loss, count: u64) {
        if let Some(record) = self.losses.iter().find(|record| record.cause.get() == cause as u64) {
            record.count.fetch_add(count, Ordering::Relaxed);
        }
    }

    fn note_clock_rate(&self) {
        let (ticks, ns) = clock::span();
        self.record.span_ticks.set(ticks);
        self.record.span_ns.set(ns);
    }

    /// Brings the totals up to now.
    pub fn note_progress(&self) {
        self.threads.iter().for_each(Thread::settle_usage);
        self.note_clock_rate();
        self.record.end.set(clock::now());
        self.record.paused.set(if self.was_ever_paused() {
            self.record.span_ticks.get().saturating_sub(self.record.end.get())
        } else {
            0
        });
    }

    /// Sample times are kept for a timeline, and to tell what the host did while a device was idle.
    pub fn wants_sample_times(&self) -> bool {
        let uses_device =
            process_flag::CUPTI_ACTIVE | process_flag::ROCPROFILER_ACTIVE | process_flag::OFFLOAD_REPORTED;
        self.record.flags.get() & (process_flag::TIMELINE | uses_device) != 0
    }

    fn was_ever_paused(&self) -> bool {
        self.record.flags.get() & (process_flag::STARTED_PAUSED | process_flag::CONTROLLED) != 0
    }

    fn note_end(&self, ending: Ending) {
        self.note_progress();
        self.record.ending.set(ending as u64);
    }
}

/// Gives the journal its file, unless it has one.
pub fn persist() -> Option<()> {
    let process = get()?;
    if process.journal.names().is_some() {
        return Some(());
    }
    own()?.journal.persist(|| files::create(process.settings)).map_err(stop_writing).ok()
}

pub fn stop_writing(error: Errno) {
    let folder = Lossy(settings::get().map_or(&[], |settings| settings.folder));
    stop(format_args!("{error}, so nothing more can be written in {folder}"));
}

/// Ends the measurement on a failure. The program goes on.
pub fn stop(reason: fmt::Arguments) {
    if let Some(process) = own().filter(|_| MEASURING.swap(false, Ordering::Relaxed)) {
        os::say(format_args!("measurement stopped: {reason}; the program goes on"));
        write_text(process.stop_reason, Topic::StopReason, 0, &[Text::<STOP_REASON_BYTES>::format(reason).bytes()]);
        process.note_end(Ending::Stopped);
    }
}

/// Ends the measurement and packs the journal. Safe in a signal handler.
pub fn finish(ending: Ending) {
    let Some(process) = own() else { return };
    let _blocked = os::signal::Blocked::all();
    if process.finisher.compare_exchange(0, os::tid(), Ordering::AcqRel, Ordering::Acquire).is_err() {
        // Two threads are ending the process at once.
        while ![FINISHED, os::tid()].contains(&process.finisher.load(Ordering::Acquire)) {
            os::yield_cpu();
        }
        return;
    }
    let was_measuring = MEASURING.swap(false, Ordering::Relaxed);
    if was_measuring {
        process.note_end(ending);
    }
    if let Some(names) = process.journal.names()
        && let Err(error) = pack::replace(process.journal.words(), names)
        && was_measuring
    {
        let folder = Lossy(process.settings.folder);
        match os::file::status(names.journal) {
            Ok(_) => os::say(format_args!("the profile in {folder} stays uncompressed: {error}")),
            Err(_) => os::say(format_args!("the profile is lost: {error}, so nothing can be written in {folder}")),
        }
    }
    process.finisher.store(FINISHED, Ordering::Release);
}

/// Marks the journal as ended by `exec`, for as long as the result lives: if it is dropped, the call has failed.
pub fn leaving_by_exec() -> Option<impl Drop> {
    struct Leaving(&'static Process);
    impl Drop for Leaving {
        fn drop(&mut self) {
            let (exec, unfinished) = (Ending::Exec as u64, Ending::Unfinished as u64);
            let _ = self.0.record.ending.compare_exchange(exec, unfinished, Ordering::Relaxed, Ordering::Relaxed);
        }
    }
    let process = own().filter(|process| is_measuring() && process.journal.names().is_some())?;
    process.note_end(Ending::Exec);
    Some(Leaving(process))
}
