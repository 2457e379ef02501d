//! The measurement of one process, from its start or `fork` to its end.

mod end;
mod load;
mod restraints;
mod storage;
mod stretch;

use core::sync::atomic::{AtomicBool, AtomicU8, AtomicU32, AtomicU64, Ordering};

use omprun_format::vocabulary::{Ending, GpuSource, Topic, process_flag};
use omprun_record::Recording;
use omprun_record::store::Store;
use omprun_record::store::journal::{Journal, text_words};
use omprun_sys::containers::{List, Shared};
use omprun_sys::os::memory::keep;
use omprun_sys::os::{self, Text};
use omprun_sys::words::{Tally, Words, live};
use omprun_sys::{arch, clock};

use self::load::CpuLoad;
use self::storage::JournalStorage;
use crate::files::mapping::Mapping;
use crate::files::perf_map::PerfMap;
use crate::modules::Modules;
use crate::settings::Settings;
use crate::usage::Usage;
pub use end::{finish, finish_abruptly, finish_with_status, leaving_by_exec};
pub use storage::{persist, refresh_copy};

pub struct Process {
    pub settings: &'static Settings,
    pub mapping: &'static Mapping,
    pub recording: &'static Recording,
    pub store: &'static Store,
    pub record: &'static live::Process,
    pub modules: &'static Modules,
    pub threads: List<Usage>,
    pub thread_count: AtomicU32,
    /// For each source that is in use, what has the vendor's library hand over the activity that it still has.
    pub gpu_flushes: [Shared<fn()>; GpuSource::ALL.len() + 1],
    /// Something has been launched on a device since the last flush.
    pub has_undelivered_activity: AtomicBool,
    /// Held around the moment for which a perf event has a descriptor, so that we never take more than one.
    pub opening_event: AtomicBool,
    /// The perf events that are open.
    pub rings: AtomicU64,
    pub cache_line_bytes: u64,
    /// Only the launched process has one: it outlasts the others.
    load: Option<CpuLoad>,
    perf_map: PerfMap,
    /// Set aside, since the reason may be that there is no more room.
    stop_reason: Words,
    /// The thread that is winding the measurement up, or a mark that this is done.
    finisher: AtomicU32,
    /// The latest [`clock::Phase`] that a thread has noticed.
    phase: AtomicU8,
}

const STOP_REASON_BYTES: usize = 256;

static PROCESS: Shared<Process> = Shared::none();
/// A page of its own, which the kernel clears in every child, even one that is made without `fork`'s handlers.
static MEASURING_PAGE: arch::OwnPages<AtomicBool> = arch::OwnPages(AtomicBool::new(false));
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

/// Must come before the first process is measured.
pub fn stop_at_any_fork() {
    // SAFETY: the page holds only the flag, for which zero is a value.
    let _ =
        unsafe { os::syscall!(SYS_madvise, MEASURING.as_ptr(), size_of_val(&MEASURING_PAGE), libc::MADV_WIPEONFORK) };
}

/// In a forked child: stops measuring, and gives the parent's measurement.
pub fn take_parents() -> Option<&'static Process> {
    MEASURING.store(false, Ordering::Relaxed);
    PROCESS.get().inspect(|_| PROCESS.set(None))
}

impl Process {
    /// `started_first` says that no other library's constructor has run before ours.
    pub fn new(
        settings: &'static Settings,
        paused: bool,
        started_first: bool,
        parent: Option<&Self>,
    ) -> Option<&'static Self> {
        let is_first = settings.is_first && parent.is_none();
        let texts =
            settings.openmp_variables.iter().chain([&settings.command, &settings.command, &settings.measured_ranks]);
        let storage = &*keep(JournalStorage(Mapping::in_memory(texts.map(|text| text_words(text.len())).sum()).ok()?))?;
        let journal = &*keep(Journal::new(storage))?;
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
            (settings.exact, process_flag::EXACT),
            (settings.gpu_sources.is_empty(), process_flag::GPU_OFF),
            (settings.is_probe, process_flag::PROBED),
            (crate::settings::predicts(), process_flag::PREDICTS),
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
        if let Some(stretch) = settings.stretch {
            journal.add_text(Topic::Stretch, 0, &[Text::<64>::format(format_args!("{stretch}")).bytes()])?;
        }
        if let Some(sweep) = settings.sweep {
            journal.add::<live::Sweep>(&sweep)?;
        }
        journal.add_text(Topic::Host, 0, &[os::host_name().bytes()])?;
        let padded_model = arch::cpu_model();
        let cpu_model = padded_model.split(|&byte| byte == 0).next()?.trim_ascii();
        journal.add_text(Topic::CpuModel, 0, &[cpu_model])?;
        for (index, event) in (0..).zip(settings.events.iter().flatten()) {
            journal.add_text(Topic::Event, index, &[Text::<64>::format(format_args!("{event}")).bytes()])?;
        }
        settings.openmp_variables.iter().try_for_each(|variable| journal.add_text(Topic::Setting, 0, &[variable]))?;

        let store = Store::new(journal, record, settings.command, parent.map(|parent| parent.store))?;
        let store = if settings.timeline { store.keeping_events(settings.event_bytes)? } else { store };
        let recording = &*keep(Recording::new(store)?)?;
        let phase = clock::phase();
        crate::usage::count_as_in(phase);
        let process = keep(Self {
            settings,
            mapping: &storage.0,
            recording,
            store: &recording.store,
            record,
            modules: keep(Modules::new(journal, started_first))?,
            threads: List::new(),
            thread_count: AtomicU32::new(0),
            gpu_flushes: Default::default(),
            has_undelivered_activity: AtomicBool::new(false),
            opening_event: AtomicBool::new(false),
            rings: AtomicU64::new(0),
            cache_line_bytes: omprun_format::processor::cache_line_bytes(cpu_model),
            load: (settings.launched_pid == os::pid()).then(|| CpuLoad::start(journal)).flatten(),
            perf_map: PerfMap::at_start(),
            stop_reason: journal.take(text_words(STOP_REASON_BYTES), 1)?,
            finisher: AtomicU32::new(0),
            phase: AtomicU8::new(phase as u8),
        })?;
        Some(process)
    }

    pub fn begin_measuring(&'static self) {
        PROCESS.set(Some(self));
        MEASURING.store(true, Ordering::Release);
    }

    pub fn note_clock_rate(&self) {
        let (ticks, ns) = clock::span();
        self.record.span_ticks.set(ticks);
        self.record.span_ns.set(ns);
    }

    /// Brings the totals up to now.
    pub fn note_progress(&self) {
        self.follow_stretch();
        self.threads.iter().for_each(Usage::settle);
        self.note_times();
    }

    fn note_times(&self) {
        self.note_clock_rate();
        self.record.end.set(clock::now());
        self.record.paused.set(if self.was_ever_paused() {
            self.record.span_ticks.get().saturating_sub(self.record.end.get())
        } else {
            0
        });
    }

    fn was_ever_paused(&self) -> bool {
        self.settings.stretch.is_some() || self.store.has(process_flag::STARTED_PAUSED | process_flag::CONTROLLED)
    }

    /// For an end at which the vendor's library may not be called.
    fn note_undelivered_activity(&self) {
        const PROBLEM: &[u8] = b"the process left through _exit or exec, so its last GPU activity may be missing; \
            call omprun_control(OMPRUN_FLUSH) before that";
        if self.has_undelivered_activity.swap(false, Ordering::Relaxed) {
            self.store.journal.add_text(Topic::GpuProblem, 0, &[PROBLEM]);
        }
    }

    fn note_end(&self, ending: Ending) {
        self.note_progress();
        self.load.iter().for_each(|load| load.settle(self.record));
        self.record.ending.set(ending as u64);
        self.perf_map.copy_names(self.store.journal);
        self.modules.keep_large_binaries();
    }
}
