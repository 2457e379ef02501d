//! Asks the kernel whether an event can be sampled here, and explains a refusal.

use std::os::fd::{FromRawFd, OwnedFd};

use nix::errno::Errno;
use omprun_format::event::Sampled;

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

/// Opening the machine's first perf event takes 10 to 20 ms, and the kernel then stays ready for a second. A process that
/// nobody waits for bears that, so that no thread of the program has to.
pub fn get_kernel_ready() {
    use nix::sys::resource::{Resource, getrlimit};
    use nix::sys::wait::{WaitPidFlag, waitpid};
    let mut adopts_orphans = 0;
    // SAFETY: both only ask, and the second writes one int.
    let is_confined = unsafe {
        libc::prctl(libc::PR_GET_SECCOMP) != 0
            || libc::prctl(libc::PR_GET_CHILD_SUBREAPER, &raw mut adopts_orphans) != 0
    };
    let has_few_processes = getrlimit(Resource::RLIMIT_NPROC).is_ok_and(|(limit, _)| limit < 4096);
    if is_confined || has_few_processes || adopts_orphans != 0 || std::process::id() == 1 {
        return;
    }
    let attributes = Sampled::parse("task-clock").ok().and_then(|clock| clock.perf_attributes());
    // SAFETY: these are forks that send no SIGCHLD, and the children make only system calls.
    let child = unsafe {
        let fork = || libc::syscall(libc::SYS_clone, 0, 0, 0, 0, 0);
        let child = fork();
        if child == 0 {
            libc::syscall(libc::SYS_close_range, 0, u32::MAX, 0);
            if let (0, Some(attributes)) = (fork(), &attributes) {
                libc::syscall(libc::SYS_perf_event_open, attributes, 0, -1, -1, 0);
            }
            libc::syscall(libc::SYS_exit_group, 0);
        }
        child
    };
    while child > 0 && waitpid(nix::unistd::Pid::from_raw(child as i32), Some(WaitPidFlag::__WALL)) == Err(Errno::EINTR)
    {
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
