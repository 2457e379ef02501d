//! The measurement of one process, from its start or `fork` to its end.

mod end;
mod load;
mod start;

use core::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, Ordering};

use omprun_format::vocabulary::{Break, Ending, Loss, NodeKind, Topic, process_flag};

use self::load::Load;
use crate::containers::{Apart, List, Shared};
use crate::gpu::Devices;
use crate::loader::modules::Modules;
use crate::openmp::mutex::Watches;
use crate::os::memory::keep;
use crate::os::{self, Text};
use crate::settings::Settings;
use crate::store::journal::{Journal, Words, live, text_words};
use crate::store::tree::{Label, Node, Tree};
use crate::store::{Tally, files};
use crate::thread::Thread;
use crate::{arch, clock};
pub use end::{finish, finish_abruptly, leaving_by_exec, stop, stop_writing};
pub use start::{call_at_exit, ensure_started, environment};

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
    pub engaged_workers: Apart<AtomicU64>,
    /// Held around the moment for which a perf event has a descriptor, so that we never take more than one.
    pub opening_event: AtomicBool,
    /// Threads have to share CPUs, which makes CPU timers late.
    pub is_crowded: AtomicBool,
    /// Only the launched process has one: it outlasts the others.
    load: Option<Load>,
    losses: [&'static live::Lost; Loss::ALL.len()],
    /// Set aside, since the reason may be that there is no more room.
    stop_reason: Words,
    /// The thread that is winding the measurement up, or a mark that this is done.
    finisher: AtomicU32,
}

const STOP_REASON_BYTES: usize = 256;

static PROCESS: Shared<Process> = Shared::none();
/// A page of its own, which the kernel clears in every child, even one that is made without `fork`'s handlers.
#[repr(align(4096))]
struct Page(AtomicBool);
static MEASURING_PAGE: Page = Page(AtomicBool::new(false));
static MEASURING: &AtomicBool = &MEASURING_PAGE.0;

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

impl Process {
    fn new(settings: &'static Settings, paused: bool, started_first: bool, is_first: bool) -> Option<&'static Self> {
        let texts =
            settings.openmp_variables.iter().chain([&settings.command, &settings.command, &settings.measured_ranks]);
        let journal = &*keep(Journal::in_memory(texts.map(|text| text_words(text.len())).sum()).ok()?)?;
        let record = journal.add::<live::Process>(&[
            os::pid().into(),
            os::parent_pid().into(),
            settings.run,
            settings.launch,
            settings.rank.map_or(0, |rank| u64::from(rank) + 1),
        ])?;
        record.start_unix_ns.set(os::clock_ns(libc::CLOCK_REALTIME));
        record.launch_unix_ns.set(settings.launch_unix_ns);
        record.job_size.set(settings.job_size.unwrap_or(0).into());
        record.allowed_cpus.set(os::affinity(0).iter().map(|word| u64::from(word.count_ones())).sum());
        for (applies, flag) in [
            (settings.tool_disabled, process_flag::TOOL_DISABLED),
            (settings.swapped_runtime, process_flag::RUNTIME_SWAPPED),
            (settings.timeline, process_flag::TIMELINE),
            (settings.gpu_sources.is_empty(), process_flag::GPU_OFF),
            (settings.is_probe, process_flag::PROBED),
            (paused, process_flag::STARTED_PAUSED),
        ] {
            record.flags.add(if applies { flag } else { 0 });
        }
        // A script's helpers may be given secrets that the user never typed.
        let name = settings.command.split_inclusive(|&byte| byte == 0).next().unwrap_or_default();
        journal.add_text(Topic::Command, 0, &[if is_first { settings.command } else { name }])?;
        if settings.rank.is_some() {
            journal.add_text(Topic::MeasuredRanks, 0, &[settings.measured_ranks])?;
        }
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
            modules: keep(Modules::new(journal, started_first))?,
            threads: List::new(),
            thread_count: AtomicU32::new(0),
            watches: Watches::new()?,
            devices: Devices::new(),
            engaged_workers: Apart(AtomicU64::new(0)),
            opening_event: AtomicBool::new(false),
            is_crowded: AtomicBool::new(false),
            load: (settings.launched_pid == os::pid()).then(|| Load::start(journal)).flatten(),
            losses,
            stop_reason: journal.take(text_words(STOP_REASON_BYTES), 1)?,
            finisher: AtomicU32::new(0),
        })?;
        Some(process)
    }

    #[inline]
    pub fn flag(&self, flags: u64) {
        if self.record.flags.get() & flags != flags {
            self.add_flags(flags);
        }
    }

    #[cold]
    fn add_flags(&self, flags: u64) {
        const USES_OPENMP: u64 = process_flag::OMPT_ACTIVE | process_flag::GOMP_ACTIVE | process_flag::REGION_SEEN;
        let before = self.record.flags.fetch_or(flags, Ordering::Relaxed);
        if before & USES_OPENMP == 0 && flags & USES_OPENMP != 0 {
            self.journal.add_text(Topic::Command, 1, &[self.settings.command]);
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
        self.load.iter().for_each(|load| load.settle(self.record));
        self.record.ending.set(ending as u64);
        self.modules.keep_large_binaries();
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
