//! `contention`: a lock or critical section whose holder keeps others waiting.

use std::collections::BTreeMap;

use omprun_cct::{ConstructKind, ConstructStats, MutexKind, Site, ratio};

use super::spots::Spots;
use super::{Candidate, FindingKind, heaviest};
use crate::RegionPreemption;
use crate::gain::{Gains, lock_loss};
use crate::units::{counted, duration, seconds};

/// Each with its figures, and its region's, in each region.
type Locks<'a> = BTreeMap<(&'a Site, MutexKind), Vec<(&'a ConstructStats, Option<&'a ConstructStats>)>>;

pub(super) fn candidates(gains: &Gains) -> Vec<Candidate> {
    let mut locks = Locks::new();
    for (construct, stats) in &gains.measurement.constructs {
        if let ConstructKind::Mutex(kind) = construct.site.kind {
            locks.entry((&construct.site, kind)).or_default().push((stats, gains.region(construct.region.as_ref())));
        }
    }
    let calls = pthread_calls(gains, &locks);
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
        let [in_calls, calls_gain_s] = calls.get(site).copied().unwrap_or_default();
        if in_calls > 0.05 * blame {
            evidence += &format!(". Passing it between the threads takes {} more", duration(seconds(in_calls)));
        }
        Some(Candidate {
            place: site.place.clone(),
            gain_s: uses
                .iter()
                .map(|&(lock, region)| gains.in_region(lock_loss(lock, region) * uncrowded(gains, region), region))
                .sum::<f64>()
                + calls_gain_s,
            written_at: worst.written_at.clone(),
            contexts: gains.plain(uses.iter().flat_map(|(lock, _)| &lock.contexts)),
            ..Candidate::new(FindingKind::Contention, evidence, remedy)
        })
    };
    locks.into_iter().filter_map(candidate).collect()
}

/// The thread time and the gain of the pthread calls themselves, in the function of each lock that is contended. With
/// short holds, waking the waiters and moving the lock's cache line cost more than the waits.
fn pthread_calls<'a>(gains: &Gains, locks: &Locks<'a>) -> BTreeMap<&'a Site, [f64; 2]> {
    const CALLS: [&str; 9] = [
        "pthread_mutex_lock",
        "pthread_mutex_trylock",
        "pthread_mutex_unlock",
        "pthread_mutex_unlock_usercnt",
        "pthread_rwlock_rdlock",
        "pthread_rwlock_wrlock",
        "pthread_rwlock_tryrdlock",
        "pthread_rwlock_trywrlock",
        "pthread_rwlock_unlock",
    ];
    /// With less waiting than this beside them, the calls are slow by their number alone.
    const LEAST_WAITING: f64 = 0.1;
    let pthreads = locks.iter().filter(|((_, kind), _)| kind.is_pthreads());
    let waits =
        Vec::from_iter(pthreads.map(|((site, _), uses)| (*site, uses.iter().map(|it| it.0.blame).sum::<f64>())));
    if waits.is_empty() {
        return BTreeMap::new();
    }
    let spots = Spots::of(gains);
    let is_call = spots.in_libc(&CALLS);
    let counts = |node: usize| is_call[node] && spots.regions[node].is_some();
    let mut functions = BTreeMap::<String, [f64; 3]>::new();
    for (place, spot) in spots.by_line(|node| if counts(node.index()) { spots.time[node.index()] } else { 0.0 }) {
        let [time, gain_s, _] = functions.entry(place.function).or_default();
        (*time, *gain_s) = (*time + spot.time, *gain_s + spot.gain_s);
    }
    waits.iter().for_each(|(site, wait)| functions.entry(site.place.function.clone()).or_default()[2] += wait);
    let shared_out = |(site, wait): (&'a Site, f64)| {
        let [time, gain_s, waited] = functions[&site.place.function];
        (waited >= LEAST_WAITING * time).then(|| (site, [time, gain_s].map(|all| all * ratio(wait, waited))))
    };
    waits.into_iter().filter_map(shared_out).collect()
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
