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

/// Tells `each` every CPU's number, the milliseconds for which it has run nothing since the machine started, and those
/// that a hypervisor has taken from it.
pub fn idle_times(mut each: impl FnMut(usize, u64, u64)) -> Option<()> {
    let file = Descriptor::open(c"/proc/stat", libc::O_RDONLY).ok()?;
    let ticks_per_second = auxiliary(libc::AT_CLKTCK).max(1);
    let milliseconds = |ticks: u64| ticks.saturating_mul(1000) / ticks_per_second;
    file.for_each_line(|line| {
        if let Some((cpu, idle, stolen)) = idle_ticks(line) {
            each(cpu, milliseconds(idle), milliseconds(stolen));
        }
        line.starts_with(b"cpu")
    })
}

/// Of a line `cpuN USER NICE SYSTEM IDLE IOWAIT IRQ SOFTIRQ STEAL ...`. A CPU that waits for I/O is free too.
fn idle_ticks(line: &[u8]) -> Option<(usize, u64, u64)> {
    let mut fields = core::str::from_utf8(line).ok()?.strip_prefix("cpu")?.split(' ').map(|it| it.parse::<u64>().ok());
    let (cpu, idle) = (fields.next()?? as usize, fields.nth(3)??.saturating_add(fields.next()??));
    Some((cpu, idle, fields.nth(2).flatten().unwrap_or(0)))
}
