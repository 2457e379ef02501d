//! `target` regions that libgomp runs on the host.
//!
//! The runtime finds a device's code by the address of the host's, so a call that a device may take is left as it is.

use omprun_record::Hint;
use omprun_sys::containers::Trie;

use super::binding::Runtime;
use super::gomp_task;
use crate::arch::{Call, Next};
use crate::loader::{find_loaded, unload};
use crate::thread::Visit;

const ARGUMENTS: usize = 9;

/// The call must be `GOMP_target_ext`, and `target` its entry point in `runtime`.
pub unsafe fn run(call: &mut Call, visit: &mut Visit, runtime: &Runtime, target: usize) -> Next {
    const NOWAIT: usize = 1;
    let [device, body, ..] = call.arguments;
    // SAFETY: the caller vouches for the call, whose flags and dependences are these arguments.
    let (pass_on, flags, dependences) = unsafe { (Next::jump(target), call.argument(6), call.argument(7)) };
    // SAFETY: the program is calling this runtime.
    if has_device_code(body as u64) && unsafe { is_device(runtime, device as i32) } {
        return pass_on;
    }
    let (caller, hint, name) = (call.caller().into(), Hint { body: body as u64, origin: 0 }, call.cfa() as usize);
    let (is_deferred, waits) = (flags & NOWAIT != 0, dependences != 0);
    visit.with(|events| {
        let context = events.create_host_target(caller, hint);
        if !is_deferred && !waits {
            return events.begin_host_target(name, context);
        }
        call.arguments[1] = gomp_task::body_in_context(events.store(), context.node, body);
        if !is_deferred {
            events.begin_task_wait(caller);
        }
    });
    if is_deferred {
        return pass_on;
    }
    // SAFETY: the caller vouches for the target, and a thunk stands for the body.
    unsafe { call.forward(target, ARGUMENTS) };
    visit.with(|events| if waits { events.end_task_wait(false) } else { events.end_task(name, true, None) });
    Next::RETURN
}

/// Whether the module with this body gives the runtime code for a device.
fn has_device_code(body: u64) -> bool {
    static KNOWN: Trie<bool> = Trie::new();
    let look = || {
        find_loaded(|module| {
            let registers = || module.dynamic.openmp_imports().any(|it| it.name.starts_with(b"GOMP_offload_register"));
            module.contains(body).then(registers)
        })
        .or(Some(true))
    };
    let known = unload::generation().and_then(|generation| KNOWN.get_or_add([body, generation], look).copied());
    known.or_else(look).unwrap_or(true)
}

/// The runtime must be loaded.
unsafe fn is_device(runtime: &Runtime, number: i32) -> bool {
    const DEFAULT_DEVICE: i32 = -1;
    // SAFETY: the caller says that it is loaded.
    unsafe {
        let number = if number == DEFAULT_DEVICE { Ok(runtime.default_device()) } else { usize::try_from(number) };
        number.is_ok_and(|number| number < runtime.device_count())
    }
}
