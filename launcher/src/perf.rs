//! Asks the kernel whether an event can be sampled here, and explains a refusal.

use std::ffi::{c_int, c_void};
use std::os::fd::{FromRawFd, OwnedFd};

use nix::errno::Errno;
use omprun_format::event::{PerfAttributes, Sampled};
use omprun_format::locked_memory::most_perf_clocks;
use omprun_sys::{arch, os, syscall};

const WITHOUT_PERF: &str = "or use cputime, which needs no perf events";

pub struct Refusal {
    pub reason: String,
    pub cure: String,
}

pub fn paranoid_level() -> Option<i64> {
    setting("perf_event_paranoid")
}

fn setting(name: &str) -> Option<i64> {
    omprun_io::read_text(format!("/proc/sys/kernel/{name}")).ok()?.trim().parse().ok()
}

/// Opens the event on this thread as the library will, and closes it again.
pub fn probe(sampled: &Sampled) -> Result<(), Refusal> {
    const CLOSE_ON_EXEC: libc::c_ulong = 8;
    let Some(attributes) = sampled.perf_attributes() else { return Ok(()) };
    // SAFETY: the attributes state their own size and outlive the call.
    let result = unsafe { libc::syscall(libc::SYS_perf_event_open, &attributes, 0, -1, -1, CLOSE_ON_EXEC) };
    match Errno::result(result) {
        Ok(descriptor) => {
            // SAFETY: the descriptor is new, and nobody else owns it.
            drop(unsafe { OwnedFd::from_raw_fd(descriptor as i32) });
            Ok(())
        }
        Err(error) => Err(explain(sampled, error, paranoid_level(), setting("perf_event_max_sample_rate"))),
    }
}

/// The filter may end a process that asks for a perf event, so the library opens none of its own accord.
pub fn is_under_seccomp() -> bool {
    // SAFETY: only asks.
    unsafe { libc::prctl(libc::PR_GET_SECCOMP) != 0 }
}

/// How many threads can have a perf clock beside their timer, if a team with a thread on each CPU is larger.
pub fn too_few_clocks() -> Option<u64> {
    let most = most_perf_clocks(os::limit(libc::RLIMIT_MEMLOCK), arch::page_bytes());
    (most < std::thread::available_parallelism().ok()?.get() as u64).then_some(most)
}

pub fn clock() -> Sampled {
    Sampled::parse("task-clock").expect("a known event")
}

/// For a program that needs a perf clock from its start. The wait would otherwise count as its own.
pub fn get_kernel_ready_now() {
    if !is_under_seccomp() {
        let _ = probe(&clock());
    }
}

/// Opening the machine's first perf event takes 10 to 20 ms, and the kernel then stays ready for a second. A process that
/// nobody waits for bears that, so that no thread of the program has to.
pub fn get_kernel_ready() {
    use nix::sys::resource::{Resource, getrlimit};
    use nix::sys::wait::{WaitPidFlag, waitpid};
    let mut adopts_orphans = 0;
    // SAFETY: only asks, and writes one int.
    let is_confined =
        is_under_seccomp() || unsafe { libc::prctl(libc::PR_GET_CHILD_SUBREAPER, &raw mut adopts_orphans) } != 0;
    let has_few_processes = getrlimit(Resource::RLIMIT_NPROC).is_ok_and(|(limit, _)| limit < 4096);
    if is_confined || has_few_processes || adopts_orphans != 0 || std::process::id() == 1 {
        return;
    }
    let Some(attributes) = clock().perf_attributes() else { return };
    let errand = Box::leak(Box::new(Errand { stacks: [[0; ERRAND_STACK_WORDS]; 2], attributes }));
    // SAFETY: the errand is never freed or touched again, and this thread stands still until the first child has ended.
    let child = unsafe { Errand::start(errand, 0, libc::CLONE_VFORK, Errand::detach) };
    while child > 0 && waitpid(nix::unistd::Pid::from_raw(child), Some(WaitPidFlag::__WALL)) == Err(Errno::EINTR) {}
}

const ERRAND_STACK_WORDS: usize = 1024;

/// What two processes need, a child and its orphan. They share our memory, since two copies of it would take a millisecond.
struct Errand {
    stacks: [[u128; ERRAND_STACK_WORDS]; 2],
    attributes: PerfAttributes,
}

impl Errand {
    /// Makes a process that sends no SIGCHLD. The errand must outlive it, and that stack be unused.
    unsafe fn start(this: *mut Self, stack: usize, flags: c_int, work: extern "C" fn(*mut c_void) -> c_int) -> c_int {
        // SAFETY: the caller vouches for the errand, and the address is the end of that stack.
        unsafe {
            libc::clone(work, (&raw mut (*this).stacks[stack]).add(1).cast(), libc::CLONE_VM | flags, this.cast())
        }
    }

    extern "C" fn detach(this: *mut c_void) -> c_int {
        // SAFETY: the descriptors are this process's own copies, and the second stack is the orphan's alone.
        unsafe {
            // Linux has the call since 5.9. An orphan that kept them would hold the program's pipes and locks open.
            if syscall!(SYS_close_range, 0, u32::MAX, 0).is_ok() {
                Self::start(this.cast(), 1, 0, Self::open_event);
            }
        }
        0
    }

    /// Runs beside omprun with its thread-local storage, so it must not call the C library, which would set `errno`.
    extern "C" fn open_event(this: *mut c_void) -> c_int {
        // SAFETY: nobody writes the attributes, and the kernel only reads them.
        let _ = unsafe {
            syscall!(SYS_perf_event_open, &raw const (*this.cast::<Self>()).attributes, 0, -1isize, -1isize, 0)
        };
        0
    }
}

fn explain(sampled: &Sampled, error: Errno, paranoid: Option<i64>, max_hertz: Option<i64>) -> Refusal {
    use omprun_format::event::Rate::Hertz;
    let (reason, cure) = match (error, paranoid, sampled.rate, max_hertz) {
        (Errno::EACCES | Errno::EPERM, Some(level @ 3..), ..) => (
            format!("kernel.perf_event_paranoid is {level}, which forbids perf events"),
            format!("have an administrator run 'sysctl kernel.perf_event_paranoid=2', {WITHOUT_PERF}"),
        ),
        (Errno::ENOSYS, None, ..) => {
            ("this kernel has no perf events".into(), "use cputime or realtime, which need none".into())
        }
        (Errno::EACCES | Errno::EPERM | Errno::ENOSYS, ..) => (
            "a seccomp filter or a security module blocks perf_event_open, as is usual in containers".into(),
            format!("start the container with '--cap-add PERFMON', {WITHOUT_PERF}"),
        ),
        (Errno::EINVAL, _, Hertz(hertz), Some(most)) if hertz as i64 > most => (
            format!("kernel.perf_event_max_sample_rate is {most}"),
            format!("ask for {}@f{most} or less", sampled.event.name),
        ),
        (Errno::ENOENT | Errno::ENODEV | Errno::EOPNOTSUPP | Errno::EINVAL, ..)
            if sampled.event.needs_hardware_counter() =>
        {
            (
                "this machine has no hardware counter for it; most virtual machines have none".into(),
                "choose an event that 'omprun --list-events' shows as available".into(),
            )
        }
        _ => (format!("perf_event_open failed: {}", error.desc()), format!("remove that cause, {WITHOUT_PERF}")),
    };
    Refusal { reason, cure }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_refusal_names_its_own_cause() {
        for (event, error, paranoid, expected) in [
            ("task-clock", Errno::EACCES, Some(3), "perf_event_paranoid is 3"),
            ("task-clock", Errno::EPERM, Some(2), "seccomp"),
            ("task-clock", Errno::ENOSYS, Some(2), "seccomp"),
            ("task-clock", Errno::ENOSYS, None, "no perf events"),
            ("cycles", Errno::ENOENT, Some(2), "no hardware counter"),
            ("cycles@f9000", Errno::EINVAL, Some(2), "max_sample_rate is 1000"),
            ("page-faults", Errno::EMFILE, Some(2), "Too many open files"),
        ] {
            let Refusal { reason, .. } = explain(&Sampled::parse(event).unwrap(), error, paranoid, Some(1000));
            assert!(reason.contains(expected), "{event}, {error}: {reason}");
        }
    }
}
