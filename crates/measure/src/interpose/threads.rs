//! New threads.

use core::ffi::c_int;
use core::mem::MaybeUninit;
use core::ptr;

use libc::pthread_attr_t;
use omprun_format::state::ThreadState;
use omprun_format::vocabulary::Role;

use crate::adapters::ompt;
use crate::arch::{Call, Next, intercepted};
use crate::loader::real;
use crate::process;
use crate::signals::mask;
use crate::start::ensure_started;
use crate::thread::{Birth, Claim, Visit};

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

/// For the program's call alone. The attributes must be null or valid, and be those that `create` uses.
#[inline(always)]
pub unsafe fn start(
    attributes: *const pthread_attr_t,
    routine: usize,
    argument: usize,
    create: impl FnOnce(usize, usize) -> c_int,
) -> c_int {
    ensure_started();
    super::mutexes::note_new_thread();
    // SAFETY: the program has just called us.
    let visit = &mut unsafe { Visit::begin() };
    // A thread that is started while a region is being opened is one of its workers.
    let (is_forking, is_helper) = visit
        .with(|events| (events.state() == ThreadState::Forking, ompt::is_creating_target_task() || events.is_helper()))
        .unwrap_or_default();
    let is_worker = is_forking && ompt::has_implicit_tasks();
    let role = if is_worker { Role::Worker } else { Role::Other };
    let Some(claim) = process::persist().and_then(|()| Claim::take(process::get()?, role)) else {
        // The new thread inherits the real mask, which must then be the one that the program believes in.
        let _mask = mask::as_the_program_set_it();
        return create(routine, argument);
    };
    let word = claim.hand_over(Birth {
        routine,
        argument,
        // SAFETY: the caller vouches for the attributes.
        stack_bytes: unsafe { stack_bytes(attributes) },
        signal_blocked: mask::believes_blocked_now(),
        is_helper: is_helper && !is_worker,
    });
    let result = create(begin as *const () as usize, word);
    if result != 0 {
        // SAFETY: no thread has got the word.
        unsafe { Claim::take_over(word) }.give_back();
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
        // SAFETY: this is the thread that `start` has created with this word, and it goes on as the program asked.
        unsafe {
            let Birth { routine, argument, .. } = Claim::take_over(call.arguments[0]).begin_new_thread();
            call.arguments[0] = argument;
            Next::jump(routine)
        }
    }
    intercepted!(handle)
}
