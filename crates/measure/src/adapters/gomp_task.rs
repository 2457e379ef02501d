//! Tasks under libgomp.
//!
//! The runtime copies a task's data, and writes loop bounds, reductions and event handles into it, so the data is left
//! exactly as it is. The context travels in the function pointer instead: each task context gets a thunk of its own.

use core::sync::atomic::Ordering;

use omprun_format::vocabulary::{Loss, process_flag};
use omprun_record::store::Store;
use omprun_record::store::tree::Node;
use omprun_record::{Boundary, Hint, Ticket};
use omprun_sys::arch;

use super::binding::Runtime;
use super::entry_points::Meaning;
use super::gomp_tickets;
use super::thunks::{TABLE, index_for, latest};
use crate::arch::{Call, Next, THUNKS, thunks};
use crate::thread::{Visit, quickly};

/// The last thunks are kept for bodies without their contexts.
const THUNKS_FOR_CONTEXTS: usize = THUNKS - 1024;

/// The call must be `GOMP_task` or a `GOMP_taskloop`, as its meaning says, and `target` its entry point in `runtime`.
#[inline(always)]
pub unsafe fn create(meaning: Meaning, call: &mut Call, visit: &mut Visit, runtime: &Runtime, target: usize) -> Next {
    const TASKLOOP_IF: usize = 1 << 10;
    const NO_GROUP: usize = 1 << 11;
    const MOST_ARGUMENTS: usize = 11;
    let (caller, body) = (call.caller().into(), call.arguments[0]);
    let waits = match meaning {
        Meaning::Taskloop => call.arguments[5] & NO_GROUP == 0,
        // SAFETY: the call is `GOMP_task`.
        _ => unsafe { awaits_dependences(call) },
    };
    let is_taskloop = matches!(meaning, Meaning::Taskloop);
    let for_forecast = visit.with(
        #[inline(always)]
        |events| {
            events.store().flag(process_flag::GOMP_ACTIVE);
            let context = events.create_task(caller, Hint { body: body as u64, origin: 0 }).node;
            if !is_taskloop && events.can_foresee_task() {
                return Some(context);
            }
            call.arguments[0] = body_in_context(events.store(), context, body);
            let is_deferrable = call.arguments[5] & TASKLOOP_IF != 0;
            events.foresee(|step| {
                (is_taskloop && waits).then(|| step.begin_group());
                is_taskloop.then(|| step.create_taskloop(context, is_deferrable))
            });
            if waits {
                events.begin_task_wait(caller);
            }
            None
        },
    );
    if let Some(context) = for_forecast.flatten() {
        // SAFETY: the call is `GOMP_task`, and the caller vouches for the target.
        unsafe { gomp_tickets::create(call, visit, (runtime, target), context) };
        return Next::RETURN;
    }
    if !waits {
        // SAFETY: the caller vouches for the target, and the thunk stands for the body.
        return unsafe { Next::jump(target) };
    }
    // SAFETY: an older compiler passes fewer arguments, and then the words past them are the caller's frame.
    unsafe { call.forward(target, MOST_ARGUMENTS) };
    visit.with(|events| events.end_task_wait(is_taskloop));
    Next::RETURN
}

/// The call must be `GOMP_task`.
#[inline(always)]
unsafe fn awaits_dependences(call: &Call) -> bool {
    const HAS_DEPENDENCES: usize = 1 << 3;
    // SAFETY: the flags follow the `if` clause. GCC before 4.9 passes them too.
    call.arguments[5] as u8 == 0 && unsafe { call.argument(6) } & HAS_DEPENDENCES != 0
}

/// As [`create`] for `GOMP_task`, if the stack is known and the call does not wait.
#[inline(always)]
pub unsafe fn create_quickly(call: &mut Call, target: usize) -> Option<Next> {
    let body = call.arguments[0];
    // SAFETY: the caller says which call it is.
    (!unsafe { awaits_dependences(call) }).then_some(())?;
    let context = quickly(
        #[inline(always)]
        |events| events.create_known_task(call.caller(), 0, Hint { body: body as u64, origin: 0 }),
    )?;
    call.arguments[0] = thunk(latest(context.node, body)?);
    // SAFETY: the caller vouches for the target, and the thunk stands for the body.
    Some(unsafe { Next::jump(target) })
}

/// Makes the call, if its wait need not be timed. It must be `GOMP_taskwait`, and `target` its entry point.
#[inline(always)]
pub unsafe fn await_quickly(call: &mut Call, target: usize) -> Option<Next> {
    #[inline(never)]
    fn end_timed_wait(mut visit: Visit) {
        visit.with(|events| events.end_task_wait(false));
    }
    quickly(
        #[inline(always)]
        |events| events.batch()?.begin_task_wait(call.caller(), 0),
    )?;
    // SAFETY: the caller vouches for the target, which takes nothing.
    unsafe { core::mem::transmute::<usize, unsafe extern "C" fn()>(target)() };
    if quickly(|events| events.batch()?.end_task_wait()).is_none() {
        // SAFETY: the program has called us.
        end_timed_wait(unsafe { Visit::begin() });
    }
    Some(Next::RETURN)
}

/// A function that runs `body` as a task in this context.
#[inline(always)]
pub fn body_in_context(store: &Store, context: &'static Node, body: usize) -> usize {
    let index = index_for(context, body, THUNKS_FOR_CONTEXTS).or_else(|| thunk_without_context(store, context, body));
    index.map_or(body, thunk)
}

#[cold]
fn thunk_without_context(store: &Store, context: &Node, body: usize) -> Option<usize> {
    store.lose(Loss::TaskContextLost, 1);
    index_for(store.tree.child(store.lost_context, context.label)?, body, THUNKS)
}

thunks!(run);

unsafe extern "C" fn run(data: usize, index: u32) {
    // SAFETY: the runtime has just called us.
    let visit = &mut unsafe { Visit::begin() };
    let Some(thunk) = TABLE.get(index as usize) else { return };
    let name = arch::stack_pointer();
    let ticket = thunk.context.get().and_then(|context| {
        match quickly(|events| events.batch()?.begin_task(name as usize, context, Boundary::called_at(name))) {
            Some(()) => None,
            None => begin_timed(visit, name, context),
        }
    });
    // SAFETY: this is the body that the program passed with this data.
    unsafe { core::mem::transmute::<usize, unsafe extern "C" fn(usize)>(thunk.body.load(Ordering::Relaxed))(data) };
    if quickly(|events| events.batch()?.end_task(name as usize, true)).is_none() {
        end_timed(visit, name, ticket);
    }
}

#[inline(never)]
fn begin_timed(visit: &mut Visit, name: u64, context: &'static Node) -> Option<Ticket> {
    visit.with(|events| {
        let ticket = events.consult_forecast(|step| step.task_of_loop(context));
        events.begin_task(name as usize, context, Boundary::called_at(name), ticket);
        ticket
    })?
}

#[inline(never)]
fn end_timed(visit: &mut Visit, name: u64, ticket: Option<Ticket>) {
    visit.with(|events| events.end_task(name as usize, true, ticket));
}
