//! Sees a program's OpenMP runtime at work: before the program's own code runs, in a whole run, or in an earlier one.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::FileExt;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread::sleep;
use std::time::{Duration, Instant};

use nix::sys::signal::{SigHandler, Signal, kill, signal};
use nix::unistd::{Pid, getuid};
use omprun_format::read::{self, Profile};
use omprun_format::vocabulary::process_flag;

use crate::failure::{Failure, Result};

const POLL: Duration = Duration::from_millis(20);
/// For a launcher to take its ranks down.
const GRACE: Duration = Duration::from_secs(1);

static INTERRUPTED: AtomicBool = AtomicBool::new(false);

pub struct Trial {
    /// `None` if the program was not seen to end.
    pub status: Option<ExitStatus>,
    pub profiles: Vec<Profile>,
    pub last_error_line: Option<String>,
}

#[derive(Clone, Copy)]
pub enum Extent {
    /// Only the libraries start, and may take so long.
    BeforeMain(Duration),
    ToTheEnd,
}

impl Trial {
    /// `arguments` are those for an `omprun` that measures the program, so the trial starts just as a real run does.
    pub fn run(arguments: &[OsString], extent: Extent) -> Result<Self> {
        let failed = |error: io::Error| {
            let message = format!("cannot set up the trial run: {error}");
            Failure::new("no-trial", message, "check that TMPDIR names a writable folder")
        };
        let folder = tempfile::tempdir().map_err(failed)?;
        let errors = tempfile::tempfile_in(&folder).map_err(failed)?;

        catch_interrupts();
        let mut command = Command::new(std::env::current_exe().map_err(failed)?);
        command.arg("--quiet").arg("--output").arg(folder.path());
        let deadline = match extent {
            Extent::BeforeMain(timeout) => {
                command.arg("--probe").stdin(Stdio::null()).stdout(Stdio::null());
                command.stderr(errors.try_clone().map_err(failed)?);
                Some(Instant::now() + timeout)
            }
            // It is a real run, so its output is not thrown away. Standard output is for the report.
            Extent::ToTheEnd => {
                command.stdout(io::stderr());
                None
            }
        };
        let mut child = command.args(arguments).spawn().map_err(failed)?;
        let status = watch(&mut child, deadline);
        let profiles = read_all(folder.path());
        profiles.iter().for_each(remove_registration);
        Ok(Self { status: status?, profiles, last_error_line: last_line(&errors) })
    }

    pub fn read(folder: &Path) -> Result<Self> {
        let profiles = read_all(folder);
        if profiles.is_empty() {
            let message = format!("{} holds no measurement that can be read", folder.display());
            return Err(Failure::new("no-measurement", message, "name the folder that omprun wrote"));
        }
        let status = profiles.iter().filter(|it| it.has(process_flag::LAUNCHED)).filter_map(Profile::exit_status).max();
        let status = status.map(|status| ExitStatus::from_raw(i32::from(status) << 8));
        Ok(Self { status, profiles, last_error_line: None })
    }

    pub fn has_failed(&self) -> bool {
        self.status.is_some_and(|status| !status.success())
    }

    pub fn saw_openmp(&self) -> bool {
        self.profiles.iter().any(omprun_checkup::uses_openmp)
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

/// Ends the child only at the deadline, or if the doctor itself is told to end.
fn watch(child: &mut Child, deadline: Option<Instant>) -> Result<Option<ExitStatus>> {
    let mut status = None;
    while status.is_none() && !INTERRUPTED.load(Relaxed) && deadline.is_none_or(|it| Instant::now() < it) {
        sleep(POLL);
        status = child.try_wait().ok().flatten();
    }
    if status.is_none() {
        end(child);
    }
    match INTERRUPTED.load(Relaxed) {
        true => Err(Failure::new("interrupted", "interrupted", "the program has been ended too")),
        false => Ok(status),
    }
}

fn read_all(folder: &Path) -> Vec<Profile> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut profiles: Vec<_> = entries.filter_map(|entry| read::from_file(&entry.path()).ok()).collect();
    profiles.sort_by_key(|profile| (profile.process.start_unix_ns, profile.process.pid));
    profiles.dedup_by_key(|profile| (profile.process.start_unix_ns, profile.process.pid));
    profiles
}

/// libomp removes this file at exit, which a program that we stopped has not reached.
fn remove_registration(profile: &Profile) {
    let _ = fs::remove_file(format!("/dev/shm/__KMP_REGISTERED_LIB_{}_{}", profile.process.pid, getuid()));
}

fn last_line(errors: &File) -> Option<String> {
    let mut tail = [0; 400];
    let start = errors.metadata().ok()?.len().saturating_sub(tail.len() as u64);
    let length = errors.read_at(&mut tail, start).ok()?;
    omprun_io::decode(&tail[..length]).trim().lines().last().map(str::to_owned)
}

/// So that neither the program nor its folder is left behind.
fn catch_interrupts() {
    extern "C" fn note(_: libc::c_int) {
        INTERRUPTED.store(true, Relaxed);
    }
    for number in [Signal::SIGINT, Signal::SIGTERM, Signal::SIGHUP, Signal::SIGQUIT] {
        // SAFETY: the handler only sets an atomic.
        let _ = unsafe { signal(number, SigHandler::Handler(note)) };
    }
}

fn end(child: &mut Child) {
    let deadline = Instant::now() + GRACE;
    let _ = kill(Pid::from_raw(child.id() as i32), Signal::SIGTERM);
    while matches!(child.try_wait(), Ok(None)) && Instant::now() < deadline {
        sleep(POLL);
    }
    let _ = child.kill().and_then(|()| child.wait());
}
