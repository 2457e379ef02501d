//! The BSD and System V forms. The C library builds them on its inner functions, which would pass us by.

use core::ffi::c_int;

use libc::{SA_NODEFER, SA_RESETHAND, SA_RESTART, SIG_BLOCK, SIG_ERR, SIG_IGN, SIG_SETMASK, SIG_UNBLOCK};

use super::masks::sigprocmask;
use crate::handler::{action, exchange, is_owner};
use crate::loader::real;
use crate::signals::SIGNAL;
use crate::signals::mask::{OURS, bits, bits_mut};

const SIG_HOLD: usize = 2;

/// Returns the old mask.
fn change_mask(how: c_int, signals: u64) -> u64 {
    // SAFETY: zeros are an empty set, and both pointers are valid.
    unsafe {
        let (mut new, mut old) = core::mem::zeroed();
        *bits_mut(&mut new) = signals;
        sigprocmask(how, &new, &mut old);
        bits(&old)
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn sigsetmask(signals: c_int) -> c_int {
    change_mask(SIG_SETMASK, (signals as u32).into()) as c_int
}

#[unsafe(no_mangle)]
pub extern "C" fn sigblock(signals: c_int) -> c_int {
    change_mask(SIG_BLOCK, (signals as u32).into()) as c_int
}

#[unsafe(no_mangle)]
pub extern "C" fn siggetmask() -> c_int {
    sigblock(0)
}

/// Functions whose first argument is a signal, and what they do if it is ours.
macro_rules! for_our_signal {
    ($(fn $name:ident($($handler:ident)?) -> $result:ty $body:block)*) => {$(
        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $name(signal: c_int $(, $handler: usize)?) -> $result {
            let handler = [$($handler,)? 0][0];
            if signal == SIGNAL && handler != SIG_ERR && is_owner() {
                // SAFETY: a handler is the program's own request.
                #[allow(unused_unsafe)]
                return unsafe { $body };
            }
            // SAFETY: the program's own call, passed on. A function ignores an argument that it does not take.
            unsafe { real!($name: fn(c_int, usize) -> $result)(signal, handler) }
        }
    )*};
}

/// The handler must be the program's request.
unsafe fn set_handler(handler: usize, flags: c_int) -> usize {
    // SAFETY: the caller says so.
    unsafe { exchange(Some(action(handler, flags, 0))) }.sa_sigaction
}

for_our_signal! {
    fn signal(handler) -> usize { set_handler(handler, SA_RESTART) }
    fn bsd_signal(handler) -> usize { set_handler(handler, SA_RESTART) }
    fn sysv_signal(handler) -> usize { set_handler(handler, SA_RESETHAND | SA_NODEFER) }
    fn __sysv_signal(handler) -> usize { set_handler(handler, SA_RESETHAND | SA_NODEFER) }
    fn sigignore() -> c_int {
        set_handler(SIG_IGN, 0);
        0
    }
    fn sighold() -> c_int {
        change_mask(SIG_BLOCK, OURS);
        0
    }
    fn sigrelse() -> c_int {
        change_mask(SIG_UNBLOCK, OURS);
        0
    }
    fn sigset(handler) -> usize {
        let holds = handler == SIG_HOLD;
        let before = exchange((!holds).then(|| action(handler, 0, 0))).sa_sigaction;
        if change_mask(if holds { SIG_BLOCK } else { SIG_UNBLOCK }, OURS) & OURS == 0 { before } else { SIG_HOLD }
    }
}
