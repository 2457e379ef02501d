//! Runs the program under the library just long enough to see its OpenMP runtime at work.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, IsTerminal};
use std::os::unix::fs::FileExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread::sleep;
use std::time::{Duration, Instant};

use nix::sys::signal::{SigHandler, Signal, killpg, signal};
use nix::unistd::{Pid, getuid};
use omprun_format::read::{self, Profile};
use omprun_format::vocabulary::{NodeKind, module_flag, process_flag};

use crate::failure::{Failure, Result};

const POLL: Duration = Duration::from_millis(20);
/// For a runtime to start its tool once it has been entered, and for a launcher to take its ranks down.
const GRACE: Duration = Duration::from_secs(1);

static INTERRUPTED: AtomicBool = AtomicBool::new(false);

pub struct Trial {
    pub end: End,
    pub profiles: Vec<Profile>,
    pub last_error_line: Option<String>,
}

#[derive(Clone, Copy)]
pub enum End {
    OpenMpSeen,
    Exited(ExitStatus),
    TimedOut,
}

impl End {
    pub fn code(self) -> &'static str {
        match self {
            Self::OpenMpSeen => "openmp-seen",
            Self::Exited(_) => "exited",
            Self::TimedOut => "timed-out",
        }
    }
}

impl Trial {
    /// `arguments` are those for an `omprun` that measures the program, so the trial starts just as a real run does.
    pub fn run(arguments: &[OsString], timeout: Duration) -> Result<Self> {
        let failed = |error: io::Error| {
            let message = format!("cannot set up the trial run: {error}");
            Failure::new("no-trial", message, "check that TMPDIR names a writable folder")
        };
        let folder = tempfile::tempdir().map_err(failed)?;
        let errors = tempfile::tempfile_in(&folder).map_err(failed)?;

        catch_interrupts();
        let mut command = Command::new(std::env::current_exe().map_err(failed)?);
        command.arg("--quiet").arg("--output").arg(folder.path()).args(arguments).process_group(0);
        command.stdout(Stdio::null()).stderr(errors.try_clone().map_err(failed)?);
        // Outside the terminal's process group, reading from it would stop the program.
        command.stdin(if io::stdin().is_terminal() { Stdio::null() } else { Stdio::inherit() });
        let mut running = Running(command.spawn().map_err(failed)?);

        let (end, profiles) = watch(&mut running.0, folder.path(), timeout)?;
        drop(running);
        profiles.iter().for_each(remove_registration);
        Ok(Self { end, profiles, last_error_line: last_line(&errors) })
    }

    /// The processes that have an OpenMP runtime, or else the latest one. The others are wrappers and their helpers.
    pub fn profiles_of_interest(&self) -> Vec<&Profile> {
        let has_runtime = |profile: &&Profile| {
            omprun_checkup::uses_openmp(profile) || profile.modules.iter().any(omprun_checkup::is_host_runtime)
        };
        let with_runtime: Vec<_> = self.profiles.iter().filter(has_runtime).collect();
        if with_runtime.is_empty() { self.profiles.last().into_iter().collect() } else { with_runtime }
    }
}

fn watch(child: &mut Child, folder: &Path, timeout: Duration) -> Result<(End, Vec<Profile>)> {
    let mut deadline = Instant::now() + timeout;
    while !INTERRUPTED.load(Relaxed) {
        let status = child.try_wait().ok().flatten();
        let profiles = read_all(folder);
        if profiles.iter().any(has_shown_all) {
            return Ok((End::OpenMpSeen, profiles));
        }
        let seen = profiles.iter().any(omprun_checkup::uses_openmp);
        if seen && !profiles.iter().any(may_offload) {
            deadline = deadline.min(Instant::now() + GRACE);
        }
        if status.is_some() || Instant::now() >= deadline {
            return Ok((if seen { End::OpenMpSeen } else { status.map_or(End::TimedOut, End::Exited) }, profiles));
        }
        sleep(POLL);
    }
    Err(Failure::new("interrupted", "interrupted", "the program has been ended too"))
}

fn may_offload(profile: &Profile) -> bool {
    profile.modules.iter().any(|module| module.flags & module_flag::OFFLOAD != 0)
}

/// An offload runtime starts its devices only when they are first used.
fn has_shown_all(profile: &Profile) -> bool {
    let awaited = if may_offload(profile) { NodeKind::DeviceOperation } else { NodeKind::Parallel };
    profile.has(process_flag::HOST_FALLBACK) || profile.nodes.iter().any(|node| node.kind == awaited)
}

/// A file that is just being made, or replaced by its packed form, is read at the next poll.
fn read_all(folder: &Path) -> Vec<Profile> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut profiles: Vec<_> = entries.filter_map(|entry| read::from_file(&entry.path()).ok()).collect();
    profiles.sort_by_key(|profile| (profile.process.start_unix_ns, profile.process.pid));
    profiles.dedup_by_key(|profile| (profile.process.start_unix_ns, profile.process.pid));
    profiles
}

/// libomp removes this file at exit, which a program that we ended has not reached.
fn remove_registration(profile: &Profile) {
    let _ = fs::remove_file(format!("/dev/shm/__KMP_REGISTERED_LIB_{}_{}", profile.process.pid, getuid()));
}

fn last_line(errors: &File) -> Option<String> {
    let mut tail = [0; 400];
    let start = errors.metadata().ok()?.len().saturating_sub(tail.len() as u64);
    let length = errors.read_at(&mut tail, start).ok()?;
    String::from_utf8_lossy(&tail[..length]).trim().lines().last().map(str::to_owned)
}

/// The program has a process group of its own, so a signal that ends us would not reach it.
fn catch_interrupts() {
    extern "C" fn note(_: libc::c_int) {
        INTERRUPTED.store(true, Relaxed);
    }
    for number in [Signal::SIGINT, Signal::SIGTERM, Signal::SIGHUP, Signal::SIGQUIT] {
        // SAFETY: the handler only sets an atomic.
        let _ = unsafe { signal(number, SigHandler::Handler(note)) };
    }
}

/// Dropping it ends the program's whole process group.
struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        let group = Pid::from_raw(self.0.id() as i32);
        let deadline = Instant::now() + GRACE;
        let _ = killpg(group, Signal::SIGTERM);
        while matches!(self.0.try_wait(), Ok(None)) && Instant::now() < deadline {
            sleep(POLL);
        }
        let _ = killpg(group, Signal::SIGKILL);
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}
