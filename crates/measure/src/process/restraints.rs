//! What keeps threads off their CPUs, other than the program and other jobs: a CPU quota, and a hypervisor.

use omprun_record::store::journal::Journal;
use omprun_sys::os::quota::Quota;
use omprun_sys::words::{Tally, live};

/// With the counters as they stood at the start.
pub struct Restraints {
    record: &'static live::Restraints,
    quota: Option<(Quota, u64)>,
    stolen_ms: u64,
}

impl Restraints {
    pub fn start(journal: &Journal, stolen_ms: u64) -> Option<Self> {
        let quota = Quota::of_this_process();
        let record = journal.add(&quota.as_ref().map_or([0; 2], |quota| [quota.allowed_us, quota.period_us]))?;
        let quota = quota.and_then(|quota| quota.throttled_ns().map(|throttled_ns| (quota, throttled_ns)));
        Some(Self { record, quota, stolen_ms })
    }

    pub fn settle(&self, stolen_ms: u64) {
        self.record.stolen_ns.set(stolen_ms.saturating_sub(self.stolen_ms).saturating_mul(1_000_000));
        if let Some((quota, at_start)) = &self.quota {
            self.record.throttled_ns.set(quota.throttled_ns().unwrap_or(0).saturating_sub(*at_start));
        }
    }
}
