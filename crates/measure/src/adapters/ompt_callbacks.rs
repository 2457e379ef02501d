//! OMPT's events. An `ompt_data_t` holds our team, or a task's context or ticket. Nothing else that the runtime says about
//! frames or tasks is asked for: see `docs/architecture.md`.

use core::ptr;

use omprun_format::vocabulary::{MutexKind, NodeKind, Schedule, process_flag};
use omprun_record::{Access, Boundary, Caller, Dependence, LoopPlan, Team, Ticket};
use omprun_sys::stack::Top;

use super::ompt::{self, expected};
use crate::arch::{Call, Next, intercepted};
use crate::control;
use crate::signals::mask;
use crate::thread::Visit;

// ompt_scope_endpoint_t
pub const BEGIN: u32 = 1;
pub const END: u32 = 2;
// ompt_sync_region_t
pub const TASKGROUP: u32 = 6;
/// In the data of an implicit task that we follow. A context is a pointer, so it is neither.
pub const PRIMARY: usize = 1;

macro_rules! callbacks {
    ($(fn $name:ident($call:ident, $visit:pat, $arguments:pat) $body:block)*) => {$(
        #[unsafe(naked)]
        pub unsafe extern "C" fn $name() {
            unsafe extern "C" fn handle($call: &mut Call) -> Next {
                let $arguments = $call.arguments;
                // SAFETY: the runtime has just called us.
                let $visit = &mut unsafe { Visit::begin() };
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

#[inline(always)]
pub unsafe fn read(data: usize) -> usize {
    // SAFETY: the caller passes an `ompt_data_t` or null.
    unsafe { ptr::with_exposed_provenance::<usize>(data).as_ref() }.copied().unwrap_or(0)
}

#[inline(always)]
pub unsafe fn write(data: usize, value: usize) {
    // SAFETY: the caller passes an `ompt_data_t` or null.
    if let Some(data) = unsafe { ptr::with_exposed_provenance_mut::<usize>(data).as_mut() } {
        *data = value;
    }
}

/// The value that we put in this data, which must have been a `T`.
#[inline(always)]
pub unsafe fn stored<T>(data: usize) -> Option<&'static T> {
    // SAFETY: teams and nodes are never freed.
    unsafe { ptr::with_exposed_provenance::<T>(Some(read(data)).filter(|&value| value > PRIMARY)?).as_ref() }
}

/// The data must be a task's.
#[inline(always)]
pub unsafe fn ticket(data: usize) -> Option<Ticket> {
    // SAFETY: the caller passes an `ompt_data_t` or null.
    Ticket::from_word(unsafe { read(data) } as u64)
}

/// An `ompt_dependence_t`.
#[repr(C)]
struct Listed {
    address: u64,
    kind: u32,
}

impl Listed {
    /// `None` for those of a doacross loop.
    fn dependence(&self) -> Option<Dependence> {
        let (address, access) = match self.kind {
            1 => (self.address, Access::In),
            2..=4 => (self.address, Access::Out),
            7 => (self.address, Access::InOutSet),
            34 | 35 => (Dependence::ALL_MEMORY, Access::Out),
            _ => return None,
        };
        Some(Dependence { address, access })
    }
}

#[inline(always)]
pub fn caller(call: &Call, code_pointer: usize) -> Caller<'static> {
    Caller { top: Top::Call(call.caller()), code_pointer: code_pointer.max(1) as u64 }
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

/// Runtimes before OpenMP 5.2 do not tell the schedule.
fn plan(work: usize, count: usize) -> LoopPlan {
    let schedule = match work as u32 {
        2 => Some(Schedule::Sections),
        10 => Some(Schedule::Static),
        11 => Some(Schedule::Dynamic),
        12 => Some(Schedule::Guided),
        _ => None,
    };
    LoopPlan { schedule, iterations: count as u64 }
}

callbacks! {
    fn thread_begin(call, visit, [kind, ..]) {
        const THREAD_WORKER: u32 = 2;
        if kind as u32 == THREAD_WORKER {
            visit.with(|events| events.become_worker());
        }
    }

    fn parallel_begin(call, visit, [_, _, parallel, requested, flags, code_pointer]) {
        const LEAGUE: usize = 0x4000_0000;
        let kind = if flags & LEAGUE == 0 { NodeKind::Parallel } else { NodeKind::Teams };
        let team = visit.with(|events| {
            events.store().flag(process_flag::REGION_SEEN);
            let hint = expected().region.take();
            let team = events.fork(caller(call, code_pointer), kind, hint, requested as u32 as usize);
            match team {
                None => events.pass_over_region(),
                Some(_) if !ompt::has_implicit_tasks() => _ = events.begin_primary(1, None),
                Some(_) => {}
            }
            team
        });
        mask::retry_held_signal();
        write(parallel, team.flatten().map_or(0, |team| ptr::from_ref(team).expose_provenance()));
    }

    // A primary goes by its own stack of regions. For GCC's code in a serialized region inside `teams`, LLVM's runtime
    // passes the enclosing region's data.
    fn parallel_end(call, visit, _) {
        visit.with(|events| events.ending_team().map(|team| events.join(team)));
    }

    fn implicit_task(call, visit, [endpoint, parallel, task, size, index, _]) {
        let (size, index) = (size as u32 as usize, index as u32 as usize);
        if endpoint as u32 == BEGIN {
            let part = visit.with(|events| match stored::<Team>(parallel).filter(|_| index > 0) {
                Some(team) => {
                    events.begin_worker(team, index, Boundary::called_at(call.cfa()));
                    mask::retry_held_signal();
                    // LLVM's runtime copies a worker's data to where a wait for dependences asserts that there is none.
                    0
                }
                None if index == 0 && events.begin_primary(size, None) => PRIMARY,
                None => {
                    events.leave_if_released();
                    0
                }
            });
            write(task, part.unwrap_or(0));
        } else {
            match read(task) {
                PRIMARY => visit.with(|events| events.release_workers()),
                _ if index > 0 => visit.with(|events| _ = (!events.can_leave_later()).then(|| events.end_worker())),
                _ => None,
            };
        }
    }

    fn work(call, visit, [kind, endpoint, _, _, count, code_pointer]) {
        let is_loop_or_sections = matches!(kind as u32, 1 | 2 | 5 | 10..=13);
        match endpoint as u32 {
            BEGIN if is_loop_or_sections => visit.with(|events| events.begin_loop(code_pointer as u64, plan(kind, count))),
            END if is_loop_or_sections => visit.with(|events| events.end_loop()),
            _ => None,
        };
    }

    fn mutex_acquire(call, visit, [kind, _, _, lock, code_pointer, _]) {
        if let (kind, false) = mutex_kind(kind) {
            visit.with(|events| events.begin_lock_wait(|| caller(call, code_pointer), code_pointer as u64, kind, lock as u64));
        }
    }

    fn mutex_acquired(call, visit, [kind, lock, code_pointer, ..]) {
        visit.with(|events| match mutex_kind(kind) {
            (_, true) => events.took_lock_by_test(|| caller(call, code_pointer), code_pointer as u64, lock as u64),
            (_, false) => events.end_lock_wait(|| caller(call, code_pointer)),
        });
    }

    fn mutex_released(call, visit, [_, lock, ..]) {
        visit.with(|events| events.release_lock(lock as u64));
    }

    // A wait for dependences has no ticket.
    fn dependences(call, visit, [task, list, count, ..]) {
        let all = (0..count as u32 as usize).map(|position| &*ptr::with_exposed_provenance::<Listed>(list).add(position));
        let mut between_tasks = all.filter_map(Listed::dependence).peekable();
        if between_tasks.peek().is_some() && (read(task) == 0 || ticket(task).is_some()) {
            visit.with(|events| events.foresee(|step| step.depend(ticket(task), &mut between_tasks)));
        }
    }

    fn sync_region(call, visit, [kind, endpoint, ..]) {
        if (kind as u32, endpoint as u32) == (TASKGROUP, BEGIN) {
            visit.with(|events| events.foresee(|step| step.begin_group()));
        }
    }

    fn nest_lock(call, visit, _) {
        visit.with(|events| events.forget_lock_wait());
    }

    fn control_tool(call, _, [command, ..]) {
        call.result = control::omprun_control(command as i32) as usize;
    }
}
