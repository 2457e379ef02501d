//! A thread's state, and who may use it when.
//!
//! The state belongs to whoever holds its [`Claim`], and from the thread's start to the thread itself, which reaches it
//! only through its own thread-local storage. There, a [`Visit`] keeps two uses in one call of ours apart, and a mark
//! keeps out a signal handler that interrupts one.

mod pool;

use core::cell::{Cell, UnsafeCell};
use core::marker::PhantomData;
use core::sync::atomic::{AtomicU64, Ordering, compiler_fence};

use omprun_sys::arch;
use omprun_sys::stack::{Interruption, StackBounds, Top};
use omprun_sys::words::Tally;

use crate::arch::{ThreadLocal, per_thread};
use crate::host::Events;
use crate::sampling::{Cause, Sampler};
use crate::{process, signals};
use pool::Tenancy;
pub use pool::{Birth, Claim, CreateKey, DeleteKey, after_fork, prepare, prepare_in};

const HANDLER_STACK_BYTES: usize = 48 << 10;

struct Current {
    /// Set from the thread's start to its end.
    state: Cell<Option<&'static PerThread>>,
    /// Set once the thread has had its chance to be measured.
    is_known: Cell<bool>,
    stack: Cell<StackBounds>,
}

// SAFETY: all its fields are cells, and zeros are `None`, false and no bounds.
unsafe impl ThreadLocal for Current {}

per_thread! {
    fn current_thread() -> Current;
}

struct PerThread {
    tenancy: Tenancy,
    alt_stack: core::ops::Range<usize>,
    /// The top of the stack that samples are taken on.
    handler_stack: usize,
    /// The stack pointer of the call that is using `events`, or 0.
    busy: AtomicU64,
    events: UnsafeCell<Events>,
    /// The signal handler's, while `Current::state` is set.
    sampler: UnsafeCell<Sampler>,
}

// SAFETY: the cells have one user at a time, as the top of this file describes, and a claim passes them on with release
// and acquire. What they hold of one thread's stack is replaced before the next thread uses them.
unsafe impl Sync for PerThread {}

impl PerThread {
    /// `None` if `events` is in use. This must be the calling thread's state, and any use of it further up the
    /// thread's stack must be one that a signal has interrupted.
    #[inline(always)]
    unsafe fn with_events<T>(&self, work: impl FnOnce(&mut Events) -> T) -> Option<T> {
        /// The kernel puts more than this between an interrupted call and its handler, and our own calls differ less.
        const SIGNAL_FRAME_AT_LEAST: u64 = 512;
        let here = arch::stack_pointer();
        // SAFETY: a use that is still there has a signal frame below it, and so lies above this address.
        if self.busy.get() != 0 && !unsafe { self.recover_from_jump(here + SIGNAL_FRAME_AT_LEAST) } {
            return None;
        }
        // SAFETY: the caller says that it is this thread's, and it is not in use.
        Some(unsafe { self.with_free_events(here, work) })
    }

    /// This must be the calling thread's state, and `events` not in use. `here` is the stack pointer.
    #[inline(always)]
    unsafe fn with_free_events<T>(&self, here: u64, work: impl FnOnce(&mut Events) -> T) -> T {
        self.busy.set(here);
        compiler_fence(Ordering::SeqCst);
        // SAFETY: other threads never come here, and on this one `busy` keeps a second user out.
        let result = work(unsafe { &mut *self.events.get() });
        compiler_fence(Ordering::SeqCst);
        self.busy.set(0);
        result
    }

    /// Frees `events` if the call that had it is gone from the stack: a signal handler of the program's jumped out of
    /// it. This must be the calling thread's state, and no use that is still there may lie below `address`.
    ///
    /// POSIX leaves a program undefined that goes on calling a runtime after such a jump. It mostly works without us, so
    /// we go on too, with whatever part of the event had been recorded.
    #[cold]
    unsafe fn recover_from_jump(&self, address: u64) -> bool {
        let (bounds, busy) = (stack_bounds(), self.busy.get());
        let is_gone = bounds.contains(busy) && bounds.contains(address) && address > busy;
        if is_gone {
            self.busy.set(0);
        }
        is_gone
    }
}

/// One call from the program or its runtime into the library. It lends out the thread's state, once at a time.
pub struct Visit(PhantomData<*const ()>);

impl Visit {
    /// This must not be reached from inside [`Self::with`], other than by a signal. That holds at the start of every
    /// function that only the program calls.
    #[inline(always)]
    pub unsafe fn begin() -> Self {
        Self(PhantomData)
    }

    /// Runs `work` on the calling thread's state, if the thread is being measured. `None` also in a signal handler that
    /// has interrupted another such call.
    #[inline(always)]
    pub fn with<T>(&mut self, work: impl FnOnce(&mut Events) -> T) -> Option<T> {
        let state = current_thread().state.get().or_else(pool::adopt)?;
        // SAFETY: the state is this thread's, and the only visit that `work` could use is borrowed.
        if process::is_measuring() { unsafe { state.with_events(work) } } else { None }
    }
}

/// As [`Visit::with`], for a function that our own calls may lead to, as through the program's allocator. It neither takes
/// a thread in, nor supposes that a use of its state has been jumped out of.
#[inline(always)]
pub fn with_idle_events<T>(work: impl FnOnce(&mut Events) -> T) -> Option<T> {
    let state = current_thread().state.get().filter(|state| process::is_measuring() && state.busy.get() == 0)?;
    // SAFETY: the state is this thread's, and is not in use.
    Some(unsafe { state.with_free_events(arch::stack_pointer(), work) })
}

/// As [`with_idle_events`], for a first attempt at a frequent event. It makes no call of its own.
#[inline(always)]
pub fn quickly<T>(attempt: impl FnOnce(&mut Events) -> Option<T>) -> Option<T> {
    with_idle_events(attempt)?
}

pub fn is_measured() -> bool {
    current_thread().state.get().is_some()
}

pub fn stack_bounds() -> StackBounds {
    current_thread().stack.get()
}

/// Only for the handler of our signal, which must not interrupt itself, with the context that the kernel gave it.
#[inline(always)]
pub unsafe fn take_sample(cause: Cause, context: &arch::SignalContext) {
    let Some(state) = current_thread().state.get() else { return };
    let place = || {
        let registers = arch::registers(context);
        // SAFETY: these are this thread's registers, and whatever it was running lies above its stack pointer.
        unsafe {
            let interruption = Interruption::new(&registers);
            state.recover_from_jump(interruption.stack_pointer());
            state.with_events(|events| events.place_sample(Top::Interrupted(interruption)))
        }
    };
    let top = state.handler_stack;
    // SAFETY: nothing but this handler uses that stack or the sampler while the thread's state is set.
    signals::as_handler(|| unsafe {
        arch::on_stack(top, &mut || (*state.sampler.get()).sample(cause, context, place))
    });
}
