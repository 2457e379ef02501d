//! What the CPUs did during the run. Time that was neither idle nor the program's went to other jobs.

use core::sync::atomic::AtomicU64;

use omprun_format::record::{IdleCpus, Record};
use omprun_record::store::journal::{Journal, publish};
use omprun_sys::os::memory::zeroed;
use omprun_sys::os::{self, load};
use omprun_sys::words::{Tally, Words, live};

use super::restraints::Restraints;

/// The counters as they stood at the start.
pub struct CpuLoad {
    first_cpu: usize,
    idle_ms_at_start: &'static [AtomicU64],
    family_cpu_ns_at_start: u64,
    idle_ms: Words,
    restraints: Option<Restraints>,
}

impl CpuLoad {
    /// Covers the CPUs from the lowest to the highest that this process may use.
    pub fn start(journal: &Journal) -> Option<Self> {
        let mask = os::affinity(0);
        let allowed = |cpu: &usize| mask.get(cpu / 64).is_some_and(|word| word >> (cpu % 64) & 1 != 0);
        let (first_cpu, last_cpu) = ((0..mask.len() * 64).find(allowed)?, (0..mask.len() * 64).rfind(allowed)?);
        let cpus = last_cpu + 1 - first_cpu;
        let room = journal.take(1 + <IdleCpus>::WORDS + cpus, 1)?;
        let mut load = Self {
            restraints: None,
            first_cpu,
            idle_ms_at_start: zeroed(cpus)?,
            family_cpu_ns_at_start: load::family_cpu_ns(),
            idle_ms: publish(room, <IdleCpus>::KIND, [first_cpu as u64].into_iter())?.get(<IdleCpus>::WORDS..)?,
        };
        let (_, stolen_ms) = load.for_each_cpu(|at_start, _, now| at_start.set(now))?;
        load.restraints = Restraints::start(journal, stolen_ms);
        Some(load)
    }

    pub fn settle(&self, record: &live::Process) {
        record.family_cpu_ns.set(load::family_cpu_ns().saturating_sub(self.family_cpu_ns_at_start));
        let seen = self.for_each_cpu(|at_start, idle, now| idle.set(now.saturating_sub(at_start.get())));
        let (online, stolen_ms) = seen.unwrap_or_default();
        record.host_cpus.set(online);
        self.restraints.iter().for_each(|restraints| restraints.settle(stolen_ms));
    }

    /// Returns how many CPUs the host has, and the milliseconds that a hypervisor has taken from ours.
    fn for_each_cpu(&self, each: impl Fn(&AtomicU64, &AtomicU64, u64)) -> Option<(u64, u64)> {
        let (mut online, mut stolen_ms) = (0, 0u64);
        load::idle_times(|cpu, now, stolen| {
            online += 1;
            let position = cpu.wrapping_sub(self.first_cpu);
            if let Some((at_start, idle)) = self.idle_ms_at_start.get(position).zip(self.idle_ms.get(position)) {
                each(at_start, idle, now);
                stolen_ms = stolen_ms.saturating_add(stolen);
            }
        })?;
        Some((online, stolen_ms))
    }
}
