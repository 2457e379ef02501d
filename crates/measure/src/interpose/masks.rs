//! A thread that blocks our signal only believes so, and is still sampled.

use core::ffi::c_int;
use core::ptr;

use libc::{SIG_BLOCK, SIG_SETMASK, SIG_UNBLOCK, siginfo_t, sigset_t, timespec};

use omprun_format::event::Source;

use super::signals;
use crate::loader::real;
use crate::os::signal::{Blocked, bit, change_mask};
use crate::os::{self, syscall};
use crate::sampling::{Cause, SIGNAL};
use crate::{arch, process};

pub const OURS: u64 = bit(SIGNAL);

/// The part of a set that the kernel uses.
pub fn bits(set: &sigset_t) -> u64 {
    // SAFETY: a set begins with such a word.
    unsafe { *ptr::from_ref(set).cast() }
}

pub fn bits_mut(set: &mut sigset_t) -> &mut u64 {
    // SAFETY: a set begins with such a word.
    unsafe { &mut *ptr::from_mut(set).cast() }
}

pub fn begin_thread(inherited_blocked: bool) {
    let slots = arch::slots();
    slots.signal_blocked.set(inherited_blocked || change_mask(SIG_BLOCK, 0) & OURS != 0);
    change_mask(SIG_UNBLOCK, OURS);
}

/// A handler's return, `siglongjmp` and `setcontext` change the mask without a call that we see. If they have let in
/// the signals that were blocked together with ours, they have let in ours too.
pub fn believes_blocked(real_mask: impl FnOnce() -> u64) -> bool {
    let slots = arch::slots();
    let others = slots.blocked_with_ours.get();
    slots.signal_blocked.get() && (others == 0 || others & real_mask() == others)
}

pub fn believes_blocked_now() -> bool {
    believes_blocked(|| change_mask(SIG_BLOCK, 0))
}

/// Really blocks the signal for a while, if the program believes that it is blocked.
pub fn as_the_program_set_it() -> Option<Blocked> {
    (believes_blocked_now() && !has_real_mask()).then(|| Blocked::these(OURS))
}

fn has_real_mask() -> bool {
    let child = &arch::slots().child_with_real_mask;
    if child.get() != 0 && child.get() != os::pid() {
        child.set(0);
    }
    child.get() != 0
}

/// Leaves the program's own signal pending, as it expects. This thread takes no samples until it is delivered.
pub fn hold(info: &siginfo_t, context: &mut libc::ucontext_t) {
    *bits_mut(&mut context.uc_sigmask) |= OURS;
    arch::slots().signal_held.set(true);
    let info = ptr::from_ref(info);
    // SAFETY: the kernel only reads the information. It refuses some kinds from any thread but the main one.
    let _ = unsafe {
        if (*info).si_code == libc::SI_TKILL {
            syscall!(SYS_rt_tgsigqueueinfo, os::pid(), os::tid(), SIGNAL, info)
        } else {
            syscall!(SYS_rt_sigqueueinfo, os::pid(), SIGNAL, info).or_else(|_| syscall!(SYS_kill, os::pid(), SIGNAL))
        }
    };
}

/// Another thread may have taken the signal that this one holds back. If not, it is held again.
#[inline(always)]
pub fn retry_held_signal() {
    if arch::slots().signal_held.take() {
        change_mask(SIG_UNBLOCK, OURS);
    }
}

type ChangeMask = unsafe extern "C" fn(c_int, *const sigset_t, *mut sigset_t) -> c_int;

unsafe fn change(real: ChangeMask, how: c_int, new: *const sigset_t, old: *mut sigset_t) -> c_int {
    process::ensure_started();
    let slots = arch::slots();
    let was_blocked = believes_blocked_now();
    // SAFETY: the program passes valid pointers or null.
    unsafe {
        let mut given = new.as_ref().copied();
        let blocked = match given.as_ref().map(|set| (how, bits(set) & OURS != 0)) {
            Some((SIG_BLOCK, true)) => true,
            Some((SIG_UNBLOCK, true)) => false,
            Some((SIG_SETMASK, named)) => named,
            _ => was_blocked,
        };
        if slots.thread.get().is_none() && !was_blocked || has_real_mask() {
            return real(how, new, old);
        }
        if blocked != was_blocked && !signals::is_owner() {
            core::mem::forget(as_the_program_set_it());
            slots.child_with_real_mask.set(os::pid());
            return real(how, new, old);
        }
        if let Some(set) = given.as_mut().filter(|_| how != SIG_UNBLOCK) {
            *bits_mut(set) &= !OURS;
        }
        // The kernel and the C library leave these out of a mask.
        const UNBLOCKABLE: u64 = bit(libc::SIGKILL) | bit(libc::SIGSTOP) | bit(32) | bit(33);
        let (named, others) = (given.as_ref().map_or(0, bits) & !(OURS | UNBLOCKABLE), slots.blocked_with_ours.get());
        slots.blocked_with_ours.set(match how {
            _ if !was_blocked => named,
            SIG_UNBLOCK => others & !named,
            SIG_SETMASK if given.is_some() => others & named,
            _ => others,
        });
        slots.signal_blocked.set(blocked);
        let result = real(how, given.as_ref().map_or(ptr::null(), ptr::from_ref), old);
        if let Some(old) = old.as_mut().filter(|_| result == 0) {
            *bits_mut(old) = bits(old) & !OURS | if was_blocked { OURS } else { 0 };
        }
        result
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn sigprocmask(how: c_int, new: *const sigset_t, old: *mut sigset_t) -> c_int {
    // SAFETY: the program's own call, passed on.
    unsafe { change(real!(sigprocmask: fn(c_int, *const sigset_t, *mut sigset_t) -> c_int), how, new, old) }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn pthread_sigmask(how: c_int, new: *const sigset_t, old: *mut sigset_t) -> c_int {
    // SAFETY: the program's own call, passed on.
    unsafe { change(real!(pthread_sigmask: fn(c_int, *const sigset_t, *mut sigset_t) -> c_int), how, new, old) }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn sigsuspend(mask: *const sigset_t) -> c_int {
    let _mask = as_the_program_set_it();
    // SAFETY: the program's own call, passed on.
    unsafe { real!(sigsuspend: fn(*const sigset_t) -> c_int)(mask) }
}

/// Only a wall-clock timer fires while a thread waits on such a descriptor, and would be read from it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn signalfd(descriptor: c_int, set: *const sigset_t, flags: c_int) -> c_int {
    let mut events = crate::settings::get().into_iter().flat_map(|settings| settings.events.iter().flatten());
    let fires_asleep = events.any(|it| it.event.source == Source::WallTimer);
    // SAFETY: the program's own call, passed on with a copy of its set.
    unsafe {
        let mut set = set.as_ref().copied();
        if let Some(set) = set.as_mut().filter(|_| fires_asleep) {
            *bits_mut(set) &= !OURS;
        }
        let set = set.as_ref().map_or(ptr::null(), ptr::from_ref);
        real!(signalfd: fn(c_int, *const sigset_t, c_int) -> c_int)(descriptor, set, flags)
    }
}

/// Waits as the program asked, but passes over our samples.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sigtimedwait(set: *const sigset_t, info: *mut siginfo_t, timeout: *const timespec) -> c_int {
    // SAFETY: the program passes valid pointers or null, and zeros are a valid siginfo_t.
    unsafe {
        let wait = real!(sigtimedwait: fn(*const sigset_t, *mut siginfo_t, *const timespec) -> c_int);
        if !signals::is_taken_over() || set.as_ref().is_none_or(|set| bits(set) & OURS == 0) {
            return wait(set, info, timeout);
        }
        let (mask, began) = (as_the_program_set_it(), os::clock_ns(libc::CLOCK_MONOTONIC));
        let (mut received, mut left): (siginfo_t, _) = (core::mem::zeroed(), timeout.as_ref().copied());
        let signal = loop {
            let signal = wait(set, &mut received, left.as_ref().map_or(ptr::null(), ptr::from_ref));
            if signal != SIGNAL || Cause::of(&received).is_none() {
                break signal;
            }
            let waited = os::clock_ns(libc::CLOCK_MONOTONIC) - began;
            left = timeout.as_ref().map(|&timeout| os::timespec(os::nanoseconds(timeout).saturating_sub(waited)));
        };
        drop(mask);
        retry_held_signal();
        if let Some(info) = info.as_mut().filter(|_| signal > 0) {
            *info = received;
        }
        signal
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn sigwaitinfo(set: *const sigset_t, info: *mut siginfo_t) -> c_int {
    // SAFETY: the same call, without a time limit.
    unsafe { sigtimedwait(set, info, ptr::null()) }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn sigwait(set: *const sigset_t, signal: *mut c_int) -> c_int {
    // SAFETY: the program passes valid pointers, and errno is the thread's own.
    unsafe {
        loop {
            match (sigwaitinfo(set, ptr::null_mut()), *libc::__errno_location()) {
                (-1, libc::EINTR) => {}
                (-1, error) => return error,
                (received, _) => {
                    *signal = received;
                    return 0;
                }
            }
        }
    }
}
