//! `contention`: a lock or critical section whose holder keeps others waiting.

use std::collections::BTreeMap;

use omprun_cct::{ConstructKind, ConstructStats, MutexKind, Site};

use super::{Candidate, FindingKind, heaviest};
use crate::RegionPreemption;
use crate::gain::{Gains, lock_loss};
use crate::units::{counted, duration, seconds};

pub(super) fn candidates(gains: &Gains) -> Vec<Candidate> {
    let mut locks = BTreeMap::<(&Site, MutexKind), Vec<(&ConstructStats, Option<&ConstructStats>)>>::new();
    for (construct, stats) in &gains.measurement.constructs {
        if let ConstructKind::Mutex(kind) = construct.site.kind {
            locks.entry((&construct.site, kind)).or_default().push((stats, gains.region(construct.region.as_ref())));
        }
    }
    let candidate = |((site, kind), uses): ((&Site, _), Vec<(&ConstructStats, _)>)| {
        let (worst, _) = heaviest(uses.iter().map(|(lock, _)| (lock, lock.blame)))?;
        let blame: f64 = uses.iter().map(|(lock, _)| lock.blame).sum();
        let at_barriers = uses.iter().map(|&(lock, region)| lock_loss(lock, region)).sum::<f64>() - blame;
        let (what, remedy) = words(kind);
        let mut evidence = format!("threads wait {} while {what}", duration(seconds(blame)));
        if let Some(&taken) = gains.measurement.acquisitions.get(site) {
            evidence += &format!(" ({})", counted(taken, "time"));
        }
        if at_barriers > 0.05 * blame {
            evidence += &format!(", and {} more at barriers as a result", duration(seconds(at_barriers)));
        }
        Some(Candidate {
            place: site.place.clone(),
            gain_s: uses
                .iter()
                .map(|&(lock, region)| gains.in_region(lock_loss(lock, region) * uncrowded(gains, region), region))
                .sum(),
            written_at: worst.written_at.clone(),
            contexts: gains.plain(uses.iter().flat_map(|(lock, _)| &lock.contexts)),
            ..Candidate::new(FindingKind::Contention, evidence, remedy)
        })
    };
    locks.into_iter().filter_map(candidate).collect()
}

/// Where a team outnumbers its CPUs, a holder without a CPU stretches the wait, while others use that CPU.
pub(super) fn uncrowded(gains: &Gains, region: Option<&ConstructStats>) -> f64 {
    let crowded = region.filter(|region| region.team_size().round() > gains.threads);
    crowded.map_or(1.0, |region| 1.0 - RegionPreemption(region).share_of_work())
}

fn words(kind: MutexKind) -> (&'static str, &'static str) {
    match kind {
        MutexKind::Critical => (
            "another is in this critical section",
            "move work out of it, or use a reduction, per-thread copies or an atomic in its place",
        ),
        MutexKind::Lock => (
            "another holds the lock that is taken here",
            "hold it for less time, or split it into one lock for each part of the data",
        ),
        MutexKind::Mutex => (
            "another holds the mutex that they ask for here",
            "hold it for less time, split it into one for each part of the data, or give each thread its own copy",
        ),
        MutexKind::ReadWrite => (
            "another holds the read-write lock that they ask for here",
            "lock it for writing less often and for less time, or give each thread its own copy of the data",
        ),
        MutexKind::Ordered => (
            "another has its turn in this ordered section",
            "move work out of it, and use schedule(static,1) so that turns come round quickly",
        ),
        MutexKind::Atomic => (
            "the runtime holds its one global lock for this atomic or reduction",
            "accumulate in a private variable and combine once, or use a type that the CPU updates atomically",
        ),
    }
}
