//! `oversubscription`: threads that share too few CPUs. There are two remedies, and each has a gain of its own.

use omprun_cct::{Activity, Metric, Tree, ratio};

use super::{Candidate, FindingKind, LEAST_SECONDS};
use crate::gain::Gains;
use crate::preemption::{Delays, cpu_of_other_jobs};
use crate::units::{counted, duration, percent, seconds};
use crate::{Crowd, Crowds};

/// A gain, the rest of the evidence's sentence, and a remedy.
type Cure = (f64, String, String);

/// A crowd whose threads wait for a CPU for this share of the run distorts all other figures.
const GLARING: f64 = 0.1;

/// With whether it is reported however small its gain is.
pub(super) fn candidate(gains: &Gains) -> Option<(Candidate, bool)> {
    let crowds = Crowds::of(gains.measurement);
    let delays = Delays::of(gains.measurement, &crowds);
    let crowd = delays.worst?;
    let (more, fewer) = (more_cpus(gains, crowd, &delays), fewer_threads(gains, crowd, &delays));
    let (gain_s, effect, remedy) = if more.0 > 0.0 && more.0 >= fewer.0 { more } else { fewer };
    let whose = match crowd.processes {
        1 => String::new(),
        several => format!(" of {several} processes on {}", crowd.host),
    };
    let (threads, noun) = (counted(crowd.threads, "thread"), if crowd.cpus.len() == 1 { "CPU" } else { "CPUs" });
    let evidence = format!("{threads}{whose} may only use {noun} {}, {effect}", crowd.cpus);
    let kind = FindingKind::Oversubscription;
    let waited = gains.wall(delays.by_crowding, gains.peak_threads);
    let is_glaring = waited >= (GLARING * seconds(gains.elapsed)).max(LEAST_SECONDS);
    Some((Candidate { gain_s, is_ceiling: false, ..Candidate::new(kind, evidence, remedy) }, is_glaring))
}

/// Spreading the threads over the host ends as much of their wait for a CPU as the host has CPUs for.
fn more_cpus(gains: &Gains, crowd: &Crowd, delays: &Delays) -> Cure {
    let (delay, now) = (delays.by_crowding, crowd.density());
    let spread = (crowd.host_threads / f64::from(crowd.host_cpus.max(1))).clamp(1.0, now);
    let (waited, share) = (duration(seconds(delay)), percent(delays.share(delay)));
    let cpus = counted(crowd.host_threads.min(crowd.host_cpus.into()), "CPU");
    let how = match crowd.processes {
        1 => "OMP_PLACES, OMP_PROC_BIND, taskset, the job's binding",
        _ => "mpirun --map-by slot:PE=N, srun --cpus-per-task",
    };
    (
        gains.wall(delay * (now - spread) / (now - 1.0), gains.peak_threads),
        format!("so threads wait {waited} for a CPU, {share} of the time that they are ready to run"),
        format!("spread them over {cpus} ({how})"),
    )
}

/// Fewer threads have the same CPUs, so they win only the time in regions for which those did no useful work.
fn fewer_threads(gains: &Gains, crowd: &Crowd, delays: &Delays) -> Cure {
    let (mut elapsed, mut work, mut overhead) = (0.0, 0.0, 0.0);
    let (cpus, confirmed) = (gains.peak_threads / crowd.density(), share_of_work_in_samples(&gains.measurement.tree));
    for (_, region) in gains.regions().filter(|(_, region)| region.nest_time > cpus * region.durations.sum) {
        elapsed += gains.in_region(region.team_time.min(region.nest_time), Some(region));
        let off_cpu = region.time[Activity::OffCpu];
        work += gains.wall((region.time.useful() - off_cpu) * confirmed + off_cpu - region.preempted_at_work, cpus);
        overhead += gains.in_region(region.time[Activity::Runtime] + region.time[Activity::ForkWait], Some(region));
    }
    let others = cpu_of_other_jobs(gains.measurement).min(delays.by_outside_load);
    let idle_share = 1.0 - ratio(work, elapsed * (1.0 - ratio(others, others + delays.cpu))).min(1.0);
    // What the crowd cannot have caused, such as imbalance, would stay.
    let gain = (elapsed * idle_share).min(gains.wall(delays.by_crowding, 1.0) + overhead);
    let remedy = match crowd.processes {
        1 => format!("set OMP_NUM_THREADS={}", crowd.cpus.len()),
        _ => format!(
            "lower OMP_NUM_THREADS or the number of ranks, to {} in all",
            counted(crowd.cpus.len().into(), "thread")
        ),
    };
    let effect = format!(
        "which do useful work for {} of the regions' time; fewer threads save only the rest, and any work that every \
         thread repeats",
        percent(1.0 - idle_share)
    );
    (gain, effect, remedy)
}

/// A thread without a sample is taken to have worked, though in a crowd it may have spun. The others' samples tell.
fn share_of_work_in_samples(tree: &Tree) -> f64 {
    let in_work = |metric| {
        let costs = tree.nodes().zip(tree.exclusive(metric));
        let of_work = costs.filter(|(node, _)| tree.location(*node).frame.kind.is_work()).map(|(_, cost)| cost);
        ratio(of_work.sum(), tree.total(metric))
    };
    ratio(in_work(Metric::Samples), in_work(Metric::Cpu)).min(1.0)
}
