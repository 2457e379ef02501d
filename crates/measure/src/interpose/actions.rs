//! The program's own signal handlers.

use core::ffi::c_int;
use core::ptr;
use core::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use libc::SA_ONSTACK;
use omprun_sys::os::signal::bit;

use crate::handler::{action, exchange, is_owner, is_taken_over, real_sigaction};
use crate::signals::SIGNAL;
use crate::signals::mask::{OURS, bits, bits_mut};
use crate::start;

/// The signals to whose handler's mask we have added ours.
static WIDENED: AtomicU64 = AtomicU64::new(0);
static HAS_SMALL_STACKS: AtomicBool = AtomicBool::new(false);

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

#[unsafe(no_mangle)]
pub unsafe extern "C" fn sigaction(signal: c_int, new: *const libc::sigaction, old: *mut libc::sigaction) -> c_int {
    start::ensure_started();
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
