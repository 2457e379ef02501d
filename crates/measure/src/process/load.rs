//! What the CPUs did during the run. Time that was neither idle nor the program's went to other jobs.

use core::cell::Cell;
use core::sync::atomic::AtomicU64;

use omprun_format::record::{IdleCpus, Record};
use omprun_record::store::journal::{Journal, publish};
use omprun_sys::os::memory::zeroed;
use omprun_sys::os::{self, load};
use omprun_sys::words::{Tally, Words, live};

/// The counters as they stood at the start.
pub struct CpuLoad {
    first_cpu: usize,
    idle_ms_at_start: &'static [AtomicU64],
    family_cpu_ns_at_start: u64,
    idle_ms: Words,
}

impl CpuLoad {
    /// Covers the CPUs from the lowest to the highest that this process may use.
    pub fn start(journal: &Journal) -> Option<Self> {
        let mask = os::affinity(0);
        let allowed = |cpu: &usize| mask.get(cpu / 64).is_some_and(|word| word >> (cpu % 64) & 1 != 0);
        let (first_cpu, last_cpu) = ((0..mask.len() * 64).find(allowed)?, (0..mask.len() * 64).rfind(allowed)?);
        let cpus = last_cpu + 1 - first_cpu;
        let room = journal.take(1 + <IdleCpus>::WORDS + cpus, 1)?;
        let load = Self {
            first_cpu,
            idle_ms_at_start: zeroed(cpus)?,
            family_cpu_ns_at_start: load::family_cpu_ns(),
            idle_ms: publish(room, <IdleCpus>::KIND, [first_cpu as u64].into_iter())?.get(<IdleCpus>::WORDS..)?,
        };
        load.for_each_cpu(|at_start, _, now| at_start.set(now))?;
        Some(load)
    }

    pub fn settle(&self, record: &live::Process) {
        record.family_cpu_ns.set(load::family_cpu_ns().saturating_sub(self.family_cpu_ns_at_start));
        let online = self.for_each_cpu(|at_start, idle, now| idle.set(now.saturating_sub(at_start.get())));
        record.host_cpus.set(online.unwrap_or(0));
    }

    /// Returns how many CPUs the host has.
    fn for_each_cpu(&self, each: impl Fn(&AtomicU64, &AtomicU64, u64)) -> Option<u64> {
        let online = Cell::new(0);
        load::idle_times(|cpu, now| {
            online.set(online.get() + 1);
            let position = cpu.wrapping_sub(self.first_cpu);
            if let Some((at_start, idle)) = self.idle_ms_at_start.get(position).zip(self.idle_ms.get(position)) {
                each(at_start, idle, now);
            }
        })?;
        Some(online.get())
    }
}
