//! How much the machine's CPUs have been used, and by whom.

use super::file::Descriptor;
use super::{auxiliary, resource_usage};

/// The CPU time of this process, and of the descendants that have been waited for.
pub fn family_cpu_ns() -> u64 {
    let used = |who: i32| {
        // An rusage begins with the user and the system time, each as seconds and microseconds.
        let usage = resource_usage(who);
        (usage[0] + usage[2]) * 1_000_000_000 + (usage[1] + usage[3]) * 1000
    };
    used(libc::RUSAGE_SELF) + used(libc::RUSAGE_CHILDREN)
}

/// Tells `each` every CPU's number, and the milliseconds for which it has run nothing since the machine started.
pub fn idle_times(mut each: impl FnMut(usize, u64)) -> Option<()> {
    let file = Descriptor::open(c"/proc/stat", libc::O_RDONLY).ok()?;
    let ticks_per_second = auxiliary(libc::AT_CLKTCK).max(1);
    file.for_each_line(|line| {
        if let Some((cpu, ticks)) = idle_ticks(line) {
            each(cpu, ticks.saturating_mul(1000) / ticks_per_second);
        }
        line.starts_with(b"cpu")
    })
}

/// Of a line `cpuN USER NICE SYSTEM IDLE IOWAIT ...`. A CPU that waits for I/O is free too.
fn idle_ticks(line: &[u8]) -> Option<(usize, u64)> {
    let mut fields = core::str::from_utf8(line).ok()?.strip_prefix("cpu")?.split(' ').map(|it| it.parse::<u64>().ok());
    Some((fields.next()?? as usize, fields.nth(3)??.saturating_add(fields.next()??)))
}
