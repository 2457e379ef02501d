//! What `omprun` asked for, taken out of the environment so that the program sees its own.

use core::ffi::{CStr, c_char};

use omprun_format::event::{Sampled, Source};
use omprun_format::limits::{MAX_EVENTS, MAX_TEXT_BYTES};
use omprun_format::rank;
use omprun_format::settings::{self as names, option};
use omprun_format::stretch::Stretch;
use omprun_format::vocabulary::GpuSource;
use omprun_sys::containers::{List, Shared};
use omprun_sys::os::Text;
use omprun_sys::os::file::Descriptor;
use omprun_sys::os::memory::{keep, keep_bytes, zeroed};

pub struct Settings {
    pub folder: &'static [u8],
    pub events: [Option<Sampled>; MAX_EVENTS],
    /// The position of the event whose samples carry CPU time.
    pub main_clock: usize,
    pub run: u64,
    pub launch: u64,
    pub launch_unix_ns: u64,
    pub launched_pid: u32,
    pub rank: Option<u32>,
    pub job_size: Option<u32>,
    pub measured_ranks: &'static [u8],
    /// Whether this is the program that the user named.
    pub is_first: bool,
    /// The rank is one of a job that the measured command has started itself, as with `omprun -- mpirun`.
    pub is_in_inner_job: bool,
    /// The folder for copies of binaries, and the most bytes of one.
    pub cache: Option<(&'static [u8], u64)>,
    pub is_probe: bool,
    pub start_paused: bool,
    pub stretch: Option<Stretch>,
    /// Under `--threads`: the run's threads and CPUs.
    pub sweep: Option<[u64; 2]>,
    pub follows_children: bool,
    pub swapped_runtime: bool,
    pub timeline: bool,
    pub event_bytes: u64,
    pub exact: bool,
    pub avoids_timer: bool,
    pub gpu_sources: &'static [GpuSource],
    pub tool_disabled: bool,
    /// Our entries in `LD_PRELOAD`.
    pub preload: &'static [u8],
    /// Our variables as `NAME=value`, each followed by a NUL, for the programs that this one starts.
    pub variables: List<&'static [u8]>,
    pub openmp_variables: List<&'static [u8]>,
    pub tool_libraries: &'static [u8],
    pub command: &'static [u8],
}

static SETTINGS: Shared<Settings> = Shared::none();

pub fn get() -> Option<&'static Settings> {
    SETTINGS.get()
}

/// Whether the run has more threads than CPUs, to predict its time with a CPU for each.
pub fn predicts() -> bool {
    get().and_then(|settings| settings.sweep).is_some_and(|[threads, cpus]| threads > cpus)
}

/// The strings of a null-terminated array, which may itself be null. They must outlive their use.
pub unsafe fn strings<'a>(array: *const *const c_char) -> impl Iterator<Item = &'a [u8]> + Clone {
    (0..).map_while(move |position| {
        // SAFETY: the array is read no further than its null, and its entries are C strings.
        unsafe { Some(CStr::from_ptr(array.as_ref().and_then(|_| (*array.add(position)).as_ref())?).to_bytes()) }
    })
}

pub fn value_of<'entry>(entry: &'entry [u8], name: &str) -> Option<&'entry [u8]> {
    entry.strip_prefix(name.as_bytes())?.strip_prefix(b"=")
}

/// No other thread may be changing `environment`.
pub unsafe fn read(environment: *const *const c_char) -> Option<&'static Settings> {
    // SAFETY: the caller gives the process's environment. What is kept is copied first.
    let entries = unsafe { strings(environment) };
    let bytes = |name: &str| entries.clone().find_map(|entry| value_of(entry, name));
    let text = |name: &str| core::str::from_utf8(bytes(name)?).ok();
    let id = |name| u64::from_str_radix(text(name)?, 16).ok();
    let has = |wanted| text(names::OPTIONS).unwrap_or("").split(',').any(|option| option == wanted);

    let mut given = text(names::EVENTS)?.split(',').map_while(|event| Sampled::parse(event).ok());
    let events: [_; MAX_EVENTS] = core::array::from_fn(|_| given.next());
    let first = |test: fn(&Sampled) -> bool| events.iter().position(|event| event.as_ref().is_some_and(test));
    let ranks = || rank::innermost_first(&text, text(names::KNOWN_RANKS).unwrap_or(""));
    let (innermost, parents_rank) = (ranks().next(), text(names::RANK).and_then(|rank| rank.parse().ok()));
    let own_rank = innermost.filter(|&(_, _, is_new)| is_new || parents_rank.is_none()).map(|(_, rank, _)| rank);
    let rank = own_rank.or(parents_rank);
    let settings = keep(Settings {
        folder: keep_bytes(&[bytes(names::FOLDER)?])?,
        main_clock: first(|it| it.event.is_clock() && it.event.source != Source::WallTimer)
            .or_else(|| first(|it| it.event.is_clock()))?,
        events,
        run: id(names::RUN)?,
        launch: id(names::LAUNCH)?,
        launch_unix_ns: id(names::LAUNCH_TIME)?,
        launched_pid: text(names::PID)?.parse().ok()?,
        rank,
        job_size: innermost.filter(|it| Some(it.1) == rank).and_then(|(source, ..)| rank::job_size(source, text)),
        measured_ranks: keep_bytes(&[bytes(names::RANKS).unwrap_or_default()])?,
        is_first: bytes(names::FIRST).is_some(),
        is_in_inner_job: own_rank.is_some(),
        cache: bytes(names::KEEP).and_then(cache),
        is_probe: has(option::PROBE),
        start_paused: has(option::START_PAUSED),
        stretch: text(names::STRETCH).and_then(Stretch::parse),
        sweep: text(names::SWEEP).and_then(sweep),
        follows_children: !has(option::NO_CHILDREN),
        swapped_runtime: has(option::SWAPPED_RUNTIME),
        timeline: has(option::TIMELINE),
        event_bytes: text(names::EVENT_BYTES).and_then(|bytes| bytes.parse().ok()).unwrap_or(0),
        exact: has(option::EXACT),
        avoids_timer: has(option::AVOID_TIMER),
        gpu_sources: match [option::GPU_OFF, option::GPU_CUDA, option::GPU_ROCM].map(has) {
            [true, ..] => &[],
            [_, true, _] => &[GpuSource::Ompt, GpuSource::Cupti],
            [.., true] => &[GpuSource::Ompt, GpuSource::Rocprofiler],
            _ => GpuSource::ALL,
        },
        tool_disabled: text("OMP_TOOL").is_some_and(|value| value.trim().eq_ignore_ascii_case("disabled")),
        preload: keep_bytes(&[bytes(names::PRELOAD)?])?,
        variables: List::new(),
        openmp_variables: List::new(),
        tool_libraries: keep_bytes(&[bytes("OMP_TOOL_LIBRARIES").unwrap_or_default()])?,
        command: command_line()?,
    })?;
    if let Some(rank) = settings.rank {
        settings.variables.push(keep_bytes(&[Text::<32>::format(format_args!("{}={rank}", names::RANK)).bytes()])?)?;
        let mut known = Text::<256>::format(format_args!("{}=", names::KNOWN_RANKS));
        ranks().for_each(|(name, rank, _)| known.append(format_args!("{name}={rank},")));
        settings.variables.push(keep_bytes(&[known.bytes()])?)?;
    }

    for entry in entries {
        let is_passed_on = |name: &&str| ![names::RANK, names::KNOWN_RANKS, names::FIRST].contains(name);
        if our_name(entry).as_ref().is_some_and(is_passed_on) {
            settings.variables.push(keep_bytes(&[entry])?)?;
        } else if ["OMP_", "GOMP_", "KMP_"].iter().any(|prefix| entry.starts_with(prefix.as_bytes())) {
            settings.openmp_variables.push(keep_bytes(&[entry])?)?;
        }
    }
    SETTINGS.set(Some(settings));
    get()
}

fn our_name(entry: &[u8]) -> Option<&'static str> {
    names::ALL.iter().copied().find(|name| value_of(entry, name).is_some())
}

/// Removes the settings from `environment`, which no other thread may be changing.
pub unsafe fn hide(settings: &Settings, environment: *mut *const c_char) {
    let mut kept = 0;
    // SAFETY: the caller gives the process's environment.
    for (position, entry) in unsafe { strings(environment) }.enumerate() {
        let replacement = match value_of(entry, "LD_PRELOAD").and_then(|it| it.strip_prefix(settings.preload)) {
            Some(rest) => rest.strip_prefix(b":").and_then(|theirs| keep_bytes(&[b"LD_PRELOAD=", theirs])),
            None => our_name(entry).is_none().then_some(entry),
        };
        // SAFETY: both positions are in the array and already read, and a replacement is followed by a NUL.
        unsafe {
            environment.add(position).write(core::ptr::null());
            if let Some(replacement) = replacement {
                environment.add(kept).write(replacement.as_ptr().cast());
                kept += 1;
            }
        }
    }
}

fn sweep(setting: &str) -> Option<[u64; 2]> {
    let (threads, cpus) = setting.split_once(':')?;
    Some([threads.parse().ok()?, cpus.parse().ok()?])
}

fn cache(setting: &[u8]) -> Option<(&'static [u8], u64)> {
    let mut parts = setting.splitn(2, |&byte| byte == b':');
    let most_bytes = core::str::from_utf8(parts.next()?).ok()?.parse().ok()?;
    Some((keep_bytes(&[parts.next()?])?, most_bytes))
}

fn command_line() -> Option<&'static [u8]> {
    let room = zeroed::<u8>(MAX_TEXT_BYTES)?;
    let length = Descriptor::open(c"/proc/self/cmdline", libc::O_RDONLY).and_then(|it| it.read(room));
    room.get(..length.unwrap_or(0))
}
