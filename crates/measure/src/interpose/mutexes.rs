//! Mutexes and read-write locks, to time the waits for them. A free lock needs no clock and none of the thread's state.
//!
//! A lock is tried first, which takes a free one just as locking does. That is not so for a robust or a priority mutex, and
//! before glibc 2.30 a try can lose a read-write lock's wake-up. Those are only looked at, and the call then goes on by
//! a jump. A look misses the wait if another thread takes the lock just after it.

use core::sync::atomic::{AtomicBool, AtomicPtr, AtomicUsize, Ordering};

use omprun_format::runtime::library_stem;
use omprun_format::vocabulary::MutexKind;

use crate::arch::{Call, Next, diverted, diverted_unless_free, intercepted};
use crate::host::Events;
use crate::loader::dynamic::Dynamic;
use crate::{loader, settings, thread};

// The bits of glibc's first word that make a caller wait. They have been the same since 2.25.
/// A mutex with a priority ceiling has that above these.
const HELD: u32 = (1 << 19) - 1;
const WRITER: u32 = 2;
const WRITER_OR_READERS: u32 = WRITER | !7;
/// Where a mutex has its holder's thread id, and its type. Static initializers make the second part of the ABI.
const OWNER_AT: usize = 8;
const TYPE_AT: usize = 16;
const ROBUST_OR_PRIORITY: u32 = 0x70;

/// Until then glibc locks without an atomic instruction, which it does not do for a try.
static HAS_THREADS: AtomicBool = AtomicBool::new(false);

pub fn note_new_thread() {
    HAS_THREADS.store(true, Ordering::Relaxed);
}

#[repr(C)]
struct LockFunction {
    /// Where a call goes: to [`start`] at first, and then to `sort` or `real`.
    next: AtomicPtr<()>,
    handler: unsafe extern "C" fn(),
    real: AtomicUsize,
    /// The function of the name `try_name`, or 0.
    real_try: AtomicUsize,
    /// Sends a call to `handler` unless its lock is free.
    sort: unsafe extern "C" fn(),
    /// As the export, which the program may have hidden with its own.
    entry: unsafe extern "C" fn(),
    name: &'static str,
    try_name: &'static str,
    kind: MutexKind,
}

impl LockFunction {
    /// A sanitizer or another tool that stands behind us must see the program's own calls, so it gets each by a jump.
    #[cold]
    fn bind(&self) {
        let real = loader::next_definition(self.name, &self.real);
        let glibc = loader::after_ours().find(|(path, library)| {
            matches!(library_stem(path), b"libc" | b"libpthread")
                && library.definition(self.name.as_bytes()) == Some(real)
        });
        let is_since_2_30 = |library: &Dynamic| library.definition(b"pthread_rwlock_clockwrlock").is_some();
        let may_try = glibc.map(|(_, library)| library).filter(|it| self.kind == MutexKind::Mutex || is_since_2_30(it));
        let real_try = may_try.and_then(|library| library.definition(self.try_name.as_bytes()));
        self.real_try.store(real_try.unwrap_or(0), Ordering::Relaxed);
        let next = match glibc {
            // A prediction needs to know for how long a mutex is held.
            Some(_) if self.kind == MutexKind::Mutex && settings::predicts() => self.handler as *mut (),
            Some(_) => self.sort as *mut (),
            None => core::ptr::with_exposed_provenance_mut(real),
        };
        self.next.store(next, Ordering::Release);
    }

    /// For first calls. The call must be the program's, to this function.
    unsafe extern "C" fn start(_: &mut Call, function: &Self) -> Next {
        function.bind();
        // SAFETY: the program's own call, from its start again.
        unsafe { Next::jump(function.entry as usize) }
    }

    /// For a call that may have to wait. It must be the program's, to this function of glibc's.
    unsafe extern "C" fn wait(call: &mut Call, function: &Self) -> Next {
        let (real, lock, caller) = (function.real.load(Ordering::Relaxed), call.arguments[0], call.caller());
        // SAFETY: the program has passed one of glibc's locks, whose words others change only atomically.
        let owner = || unsafe { core::ptr::with_exposed_provenance::<u32>(lock + OWNER_AT).read_volatile() };
        let begin = |events: &mut Events| {
            // The holder of a recursive mutex does not wait.
            (function.kind != MutexKind::Mutex || u64::from(owner()) != events.tid())
                && events.begin_library_wait(caller, function.kind, lock as u64)
        };
        if thread::with_idle_events(begin) != Some(true) {
            // SAFETY: the program's own call, passed on.
            return unsafe { Next::jump(real) };
        }
        // SAFETY: likewise, and each of these functions takes one argument.
        unsafe { call.forward(real, 1) };
        thread::with_idle_events(|events| events.end_library_wait());
        Next::RETURN
    }
}

#[unsafe(naked)]
unsafe extern "C" fn start() {
    intercepted!(LockFunction::start)
}

#[unsafe(naked)]
unsafe extern "C" fn wait() {
    intercepted!(LockFunction::wait)
}

macro_rules! lock_functions {
    ($($name:ident: $kind:ident, $taken:expr, $try_name:ident unless $untried:expr;)*) => {$(
        #[unsafe(no_mangle)]
        #[unsafe(naked)]
        pub unsafe extern "C" fn $name() {
            #[unsafe(naked)]
            unsafe extern "C" fn sort() {
                diverted_unless_free!($taken, try_if: HAS_THREADS, unless: TYPE_AT, $untried)
            }
            #[unsafe(naked)]
            unsafe extern "C" fn entry() {
                diverted!(FUNCTION)
            }
            static FUNCTION: LockFunction = LockFunction {
                next: AtomicPtr::new(start as *mut ()),
                handler: wait,
                real: AtomicUsize::new(0),
                real_try: AtomicUsize::new(0),
                sort,
                entry,
                name: stringify!($name),
                try_name: stringify!($try_name),
                kind: MutexKind::$kind,
            };
            diverted!(FUNCTION)
        }
    )*};
}

// Not C11's `mtx_lock`: libraries that emulate C11 export that name for a type of their own.
lock_functions! {
    pthread_mutex_lock: Mutex, HELD, pthread_mutex_trylock unless ROBUST_OR_PRIORITY;
    pthread_rwlock_rdlock: ReadWrite, WRITER, pthread_rwlock_tryrdlock unless 0;
    pthread_rwlock_wrlock: ReadWrite, WRITER_OR_READERS, pthread_rwlock_trywrlock unless 0;
}

/// Exported only in a run that predicts.
#[unsafe(no_mangle)]
#[unsafe(link_section = "omprun_forecast")]
#[unsafe(naked)]
pub unsafe extern "C" fn pthread_mutex_unlock() {
    unsafe extern "C" fn handle(call: &mut Call) -> Next {
        static REAL: AtomicUsize = AtomicUsize::new(0);
        thread::with_idle_events(|events| events.release_lock(call.arguments[0] as u64));
        // SAFETY: the program's own call, passed on.
        unsafe { Next::jump(loader::next_definition("pthread_mutex_unlock", &REAL)) }
    }
    intercepted!(handle)
}
