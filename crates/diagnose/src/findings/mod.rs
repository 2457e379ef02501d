//! The few losses that are worth fixing, each with its place, its evidence and a remedy.

mod locks;
mod oversubscription;
mod repeats;
mod serial;
mod steps;
mod teams;

use std::collections::BTreeMap;

use omprun_cct::{Measurement, Place, ratio};
use serde::Serialize;

use crate::gain::Gains;
use crate::units::{counted, duration, percent, seconds};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum FindingKind {
    Serial,
    Imbalance,
    Contention,
    FineRegions,
    FineTasks,
    TaskStarvation,
    Oversubscription,
    RepeatedTransfer,
    RepeatedAllocation,
}

impl FindingKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Serial => "serial",
            Self::Imbalance => "imbalance",
            Self::Contention => "contention",
            Self::FineRegions => "fine_regions",
            Self::FineTasks => "fine_tasks",
            Self::TaskStarvation => "task_starvation",
            Self::Oversubscription => "oversubscription",
            Self::RepeatedTransfer => "repeated_transfer",
            Self::RepeatedAllocation => "repeated_allocation",
        }
    }
}

impl Serialize for FindingKind {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Finding {
    #[serde(skip)]
    pub place: Place,
    pub kind: FindingKind,
    pub function: String,
    pub file: String,
    pub line: u32,
    /// The wall time that the remedy could save.
    pub gain_s: f64,
    /// The place, the evidence, the remedy and the gain, as one line.
    pub message: String,
    pub evidence: String,
    pub remedy: String,
    /// From the root down. Where there are several, the one that loses most.
    pub context: Vec<String>,
    /// The number of smaller losses of this kind whose gains are included.
    pub similar: usize,
    /// The number of runs that have it.
    pub seen_in: usize,
    /// Of repeated runs: the least and the most gain of those that have it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gain_range_s: Option<[f64; 2]>,
}

/// A loss that may be too small to report.
struct Candidate {
    kind: FindingKind,
    place: Place,
    gain_s: f64,
    evidence: String,
    remedy: String,
    context: Vec<String>,
}

/// A finding saves at least this share of the run, and this long, which is a few sampling periods.
const LEAST_SHARE: f64 = 0.03;
const LEAST_SECONDS: f64 = 0.015;
/// Small losses of one kind are reported together once they reach this multiple of that.
const TOGETHER: f64 = 2.0;

/// By gain.
pub fn of(measurement: &Measurement) -> Vec<Finding> {
    if measurement.processes.iter().any(|process| !process.has_all_threads) {
        return Vec::new();
    }
    let gains = Gains::of(measurement);
    let mut candidates = serial::candidates(&gains);
    candidates.extend(steps::candidates(&gains));
    candidates.extend(teams::candidates(&gains));
    candidates.extend(locks::candidates(&gains));
    let flagged = repeats::candidates(&gains).into_iter().chain(oversubscription::candidate(&gains));
    let (large, small): (Vec<_>, Vec<_>) = flagged.partition(|(_, is_large)| *is_large);
    candidates.extend(small.into_iter().map(|(candidate, _)| candidate));
    candidates.retain(|candidate| candidate.gain_s > 0.0);
    candidates.sort_by(|a, b| b.gain_s.total_cmp(&a.gain_s).then_with(|| (a.kind, &a.place).cmp(&(b.kind, &b.place))));

    let elapsed = seconds(gains.elapsed);
    let least = (LEAST_SHARE * elapsed).max(LEAST_SECONDS);
    let mut findings: Vec<_> = large.into_iter().map(|(candidate, _)| candidate.report(0, elapsed)).collect();
    let mut small = BTreeMap::<FindingKind, (Candidate, f64, usize)>::new();
    for candidate in candidates {
        if candidate.gain_s >= least {
            findings.push(candidate.report(0, elapsed));
        } else if let Some((_, more, count)) = small.get_mut(&candidate.kind) {
            (*more, *count) = (*more + candidate.gain_s, *count + 1);
        } else {
            small.insert(candidate.kind, (candidate, 0.0, 0));
        }
    }
    for (mut largest, more, count) in small.into_values().filter(|it| it.0.gain_s + it.1 >= TOGETHER * least) {
        let others = counted(count as f64, "smaller place");
        largest.evidence += &format!(". That is {} of the gain; the rest is in {others}", duration(largest.gain_s));
        largest.gain_s += more;
        findings.push(largest.report(count, elapsed));
    }
    findings.sort_by(|a, b| b.gain_s.total_cmp(&a.gain_s).then(a.kind.cmp(&b.kind)));
    findings
}

impl Candidate {
    fn report(self, similar: usize, elapsed: f64) -> Finding {
        let Self { kind, place, gain_s, evidence, remedy, context } = self;
        let (function, file, line) = (place.function.clone(), place.path().to_owned(), place.line);
        let (message, seen_in, gain_range_s) = (String::new(), 1, None);
        Finding {
            place,
            kind,
            function,
            file,
            line,
            gain_s,
            message,
            evidence,
            remedy,
            context,
            similar,
            seen_in,
            gain_range_s,
        }
        .with_gain(gain_s, elapsed)
    }
}

impl Finding {
    /// Also writes the message.
    pub(crate) fn with_gain(self, gain_s: f64, elapsed: f64) -> Self {
        let Self { place, evidence, remedy, .. } = &self;
        let at = if *place == Place::default() { String::new() } else { format!("{place}: ") };
        let gain = format!("up to {} ({})", duration(gain_s), percent(ratio(gain_s, elapsed)));
        Self { gain_s, message: format!("{at}{evidence}; {remedy}; {gain}"), ..self }
    }
}

/// The first of those that weigh most.
fn heaviest<T>(weighed: impl IntoIterator<Item = (T, f64)>) -> Option<(T, f64)> {
    weighed.into_iter().reduce(|best, next| if next.1 > best.1 { next } else { best })
}
