//! Tasks under libgomp in a run that predicts, where each instance needs a ticket of its own.
//!
//! The runtime is given a copy function of ours, which puts a header before the task's data. The data that the program
//! passes stays as it is, so the runtime can still write a `detach` handle there.

use core::cell::Cell;
use core::ptr::{self, with_exposed_provenance as at, with_exposed_provenance_mut as at_mut};

use omprun_record::store::tree::Node;
use omprun_record::{Access, Boundary, Dependence, Ticket};
use omprun_sys::arch;

use super::binding::Runtime;
use super::forecast;
use crate::arch::{Call, per_thread};
use crate::thread::Visit;

/// Of `GOMP_task`.
pub const ARGUMENTS: u8 = 10;

#[derive(Clone, Copy)]
struct Header {
    context: &'static Node,
    ticket: Option<Ticket>,
    body: usize,
    /// From here to the task's data.
    distance: usize,
    is_final: bool,
    /// `GOMP_cancellation_point` or 0. libgomp discards no cancelled task that has a copy function, so we do it instead.
    is_cancelled: usize,
}

/// A call of `GOMP_task` that is under way.
struct Creation {
    header: Header,
    /// The program's own copy function, or 0.
    copy: usize,
    bytes: usize,
    is_undeferred: bool,
    /// As [`dependences`] takes them, or 0.
    dependences: usize,
}

per_thread! {
    /// The address of the innermost [`Creation`] on this thread's stack.
    fn creation() -> Cell<usize>;
}

per_thread! {
    /// Whether the running task is `final`, so that its children are undeferred.
    fn in_final_task() -> Cell<bool>;
}

/// Makes the call, which must be `GOMP_task`, to its entry point `target` in `runtime`. The forecast has been paused.
#[cold]
pub unsafe fn create(call: &mut Call, visit: &mut Visit, (runtime, target): (&Runtime, usize), context: &'static Node) {
    const FINAL: usize = 1 << 1;
    const HAS_DEPENDENCES: usize = 1 << 3;
    const DETACHED: usize = 1 << 13;
    let [body, _, copy, bytes, alignment, is_deferrable] = call.arguments;
    // SAFETY: the flags follow the `if` clause, and say whether the dependences follow them.
    let (flags, dependences) = unsafe {
        let flags = call.argument(6);
        (flags, if flags & HAS_DEPENDENCES == 0 { 0 } else { call.argument(7) })
    };
    let alignment = alignment.max(align_of::<Header>());
    let distance = size_of::<Header>().next_multiple_of(alignment);
    let is_undeferred = is_deferrable as u8 == 0 || in_final_task().get();
    let is_final = flags & FINAL != 0 || in_final_task().get();
    let is_cancelled = if copy == 0 && flags & DETACHED == 0 { runtime.cancellation_point } else { 0 };
    let header = Header { context, ticket: None, body, distance, is_final, is_cancelled };
    let this = Creation { header, copy, bytes, is_undeferred, dependences };
    let [body, _, copy, bytes, aligned_to, _] = &mut call.arguments;
    (*body, *copy) = (run as *const () as usize, copy_with_header as *const () as usize);
    (*bytes, *aligned_to) = (distance + *bytes, alignment);

    // The runtime may run other tasks first, which create tasks in turn.
    let outer = creation().replace(ptr::from_ref(&this).expose_provenance());
    // SAFETY: an older compiler passes fewer arguments, and then the words past them are the caller's frame.
    unsafe { call.forward(target, ARGUMENTS.into()) };
    creation().set(outer);
    forecast::end_task_call(visit, (!is_undeferred).then_some(context));
}

/// Only for libgomp to call, inside [`create`] and on its thread, with room for the header and the data.
unsafe extern "C" fn copy_with_header(copy: usize, data: usize) {
    // SAFETY: the runtime has just called us.
    let visit = &mut unsafe { Visit::begin() };
    // SAFETY: `create` keeps it on the stack until the runtime returns, and any inner call has put it back.
    let this = unsafe { &*at::<Creation>(creation().get()) };
    let target = copy + this.header.distance;
    // SAFETY: the data is copied as the runtime would have copied it, to room of its size and alignment.
    unsafe {
        match core::mem::transmute::<usize, Option<unsafe extern "C" fn(usize, usize)>>(this.copy) {
            Some(copy) => copy(target, data),
            None if this.bytes > 0 => ptr::copy_nonoverlapping(at::<u8>(data), at_mut(target), this.bytes),
            None => {}
        }
    }
    let ticket = visit.with(|events| {
        events.discard_lap();
        events.consult_forecast(|step| {
            let ticket = step.create_task(this.header.context, this.is_undeferred)?;
            if this.dependences != 0 {
                // SAFETY: the program has passed them, and has yet to be returned to.
                step.depend(Some(ticket), &mut unsafe { dependences(this.dependences) });
            }
            Some(ticket)
        })
    });
    // SAFETY: the room begins with that of a header.
    unsafe { at_mut::<Header>(copy).write(Header { ticket: ticket.flatten(), ..this.header }) };
}

/// Only for libgomp to call, with what [`copy_with_header`] has filled in.
unsafe extern "C" fn run(copy: usize) {
    // SAFETY: the runtime has just called us, with a header.
    let (visit, header) = unsafe { (&mut Visit::begin(), at::<Header>(copy).read()) };
    let name = arch::stack_pointer();
    visit.with(|events| events.begin_task(name as usize, header.context, Boundary::called_at(name), header.ticket));
    let outer_is_final = in_final_task().replace(header.is_final);
    // SAFETY: the first is that function of the runtime which has called us, and the second the body that the program passed
    // with this data.
    unsafe {
        const TASKGROUP: i32 = 8;
        let is_cancelled =
            core::mem::transmute::<usize, Option<unsafe extern "C" fn(i32) -> bool>>(header.is_cancelled);
        if !is_cancelled.is_some_and(|ask| ask(TASKGROUP)) {
            core::mem::transmute::<usize, unsafe extern "C" fn(usize)>(header.body)(copy + header.distance);
        }
    }
    in_final_task().set(outer_is_final);
    visit.with(|events| events.end_task(name as usize, true, header.ticket));
}

/// `list` must be a `depend` argument of GCC's, and outlive the result.
///
/// Its counts come first: of all and of `out`, or else 0 and then of all, `out`, `mutexinoutset` and `in`. The addresses
/// follow in that order, and any that are left point at `omp_depend_t` objects.
pub unsafe fn dependences(list: usize) -> impl Iterator<Item = Dependence> {
    const OBJECT_IN: usize = 1;
    const OBJECT_INOUTSET: usize = 5;
    // SAFETY: only the words that the counts describe are read, and the two of an object.
    let word = |array: usize, position: usize| unsafe { at::<usize>(array).add(position).read() };
    let (first, all, written, plain) = match word(list, 0) {
        0 if word(list, 1) == 0 => (0, 0, 0, 0),
        0 => (5, word(list, 1), word(list, 2) + word(list, 3), word(list, 2) + word(list, 3) + word(list, 4)),
        all => (2, all, word(list, 1), all),
    };
    (0..all).map(move |position| {
        let entry = word(list, first + position);
        let (address, access) = match () {
            () if position < written => (entry, Access::Out),
            () if position < plain => (entry, Access::In),
            () if word(entry, 1) == OBJECT_IN => (word(entry, 0), Access::In),
            () if word(entry, 1) == OBJECT_INOUTSET => (word(entry, 0), Access::InOutSet),
            () => (word(entry, 0), Access::Out),
        };
        Dependence { address: address as u64, access }
    })
}
