//! Alternate signal stacks. Our signal arrives on one, so that it needs no room on the thread's own stack.
//!
//! A thread has ours until the program gives it another. That is only noted if it is too small for even the kernel's
//! frame, or is a local variable, which the program may well leave registered when its function returns.

use core::cell::Cell;
use core::ptr;

use libc::{SS_DISABLE, stack_t};
use omprun_sys::os::{self, syscall};

use crate::arch::{ThreadLocal, per_thread};

struct AltStacks {
    ours: Cell<usize>,
    our_bytes: Cell<usize>,
    /// What the program believes is installed while ours is; a size of 0 for nothing.
    believed: Cell<stack_t>,
}

// SAFETY: all its fields are cells of numbers or pointers. Zeros mean that there is neither stack.
unsafe impl ThreadLocal for AltStacks {}

per_thread! {
    fn alt_stacks() -> AltStacks;
}

const DISABLED: stack_t = stack_t { ss_sp: ptr::null_mut(), ss_flags: SS_DISABLE, ss_size: 0 };

/// A new stack must be the program's own request, or ours.
unsafe fn exchange(new: Option<&stack_t>) -> os::Result<stack_t> {
    let mut old = DISABLED;
    // SAFETY: the kernel reads and writes one stack_t each, and the caller vouches for the stack.
    unsafe { syscall!(SYS_sigaltstack, new.map_or(ptr::null(), ptr::from_ref), &raw mut old) }.map(|_| old)
}

fn install_ours() {
    let stacks = alt_stacks();
    let (ss_sp, ss_size) = (ptr::with_exposed_provenance_mut(stacks.ours.get()), stacks.our_bytes.get());
    // SAFETY: `offer` was given this stack.
    let _ = unsafe { exchange(Some(&stack_t { ss_sp, ss_flags: 0, ss_size })) };
}

/// Installs ours, unless the thread has one. The memory must be this thread's alone until [`withdraw`] succeeds.
pub unsafe fn offer(address: usize, bytes: usize) {
    let stacks = alt_stacks();
    // A forked child keeps its parent's.
    if stacks.ours.get() == 0 {
        stacks.ours.set(address);
        stacks.our_bytes.set(bytes);
        // SAFETY: only asks.
        if unsafe { exchange(None) }.is_ok_and(|old| old.ss_flags & SS_DISABLE != 0) {
            install_ours();
        }
    }
}

/// Whether the thread is now without ours.
pub fn withdraw() -> bool {
    let ours = &alt_stacks().ours;
    // SAFETY: neither call installs a stack.
    let is_gone =
        unsafe { exchange(None).is_ok_and(|old| old.ss_sp.addr() != ours.get() || exchange(Some(&DISABLED)).is_ok()) };
    if is_gone {
        ours.set(0);
    }
    is_gone
}

pub fn has_ours() -> bool {
    alt_stacks().ours.get() != 0
}

/// Carries out the program's own request, or with `keeps_ours` lets it believe so. Gives the stack that it had before.
pub unsafe fn exchange_for_program(new: Option<stack_t>, keeps_ours: bool) -> os::Result<stack_t> {
    let stacks = alt_stacks();
    let _blocked = keeps_ours.then(os::signal::Blocked::all);
    // The kernel gets to see the request in any case, and to refuse it.
    // SAFETY: it is the program's.
    let mut before = unsafe { exchange(new.as_ref()) }?;
    if has_ours() && before.ss_sp.addr() == stacks.ours.get() {
        let believed = stacks.believed.get();
        before = if believed.ss_size == 0 { DISABLED } else { stack_t { ss_flags: before.ss_flags, ..believed } };
    }
    if let Some(new) = new.filter(|_| keeps_ours) {
        stacks.believed.set(if new.ss_flags & SS_DISABLE == 0 { new } else { DISABLED });
        install_ours();
    }
    Ok(before)
}
