//! In which of a process's runtimes a thread has taken each of its locks.
//!
//! A release is often a tail call, so its return address can be in a module with another runtime.

use core::cell::Cell;

use crate::arch::per_thread;
use crate::settings;

const REMEMBERED: usize = 8;

per_thread! {
    /// Locks and their runtimes' numbers, the latest first.
    fn locks_taken() -> Cell<[[usize; 2]; REMEMBERED]>;
}

/// Only a run that predicts sees releases.
#[cold]
pub fn note(lock: usize, runtime: u16) {
    if settings::predicts() {
        let mut taken = locks_taken().get();
        taken.rotate_right(1);
        taken[0] = [lock, runtime.into()];
        locks_taken().set(taken);
    }
}

pub fn take(lock: usize) -> Option<u16> {
    let mut taken = locks_taken().get();
    let position = taken.iter().position(|it| it[0] == lock)?;
    let [_, runtime] = core::mem::take(&mut taken[position]);
    taken[position..].rotate_left(1);
    locks_taken().set(taken);
    Some(runtime as u16)
}
