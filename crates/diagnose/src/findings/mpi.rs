//! `rank_imbalance` and `mpi_wait`, which share out the time that a job spends beyond its ranks' mean computing time.
//!
//! All wait for the rank that computes longest, so what it does beyond the mean is imbalance. What that rank itself
//! spends in MPI would stay if the others had as much to do.

use omprun_cct::{FrameKind, Metric, MpiSite, MpiSiteStats, NodeId, ratio};

use super::extra_work::ExtraWork;
use super::{Candidate, FindingKind, heaviest};
use crate::gain::Gains;
use crate::mpi::Ranks;
use crate::units::{counted, duration, percent, seconds};

/// No sample says where a thread sleeps, and MPI commonly sleeps for some tenths of this as it starts and ends.
const SETUP_SLEEP_S: f64 = 1.0;
/// How much longer than the mean the same work can take on a shared core, or one of a smaller kind.
const SLOWER_CPU: f64 = 1.3;
const NAMED_RANGES: usize = 4;

/// One site's mean wall time for each rank.
struct Wait<'a> {
    site: &'a MpiSite,
    stats: &'a MpiSiteStats,
    mean: f64,
    /// The part that imbalance does not explain.
    unexplained: f64,
}

pub(super) fn candidates(gains: &Gains) -> Vec<Candidate> {
    let Some(ranks) = Ranks::of(&gains.measurement.processes) else { return Vec::new() };
    let (latest, longest) = ranks.most(|rank| rank.computing);
    let excess = longest - ranks.mean(|rank| rank.computing);
    let is_uneven = excess > chance_excess(gains, &ranks);
    let in_calls = ranks.mean(|rank| rank.in_calls);
    let unexplained = if is_uneven { ranks.0[&latest].in_calls.min(in_calls) } else { in_calls };
    let waits = waits(gains, &ranks, unexplained);
    // A rank that waits for a CPU holds up the others, through no fault of the program's.
    let kept = ratio((unexplained - ranks.most(|rank| rank.delay).1).max(0.0), unexplained);
    let own_delay = (ranks.0[&latest].delay - ranks.mean(|rank| rank.delay)).max(0.0);
    let imbalance =
        is_uneven.then(|| Candidate { gain_s: seconds(excess - own_delay), ..imbalance(gains, &ranks, &waits) });
    let long = waits.iter().filter(|wait| wait.unexplained > 0.0);
    long.map(|wait| Candidate { gain_s: seconds(wait.unexplained * kept), ..mpi_wait(gains, &ranks, wait) })
        .chain(imbalance)
        .collect()
}

/// Samples divide a rank's time between computing and MPI. This is how far the most of so many equal ranks may lie above
/// their mean by that error alone: the expected largest of normal errors, and one error more.
fn chance_excess(gains: &Gains, ranks: &Ranks) -> f64 {
    let period = ratio(gains.tree.total(Metric::Cpu), gains.tree.total(Metric::Samples));
    let smaller_part = ranks.mean(|rank| rank.in_calls).min(ranks.mean(|rank| rank.computing));
    (period * smaller_part).sqrt() * (1.0 + (2.0 * ranks.count().ln()).sqrt())
}

/// The unexplained time goes first to the sites where the latest rank has it, as far as the mean rank does too, and the
/// rest to those where the others wait longer than it.
fn waits<'a>(gains: &Gains<'a>, ranks: &Ranks, unexplained: f64) -> Vec<Wait<'a>> {
    let mpi = &gains.measurement.mpi;
    let wait = |(site, stats): (&'a MpiSite, &'a MpiSiteStats)| {
        let of_latest = mpi.latest.as_ref().and_then(|latest| latest.walls.get(site).copied()).unwrap_or(0.0);
        let mean = stats.wall / ranks.count();
        Wait { site, stats, mean, unexplained: mean.min(of_latest) }
    };
    let mut waits = Vec::from_iter(mpi.sites.iter().filter(|(site, _)| !site.is_setup()).map(wait));
    let (common, all) = waits.iter().fold((0.0, 0.0), |sum, wait| (sum.0 + wait.unexplained, sum.1 + wait.mean));
    let share = ratio(unexplained - common, all - common).clamp(0.0, 1.0);
    waits.iter_mut().for_each(|wait| wait.unexplained += (wait.mean - wait.unexplained) * share);
    waits
}

fn imbalance(gains: &Gains, ranks: &Ranks, waits: &[Wait]) -> Candidate {
    let (mean, longest) = (ranks.mean(|rank| rank.computing), ranks.most(|rank| rank.computing).1);
    let late = ranks.0.iter().filter(|(_, rank)| rank.computing > f64::midpoint(mean, longest));
    let late = Vec::from_iter(late.map(|(&number, _)| number));
    let verb = if late.len() == 1 { "computes for" } else { "compute for up to" };
    let mut evidence = format!(
        "{} {verb} {}, against a mean of {} on {}",
        listed(&late),
        duration(seconds(longest)),
        duration(seconds(mean)),
        counted(ranks.count(), "rank")
    );
    let extra = ExtraWork::of(gains, ranks.count()).unwrap_or_default();
    if extra.share > 0.0 {
        evidence += &format!(". {} of the difference is in {}", percent(extra.share), extra.name);
        evidence.extend(extra.mostly_in.map(|name| format!(", mostly in {name}")));
    }
    let explained = || waits.iter().map(|wait| (wait.site, wait.mean - wait.unexplained));
    let all: f64 = explained().map(|(_, time)| time).sum();
    // A call's time is only that for which its thread had a CPU.
    let life = ranks.mean(|rank| rank.computing + rank.in_calls + rank.unplaced);
    let expected = (longest - mean) * (1.0 - ratio(ranks.mean(|rank| rank.delay), life)).max(0.0);
    evidence += &match heaviest(explained()).filter(|_| all > expected / 2.0) {
        Some((site, time)) if time >= all / 2.0 => format!(". The others wait in {} at {}", site.call, site.place),
        Some((site, _)) => format!(". The others wait in several calls, most in {} at {}", site.call, site.place),
        None => ". The others mostly sleep meanwhile, or wait in MPI_Finalize".into(),
    };
    let remedy = match longest < SLOWER_CPU * mean {
        true => "share this work evenly among the ranks. If each has the same already, look for slower or shared CPUs",
        false => "share this work evenly among the ranks",
    };
    Candidate {
        place: extra.place,
        contexts: extra.contexts,
        is_ceiling: false,
        ..Candidate::new(FindingKind::RankImbalance, evidence, remedy)
    }
}

fn mpi_wait(gains: &Gains, ranks: &Ranks, wait: &Wait) -> Candidate {
    let mut evidence = format!("a rank spends a mean of {} in {}", duration(seconds(wait.mean)), wait.site.call);
    if wait.stats.idle >= wait.stats.time() / 2.0 {
        evidence += ", with its other threads idle";
    }
    evidence += &match wait.unexplained < 0.9 * wait.mean {
        true => {
            format!(". The ranks' unequal totals leave {} of that unexplained", duration(seconds(wait.unexplained)))
        }
        false => ", which differences in the ranks' total work do not explain".into(),
    };
    evidence += ". Samples cannot tell communication from waiting for a late rank that changes from step to step";
    let (sleeper, longest) = ranks.most(|rank| rank.unplaced - rank.delay);
    let extra_sleep = longest - ranks.mean(|rank| rank.unplaced - rank.delay);
    let remedy = if extra_sleep >= wait.unexplained / 2.0 {
        evidence +=
            &format!(". Rank {sleeper} sleeps or does I/O {} longer than the mean", duration(seconds(extra_sleep)));
        "measure with `omprun -e realtime` to see where that rank sleeps, since the others may be waiting for it"
    } else {
        "put an MPI_Barrier before it for one run. If the time moves there, even out each step's work; if not, send \
         less or less often, or overlap it with work"
    };
    Candidate {
        place: wait.site.place.clone(),
        contexts: gains.plain(&wait.stats.contexts),
        ..Candidate::new(FindingKind::MpiWait, evidence, remedy)
    }
}

/// Whether the workers that idle during a node do so for MPI, and not for serial code. A lone rank's calls have no
/// findings of their own, so only its set-up is.
pub(super) fn charged_to_mpi(gains: &Gains) -> impl Fn(NodeId) -> bool {
    let (tree, ranks) = (&gains.tree, Ranks::of(&gains.measurement.processes));
    let setup = gains.measurement.mpi.sites.iter().filter(|(site, _)| site.is_setup());
    let setting_up = gains.plain(setup.flat_map(|(_, stats)| &stats.contexts));
    let slept_in_setup =
        ranks.as_ref().is_some_and(|it| seconds(it.mean(|rank| rank.unplaced - rank.delay)) < SETUP_SLEEP_S);
    move |node| {
        let kind = |node| tree.location(node).frame.kind;
        match gains.ownership[node.index()].in_mpi {
            true => ranks.is_some() || tree.ancestry(node).any(|it| setting_up.contains_key(&it)),
            false => {
                slept_in_setup
                    && kind(node) == FrameKind::OffCpu
                    && tree.parent(node).map(kind) == Some(FrameKind::Root)
            }
        }
    }
}

/// Takes out of a team's losses what it waited for a teammate in MPI, since that is charged to the call.
pub(super) fn leave_calls_out(gains: &Gains, candidates: &mut [Candidate]) {
    if Ranks::of(&gains.measurement.processes).is_none() {
        return;
    }
    let blame = gains.tree.exclusive(Metric::IdleBlame);
    let on_calls = blame.iter().zip(&gains.ownership).map(|(blame, it)| if it.in_mpi { *blame } else { 0.0 }).collect();
    let [on_calls, blame] = [on_calls, blame].map(|costs| gains.tree.inclusive(costs));
    for candidate in candidates.iter_mut().filter(|candidate| candidate.cause.is_some()) {
        let all: f64 = candidate.contexts.values().sum();
        let mut in_calls = 0.0;
        for (node, weight) in &mut candidate.contexts {
            let part = *weight * ratio(on_calls[node.index()], blame[node.index()]);
            (in_calls, *weight) = (in_calls + part, *weight - part);
        }
        candidate.gain_s *= 1.0 - ratio(in_calls, all);
    }
}

/// `rank 3`, `ranks 0, 4-7`, or the first of many.
fn listed(ranks: &[u32]) -> String {
    let ranges = Vec::from_iter(ranks.chunk_by(|a, b| a + 1 == *b));
    let range = |range: &&[u32]| match range {
        [first, .., last] => format!("{first}-{last}"),
        _ => range[0].to_string(),
    };
    let named = Vec::from_iter(ranges.iter().take(NAMED_RANGES).map(range)).join(", ");
    match ranges.iter().skip(NAMED_RANGES).map(|range| range.len()).sum::<usize>() {
        0 if ranks.len() == 1 => format!("rank {named}"),
        0 => format!("ranks {named}"),
        more => format!("ranks {named} and {more} more"),
    }
}
