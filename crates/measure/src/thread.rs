//! A thread's state, and the rule that lets its callbacks and its signal handler share it.

use core::cell::{Cell, UnsafeCell};
use core::sync::atomic::{AtomicU8, AtomicU32, AtomicU64, Ordering, compiler_fence};

use omprun_format::record::Record;
use omprun_format::vocabulary::Role;

use crate::containers::{Apart, Shared};
use crate::interpose::altstack::AltStacks;
use crate::openmp::{Account, Local, Reports};
use crate::os::{self, CpuMask, memory};
use crate::process::{self, Process};
use crate::sampling::Sampler;
use crate::seat::{Seat, StackBounds};
use crate::store::Tally;
use crate::store::journal::{LINE_WORDS, Live, Words, live, publish};
use crate::{arch, clock};

/// Thread-local storage. All zero bytes are its first state.
pub struct Slots {
    pub thread: Cell<Option<&'static Thread>>,
    /// Set once the thread has had its chance to be measured.
    pub is_known: Cell<bool>,
    pub in_handler: Cell<bool>,
    pub stack: Cell<StackBounds>,
    /// Whether the program believes that it has blocked our signal.
    pub signal_blocked: Cell<bool>,
    /// The signals that it blocked in the same call, and has not unblocked since.
    pub blocked_with_ours: Cell<u64>,
    /// Our signal is really blocked, because the program sent it too and is not ready for it.
    pub signal_held: Cell<bool>,
    /// A `vfork` child of this thread that has changed its mask. It has these slots too, but not their meaning.
    pub child_with_real_mask: Cell<u32>,
    pub alt_stacks: AltStacks,
    /// The OpenMP runtimes, as numbered by [`crate::adapters::binding`], of the innermost region and the last call.
    pub team_runtime: Cell<u16>,
    pub last_runtime: Cell<u16>,
    /// The address and size of the room for preparing an `exec`.
    pub exec_room: Cell<(usize, usize)>,
}

const HANDLER_STACK_BYTES: usize = 128 << 10;
const MASK_WORDS: usize = size_of::<CpuMask>() / 8;

pub struct Thread {
    pub process: &'static Process,
    pub record: &'static live::Thread,
    /// Its primary reads this pointer.
    pub mailbox: Apart<&'static live::Mailbox>,
    placement: &'static live::Placement,
    cpu_masks: Words,
    /// The alternate signal stack, and above it the stack that samples are taken on.
    pub stacks: usize,
    pub alt_stack_bytes: usize,
    pub seat: Seat,
    /// The running thread's id, or 0.
    pub tid: AtomicU32,
    usage: Usage,
    pub live: Activity,
    pub reports: Reports,
    /// The stack pointer of the call that has `local`, or 0.
    busy: AtomicU64,
    local: UnsafeCell<Option<Local>>,
    /// The signal handler's. The thread's own code uses it only with the signal blocked.
    pub sampler: UnsafeCell<Sampler>,
}

// SAFETY: the cells are used only by the one thread that has the seat, as their comments describe.
unsafe impl Sync for Thread {}

/// What changes at every event. Teammates read `state` when they take a sample.
#[repr(align(64))]
pub struct Activity {
    pub state: AtomicU8,
    pub open: Shared<Account>,
}

/// The kernel's counters at the last look.
#[derive(Default)]
struct Usage {
    cpu_ns: AtomicU64,
    run_delay_ns: AtomicU64,
    preemptions: AtomicU64,
}

impl Thread {
    pub fn create(process: &'static Process, role: Role) -> Option<&'static Self> {
        // The mailbox has a cache line to itself, since another thread writes it.
        const MAILBOX_AT: usize = (1 + live::Thread::WORDS + 1).next_multiple_of(LINE_WORDS) - 1;
        const PLACEMENT_AT: usize = MAILBOX_AT + 1 + LINE_WORDS;
        const END: usize = PLACEMENT_AT + 1 + live::Placement::WORDS + 2 * MASK_WORDS;
        let index = u64::from(process.thread_count.fetch_add(1, Ordering::Relaxed));
        let room = process.journal.take(END.next_multiple_of(LINE_WORDS), LINE_WORDS)?;
        let part = |span, kind, leading: &[u64]| {
            publish(room.get::<core::ops::Range<usize>>(span)?, kind, leading.iter().copied())
        };
        let placement = part(PLACEMENT_AT..END, live::Placement::KIND, &[index])?;
        // The program's own handlers may come to run there, in place of on a whole thread stack.
        let alt_stack_bytes = if os::limit(libc::RLIMIT_AS) == u64::MAX { 8 << 20 } else { 256 << 10 };
        let thread = process.threads.push(Self {
            process,
            record: Live::at(part(0..1 + live::Thread::WORDS, live::Thread::KIND, &[index, 0, role as u64])?)?,
            mailbox: Apart(Live::at(part(
                MAILBOX_AT..MAILBOX_AT + 1 + live::Mailbox::WORDS,
                live::Mailbox::KIND,
                &[index],
            )?)?),
            placement: Live::at(placement)?,
            cpu_masks: placement.get(live::Placement::WORDS..)?,
            stacks: memory::map_guarded(alt_stack_bytes + HANDLER_STACK_BYTES)?,
            alt_stack_bytes,
            seat: Seat::taken(),
            tid: AtomicU32::new(0),
            usage: Usage::default(),
            live: Activity { state: AtomicU8::new(0), open: Shared::none() },
            reports: Reports::default(),
            busy: AtomicU64::new(0),
            local: UnsafeCell::new(None),
            sampler: UnsafeCell::new(Sampler::new(process, index)?),
        })?;
        // The value is large, and the creating thread's stack may be small.
        // SAFETY: no thread has the seat yet, so its stacks and its cells are free.
        unsafe { arch::on_stack(thread.handler_stack_top(), &mut || *thread.local.get() = Local::new(thread)) };
        thread.with_local(|_| thread)
    }

    pub fn handler_stack_top(&self) -> usize {
        self.stacks + self.alt_stack_bytes + HANDLER_STACK_BYTES
    }

    pub fn role(&self) -> Role {
        Role::from_word(self.record.role.get()).unwrap_or(Role::Other)
    }

    /// Only for the thread that has the seat. `None` if a signal handler has interrupted another such call.
    #[inline(always)]
    pub fn with_local<T>(&self, work: impl FnOnce(&mut Local) -> T) -> Option<T> {
        let here = arch::stack_pointer();
        // A signal handler on this stack is far deeper than the call that it interrupts. Our own calls differ little.
        const OWN_FRAMES_BYTES: u64 = 512;
        if self.busy.get() != 0 && !self.recover_from_jump(here + OWN_FRAMES_BYTES) {
            return None;
        }
        self.busy.set(here);
        compiler_fence(Ordering::SeqCst);
        // SAFETY: other threads never come here, and on this one `busy` keeps a second user out.
        let result = unsafe { &mut *self.local.get() }.as_mut().map(work);
        compiler_fence(Ordering::SeqCst);
        self.busy.set(0);
        result
    }

    /// Frees `local` if the call that had it is gone from the stack: a signal handler of the program's jumped out of it.
    #[cold]
    pub fn recover_from_jump(&self, stack_pointer: u64) -> bool {
        let (bounds, busy) = (arch::slots().stack.get(), self.busy.get());
        let is_gone = bounds.contains(busy) && bounds.contains(stack_pointer) && stack_pointer > busy;
        if is_gone {
            self.busy.set(0);
        }
        is_gone
    }

    /// Starts counting the calling thread's usage. A new thread's counters start at 0; others have a past.
    pub fn begin_usage(&self, is_new: bool) {
        let tid = os::tid();
        let past = |read: fn(u32) -> Option<u64>| if is_new { 0 } else { read(tid).unwrap_or(0) };
        self.usage.cpu_ns.set(past(os::thread_cpu_ns));
        self.usage.run_delay_ns.set(past(os::run_delay_ns));
        self.usage.preemptions.set(past(|_| Some(os::preemptions())));
        // Having waited for a CPU on the way here, or having more threads than CPUs, foretells late timers.
        let threads = self.process.thread_count.load(Ordering::Relaxed);
        let has_waited = self.usage.run_delay_ns.get() > 1_000_000 && self.process.journal.names().is_some();
        if has_waited || self.role() == Role::Worker && u64::from(threads) > self.process.record.allowed_cpus.get() {
            self.process.is_crowded.store(true, Ordering::Relaxed);
        }
        self.record.tid.set(tid.into());
        self.tid.store(tid, Ordering::Relaxed);
    }

    /// Adds the growth of a counter to its total, unless the measurement is paused, and returns the growth.
    fn advance(last: &AtomicU64, total: &AtomicU64, now: Option<u64>) -> u64 {
        let growth = now.map_or(0, |now| now.saturating_sub(last.fetch_max(now, Ordering::Relaxed)));
        total.fetch_add(growth * clock::one_unless_paused(), Ordering::Relaxed);
        growth
    }

    /// What [`Self::settle_cpu`] would return. For the thread itself.
    pub fn unsettled_cpu(&self) -> u64 {
        os::thread_cpu_ns(self.tid.load(Ordering::Relaxed)).unwrap_or(0).saturating_sub(self.usage.cpu_ns.get())
    }

    /// The CPU time since the last call.
    pub fn settle_cpu(&self) -> u64 {
        let tid = Some(self.tid.load(Ordering::Relaxed)).filter(|&tid| tid != 0);
        Self::advance(&self.usage.cpu_ns, &self.record.cpu_ns, tid.and_then(os::thread_cpu_ns))
    }

    pub fn settle_run_delay(&self) {
        /// Asking the scheduler takes a descriptor for a moment, which is not worth it for a short-lived thread.
        const WORTH_ASKING_NS: u64 = 2_000_000;
        if self.usage.cpu_ns.get() > WORTH_ASKING_NS {
            let run_delay_ns = os::run_delay_ns(self.tid.load(Ordering::Relaxed));
            Self::advance(&self.usage.run_delay_ns, &self.record.run_delay_ns, run_delay_ns);
        }
    }

    /// Any thread may call this.
    pub fn settle_usage(&self) {
        let tid = self.tid.load(Ordering::Relaxed);
        if tid == 0 {
            return;
        }
        self.settle_cpu();
        self.settle_run_delay();
        if tid == os::tid() {
            self.note_scheduling();
        } else {
            self.note_affinity(tid);
        }
    }

    /// For the thread itself.
    pub fn note_scheduling(&self) {
        Self::advance(&self.usage.preemptions, &self.record.preemptions, Some(os::preemptions()));
        self.note_affinity(0);
    }

    /// Keeps the mask that held while the thread worked: a runtime may widen it again as it shuts down.
    fn note_affinity(&self, tid: u32) {
        let allowed = self.cpu_masks.iter().take(MASK_WORDS);
        if arch::slots().in_handler.get() || allowed.clone().all(|word| word.get() == 0) {
            allowed.zip(os::affinity(tid)).for_each(|(word, mask)| word.set(mask));
        }
    }

    /// For the thread itself.
    pub fn note_location(&self) {
        let (cpu, node) = os::location();
        if let Some(word) = self.cpu_masks.get(MASK_WORDS + cpu as usize / 64) {
            word.set(word.get() | 1 << (cpu % 64));
        }
        self.placement.numa_nodes.set(self.placement.numa_nodes.get() | 1u64.checked_shl(node).unwrap_or(0));
    }
}

/// Runs `work` on the calling thread's state, if the thread is being measured.
#[inline(always)]
pub fn with<T>(work: impl FnOnce(&mut Local) -> T) -> Option<T> {
    let thread = arch::slots().thread.get().or_else(crate::seat::adopt)?;
    if process::is_measuring() { thread.with_local(work) } else { None }
}
