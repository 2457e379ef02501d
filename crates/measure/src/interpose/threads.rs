//! New threads.

use core::ffi::c_int;
use core::mem::MaybeUninit;
use core::ptr;
use core::sync::atomic::Ordering::Relaxed;

use libc::pthread_attr_t;
use omprun_format::vocabulary::Role;

use crate::adapters::ompt;
use crate::arch::{Call, Next, intercepted};
use crate::loader::real;
use crate::openmp::State;
use crate::thread::{self, Thread};
use crate::{process, seat};

#[unsafe(no_mangle)]
pub unsafe extern "C" fn pthread_create(
    id: usize,
    attributes: *const pthread_attr_t,
    routine: usize,
    argument: usize,
) -> c_int {
    // SAFETY: the program's own call, passed on with a routine that leads to its own.
    unsafe {
        let create = real!(pthread_create: fn(usize, *const pthread_attr_t, usize, usize) -> c_int);
        start(attributes, routine, argument, |routine, argument| create(id, attributes, routine, argument))
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn thrd_create(id: usize, routine: usize, argument: usize) -> c_int {
    // SAFETY: as in `pthread_create`.
    unsafe {
        let create = real!(thrd_create: fn(usize, usize, usize) -> c_int);
        start(ptr::null(), routine, argument, |routine, argument| create(id, routine, argument))
    }
}

/// The attributes must be null or valid.
#[inline(always)]
unsafe fn start(
    attributes: *const pthread_attr_t,
    routine: usize,
    argument: usize,
    create: impl FnOnce(usize, usize) -> c_int,
) -> c_int {
    process::ensure_started();
    // A thread that is started while a region is being opened is one of its workers.
    let (is_forking, is_helper) =
        thread::with(|local| (local.state == State::Forking, local.creates_target_task || local.is_helper()))
            .unwrap_or_default();
    let is_worker = is_forking && ompt::has_implicit_tasks();
    let role = if is_worker { Role::Worker } else { Role::Other };
    let Some(thread) = process::persist().and_then(|()| seat::take(process::get()?, role)) else {
        // The new thread inherits the real mask, which must then be the one that the program believes in.
        let _mask = super::masks::as_the_program_set_it();
        return create(routine, argument);
    };
    thread.seat.is_helper.store(is_helper && !is_worker, Relaxed);
    thread.seat.routine.store(routine, Relaxed);
    thread.seat.argument.store(argument, Relaxed);
    // SAFETY: the caller vouches for the attributes.
    thread.seat.stack_bytes.store(unsafe { stack_bytes(attributes) }, Relaxed);
    thread.seat.signal_blocked.store(super::masks::believes_blocked_now(), Relaxed);
    let result = create(begin as *const () as usize, ptr::from_ref(thread).expose_provenance());
    if result != 0 {
        thread.seat.give_back();
    }
    result
}

unsafe fn stack_bytes(attributes: *const pthread_attr_t) -> usize {
    let (mut defaults, mut bytes) = (MaybeUninit::uninit(), 0);
    // SAFETY: the attributes are valid, or are initialised here; fresh ones own nothing that needs destroying.
    unsafe {
        let attributes = if attributes.is_null() && libc::pthread_attr_init(defaults.as_mut_ptr()) == 0 {
            defaults.as_ptr()
        } else {
            attributes
        };
        libc::pthread_attr_getstacksize(attributes, &mut bytes);
    }
    bytes
}

/// Jumps to the program's routine, so that no frame of ours is on the thread's stack.
#[unsafe(naked)]
unsafe extern "C" fn begin() {
    unsafe extern "C" fn handle(call: &mut Call) -> Next {
        // SAFETY: `start` passed a thread, and threads are never freed.
        let thread: &'static Thread = unsafe { &*ptr::with_exposed_provenance(call.arguments[0]) };
        call.arguments[0] = thread.seat.argument.load(Relaxed);
        let routine = thread.seat.routine.load(Relaxed);
        seat::begin_new(thread);
        Next::jump(routine)
    }
    intercepted!(handle)
}
