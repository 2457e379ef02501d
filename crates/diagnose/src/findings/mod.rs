//! The few losses that are worth fixing, each with its place, its evidence and a remedy.

mod blocked;
mod called_waits;
mod context;
mod extra_work;
mod imbalance;
mod locks;
mod mpi;
mod oversubscription;
mod page_faults;
mod phase;
mod repeats;
pub(crate) mod serial;
mod spots;
mod stalls;
mod steps;
mod teams;

use std::collections::BTreeMap;

use omprun_cct::{Measurement, Place, ratio};
use serde::Serialize;

use self::context::Contexts;
pub use self::phase::Phase;
use self::phase::RepeatingPart;
use crate::UsersSite;
use crate::gain::Gains;
use crate::units::{counted, duration, percent, seconds};

macro_rules! kinds {
    ($($kind:ident $name:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum FindingKind { $($kind,)* }

        impl FindingKind {
            pub const ALL: &[Self] = &[$(Self::$kind,)*];

            pub fn name(self) -> &'static str {
                match self { $(Self::$kind => $name,)* }
            }
        }
    };
}

kinds! {
    Serial "serial",
    Imbalance "imbalance",
    Contention "contention",
    SpinWait "spin_wait",
    AtomicContention "atomic_contention",
    FalseSharing "false_sharing",
    FineRegions "fine_regions",
    FineTasks "fine_tasks",
    TaskStarvation "task_starvation",
    Oversubscription "oversubscription",
    PageFaults "page_faults",
    Blocked "blocked",
    RankImbalance "rank_imbalance",
    MpiWait "mpi_wait",
    RepeatedTransfer "repeated_transfer",
    RepeatedAllocation "repeated_allocation",
}

impl Serialize for FindingKind {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

/// Why a team waits at a barrier.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    OneThread,
    MoreWork,
    /// No fault of the program's, as far as the run shows.
    SlowerThread,
}

/// The part of the run that repeats.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Repeating {
    /// Its loop's frame, as `--focus` takes it.
    pub name: String,
    pub site: UsersSite,
    pub elapsed_s: f64,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Finding {
    /// That of `site`.
    #[serde(skip)]
    pub place: Place,
    pub kind: FindingKind,
    pub function: String,
    pub file: String,
    pub line: u32,
    /// In the user's own code. The three fields above may be in a library that acts on the user's behalf.
    pub site: UsersSite,
    pub cause: Option<Cause>,
    pub phase: Option<Phase>,
    /// The wall time that the remedy could save.
    pub gain_s: f64,
    /// The remedy is only a hint, and the gain is what a perfect one would give.
    pub is_ceiling: bool,
    /// The place, the evidence, the remedy and the gain, as one line.
    pub message: String,
    pub evidence: String,
    pub remedy: String,
    /// From the root down. Where there are several, the one that loses most.
    pub context: Vec<String>,
    /// The same for people: without the root, and with `…` for frames that are not the user's.
    pub short_context: Vec<String>,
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
    written_at: Option<Place>,
    contexts: Contexts,
    cause: Option<Cause>,
    is_ceiling: bool,
}

/// A finding saves at least this share of the run, and this long, which is a few sampling periods.
const LEAST_SHARE: f64 = 0.03;
const LEAST_SECONDS: f64 = 0.015;
/// Small losses of one kind are reported together once they reach this multiple of that.
const TOGETHER: f64 = 2.0;

/// By [`Finding::rank`].
pub fn of(measurement: &Measurement) -> (Vec<Finding>, Option<Repeating>) {
    if measurement.forecast.is_crowded() || measurement.processes.iter().any(|process| !process.has_all_threads) {
        return Default::default();
    }
    let gains = Gains::of(measurement);
    let mut candidates = serial::candidates(&gains);
    candidates.extend(steps::candidates(&gains));
    candidates.extend(teams::candidates(&gains));
    candidates.extend(locks::candidates(&gains));
    candidates.extend(stalls::candidates(&gains));
    let spots = spots::Spots::of(&gains);
    candidates.extend(called_waits::candidates(&spots));
    candidates.extend(page_faults::candidate(&spots));
    candidates.extend(blocked::candidates(&spots));
    mpi::leave_calls_out(&gains, &mut candidates);
    candidates.extend(mpi::candidates(&gains));
    let flagged = repeats::candidates(&gains).into_iter().chain(oversubscription::candidate(&gains));
    let (large, small): (Vec<_>, Vec<_>) = flagged.partition(|(_, is_large)| *is_large);
    candidates.extend(small.into_iter().map(|(candidate, _)| candidate));
    candidates.retain(|candidate| candidate.gain_s > 0.0);
    candidates.sort_by(|a, b| b.gain_s.total_cmp(&a.gain_s).then_with(|| (a.kind, &a.place).cmp(&(b.kind, &b.place))));

    let part = RepeatingPart::of(&gains);
    let phase = |candidate: &Candidate| part.as_ref()?.phase(&gains, &candidate.contexts);
    let least_of = |elapsed: f64| (LEAST_SHARE * elapsed).max(LEAST_SECONDS);
    let least = least_of(seconds(gains.elapsed));
    // The repeating part's top finding is judged by that part, since a longer run is mostly that.
    let mut least_repeating = part.as_ref().map(|part| least_of(part.elapsed_s));
    let mut findings: Vec<_> = large.into_iter().map(|(it, _)| it.report(phase(&it), 0, &gains)).collect();
    let mut small = BTreeMap::<_, (Candidate, f64, usize)>::new();
    for candidate in candidates {
        let phase = phase(&candidate);
        let own_least = least_repeating.take_if(|_| phase == Some(Phase::Repeating)).unwrap_or(least);
        let kin = (candidate.kind, candidate.cause, phase.is_some_and(|phase| phase != Phase::Repeating));
        if candidate.gain_s >= own_least {
            findings.push(candidate.report(phase, 0, &gains));
        } else if let Some((_, more, count)) = small.get_mut(&kin) {
            (*more, *count) = (*more + candidate.gain_s, *count + 1);
        } else {
            small.insert(kin, (candidate, 0.0, 0));
        }
    }
    for (mut largest, more, count) in small.into_values().filter(|it| it.0.gain_s + it.1 >= TOGETHER * least) {
        let others = counted(count as f64, "smaller place");
        largest.evidence += &format!(". That is {} of the gain; the rest is in {others}", duration(largest.gain_s));
        (largest.gain_s, largest.is_ceiling) = (largest.gain_s + more, true);
        findings.push(largest.report(phase(&largest), count, &gains));
    }
    findings.sort_by(Finding::rank);
    (findings, part.map(|part| Repeating { site: (&part.place).into(), name: part.name, elapsed_s: part.elapsed_s }))
}

impl Candidate {
    /// Without a place or a gain, and with a remedy that is a hint.
    fn new(kind: FindingKind, evidence: String, remedy: impl Into<String>) -> Self {
        let (place, written_at, contexts, cause) = Default::default();
        Self {
            kind,
            place,
            gain_s: 0.0,
            evidence,
            remedy: remedy.into(),
            written_at,
            contexts,
            cause,
            is_ceiling: true,
        }
    }

    fn report(&self, phase: Option<Phase>, similar: usize, gains: &Gains) -> Finding {
        let UsersSite { function, file, line } = self.written_at.as_ref().unwrap_or(&self.place).into();
        let node = context::costliest(gains, &self.contexts);
        let once = match phase {
            Some(Phase::Before) => ". This comes once, before the part that repeats",
            Some(Phase::After) => ". This comes once, after the part that repeats",
            Some(Phase::Outside) => ". This comes once, outside the part that repeats",
            _ => "",
        };
        Finding {
            place: self.place.clone(),
            kind: self.kind,
            function,
            file,
            line,
            site: (&self.place).into(),
            cause: self.cause,
            phase,
            gain_s: self.gain_s,
            is_ceiling: self.is_ceiling,
            message: String::new(),
            evidence: format!("{}{once}", self.evidence),
            remedy: self.remedy.clone(),
            context: node.map(|node| gains.tree.path(node)).unwrap_or_default(),
            short_context: node.map(|node| context::shortened(gains, node, &self.place)).unwrap_or_default(),
            similar,
            seen_in: 1,
            gain_range_s: None,
        }
        .with_gain(self.gain_s, seconds(gains.elapsed))
    }
}

impl Finding {
    /// By gain, but what the program can mend comes first.
    pub fn rank(&self, other: &Self) -> std::cmp::Ordering {
        let is_the_machines = |finding: &Self| finding.cause == Some(Cause::SlowerThread);
        let by_gain = other.gain_s.total_cmp(&self.gain_s).then(self.kind.cmp(&other.kind));
        is_the_machines(self).cmp(&is_the_machines(other)).then(by_gain)
    }

    /// Also writes the message.
    pub(crate) fn with_gain(self, gain_s: f64, elapsed: f64) -> Self {
        let Self { place, evidence, remedy, .. } = &self;
        let at = if *place == Place::default() { String::new() } else { format!("{place}: ") };
        let bound = if self.is_ceiling { "at most" } else { "about" };
        let gain = format!("{bound} {} ({})", duration(gain_s), percent(ratio(gain_s, elapsed)));
        Self { gain_s, message: format!("{at}{evidence}; {remedy}; {gain}"), ..self }
    }
}

/// The first of those that weigh most.
pub(crate) fn heaviest<T>(weighed: impl IntoIterator<Item = (T, f64)>) -> Option<(T, f64)> {
    weighed.into_iter().reduce(|best, next| if next.1 > best.1 { next } else { best })
}
