//! Runs a command in a process group of its own, with a time limit.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};
use std::{env, io, mem, thread};

use tempfile::TempDir;

use crate::{omprun, scratch};

/// Far above any program's time on a loaded machine: only a hang gets there.
const TIME_LIMIT: Duration = Duration::from_secs(120);

/// A command that can run bare or under `omprun`: on two OpenMP threads, in an empty folder, without input.
#[derive(Clone, Debug)]
pub struct Job {
    command: Vec<OsString>,
    options: Vec<OsString>,
    wrapper: Vec<OsString>,
    variables: Vec<(OsString, OsString)>,
    time_limit: Duration,
}

#[derive(Clone, Debug)]
pub struct Outcome {
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
    pub page_faults: u64,
    /// Resident memory.
    pub peak_kb: u64,
    pub cpu: Duration,
    pub wall: Duration,
}

/// Dropping it kills the process group.
pub struct Running {
    description: String,
    started: Instant,
    time_limit: Duration,
    pid: libc::pid_t,
    streams: TempDir,
}

impl Job {
    pub fn new(program: impl AsRef<OsStr>) -> Self {
        let (command, options, wrapper, variables) = Default::default();
        let job = Self { command, options, wrapper, variables, time_limit: TIME_LIMIT };
        job.arg(program).env("OMP_NUM_THREADS", "2").env("OMPRUN_CACHE_MB", "0")
    }

    /// Turns the cache of binaries on, as users have it. Otherwise one test's binary could stand in for another's.
    pub fn with_cache(self, cache_home: impl AsRef<OsStr>) -> Self {
        self.env("OMPRUN_CACHE_MB", "").env("XDG_CACHE_HOME", cache_home)
    }

    /// Open MPI's launcher, on this host alone. The ranks' command follows as arguments.
    pub fn open_mpi(ranks: u32) -> Self {
        let local = "--oversubscribe --bind-to none --mca plm isolated --mca oob_tcp_if_include lo --mca if_include lo \
                     --mca pml ob1 --mca btl self,vader";
        let job = local.split(' ').fold(Self::new("mpirun.openmpi"), Self::arg).args(&["-n", &ranks.to_string()]);
        job.env("OMPI_ALLOW_RUN_AS_ROOT", "1").env("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1")
    }

    pub fn arg(mut self, argument: impl AsRef<OsStr>) -> Self {
        self.command.push(argument.as_ref().to_owned());
        self
    }

    pub fn args(self, arguments: &[&str]) -> Self {
        arguments.iter().fold(self, Self::arg)
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.variables.push((name.into(), value.as_ref().to_owned()));
        self
    }

    /// Options for `omprun`, which a bare run leaves out.
    pub fn options(mut self, options: &[&str]) -> Self {
        self.options.extend(options.iter().map(OsString::from));
        self
    }

    /// A command such as `prlimit` or `taskset` to put before everything, `omprun` included.
    pub fn under(mut self, wrapper: &[&str]) -> Self {
        self.wrapper.extend(wrapper.iter().map(OsString::from));
        self
    }

    /// On the CPU that the caller is on, so that `--threads` predicts every count above 1 on any machine.
    pub fn on_one_cpu(self) -> Self {
        // SAFETY: it takes no arguments.
        self.under(&["taskset", "-c", &unsafe { libc::sched_getcpu() }.to_string()])
    }

    /// For a benchmark's command that makes many runs.
    pub fn patient(self) -> Self {
        Self { time_limit: 10 * TIME_LIMIT, ..self }
    }

    pub fn bare(&self) -> Outcome {
        self.start(Vec::new()).wait()
    }

    pub fn start_measured(&self, folder: &Path) -> Running {
        let mut launcher = vec![omprun().into(), "--quiet".into(), "-o".into(), folder.into()];
        launcher.extend(self.options.iter().cloned().chain(["--".into()]));
        self.start(launcher)
    }

    fn start(&self, launcher: Vec<OsString>) -> Running {
        let words: Vec<_> = self.wrapper.iter().chain(&launcher).chain(&self.command).collect();
        let streams = scratch();
        let stream = |name| File::create(streams.path().join(name)).expect("a file for the output");
        let mut command = Command::new(words[0]);
        for (name, _) in env::vars_os() {
            if ["OMP_", "GOMP_", "KMP_", "LD_"].iter().any(|prefix| name.to_string_lossy().starts_with(prefix)) {
                command.env_remove(name);
            }
        }
        command.args(&words[1..]).envs(self.variables.iter().cloned()).current_dir(&streams).process_group(0);
        command.stdin(Stdio::null()).stdout(stream("stdout")).stderr(stream("stderr"));
        let description = format!("{:?} {words:?}", self.variables);
        let started = Instant::now();
        #[expect(clippy::zombie_processes, reason = "Running reaps it with wait4, to get its resource usage")]
        let child = command.spawn().unwrap_or_else(|error| panic!("{description}: {error}"));
        Running { description, started, time_limit: self.time_limit, pid: child.id() as libc::pid_t, streams }
    }
}

impl Running {
    pub fn signal(&self, signal: libc::c_int) {
        send(self.pid, signal);
    }

    /// Waits until the program has printed `text`.
    pub fn await_output(&self, text: &str) {
        let start = Instant::now();
        while !self.stream("stdout").contains(text) {
            assert!(start.elapsed() < TIME_LIMIT, "no {text:?} from {}\n{}", self.description, self.stream("stderr"));
            thread::sleep(Duration::from_millis(10));
        }
    }

    pub fn wait(self) -> Outcome {
        let (finished, deadline) = mpsc::channel::<()>();
        let (group, time_limit) = (-self.pid, self.time_limit);
        let watchdog = thread::spawn(move || {
            let hung = deadline.recv_timeout(time_limit) == Err(RecvTimeoutError::Timeout);
            if hung {
                send(group, libc::SIGKILL);
            }
            hung
        });
        let (status, usage) = reap(self.pid).expect("the child can be waited for");
        let wall = self.started.elapsed();
        drop(finished);
        let seconds = |time: libc::timeval| Duration::new(time.tv_sec as u64, time.tv_usec as u32 * 1000);
        let outcome = Outcome {
            status,
            stdout: self.stream("stdout"),
            stderr: self.stream("stderr"),
            page_faults: (usage.ru_minflt + usage.ru_majflt) as u64,
            peak_kb: usage.ru_maxrss as u64,
            wall,
            cpu: seconds(usage.ru_utime) + seconds(usage.ru_stime),
        };
        assert!(!watchdog.join().expect("the watchdog"), "hung: {}\n{outcome:#?}", self.description);
        outcome
    }

    fn stream(&self, name: &str) -> String {
        String::from_utf8_lossy(&fs::read(self.streams.path().join(name)).expect("the output")).into_owned()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        send(-self.pid, libc::SIGKILL);
        // libomp removes this file only at a normal exit.
        if let Ok(owner) = self.streams.path().metadata() {
            let _ = fs::remove_file(format!("/dev/shm/__KMP_REGISTERED_LIB_{}_{}", self.pid, owner.uid()));
        }
    }
}

impl Outcome {
    /// Compares what a user sees of two runs. Whether a core was dumped is the machine's business.
    #[track_caller]
    pub fn assert_same_as(&self, bare: &Self) {
        let seen = |run: &Self| (run.status.code(), run.status.signal(), run.stdout.clone(), run.stderr.clone());
        assert_eq!(seen(self), seen(bare), "(status, signal, stdout, stderr) under omprun, left, and bare, right");
    }
}

fn send(target: libc::pid_t, signal: libc::c_int) {
    // SAFETY: kill takes no pointers.
    unsafe { libc::kill(target, signal) };
}

fn reap(pid: libc::pid_t) -> io::Result<(ExitStatus, libc::rusage)> {
    let mut status = 0;
    // SAFETY: rusage is plain integers.
    let mut usage = unsafe { mem::zeroed() };
    // SAFETY: both pointers are to live locals of the right types.
    if unsafe { libc::wait4(pid, &mut status, 0, &mut usage) } == pid {
        Ok((ExitStatus::from_raw(status), usage))
    } else {
        Err(io::Error::last_os_error())
    }
}
