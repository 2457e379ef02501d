//! Alternate signal stacks. Our signal arrives on one, so that it needs no room on the thread's own stack.
//!
//! A thread has ours until the program gives it another. That is only noted if it is too small for even the kernel's
//! frame, or is a local variable, which the program may well leave registered when its function returns.

use core::cell::Cell;
use core::ffi::c_int;
use core::ptr;

use libc::{SS_DISABLE, stack_t};

use super::{fail, signals};
use crate::arch;
use crate::os::{self, syscall};

/// All zero bytes mean that there is neither.
pub struct AltStacks {
    ours: Cell<usize>,
    our_bytes: Cell<usize>,
    /// What the program believes is installed while ours is; a size of 0 for nothing.
    believed: Cell<stack_t>,
}

const DISABLED: stack_t = stack_t { ss_sp: ptr::null_mut(), ss_flags: SS_DISABLE, ss_size: 0 };

fn exchange(new: Option<&stack_t>) -> os::Result<stack_t> {
    let mut old = DISABLED;
    // SAFETY: the kernel reads and writes one stack_t each. A stack is the program's, or ours and kept for good.
    unsafe { syscall!(SYS_sigaltstack, new.map_or(ptr::null(), ptr::from_ref), &raw mut old) }.map(|_| old)
}

fn ours(address: usize) -> stack_t {
    stack_t {
        ss_sp: ptr::with_exposed_provenance_mut(address),
        ss_flags: 0,
        ss_size: arch::slots().alt_stacks.our_bytes.get(),
    }
}

/// Installs ours, unless the thread has one.
pub fn offer(address: usize, bytes: usize) {
    let stacks = &arch::slots().alt_stacks;
    // A forked child keeps its parent's.
    if stacks.ours.get() == 0 {
        stacks.ours.set(address);
        stacks.our_bytes.set(bytes);
        if exchange(None).is_ok_and(|old| old.ss_flags & SS_DISABLE != 0) {
            let _ = exchange(Some(&ours(address)));
        }
    }
}

/// Whether the thread is now without ours.
pub fn withdraw() -> bool {
    let address = arch::slots().alt_stacks.ours.take();
    exchange(None).is_ok_and(|old| old.ss_sp.addr() != address || exchange(Some(&DISABLED)).is_ok())
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn sigaltstack(new: *const stack_t, old: *mut stack_t) -> c_int {
    /// For the handler's frame, before it moves to a stack of its own.
    const MARGIN: usize = 256;
    /// Enough for a frame of ours on top of the program's handler.
    const ROOMY: usize = 48 << 10;
    let stacks = &arch::slots().alt_stacks;
    let address = stacks.ours.get();
    // SAFETY: the program passes valid pointers or null.
    let (new, old) = unsafe { (new.as_ref().copied(), old.as_mut()) };
    let frame = Some(os::auxiliary(libc::AT_MINSIGSTKSZ) as usize).filter(|&bytes| bytes != 0);
    let least = frame.unwrap_or(arch::SIGNAL_FRAME_BYTES) + MARGIN;
    let is_unfit = |new: &stack_t| new.ss_size < least || arch::slots().stack.get().contains(new.ss_sp.addr() as u64);
    let keeps_ours =
        new.filter(|new| address != 0 && (new.ss_flags & SS_DISABLE != 0 || is_unfit(new)) && signals::is_owner());
    if keeps_ours.is_none() && new.is_some_and(|new| new.ss_flags & SS_DISABLE == 0 && new.ss_size < ROOMY) {
        signals::keep_out_of_alternate_stacks();
    }
    // The kernel gets to see the program's request in any case, and to refuse it.
    let _blocked = keeps_ours.map(|_| os::signal::Blocked::all());
    let mut before = match exchange(new.as_ref()) {
        Ok(before) => before,
        Err(error) => return fail(error),
    };
    if address != 0 && before.ss_sp.addr() == address {
        let believed = stacks.believed.get();
        before = if believed.ss_size == 0 { DISABLED } else { stack_t { ss_flags: before.ss_flags, ..believed } };
    }
    if let Some(new) = keeps_ours {
        stacks.believed.set(if new.ss_flags & SS_DISABLE == 0 { new } else { DISABLED });
        let _ = exchange(Some(&ours(address)));
    }
    if let Some(old) = old {
        *old = before;
    }
    0
}
