//! Mutexes and read-write locks, to time the waits for them.
//!
//! Each call goes to the same function as without us, once, with the same lock. We only look at the lock first: if it is
//! free, the call is a jump. Trying it instead would change what a sanitizer, a robust mutex or an old glibc does.

use core::sync::atomic::{AtomicPtr, AtomicUsize, Ordering};

use omprun_format::runtime::library_stem;
use omprun_format::vocabulary::MutexKind;

use crate::arch::{Call, Next, diverted, diverted_unless_clear, intercepted};
use crate::host::Events;
use crate::{loader, thread};

// The bits of glibc's first word that make a caller wait. They have been the same since 2.25. With others we would miss
// waits or time calls that have none, and the program would not notice.
/// A mutex with a priority ceiling has that above these.
const HELD: u32 = (1 << 19) - 1;
const WRITER: u32 = 2;
const WRITER_OR_READERS: u32 = WRITER | !7;
/// Where a mutex has its holder's thread id.
const OWNER_AT: usize = 8;

#[repr(C)]
struct LockFunction {
    /// Where a call goes: to `handler` at first, and then to `look` or `real`.
    next: AtomicPtr<()>,
    handler: unsafe extern "C" fn(),
    real: AtomicUsize,
    look: unsafe extern "C" fn(),
    name: &'static str,
    kind: MutexKind,
    taken: u32,
}

impl LockFunction {
    /// A sanitizer or another tool that stands behind us must see the program as its caller, so it gets every call at once.
    #[cold]
    fn bind(&self) {
        let definer = loader::after_ours().find(|(_, library)| library.definition(self.name.as_bytes()).is_some());
        let is_glibcs = definer.is_some_and(|(path, _)| matches!(library_stem(path), b"libc" | b"libpthread"));
        let real = loader::next_definition(self.name, &self.real);
        let next = if is_glibcs { self.look as *mut () } else { core::ptr::with_exposed_provenance_mut(real) };
        self.next.store(next, Ordering::Release);
    }

    /// For the first call, and for those that found the lock taken. The call must be the program's, to this function.
    unsafe extern "C" fn handle(call: &mut Call, function: &Self) -> Next {
        if function.next.load(Ordering::Acquire) == function.handler as *mut () {
            function.bind();
        }
        let (real, lock, caller) = (function.real.load(Ordering::Relaxed), call.arguments[0], call.caller());
        // SAFETY: the program has passed one of glibc's locks, whose words others change only atomically.
        let word = |at| unsafe { core::ptr::with_exposed_provenance::<u32>(lock + at).read_volatile() };
        let is_taken =
            function.next.load(Ordering::Relaxed) == function.look as *mut () && word(0) & function.taken != 0;
        let begin = |events: &mut Events| {
            // The holder of a recursive mutex does not wait.
            (function.kind != MutexKind::Mutex || u64::from(word(OWNER_AT)) != events.tid())
                && events.begin_library_wait(caller, function.kind)
        };
        if !is_taken || thread::with_idle_events(begin) != Some(true) {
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
unsafe extern "C" fn intercept() {
    intercepted!(LockFunction::handle)
}

macro_rules! lock_functions {
    ($($name:ident: $kind:ident, $taken:expr;)*) => {$(
        #[unsafe(no_mangle)]
        #[unsafe(naked)]
        pub unsafe extern "C" fn $name() {
            #[unsafe(naked)]
            unsafe extern "C" fn look() {
                diverted_unless_clear!($taken)
            }
            static FUNCTION: LockFunction = LockFunction {
                next: AtomicPtr::new(intercept as *mut ()),
                handler: intercept,
                real: AtomicUsize::new(0),
                look,
                name: stringify!($name),
                kind: MutexKind::$kind,
                taken: $taken,
            };
            diverted!(FUNCTION)
        }
    )*};
}

lock_functions! {
    pthread_mutex_lock: Mutex, HELD;
    mtx_lock: Mutex, HELD;
    pthread_rwlock_rdlock: ReadWrite, WRITER;
    pthread_rwlock_wrlock: ReadWrite, WRITER_OR_READERS;
}
