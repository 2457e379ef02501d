//! libgomp has no OMPT, so its events are read from the calls that GCC's code makes.

use core::ptr;
use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use omprun_format::vocabulary::{MutexKind, NodeKind, process_flag};
use omprun_record::{Boundary, Hint, Team};
use omprun_sys::arch;

use super::binding::{self, Runtime};
use super::entry_points::{Awaited, EntryPoint, Meaning};
use super::{forecast, gomp_tickets};
use crate::arch::{Call, Next};
use crate::host::{Events, ProcessClock};
use crate::settings;
use crate::signals::mask;
use crate::thread::Visit;

// What a team carries. libgomp reads the first word of a body's data for task reductions, so that word comes first.
const FIRST_WORD: usize = 0;
/// In the primary's copy.
const RUNTIME: usize = 0;
const BODY: usize = 1;
const DATA: usize = 2;

/// The call must be one with this meaning, and `target` must be its entry point in `runtime`.
#[inline(always)]
pub unsafe fn follow(
    meaning: Meaning,
    entry: &EntryPoint,
    call: &mut Call,
    visit: &mut Visit,
    runtime: &'static Runtime,
    target: usize,
) -> Next {
    let (caller, return_address) = (call.caller().into(), call.return_address());
    // SAFETY: the caller vouches for the target, and each count below is at least that of its arguments.
    let forward = |call: &mut Call, arguments: u8| unsafe { call.forward(target, arguments.into()) };
    // SAFETY: the caller vouches for the target.
    let pass_on = unsafe { Next::jump(target) };
    match meaning {
        Meaning::Parallel(arguments) => {
            // SAFETY: the call opens a region.
            let Some(team) = (unsafe { fork(call, visit, runtime, target, NodeKind::Parallel) }) else {
                return pass_on;
            };
            if let Some(form) = entry.loop_form {
                visit.with(|events| events.plan_region_loop(form.plan(&call.arguments)));
            }
            forward(call, arguments);
            join(visit, Some(team));
        }
        Meaning::ParallelStart(arguments) => {
            // SAFETY: the call opens a region.
            let team = unsafe { fork(call, visit, runtime, target, NodeKind::Parallel) };
            forward(call, arguments);
            // SAFETY: the runtime has just returned.
            let size = unsafe { runtime.team_size() };
            visit.with(|events| match team {
                Some(_) => _ = events.begin_primary(size, None),
                None => events.pass_over_region(),
            });
        }
        Meaning::ParallelEnd => {
            let team = visit.with(|events| events.ending_team().inspect(|_| events.begin_closing_barrier()));
            forward(call, 0);
            join(visit, team.flatten());
        }
        Meaning::Teams => {
            // SAFETY: the call opens a region.
            let Some(team) = (unsafe { fork(call, visit, runtime, target, NodeKind::Teams) }) else {
                return pass_on;
            };
            call.arguments[0] = run_team as *const () as usize;
            forward(call, 5);
            visit.with(|events| events.join(team));
        }
        Meaning::BarrierUnlessCancelled if call.arguments[0] as u8 != 0 => return pass_on,
        Meaning::Barrier | Meaning::BarrierUnlessCancelled | Meaning::SingleCopyStart => {
            visit.with(
                #[inline(always)]
                |events| events.begin_barrier(caller),
            );
            forward(call, 1);
            let runs_the_single = matches!(meaning, Meaning::SingleCopyStart) && call.result == 0;
            visit.with(|events| if runs_the_single { events.cancel_barrier() } else { events.end_barrier() });
        }
        Meaning::LoopStart => {
            let plan = entry.loop_form.map(|form| form.plan(&call.arguments)).unwrap_or_default();
            visit.with(|events| events.begin_loop(return_address, plan));
            return pass_on;
        }
        Meaning::LoopEndNowait => {
            visit.with(|events| events.end_loop());
            return pass_on;
        }
        Meaning::TaskWait(awaited) => {
            visit.with(
                #[inline(always)]
                |events| {
                    if awaited == Awaited::Dependences {
                        // SAFETY: this entry point's argument is such a list.
                        let list = || unsafe { gomp_tickets::dependences(call.arguments[0]) };
                        events.consult_forecast(|step| step.depend(None, &mut list()));
                    }
                    events.begin_task_wait(caller);
                },
            );
            forward(call, 1);
            visit.with(
                #[inline(always)]
                |events| events.end_task_wait(awaited == Awaited::Group),
            );
        }
        Meaning::SetLock(test) => {
            let lock = call.arguments[0];
            let quiet = visit.with(
                #[inline(always)]
                |events| events.quiet_lock(return_address, lock as u64),
            );
            // The test is outside our state, so that its cache miss is sampled as the program's.
            match quiet.flatten().zip(runtime.lock_test(test)) {
                // SAFETY: this is the test for the type of lock that the program has passed.
                Some((quiet, test)) if unsafe { test(lock) } != 0 => quiet.count_acquisition(&ProcessClock),
                // SAFETY: the caller vouches for the target.
                _ => unsafe { await_lock(call, visit, target, MutexKind::Lock, |_| lock as u64) },
            }
        }
        // SAFETY: the caller vouches for the target.
        Meaning::NamedCritical => unsafe {
            let lock = call.arguments[0] as u64;
            await_lock(call, visit, target, MutexKind::Critical, |_| lock);
        },
        // SAFETY: the caller vouches for the target.
        Meaning::SoleLock(kind) => unsafe {
            await_lock(call, visit, target, kind, |events| forecast::sole_lock(events, runtime, kind));
        },
        // SAFETY: the caller vouches for the target, which is in this runtime.
        Meaning::NextOrderedChunk(dealing) => unsafe {
            await_lock(call, visit, target, MutexKind::Ordered, Events::team_identity);
            if settings::predicts() {
                visit.with(|events| events.release_lock(events.team_identity()));
                forecast::next_chunk(dealing, visit, runtime);
            }
        },
        Meaning::TestLock => {
            forward(call, 1);
            if call.result as u32 != 0 {
                let lock = call.arguments[0] as u64;
                visit.with(|events| events.took_lock_by_test(|| call.caller().into(), return_address, lock));
            }
        }
        _ => return pass_on,
    }
    Next::RETURN
}

/// `target` must take at most two arguments.
#[inline(always)]
unsafe fn await_lock(
    call: &mut Call,
    visit: &mut Visit,
    target: usize,
    kind: MutexKind,
    lock: impl FnOnce(&Events) -> u64,
) {
    visit.with(
        #[inline(always)]
        |events| {
            let lock = lock(events);
            events.begin_lock_wait(|| call.caller().into(), call.return_address(), kind, lock);
        },
    );
    // SAFETY: the caller vouches for the target.
    unsafe { call.forward(target, 2) };
    visit.with(
        #[inline(always)]
        |events| events.end_lock_wait(|| call.caller().into()),
    );
}

/// Opens the region in the model, and has the runtime call [`run_member`] with the team instead of the body. The call's
/// first arguments must be a body, its data and a thread count.
unsafe fn fork(
    call: &mut Call,
    visit: &mut Visit,
    runtime: &'static Runtime,
    target: usize,
    kind: NodeKind,
) -> Option<&'static Team> {
    let [body, data, requested, ..] = call.arguments;
    let most_threads = match requested as u32 {
        _ if kind == NodeKind::Teams => 1,
        // SAFETY: the program is calling this runtime.
        0 => unsafe { runtime.default_team_size() },
        requested => requested as usize,
    };
    let team = visit.with(|events| {
        events.store().flag(process_flag::GOMP_ACTIVE | process_flag::REGION_SEEN);
        events.fork(call.caller().into(), kind, Hint { body: body as u64, origin: 0 }, most_threads)
    })??;
    mask::retry_held_signal();
    if target == runtime.parallel_reductions {
        // SAFETY: this entry point's data begins with a pointer.
        team.carried[FIRST_WORD].store(unsafe { ptr::with_exposed_provenance::<usize>(data).read() }, Relaxed);
    }
    team.carried[BODY].store(body, Relaxed);
    team.carried[DATA].store(data, Relaxed);
    team.runtime.store(runtime.number, Relaxed);
    for (word, value) in team.carried_for_primary.iter().zip([runtime.number.into(), body, data]) {
        word.store(value, Relaxed);
    }
    call.arguments[0] = run_member as *const () as usize;
    call.arguments[1] = ptr::from_ref(team).expose_provenance();
    Some(team)
}

fn join(visit: &mut Visit, team: Option<&'static Team>) {
    if let Some(team) = team {
        visit.with(|events| {
            events.end_barrier();
            events.join(team);
        });
    }
}

unsafe extern "C" fn run_member(team: &'static Team) {
    // SAFETY: the runtime has just called us.
    let visit = &mut unsafe { Visit::begin() };
    let boundary = Boundary::called_at(arch::stack_pointer());
    let is_primary = visit.with(|events| events.leads(team)) == Some(true);
    let (number, carried) = match is_primary {
        true => (team.carried_for_primary[RUNTIME].load(Relaxed) as u16, &team.carried_for_primary),
        false => (team.runtime.load(Relaxed), &team.carried),
    };
    if let Some(runtime) = binding::runtime(number) {
        // SAFETY: this is the runtime that has called us.
        match unsafe { runtime.thread_number() } {
            0 => {
                // SAFETY: likewise.
                let size = unsafe { runtime.team_size() };
                visit.with(|events| events.begin_primary(size, Some(boundary)));
            }
            index => {
                visit.with(|events| events.begin_worker(team, index, boundary));
                mask::retry_held_signal();
            }
        }
    }
    // SAFETY: `fork` has filled the team in.
    unsafe { run_body(number, carried) };
    visit.with(|events| events.begin_closing_barrier());
}

/// On the host, libgomp runs a league's teams one after another on the thread that meets the construct.
unsafe extern "C" fn run_team(team: &'static Team) {
    // SAFETY: the runtime has just called us.
    let visit = &mut unsafe { Visit::begin() };
    let boundary = Boundary::called_at(arch::stack_pointer());
    visit.with(|events| events.begin_primary(1, Some(boundary)));
    // SAFETY: `fork` has filled the team in.
    unsafe { run_body(team.runtime.load(Relaxed), &team.carried) };
}

#[inline(always)]
unsafe fn run_body(runtime: u16, carried: &[AtomicUsize; 3]) {
    // SAFETY: the runtime stays loaded while it runs a body. These are the body and the data that the program passed:
    // `omprun_record` never writes `carried`, and gives a team out again only after its join.
    unsafe {
        let outer_runtime = binding::replace_team_runtime(runtime);
        let body = core::mem::transmute::<usize, unsafe extern "C" fn(usize)>(carried[BODY].load(Relaxed));
        body(carried[DATA].load(Relaxed));
        binding::replace_team_runtime(outer_runtime);
    }
}
