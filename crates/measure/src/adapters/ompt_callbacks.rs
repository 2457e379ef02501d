//! OMPT's events. An `ompt_data_t` holds our team, or a task's context. Nothing else that the runtime says about
//! frames or tasks is asked for: see `docs/architecture.md`.

use core::ptr;

use omprun_format::vocabulary::{MutexKind, NodeKind, TargetKind, process_flag};

use super::ompt;
use crate::arch::{Call, Next, intercepted};
use crate::openmp::State;
use crate::openmp::context::{Caller, Hint};
use crate::openmp::team::Team;
use crate::path::Boundary;
use crate::store::tree::Node;
use crate::{control, thread};

// ompt_scope_endpoint_t
pub const BEGIN: u32 = 1;
pub const END: u32 = 2;
/// In the data of an implicit task that we follow. A context is a pointer, so it is neither.
const PRIMARY: usize = 1;
const WORKER: usize = 2;

macro_rules! callbacks {
    ($(fn $name:ident($call:ident, $arguments:pat) $body:block)*) => {$(
        #[unsafe(naked)]
        pub unsafe extern "C" fn $name() {
            unsafe extern "C" fn handle($call: &mut Call) -> Next {
                let $arguments = $call.arguments;
                // SAFETY: the runtime passes the event's arguments. Its pointers are null or valid, and only we write to
                // an `ompt_data_t`.
                #[allow(unused_unsafe)]
                unsafe { $body };
                Next::RETURN
            }
            intercepted!(handle)
        }
    )*};
}

pub(super) use callbacks;

unsafe fn read(data: usize) -> usize {
    // SAFETY: the caller passes an `ompt_data_t` or null.
    unsafe { ptr::with_exposed_provenance::<usize>(data).as_ref() }.copied().unwrap_or(0)
}

unsafe fn write(data: usize, value: usize) {
    // SAFETY: the caller passes an `ompt_data_t` or null.
    if let Some(data) = unsafe { ptr::with_exposed_provenance_mut::<usize>(data).as_mut() } {
        *data = value;
    }
}

/// The value that we put in this data, which must have been a `T`.
unsafe fn stored<T>(data: usize) -> Option<&'static T> {
    // SAFETY: teams and nodes are never freed.
    unsafe { ptr::with_exposed_provenance::<T>(Some(read(data)).filter(|&value| value > WORKER)?).as_ref() }
}

#[inline(always)]
pub fn caller(call: &Call, code_pointer: usize) -> Caller<'static> {
    Caller { start: call.caller(), code_pointer: code_pointer.max(1) as u64 }
}

fn mutex_kind(kind: usize) -> (MutexKind, bool) {
    match kind as u32 {
        2 | 4 => (MutexKind::Lock, true),
        5 => (MutexKind::Critical, false),
        6 => (MutexKind::Atomic, false),
        7 => (MutexKind::Ordered, false),
        _ => (MutexKind::Lock, false),
    }
}

callbacks! {
    fn thread_begin(call, [kind, ..]) {
        const THREAD_WORKER: u32 = 2;
        if kind as u32 == THREAD_WORKER {
            thread::with(|local| local.become_worker());
        }
    }

    fn parallel_begin(call, [_, _, parallel, requested, flags, code_pointer]) {
        const LEAGUE: usize = 0x4000_0000;
        let kind = if flags & LEAGUE == 0 { NodeKind::Parallel } else { NodeKind::Teams };
        let team = thread::with(|local| {
            local.process.flag(process_flag::REGION_SEEN);
            let hint = core::mem::take(&mut local.region_hint);
            let team = local.fork(caller(call, code_pointer), kind, hint, requested as u32 as usize);
            match team {
                None => local.pass_over_region(),
                Some(_) if !ompt::has_implicit_tasks() => _ = local.begin_primary(1, None),
                Some(_) => {}
            }
            team
        });
        write(parallel, team.flatten().map_or(0, |team| ptr::from_ref(team).expose_provenance()));
    }

    // A primary goes by its own stack of regions. For GCC's code in a serialized region inside `teams`, LLVM's runtime
    // passes the enclosing region's data.
    fn parallel_end(call, _) {
        thread::with(|local| local.ending_team().map(|team| local.join(team)));
    }

    fn implicit_task(call, [endpoint, parallel, task, size, index, _]) {
        let (size, index) = (size as u32 as usize, index as u32 as usize);
        if endpoint as u32 == BEGIN {
            let part = thread::with(|local| match stored::<Team>(parallel).filter(|_| index > 0) {
                Some(team) => {
                    local.begin_worker(team, index, Boundary::called_at(call.cfa()));
                    WORKER
                }
                None if index == 0 && local.begin_primary(size, None) => PRIMARY,
                None => 0,
            });
            write(task, part.unwrap_or(0));
        } else {
            match read(task) {
                PRIMARY => thread::with(|local| local.release_workers()),
                WORKER => thread::with(|local| local.end_worker()),
                _ => None,
            };
        }
    }

    fn task_create(call, [_, _, task, flags, _, code_pointer]) {
        const EXPLICIT: usize = 0x4;
        const TARGET: usize = 0x8;
        const TASKWAIT: usize = 0x10;
        const UNDEFERRED: usize = 0x0800_0000;
        let context = thread::with(|local| {
            if flags & TASKWAIT != 0 {
                // A wait for dependences is reported as a task that never runs.
                local.begin_task_wait(caller(call, code_pointer));
            }
            (flags & (EXPLICIT | TARGET) != 0 && flags & TASKWAIT == 0).then(|| {
                let (kind, detail, hint) = match core::mem::take(&mut local.creates_target_task) || flags & TARGET != 0 {
                    false => (NodeKind::Task, 0, local.scope.hint),
                    true => (NodeKind::Target, local.target_detail(TargetKind::Region), Hint { body: 0, ..local.scope.hint }),
                };
                let site = local.site(caller(call, code_pointer), kind, detail, hint);
                local.in_place = (if flags & UNDEFERRED == 0 { 0 } else { task }, site.boundary);
                ptr::from_ref(site.node).expose_provenance()
            })
        });
        write(task, context.flatten().unwrap_or(0));
    }

    fn task_schedule(call, [prior, status, next, ..]) {
        const COMPLETE: u32 = 1;
        const YIELD: u32 = 2;
        const CANCEL: u32 = 3;
        const DETACH: u32 = 4;
        const SWITCH: u32 = 7;
        const TASKWAIT_COMPLETE: u32 = 8;
        thread::with(|local| match status as u32 {
            COMPLETE | CANCEL | DETACH => local.end_task(prior, true),
            TASKWAIT_COMPLETE => local.end_task_wait(),
            YIELD | SWITCH => match stored::<Node>(next) {
                // An untied task that suspends itself names the task beneath it, or itself if it was resumed in place.
                Some(_) if prior == local.current_task() && (next == prior || next == local.suspended_task()) => {
                    local.end_task(prior, false);
                }
                None => local.end_task(prior, false),
                Some(context) => {
                    if next != prior {
                        local.back_to_task(if read(prior) > WORKER { prior } else { 0 });
                    }
                    let in_place = core::mem::replace(&mut local.in_place.0, 0) == next;
                    local.begin_task(next, context, if in_place { local.in_place.1 } else { Boundary::called_at(call.cfa()) });
                }
            },
            _ => {}
        });
    }

    fn sync_region_wait(call, [kind, endpoint, _, _, code_pointer, _]) {
        const EXPLICIT_BARRIER: u32 = 3;
        const RUNTIMES_BARRIER: u32 = 4;
        const TASKWAIT: u32 = 5;
        const TASKGROUP: u32 = 6;
        const REDUCTION: u32 = 7;
        const WORKSHARE_BARRIER: u32 = 8;
        thread::with(|local| match (kind as u32, endpoint as u32) {
            (TASKWAIT | TASKGROUP, BEGIN) => local.begin_task_wait(caller(call, code_pointer)),
            (TASKWAIT | TASKGROUP, END) => local.end_task_wait(),
            (REDUCTION, _) => {}
            _ if local.state == State::Idle && local.is_helper() => {}
            (_, BEGIN) => local.begin_barrier(caller(call, code_pointer)),
            (EXPLICIT_BARRIER | RUNTIMES_BARRIER | WORKSHARE_BARRIER, END) => local.end_barrier(),
            (_, END) => {
                local.leave_if_released();
                local.end_barrier();
            }
            _ => {}
        });
    }

    fn work(call, [kind, endpoint, _, _, _, code_pointer]) {
        let is_loop_or_sections = matches!(kind as u32, 1 | 2 | 5 | 10..=13);
        match endpoint as u32 {
            BEGIN if is_loop_or_sections => thread::with(|local| local.begin_loop(code_pointer as u64)),
            END if is_loop_or_sections => thread::with(|local| local.end_loop()),
            _ => None,
        };
    }

    fn mutex_acquire(call, [kind, _, _, lock, code_pointer, _]) {
        if let (kind, false) = mutex_kind(kind) {
            thread::with(|local| local.begin_lock_wait(|| caller(call, code_pointer), code_pointer as u64, kind, lock as u64));
        }
    }

    fn mutex_acquired(call, [kind, lock, code_pointer, ..]) {
        thread::with(|local| match mutex_kind(kind) {
            (_, true) => local.took_lock_by_test(|| caller(call, code_pointer), code_pointer as u64, lock as u64),
            (_, false) => local.end_lock_wait(|| caller(call, code_pointer)),
        });
    }

    fn nest_lock(call, _) {
        thread::with(|local| local.forget_lock_wait());
    }

    fn control_tool(call, [command, ..]) {
        call.result = control::omprun_control(command as i32) as usize;
    }
}
