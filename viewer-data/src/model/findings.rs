//! What the overview needs of a finding beside its entry in the summary.

use omprun_diagnose::{Finding, FindingKind};
use serde::Serialize;

use super::contexts::Table;

#[derive(Serialize)]
pub struct FindingHeading {
    pub title: &'static str,
    /// The context that it points at.
    pub context: Option<usize>,
}

impl FindingHeading {
    pub(super) fn of(table: &mut Table, finding: &Finding) -> Self {
        Self { title: title(finding.kind), context: table.find(&finding.context, finding.line) }
    }
}

fn title(kind: FindingKind) -> &'static str {
    match kind {
        FindingKind::Serial => "Serial code",
        FindingKind::Imbalance => "Load imbalance",
        FindingKind::Contention => "Lock contention",
        FindingKind::SpinWait => "Spinning",
        FindingKind::AtomicContention => "Contended atomic",
        FindingKind::FalseSharing => "False sharing",
        FindingKind::FineRegions => "Regions too short",
        FindingKind::FineTasks => "Tasks too short",
        FindingKind::TaskStarvation => "Too few tasks",
        FindingKind::Oversubscription => "More threads than CPUs",
        FindingKind::PageFaults => "Repeated page faults",
        FindingKind::Blocked => "Blocked threads",
        FindingKind::RankImbalance => "Imbalance between ranks",
        FindingKind::MpiWait => "Time in MPI",
        FindingKind::RepeatedTransfer => "Repeated transfers",
        FindingKind::RepeatedAllocation => "Repeated device allocations",
    }
}
