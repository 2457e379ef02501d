//! Calls into a runtime that only a prediction needs to know of.

use omprun_format::vocabulary::{MutexKind, process_flag};
use omprun_record::store::tree::Node;

use super::binding::Runtime;
use crate::arch::{Call, Next};
use crate::host::Events;
use crate::thread::Visit;

/// Of a doacross nest.
const MOST_LOOPS: usize = 12;

#[derive(Clone, Copy)]
pub enum ForForecast {
    /// Followed under every runtime, since LLVM's older ones do not report chunks.
    NextChunk(Dealing),
    BeginGroup,
    /// `ordered depend(sink: ...)`, at which both runtimes spin.
    AwaitIteration,
    /// A call that hands a task to LLVM's runtime, with this many arguments.
    SubmitTask(u8),
    /// The first argument is the lock.
    Release,
    ReleaseSole(MutexKind),
}

/// How a loop's chunks get to their threads.
#[derive(Clone, Copy)]
pub enum Dealing {
    Fixed,
    OnDemand,
    /// `schedule(runtime)`.
    AsSet,
}

/// The program must be making this call, and `target` be its entry point in the runtime.
pub unsafe fn follow(event: ForForecast, call: &mut Call, visit: &mut Visit, runtime: &Runtime, target: usize) -> Next {
    match event {
        ForForecast::SubmitTask(_) if visit.with(|events| events.is_shallow()) != Some(true) => {}
        ForForecast::AwaitIteration => {
            visit.with(|events| {
                events.store().flag(process_flag::DOACROSS);
                events.foresee(|_| Some(()))
            });
            // SAFETY: the caller vouches for the target. It takes a number for each of the nest's loops, and any words past
            // those are the caller's frame.
            unsafe { call.forward(target, MOST_LOOPS) };
            visit.with(|events| {
                events.discard_lap();
                events.foresee(|_| Some(()))
            });
            return Next::RETURN;
        }
        ForForecast::SubmitTask(arguments) => {
            // SAFETY: the caller vouches for the target.
            unsafe { call.forward(target, arguments.into()) };
            end_task_call(visit, None);
            return Next::RETURN;
        }
        // SAFETY: the program is calling the runtime.
        ForForecast::NextChunk(dealing) => unsafe { next_chunk(dealing, visit, runtime) },
        _ if !runtime.is_followed => {}
        ForForecast::BeginGroup => _ = visit.with(|events| events.foresee(|step| step.begin_group())),
        ForForecast::Release => _ = visit.with(|events| events.release_lock(call.arguments[0] as u64)),
        ForForecast::ReleaseSole(kind) => {
            _ = visit.with(|events| events.release_lock(sole_lock(events, runtime, kind)))
        }
    }
    // SAFETY: the caller vouches for the target.
    unsafe { Next::jump(target) }
}

/// `queued` is as in [`omprun_record::Step::pay_for_task`].
pub fn end_task_call(visit: &mut Visit, queued: Option<&'static Node>) {
    visit.with(|events| {
        events.discard_lap();
        events.foresee(|step| step.pay_for_task(queued))
    });
}

/// The runtime must be loaded.
pub unsafe fn next_chunk(dealing: Dealing, visit: &mut Visit, runtime: &Runtime) {
    let is_on_demand = match dealing {
        Dealing::Fixed => false,
        Dealing::OnDemand => true,
        // SAFETY: the caller says that it is loaded.
        Dealing::AsSet => unsafe { runtime.deals_on_demand() },
    };
    if is_on_demand {
        visit.with(|events| events.foresee(|step| step.begin_chunk()));
    }
}

/// Names a lock of which libgomp has one, or for `Ordered` one in each team.
#[inline(always)]
pub fn sole_lock(events: &Events, runtime: &Runtime, kind: MutexKind) -> u64 {
    match kind {
        MutexKind::Ordered => events.team_identity(),
        _ => core::ptr::from_ref(runtime).addr() as u64 + kind as u64,
    }
}
