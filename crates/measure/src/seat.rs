//! Threads come and go; their state and their records, a *seat*, are used again, so memory does not grow with the
//! number of threads started.

use core::ffi::c_void;
use core::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, AtomicUsize, Ordering};

use omprun_format::limits::MAX_THREADS;
use omprun_format::vocabulary::{Loss, Role};

use crate::interpose::altstack;
use crate::os::{self, signal};
use crate::process::{self, Process};
use crate::sampling::SIGNAL;
use crate::store::Tally;
use crate::thread::Thread;
use crate::{arch, interpose};

/// Threads that are not workers keep a record each until there are this many.
const DISTINCT_THREADS: u32 = 64;

pub struct Seat {
    taken: AtomicBool,
    /// The instance of a region, if the last worker here ended before its primary had released it from that; or 0.
    awaits_release: AtomicU64,
    /// What the next thread here is to run.
    pub routine: AtomicUsize,
    pub argument: AtomicUsize,
    pub stack_bytes: AtomicUsize,
    pub signal_blocked: AtomicBool,
    /// One of the threads on which LLVM's runtime runs `target nowait`.
    pub is_helper: AtomicBool,
}

impl Seat {
    pub fn taken() -> Self {
        Self {
            taken: true.into(),
            awaits_release: 0.into(),
            routine: 0.into(),
            argument: 0.into(),
            stack_bytes: 0.into(),
            signal_blocked: false.into(),
            is_helper: false.into(),
        }
    }

    pub fn give_back(&self) {
        self.taken.store(false, Ordering::Release);
    }
}

/// Addresses that are certainly a thread's stack. Other stacks are read through the kernel.
#[derive(Clone, Copy, Default)]
pub struct StackBounds {
    pub low: u64,
    pub high: u64,
}

impl StackBounds {
    pub fn of_main_thread() -> Self {
        /// The kernel keeps other mappings further off than the limit, and further than this if there is none.
        const MOST: u64 = 64 << 30;
        // These bytes are near the top of the stack.
        let high = os::auxiliary(libc::AT_RANDOM);
        Self { low: high.saturating_sub(os::limit(libc::RLIMIT_STACK).min(MOST) / 8 * 7), high }
    }

    /// glibc puts a thread's control block at the top of its stack.
    pub fn of_new_thread(bytes: u64) -> Self {
        const CONTROL_BLOCK_MARGIN: u64 = 8192;
        // SAFETY: no preconditions.
        let high = unsafe { libc::pthread_self() };
        let bounds = Self { low: high.saturating_sub(bytes) + CONTROL_BLOCK_MARGIN, high };
        if bounds.contains(arch::stack_pointer()) { bounds } else { Self::default() }
    }

    #[inline(always)]
    pub fn contains(&self, address: u64) -> bool {
        self.low <= address && address < self.high
    }
}

static END_KEY: AtomicU32 = AtomicU32::new(u32::MAX);

/// Arranges to hear of each thread's end, whether it returns, exits or is cancelled.
pub fn prepare() {
    let mut key = 0;
    // SAFETY: the pointer is valid, and the library is never unloaded.
    if unsafe { libc::pthread_key_create(&mut key, Some(end)) } == 0 {
        END_KEY.store(key, Ordering::Relaxed);
    }
}

pub fn take(process: &'static Process, role: Role) -> Option<&'static Thread> {
    let count = process.thread_count.load(Ordering::Relaxed);
    let mut candidates = process.threads.iter().filter(|_| role == Role::Worker || count >= DISTINCT_THREADS);
    let free = candidates.find(|thread| {
        let seat = &thread.seat;
        !seat.taken.load(Ordering::Acquire)
            && thread.role() == role
            && [0, thread.mailbox.0.instance.get()].contains(&seat.awaits_release.get())
            && !seat.taken.swap(true, Ordering::Acquire)
    });
    // The margin is for threads that race past the check.
    let create = || (count as usize + 4096 < MAX_THREADS).then(|| Thread::create(process, role)).flatten();
    let _blocked = free.is_none().then(signal::Blocked::all);
    free.or_else(create).or_else(|| {
        process.lose(Loss::ThreadUnmeasured, 1);
        None
    })
}

/// Starts measuring the calling thread, which has just been created.
pub fn begin_new(thread: &'static Thread) {
    interpose::masks::begin_thread(thread.seat.signal_blocked.load(Ordering::Relaxed));
    let bounds = StackBounds::of_new_thread(thread.seat.stack_bytes.load(Ordering::Relaxed) as u64);
    start(thread, bounds, true);
}

/// Starts measuring the calling thread, which has a past.
pub fn begin(thread: &'static Thread, bounds: StackBounds) {
    start(thread, bounds, false);
}

fn start(thread: &'static Thread, bounds: StackBounds, is_new: bool) {
    let slots = arch::slots();
    slots.is_known.set(true);
    slots.stack.set(bounds);
    thread.record.lives.add(1);
    thread.begin_usage(is_new);
    thread.with_local(|local| local.begin_life(bounds));
    altstack::offer(thread.stacks, thread.alt_stack_bytes);
    // SAFETY: the key is ours; its value is only a sign that the destructor is wanted. The first 32 keys need no
    // allocation. The handler does not use the sampler until the slot below is set.
    unsafe {
        libc::pthread_setspecific(END_KEY.load(Ordering::Relaxed), core::ptr::from_ref(thread).cast());
        (*thread.sampler.get()).start(thread.process, is_new);
    }
    core::sync::atomic::compiler_fence(Ordering::SeqCst);
    slots.thread.set(Some(thread));
}

/// Takes in a thread that uses OpenMP but was not started through us.
#[cold]
pub fn adopt() -> Option<&'static Thread> {
    process::ensure_started();
    let slots = arch::slots();
    if !slots.is_known.replace(true) {
        process::persist()?;
        let thread = take(process::get()?, Role::Other)?;
        thread.seat.is_helper.store(false, Ordering::Relaxed);
        interpose::masks::begin_thread(false);
        begin(thread, StackBounds::default());
    }
    slots.thread.get()
}

extern "C" fn end(_: *mut c_void) {
    let _blocked = signal::Blocked::these(signal::bit(SIGNAL));
    let Some(thread) = arch::slots().thread.take() else { return };
    // SAFETY: the signal is blocked, and the handler finds no thread from now on.
    unsafe { (*thread.sampler.get()).stop() };
    if process::is_measuring() {
        thread.settle_usage();
        let awaits_release = thread.with_local(|local| local.end_life()).unwrap_or(0);
        thread.seat.awaits_release.store(awaits_release, Ordering::Relaxed);
    }
    thread.tid.store(0, Ordering::Relaxed);
    interpose::exec::free_room();
    // A thread that ends inside a signal handler still stands on the seat's stack.
    if altstack::withdraw() && thread.with_local(|_| ()).is_some() {
        thread.seat.give_back();
    }
}
