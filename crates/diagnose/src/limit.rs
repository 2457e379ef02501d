//! What keeps a run from getting faster with more threads.

use omprun_cct::Place;
use serde::Serialize;

use crate::{Cause, Finding, FindingKind, UsersSite};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum LimitKind {
    Serial,
    Imbalance,
    Contention,
    Span,
    Synchronization,
}

impl LimitKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Serial => "serial",
            Self::Imbalance => "imbalance",
            Self::Contention => "contention",
            Self::Span => "span",
            Self::Synchronization => "synchronization",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Limit {
    #[serde(skip)]
    pub place: Place,
    pub kind: LimitKind,
    #[serde(flatten)]
    pub site: UsersSite,
    /// The wall time that it adds to the run.
    pub cost_s: f64,
    pub evidence: String,
    pub remedy: String,
}

impl Limit {
    pub(crate) fn new(kind: LimitKind, place: Place, cost_s: f64, evidence: String, remedy: &str) -> Self {
        Self { site: (&place).into(), place, kind, cost_s, evidence, remedy: remedy.into() }
    }

    /// A measured run's limits are those of its findings that more threads make worse.
    pub(crate) fn of_finding(finding: &Finding) -> Option<Self> {
        let kind = match finding.kind {
            _ if finding.cause == Some(Cause::SlowerThread) => return None,
            FindingKind::Serial => LimitKind::Serial,
            FindingKind::Imbalance | FindingKind::RankImbalance => LimitKind::Imbalance,
            FindingKind::Contention
            | FindingKind::SpinWait
            | FindingKind::AtomicContention
            | FindingKind::FalseSharing => LimitKind::Contention,
            FindingKind::TaskStarvation => LimitKind::Span,
            FindingKind::FineRegions | FindingKind::FineTasks | FindingKind::MpiWait => LimitKind::Synchronization,
            FindingKind::Oversubscription
            | FindingKind::PageFaults
            | FindingKind::Blocked
            | FindingKind::RepeatedTransfer
            | FindingKind::RepeatedAllocation => return None,
        };
        Some(Self::new(kind, finding.place.clone(), finding.gain_s, finding.evidence.clone(), &finding.remedy))
    }

    /// Such as `imbalance at solver.c:88 in sweep`.
    pub fn subject(&self) -> String {
        let mut subject = self.kind.name().to_owned();
        if self.place.has_line() {
            subject += &format!(" at {}", self.place);
        }
        if !self.place.function.is_empty() && !self.place.function.starts_with('<') {
            subject += &format!(" in {}", self.place.function);
        }
        subject
    }
}
