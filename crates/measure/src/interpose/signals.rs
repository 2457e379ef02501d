//! The handler of our signal, and the action that the program believes is there in its place.

use core::ffi::{c_int, c_void};
use core::mem::zeroed;
use core::ptr;
use core::sync::atomic::{AtomicBool, AtomicI32, AtomicU32, AtomicU64, AtomicUsize, Ordering::Relaxed};

use libc::{SA_NODEFER, SA_ONSTACK, SA_RESETHAND, SA_RESTART, SA_SIGINFO, SIG_DFL, SIG_IGN, siginfo_t, ucontext_t};

use super::masks::{self, OURS, bits, bits_mut};
use crate::loader::real;
use crate::os::signal::{bit, change_mask};
use crate::sampling::{Cause, SIGNAL};
use crate::{arch, os, process};

/// The process in which our handler is installed, or 0.
static OWNER: AtomicU32 = AtomicU32::new(0);
static PROGRAM_HANDLER: AtomicUsize = AtomicUsize::new(SIG_DFL);
static PROGRAM_FLAGS: AtomicI32 = AtomicI32::new(0);
static PROGRAM_MASK: AtomicU64 = AtomicU64::new(0);
/// The signals to whose handler's mask we have added ours.
static WIDENED: AtomicU64 = AtomicU64::new(0);
static HAS_SMALL_STACKS: AtomicBool = AtomicBool::new(false);

pub fn is_taken_over() -> bool {
    OWNER.load(Relaxed) != 0
}

/// False in a `vfork` child, whose changes must not reach the memory that it shares with its parent.
pub fn is_owner() -> bool {
    OWNER.load(Relaxed) == os::pid()
}

unsafe fn real_sigaction(signal: c_int, new: *const libc::sigaction, old: *mut libc::sigaction) -> c_int {
    // SAFETY: the caller passes valid pointers or null.
    unsafe { real!(sigaction: fn(c_int, *const libc::sigaction, *mut libc::sigaction) -> c_int)(signal, new, old) }
}

pub fn action(handler: usize, flags: c_int, mask: u64) -> libc::sigaction {
    // SAFETY: zeros are a valid action.
    let mut action: libc::sigaction = unsafe { zeroed() };
    (action.sa_sigaction, action.sa_flags, *bits_mut(&mut action.sa_mask)) = (handler, flags, mask);
    action
}

/// Returns the handler that was there.
fn install(restart: c_int) -> usize {
    let (ours, mut old) =
        (action(handle as *const () as usize, SA_SIGINFO | SA_ONSTACK | restart, !0), action(0, 0, 0));
    // By glibc's inner name: a sanitizer intercepts the usual one, and is not ready when we start.
    // SAFETY: the function is `sigaction`, and both pointers are valid.
    unsafe {
        real!(__sigaction: fn(c_int, *const libc::sigaction, *mut libc::sigaction) -> c_int)(SIGNAL, &ours, &mut old)
    };
    old.sa_sigaction
}

pub fn take_over() {
    PROGRAM_HANDLER.store(install(SA_RESTART), Relaxed);
    OWNER.store(os::pid(), Relaxed);
    masks::begin_thread(false);
}

pub fn after_fork() {
    OWNER.store(os::pid(), Relaxed);
}

/// Runs with every signal blocked, perhaps on a small stack of the program's, so it keeps its own frame small.
unsafe extern "C" fn handle(signal: c_int, info: &mut siginfo_t, context: &mut ucontext_t) {
    let slots = arch::slots();
    let Some(cause) = Cause::of(info) else {
        // SAFETY: the kernel's arguments.
        return unsafe { pass_to_program(signal, info, context) };
    };
    if let Some(thread) = slots.thread.get() {
        slots.in_handler.set(true);
        // SAFETY: this handler cannot interrupt itself, and nothing else uses that stack or the sampler meanwhile.
        unsafe {
            arch::on_stack(thread.handler_stack_top(), &mut || (*thread.sampler.get()).sample(thread, cause, context))
        };
        slots.in_handler.set(false);
    }
}

#[inline(never)]
unsafe fn pass_to_program(signal: c_int, info: &mut siginfo_t, context: &mut ucontext_t) {
    let interrupted_mask = bits(&context.uc_sigmask);
    // If it is really blocked and came all the same, a call such as `ppoll` has let it in for the moment.
    if masks::believes_blocked(|| interrupted_mask) && interrupted_mask & OURS == 0 {
        return masks::hold(info, context);
    }
    let (handler, flags) = (PROGRAM_HANDLER.load(Relaxed), PROGRAM_FLAGS.load(Relaxed));
    if handler == SIG_DFL || handler == SIG_IGN {
        return;
    }
    if flags & SA_RESETHAND != 0 {
        PROGRAM_HANDLER.store(SIG_DFL, Relaxed);
    }
    change_mask(
        libc::SIG_SETMASK,
        interrupted_mask | PROGRAM_MASK.load(Relaxed) | if flags & SA_NODEFER == 0 { OURS } else { 0 },
    );
    // SAFETY: the program installed this as a handler; one that takes only the signal ignores the rest.
    unsafe {
        let handler = core::mem::transmute::<usize, unsafe extern "C" fn(c_int, *mut siginfo_t, *mut c_void)>(handler);
        handler(signal, info, ptr::from_mut(context).cast());
    }
}

/// Sets the action that the program believes in, and returns the one before.
pub fn exchange(new: Option<libc::sigaction>) -> libc::sigaction {
    let _blocked = os::signal::Blocked::these(OURS);
    let old = action(PROGRAM_HANDLER.load(Relaxed), PROGRAM_FLAGS.load(Relaxed), PROGRAM_MASK.load(Relaxed));
    if let Some(new) = new {
        PROGRAM_FLAGS.store(new.sa_flags, Relaxed);
        PROGRAM_MASK.store(bits(&new.sa_mask), Relaxed);
        PROGRAM_HANDLER.store(new.sa_sigaction, Relaxed);
        // A handler without SA_RESTART is there to interrupt calls.
        install(if new.sa_sigaction > SIG_IGN { new.sa_flags & SA_RESTART } else { SA_RESTART });
    }
    old
}

fn lets_us_on_its_stack(action: &libc::sigaction) -> bool {
    action.sa_flags & SA_ONSTACK != 0 && bits(&action.sa_mask) & OURS == 0
}

/// From now on, no sample is taken while a handler of the program's runs on an alternate stack.
pub fn keep_out_of_alternate_stacks() {
    if !is_owner() || HAS_SMALL_STACKS.swap(true, Relaxed) {
        return;
    }
    // The C library keeps the two signals in between for itself.
    for signal in (1..=31).chain(34..=64).filter(|&signal| signal != SIGNAL) {
        let mut current = action(0, 0, 0);
        // SAFETY: the pointers are valid, and the action is the one that is there.
        unsafe {
            if real_sigaction(signal, ptr::null(), &mut current) == 0 && lets_us_on_its_stack(&current) {
                sigaction(signal, &current, ptr::null_mut());
            }
        }
    }
}

/// An ignored signal stays ignored through `exec`. Ours is put back when the result is dropped.
pub fn ignored_for_exec() -> Option<impl Drop> {
    struct Ignored;
    impl Drop for Ignored {
        fn drop(&mut self) {
            install(SA_RESTART);
        }
    }
    (PROGRAM_HANDLER.load(Relaxed) == SIG_IGN && is_owner()).then(|| {
        // SAFETY: the pointer is valid.
        unsafe { real_sigaction(SIGNAL, &action(SIG_IGN, 0, 0), ptr::null_mut()) };
        Ignored
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn sigaction(signal: c_int, new: *const libc::sigaction, old: *mut libc::sigaction) -> c_int {
    process::ensure_started();
    // SAFETY: the program passes valid pointers or null, and `new` is copied before `old`, which may be it, is written.
    unsafe {
        if !(1..=64).contains(&signal) || !is_taken_over() || !is_owner() {
            return real_sigaction(signal, new, old);
        }
        let mut new = new.as_ref().copied();
        if signal == SIGNAL {
            let before = exchange(new);
            if let Some(old) = old.as_mut() {
                *old = before;
            }
            return 0;
        }
        let needs_it = |new: &&mut libc::sigaction| HAS_SMALL_STACKS.load(Relaxed) && lets_us_on_its_stack(new);
        let widens = new.as_mut().filter(needs_it).map(|new| *bits_mut(&mut new.sa_mask) |= OURS).is_some();
        let result = real_sigaction(signal, new.as_ref().map_or(ptr::null(), ptr::from_ref), old);
        if result == 0 {
            if let Some(old) = old.as_mut().filter(|_| WIDENED.load(Relaxed) & bit(signal) != 0) {
                *bits_mut(&mut old.sa_mask) &= !OURS;
            }
            match (new, widens) {
                (Some(_), true) => WIDENED.fetch_or(bit(signal), Relaxed),
                (Some(_), false) => WIDENED.fetch_and(!bit(signal), Relaxed),
                (None, _) => 0,
            };
        }
        result
    }
}
