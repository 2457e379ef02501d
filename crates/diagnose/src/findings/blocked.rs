//! `blocked`: a team that sleeps, does I/O, or is held back by a CPU quota.

use std::collections::BTreeMap;

use omprun_cct::{Activity, ConstructStats, FrameKind, Metric, NodeId, Place, Site, ratio};

use super::spots::{Spot, Spots};
use super::{Candidate, FindingKind, heaviest};
use crate::gain::Gains;
use crate::preemption::{Throttling, stolen_share};
use crate::units::{counted, duration, percent, seconds};

/// Time off the CPU is a difference between clocks that is shared out by samples. Less than this share of a region,
/// or than this many sampling errors, may be chance.
const LEAST_SHARE: f64 = 0.1;
const LEAST_ERRORS: f64 = 3.0;
/// The C library's functions in which a thread commonly sleeps.
const BLOCKING: [&str; 22] = [
    "read",
    "write",
    "pread",
    "pwrite",
    "pread64",
    "pwrite64",
    "readv",
    "writev",
    "open",
    "open64",
    "fsync",
    "fdatasync",
    "poll",
    "select",
    "recv",
    "send",
    "nanosleep",
    "clock_nanosleep",
    "pthread_cond_wait",
    "pthread_cond_timedwait",
    "pthread_mutex_timedlock",
    "sem_wait",
];

pub(super) fn candidates(spots: &Spots) -> Vec<Candidate> {
    let throttling = Throttling::of(spots.gains.measurement);
    let mut candidates = sleepers(spots, throttling.as_ref().map_or(0.0, |it| it.share_of_off_cpu));
    candidates.extend(throttling.map(|throttling| quota(spots.gains, &throttling)));
    candidates
}

fn sleepers(spots: &Spots, throttled_share: f64) -> Vec<Candidate> {
    let (gains, tree) = (spots.gains, &spots.gains.tree);
    let stolen = stolen_share(gains.measurement);
    let period = ratio(tree.total(Metric::Cpu), tree.total(Metric::Samples));
    // The share of the region's time off the CPU that is sleep.
    let asleep = |(site, stats): (_, &ConstructStats)| {
        let (off_cpu, all) = (stats.time[Activity::OffCpu], stats.time.total());
        // Some kernels count throttling as waiting for a CPU. It then goes off twice, which errs on the safe side.
        let sleep = off_cpu - stats.preempted_at_work - throttled_share * off_cpu - stolen * all;
        (sleep >= (LEAST_SHARE * all).max(LEAST_ERRORS * (all * period).sqrt())).then(|| (site, ratio(sleep, off_cpu)))
    };
    let shares: BTreeMap<&Site, f64> = gains.regions().filter_map(asleep).collect();
    let candidate = |(&site, share): (&&Site, &f64)| {
        let stats = gains.region(Some(site))?;
        let time_in = |node: NodeId, counts: bool| match spots.regions[node.index()] {
            Some((around, _)) if counts && around == site => spots.time[node.index()],
            _ => 0.0,
        };
        let lines = spots.by_line(|it| share * time_in(it, tree.location(it).frame.kind == FrameKind::OffCpu));
        let sum = |of: fn(&Spot) -> f64| lines.values().map(of).sum::<f64>();
        let (sleep, kept_waiting) = (sum(|it| it.time), sum(|it| it.kept_waiting));
        let (slept, share) = (duration(seconds(sleep)), percent(ratio(sleep, stats.time.total())));
        let mut evidence = format!("threads sleep, do I/O or are stopped for {slept}, {share} of this region");
        if kept_waiting > 0.05 * sleep {
            evidence += &format!(", and their teammates wait {} for them", duration(seconds(kept_waiting)));
        }
        let mut remedy =
            "read and write in larger pieces, move that out of the region, or overlap it with work".to_owned();
        let (place, contexts) = match known_call(lines.iter().filter(|(_, spot)| !spot.calls.is_empty()), sleep / 4.0) {
            Some((place, spot, call)) => {
                evidence += &format!(". {} of that is here, in {call}", duration(seconds(spot.time)));
                (place.clone(), spot.contexts.clone())
            }
            None => {
                let is_blocking = spots.in_libc(&BLOCKING);
                if let Some((place, _, call)) =
                    known_call(spots.by_line(|it| time_in(it, is_blocking[it.index()])).iter(), 0.0)
                {
                    evidence += &format!(". Samples found them in {call} at {place}");
                }
                remedy = format!("measure with `omprun -e realtime` to see each call; then {remedy}");
                (site.place.clone(), gains.plain(&stats.contexts))
            }
        };
        let gain_s = sum(|it| it.gain_s);
        Some(Candidate { place, contexts, gain_s, ..Candidate::new(FindingKind::Blocked, evidence, remedy) })
    };
    shares.iter().filter_map(candidate).collect()
}

fn known_call<'a>(
    lines: impl Iterator<Item = (&'a Place, &'a Spot)>,
    least: f64,
) -> Option<(&'a Place, &'a Spot, &'a str)> {
    let ((place, spot), _) = heaviest(lines.map(|it| (it, it.1.time))).filter(|(_, time)| *time >= least)?;
    Some((place, spot, spot.main_call()?))
}

fn quota(gains: &Gains, throttling: &Throttling) -> Candidate {
    let &Throttling { cpus, threads, held, .. } = throttling;
    let quota = if cpus == 1.0 { "1 CPU".into() } else { format!("{} CPUs", (cpus * 100.0).round() / 100.0) };
    let (whom, time) = (counted(threads, "thread"), duration(seconds(held)));
    let evidence = format!("the CPU quota of the container or job, {quota}, holds {whom} back for {time} in all");
    let remedy = match threads > cpus {
        true if threads > 1.0 => format!(
            "raise the quota to {} (docker --cpus, limits.cpu in Kubernetes). If it must stay, run only {}, which \
             saves just the waiting and spinning",
            counted(threads, "CPU"),
            counted(cpus.floor().max(1.0), "thread")
        ),
        _ => "raise the quota, and look for other threads and processes that share it".into(),
    };
    let region = heaviest(gains.regions().map(|it| (it, it.1.time[Activity::OffCpu]))).map(|(region, _)| region);
    Candidate {
        place: region.map(|(site, _)| site.place.clone()).unwrap_or_default(),
        contexts: region.map(|(_, stats)| gains.plain(&stats.contexts)).unwrap_or_default(),
        gain_s: seconds((held / threads).min(gains.elapsed)),
        ..Candidate::new(FindingKind::Blocked, evidence, remedy)
    }
}
