//! The program's own alternate signal stacks.

use core::ffi::c_int;

use libc::{SS_DISABLE, stack_t};
use omprun_sys::{arch, os};

use super::{actions, fail};
use crate::signals::altstack;
use crate::{handler, thread};

#[unsafe(no_mangle)]
pub unsafe extern "C" fn sigaltstack(new: *const stack_t, old: *mut stack_t) -> c_int {
    /// For the handler's frame, before it moves to a stack of its own.
    const MARGIN: usize = 256;
    /// Enough for a frame of ours on top of the program's handler.
    const ROOMY: usize = 48 << 10;
    // SAFETY: the program passes valid pointers or null.
    let (new, old) = unsafe { (new.as_ref().copied(), old.as_mut()) };
    let frame = Some(os::auxiliary(libc::AT_MINSIGSTKSZ) as usize).filter(|&bytes| bytes != 0);
    let least = frame.unwrap_or(arch::SIGNAL_FRAME_BYTES) + MARGIN;
    let is_unfit = |new: stack_t| new.ss_size < least || thread::stack_bounds().contains(new.ss_sp.addr() as u64);
    let keeps_ours = altstack::has_ours()
        && new.is_some_and(|new| new.ss_flags & SS_DISABLE != 0 || is_unfit(new))
        && handler::is_owner();
    if !keeps_ours && new.is_some_and(|new| new.ss_flags & SS_DISABLE == 0 && new.ss_size < ROOMY) {
        actions::keep_out_of_alternate_stacks();
    }
    // SAFETY: the program's own request.
    match unsafe { altstack::exchange_for_program(new, keeps_ours) } {
        Ok(before) => old.into_iter().for_each(|old| *old = before),
        Err(error) => return fail(error),
    }
    0
}
