//! OMPT's device events. The plain forms, for a runtime without the EMI ones, do not say when an operation ends.

use core::ffi::CStr;

use omprun_format::vocabulary::{Operation, TargetKind, Topic, process_flag};
use omprun_record::Request;

use super::ompt_callbacks::{BEGIN, END, callbacks, caller};
use crate::arch::{Call, Next, intercepted};
use crate::process;
use crate::thread::Visit;

const BEGIN_AND_END: usize = 3;

fn construct(call: &Call, visit: &mut Visit, [kind, endpoint, device]: [usize; 3], code_pointer: usize) {
    // The `nowait` forms are 8 higher.
    let Some(kind) = TargetKind::from_word(kind as u64 % 8) else { return };
    visit.with(|events| {
        if endpoint as u32 != END {
            events.begin_target(caller(call, code_pointer), kind, device as u32);
        }
        if endpoint as u32 != BEGIN {
            events.end_target();
        }
    });
}

fn operation(call: &Call, visit: &mut Visit, endpoint: usize, request: impl FnOnce(u32) -> Request) {
    visit.with(|events| {
        if endpoint as u32 != END {
            events.begin_operation(call.caller().into(), request(events.target_device()));
        }
        if endpoint as u32 != BEGIN {
            events.end_operation();
        }
    });
}

/// The operation's type must be the argument at `first`, with the source, the destination and the size after it.
unsafe fn data_operation(call: &Call, visit: &mut Visit, endpoint: usize, first: usize) {
    // SAFETY: the caller says that these arguments are there.
    let argument = |position| unsafe { call.argument(first + position) } as u64;
    let [kind, source, source_device, destination, destination_device, bytes] = core::array::from_fn(argument);
    // The asynchronous forms are 16 higher.
    let (kind, device, host_address) = match kind as u32 % 16 {
        1 => (Operation::Allocate, destination_device, source),
        2 => (Operation::CopyIn, destination_device, source),
        3 => (Operation::CopyOut, source_device, destination),
        4 => (Operation::Free, source_device, 0),
        _ => return,
    };
    operation(call, visit, endpoint, |_| Request {
        operation: kind,
        device: device as u32,
        host_address,
        bytes,
        teams: 0,
    });
}

fn submission(call: &Call, visit: &mut Visit, endpoint: usize, teams: usize) {
    // A runtime says "as many as you like" with a negative number.
    let teams = u64::try_from(teams as i32).unwrap_or(0);
    operation(call, visit, endpoint, |device| Request {
        operation: Operation::Kernel,
        device,
        host_address: 0,
        bytes: 0,
        teams,
    });
}

callbacks! {
    fn target_emi(call, visit, [kind, endpoint, device, ..]) {
        construct(call, visit, [kind, endpoint, device], call.argument(6));
    }

    fn target(call, visit, [kind, endpoint, device, _, _, code_pointer]) {
        construct(call, visit, [kind, endpoint, device], code_pointer);
    }

    fn data_op_emi(call, visit, [endpoint, ..]) {
        data_operation(call, visit, endpoint, 4);
    }

    fn data_op(call, visit, _) {
        data_operation(call, visit, BEGIN_AND_END, 2);
    }

    fn submit_emi(call, visit, [endpoint, _, _, teams, ..]) {
        submission(call, visit, endpoint, teams);
    }

    fn submit(call, visit, [_, _, teams, ..]) {
        submission(call, visit, BEGIN_AND_END, teams);
    }

    fn device_initialize(call, _, [device, kind, ..]) {
        if let Some(process) = process::get() {
            process.store.flag(process_flag::OFFLOAD_REPORTED);
            let kind = (kind != 0).then(|| CStr::from_ptr(core::ptr::with_exposed_provenance(kind)).to_bytes());
            process.store.journal.add_text(Topic::DeviceType, (device as u32).into(), &[kind.unwrap_or_default()]);
        }
    }

    fn device_load(call, _, _) {
        process::get().inspect(|process| process.store.flag(process_flag::IMAGE_LOADED));
    }

    // The last moment at which the vendor's library is sure to have the device's activity.
    fn device_finalize(call, _, _) {
        crate::gpu::flush();
    }
}
