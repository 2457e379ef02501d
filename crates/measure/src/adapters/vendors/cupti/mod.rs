//! NVIDIA devices. Driver callbacks say who launched; activity records, which come later and in any order, say what ran.

mod abi;
mod calls;
mod launches;
mod library;
mod records;

use core::ffi::{CStr, c_int};
use core::sync::atomic::{AtomicBool, Ordering::Relaxed};
use core::{fmt, ptr};

use omprun_format::vocabulary::{GpuSource, Loss};
use omprun_sys::containers::Shared;
use omprun_sys::os::{self, Errno, memory};

use super::{Owner, succeeded};
use crate::gpu::{self, LaunchId};
use crate::thread::Visit;
use calls::Call;
use launches::Launches;
use library::{Absent, Functions};

/// About 5,000 kernels. A process that is killed loses the buffers that CUPTI has not handed back.
const BUFFER_BYTES: usize = 1 << 20;
/// CUDA 13.0 numbers 806 driver functions.
const MAX_DRIVER_FUNCTIONS: u32 = 4096;

struct Session {
    cupti: Functions,
    launches: Launches,
    /// The clock that the records' times are on.
    clock: libc::clockid_t,
    /// The process is exiting, and CUPTI may be torn down.
    is_closed: AtomicBool,
}

static OWNER: Owner = Owner::none();
static SESSION: Shared<Session> = Shared::none();

fn session() -> Option<&'static Session> {
    OWNER.get().and(SESSION.get())
}

fn lose_records(count: usize) {
    if let Some(process) = OWNER.get() {
        process.store.lose(Loss::GpuRecordDropped, count as u64);
    }
}

enum Failure {
    Absent(Absent),
    Lacks(&'static str),
    NoMemory,
    Refused(u32),
}

impl fmt::Display for Failure {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        const USE_TOOLKIT: &str = "set CUDA_HOME to a CUDA 12 or 13 toolkit that the driver supports";
        match *self {
            Self::Absent(Absent::NotFound) => {
                write!(out, "CUPTI was not found; {USE_TOOLKIT}, or add libcupti's folder to LD_LIBRARY_PATH")
            }
            Self::Absent(Absent::OtherVersion) => {
                write!(out, "the program has loaded a CUPTI of another version; build it with CUDA 12 or 13")
            }
            Self::Lacks(function) => write!(out, "CUPTI lacks {function}; {USE_TOOLKIT}"),
            Self::NoMemory => Errno(libc::ENOMEM).fmt(out),
            Self::Refused(abi::ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED | abi::ERROR_MAX_LIMIT_REACHED) => {
                write!(out, "another tool already uses CUPTI; run without it, or with --gpu off")
            }
            Self::Refused(
                abi::ERROR_INSUFFICIENT_PRIVILEGES | abi::ERROR_VIRTUALIZED_DEVICE_INSUFFICIENT_PRIVILEGES,
            ) => write!(out, "CUPTI is not permitted here; ask the administrator to allow GPU profiling"),
            Self::Refused(status) => write!(out, "CUPTI failed with error {status}; {USE_TOOLKIT}"),
        }
    }
}

/// The driver calls this from `cuInit`, because `CUDA_INJECTION64_PATH` names our library. CUPTI can crash without a
/// driver, so it is opened nowhere else.
#[unsafe(no_mangle)]
pub extern "C" fn InitializeInjection() -> c_int {
    if gpu::is_wanted(GpuSource::Cupti)
        && OWNER.claim()
        && let Err(failure) = start()
    {
        gpu::problem(GpuSource::Cupti, format_args!("NVIDIA devices are not measured: {failure}"));
    }
    1
}

fn start() -> Result<(), Failure> {
    let library = library::open().map_err(Failure::Absent)?;
    // SAFETY: this is CUPTI.
    let cupti = unsafe { Functions::found_by(|name| library.definition(name.to_bytes())) }.map_err(Failure::Lacks)?;
    let launches = Launches::new().ok_or(Failure::NoMemory)?;
    let session = Session { clock: clock_of(&cupti), cupti, launches, is_closed: false.into() };
    let session = &*memory::keep(session).ok_or(Failure::NoMemory)?;
    let (cupti, mut subscriber) = (&session.cupti, 0);
    // Subscribing comes first: if another tool has CUPTI, its buffer callbacks must not be replaced.
    // SAFETY: here and below, the calls are as CUPTI documents them, with callbacks that are never unloaded.
    succeeded(unsafe { (cupti.subscribe)(&mut subscriber, driver_call, 0) }).map_err(Failure::Refused)?;
    SESSION.set(Some(session));
    if let Err(status) = enable(cupti, subscriber) {
        SESSION.set(None);
        // SAFETY: as above.
        unsafe {
            for kind in records::KINDS {
                (cupti.disable_activity)(kind);
            }
            (cupti.unsubscribe)(subscriber);
        }
        return Err(Failure::Refused(status));
    }
    gpu::activate(GpuSource::Cupti, &(flush as fn()));
    // Destructors that run after this handler may still launch work, when CUPTI is no longer safe to call.
    // SAFETY: as above.
    unsafe { libc::atexit(close) };
    Ok(())
}

/// CUPTI uses the time of day, but under WSL2, where that jumps, the raw monotonic clock.
fn clock_of(cupti: &Functions) -> libc::clockid_t {
    let mut now = 0;
    // SAFETY: the call is as CUPTI documents it.
    let is_answered = succeeded(unsafe { (cupti.timestamp)(&mut now) }).is_ok();
    let distance = |clock| os::clock_ns(clock).abs_diff(now);
    let is_raw = is_answered && distance(libc::CLOCK_MONOTONIC_RAW) < distance(libc::CLOCK_REALTIME);
    if is_raw { libc::CLOCK_MONOTONIC_RAW } else { libc::CLOCK_REALTIME }
}

fn enable(cupti: &Functions, subscriber: usize) -> Result<(), u32> {
    // SAFETY: the calls are as CUPTI documents them, and a name that it gives is a C string.
    unsafe {
        for function in 1..MAX_DRIVER_FUNCTIONS {
            let mut name = ptr::null();
            (cupti.callback_name)(abi::CB_DOMAIN_DRIVER_API, function, &mut name);
            if !name.is_null() && Call::named(CStr::from_ptr(name).to_bytes()).is_some() {
                // A retired function may be refused. Should one in use be, its records count as of unknown launch.
                (cupti.enable_callback)(1, subscriber, abi::CB_DOMAIN_DRIVER_API, function);
            }
        }
        succeeded((cupti.register_buffers)(lend_buffer, take_buffer))?;
        records::KINDS.into_iter().try_for_each(|kind| succeeded((cupti.enable_activity)(kind)))
    }
}

unsafe extern "C" fn driver_call(_user: usize, domain: u32, _function: u32, data: *const abi::CallbackData) {
    // CUPTI also reports its own fatal errors here, with other data.
    let Some(session) = session().filter(|_| domain == abi::CB_DOMAIN_DRIVER_API) else { return };
    // SAFETY: this is the data of the driver's domain, and its name is a C string.
    let (data, name) = unsafe { (&*data, CStr::from_ptr((*data).function_name)) };
    let Some(call) = Call::named(name.to_bytes()) else { return };
    // SAFETY: CUPTI has just called us.
    let visit = &mut unsafe { Visit::begin() };
    let is_entry = data.site == abi::API_ENTER;
    match call.launches.filter(|_| is_entry) {
        Some(_) if session.is_closed.load(Relaxed) => lose_records(1),
        Some(operation) => session.launches.remember(data.correlation, gpu::launch(visit, operation)),
        None => {}
    }
    match (call.waits, is_entry) {
        (true, true) => gpu::begin_wait(visit),
        (true, false) => gpu::end_wait(visit),
        (false, _) => {}
    }
}

/// Without a buffer CUPTI drops records, and counts them.
extern "C" fn lend_buffer(address: &mut usize, bytes: &mut usize, max_records: &mut usize) {
    (*address, *bytes) = memory::map(BUFFER_BYTES).map_or((0, 0), |buffer| (buffer, BUFFER_BYTES));
    *max_records = 0;
}

unsafe extern "C" fn take_buffer(_context: usize, _stream: u32, buffer: *mut u8, _bytes: usize, used: usize) {
    if buffer.is_null() {
        return;
    }
    if let Some(session) = session().filter(|session| !session.is_closed.load(Relaxed)) {
        // SAFETY: CUPTI has filled this much of the buffer.
        unsafe { session.read(buffer, used) };
    }
    // SAFETY: the buffer is from `lend_buffer`, and CUPTI is done with it.
    unsafe { memory::unmap(buffer.addr(), BUFFER_BYTES) };
}

impl Session {
    /// Only CUPTI knows how long its records are, so it finds each next one.
    unsafe fn read(&self, buffer: *mut u8, used: usize) {
        let mut record = ptr::null();
        // SAFETY: the caller vouches for the buffer, and `record` is null or the last one found.
        let mut advance = || succeeded(unsafe { (self.cupti.next_record)(buffer, used, &mut record) }).map(|()| record);
        loop {
            match advance() {
                // SAFETY: CUPTI has found a record.
                Ok(record) => match unsafe { records::decode(record, self.clock) } {
                    Some((id, it)) => gpu::record(self.launches.answer(id).unwrap_or_else(LaunchId::unknown), &it),
                    None => continue,
                },
                Err(abi::ERROR_MAX_LIMIT_REACHED) => break,
                // The rest is unreadable, and holds at least one record.
                Err(_) => break lose_records(usize::from(used != 0)),
            }
        }
        self.count_dropped();
    }

    fn count_dropped(&self) {
        let mut dropped = 0;
        // SAFETY: a null context asks about the one queue that all records go through.
        unsafe { (self.cupti.dropped_records)(0, 0, &mut dropped) };
        lose_records(dropped);
    }
}

/// Work that is still running comes without times, and is counted as such.
fn flush() {
    if let Some(session) = session().filter(|session| !session.is_closed.load(Relaxed)) {
        // SAFETY: CUPTI is started, in this process.
        unsafe { (session.cupti.flush_all)(abi::ACTIVITY_FLAG_FLUSH_FORCED) };
        session.count_dropped();
    }
}

extern "C" fn close() {
    flush();
    if let Some(session) = session() {
        session.is_closed.store(true, Relaxed);
    }
}
