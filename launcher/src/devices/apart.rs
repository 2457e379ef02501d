//! Calls a vendor's driver, in a process of its own: one that does not match its kernel module can crash or hang.

use std::ffi::CStr;
use std::fs::File;
use std::io::{self, Seek};
use std::thread::sleep;
use std::time::{Duration, Instant};

use libloading::Library;
use nix::sys::memfd::{MFdFlags, memfd_create};
use nix::sys::signal::{Signal, kill};
use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};
use nix::unistd::{ForkResult, dup2_stdout, fork};

use super::Answer;

/// A driver can take many seconds to wake up a machine's GPUs.
const PATIENCE: Duration = Duration::from_secs(60);

pub fn in_child(ask: fn() -> Answer) -> Answer {
    let failed = |error: nix::Error| format!("cannot start a process to ask: {}", error.desc());
    let mut answer = File::from(memfd_create(c"devices", MFdFlags::MFD_CLOEXEC).map_err(failed)?);
    // SAFETY: omprun has one thread.
    let ForkResult::Parent { child } = unsafe { fork() }.map_err(failed)? else {
        // What the driver prints must not end up in our JSON.
        let _ = dup2_stdout(io::stderr());
        let _ = serde_json::to_writer(&answer, &ask());
        // SAFETY: `_exit` has no preconditions. It skips the driver's exit handlers.
        unsafe { libc::_exit(0) }
    };
    let start = Instant::now();
    loop {
        match waitpid(child, Some(WaitPidFlag::WNOHANG)).map_err(failed)? {
            WaitStatus::StillAlive if start.elapsed() < PATIENCE => sleep(Duration::from_millis(2)),
            WaitStatus::StillAlive => {
                let _ = kill(child, Signal::SIGKILL);
                return Err(format!("the driver did not answer in {} s", PATIENCE.as_secs()));
            }
            WaitStatus::Signaled(_, signal, _) => return Err(format!("the driver crashed ({signal})")),
            _ => break,
        }
    }
    let read = answer.rewind().ok().and_then(|()| serde_json::from_reader(io::BufReader::new(answer)).ok());
    read.unwrap_or_else(|| Err("the driver ended the process".into()))
}

/// It is never closed: drivers start threads, and the process ends soon.
pub fn load(name: &str) -> Result<&'static Library, String> {
    // SAFETY: this runs the driver's constructors, in a process that exists only for that.
    let library = unsafe { Library::new(name) }.map_err(|error| error.to_string())?;
    Ok(Box::leak(Box::new(library)))
}

/// Calls a C function that returns 0 for success. Unsafe: the arguments' types must be the function's.
macro_rules! call {
    ($library:expr, $name:ident($($argument:expr => $kind:ty),*)) => {
        match $library.get::<unsafe extern "C" fn($($kind),*) -> u32>(stringify!($name).as_bytes()) {
            Ok(function) => match function($($argument),*) {
                0 => Ok(()),
                code => Err(format!("{} failed with error {code} ({code:#x})", stringify!($name))),
            },
            Err(error) => Err(error.to_string()),
        }
    };
}
pub(super) use call;

pub fn text_in(bytes: &[u8]) -> String {
    String::from_utf8_lossy(CStr::from_bytes_until_nul(bytes).map_or(bytes, CStr::to_bytes)).into_owned()
}
