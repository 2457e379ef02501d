//! A process's wall time is that of its main thread.
//!
//! Outside regions that is the thread's own time. Its time in regions goes to the team's contexts, by their thread time.
//! While it sleeps it is taken to wait for the process's other threads, as far as they were awake.

use omprun_cct::{Activity, ProcessSummary, Role, ThreadSummary, ratio};
use omprun_diagnose::Crowds;

use super::blame::{Blame, Times};
use super::{Charge, fit, is_awake, sum};
use crate::Cause;
use crate::paths::Root;

/// They add up to the processes' elapsed times.
pub fn charges(processes: &[ProcessSummary], times: &Times, blame: &Blame, crowds: &Crowds) -> Vec<Charge> {
    let threads = |role| processes.iter().flat_map(|it| &it.threads).filter(move |thread| thread.role == role);
    let [main, workers, others] = [Role::Main, Role::Worker, Role::Other].map(|role| Clocks::of(threads(role)));
    let outside = |root| {
        let wanted =
            times.iter().filter(|(node, _)| blame.named(**node).root == root && blame.named(**node).region.is_none());
        wanted.map(|(_, [time, ..])| time).sum::<f64>()
    };
    // A stack that could not be walked does not tell whose it was, but the other threads' lives must be filled.
    let others_partial = ratio(others.life - outside(Root::Thread), outside(Root::Partial)).clamp(0.0, 1.0);
    let lane = |own_root, partial_share, clocks: Clocks| {
        let share = |root| match root {
            Root::Partial => partial_share,
            _ => f64::from(root == own_root),
        };
        Lane::of(times, blame, share, clocks, workers)
    };
    let [mut main_lane, mut other_lane] =
        [lane(Root::Program, 1.0 - others_partial, main), lane(Root::Thread, others_partial, others)];
    let is_crowded = |it: &&ProcessSummary| it.threads.iter().any(|thread| crowds.around(it, thread).is_some());
    let team_delay = |it: &ProcessSummary| it.peak_threads * it.openmp_threads().map(|it| it.run_delay).sum::<f64>();
    let crowding = processes.iter().filter(is_crowded).map(team_delay).sum();
    [&mut main_lane, &mut other_lane].into_iter().for_each(|lane| lane.explain_waits_by(crowding));

    let elapsed: f64 = processes.iter().map(|process| process.elapsed).sum();
    let mut charges = main_lane.in_wall_time(main.life.min(elapsed));
    // The main thread can end before the others do.
    charges.push(Charge::unplaced(Cause::OffCpu, (elapsed - main.life).max(0.0)));
    let mut awaited = other_lane.in_wall_time(others.life);
    awaited.retain(|charge| is_awake(charge.cause));
    let asleep = sum(&charges, |cause| !is_awake(cause));
    let waiting = asleep.min(sum(&awaited, is_awake));
    fit(&mut charges, |cause| !is_awake(cause), asleep - waiting);
    fit(&mut awaited, is_awake, waiting);
    charges.extend(awaited);
    charges
}

/// Summed over some threads.
#[derive(Clone, Copy, Default)]
struct Clocks {
    life: f64,
    off_cpu: f64,
    /// The part of `off_cpu` in which they were ready to run.
    ready: f64,
}

impl Clocks {
    fn of<'a>(threads: impl Iterator<Item = &'a ThreadSummary>) -> Self {
        threads.fold(Self::default(), |sum, thread| Self {
            life: sum.life + thread.time.total(),
            off_cpu: sum.off_cpu + thread.time[Activity::OffCpu],
            ready: sum.ready + thread.time[Activity::OffCpu].min(thread.run_delay),
        })
    }
}

/// The main thread, or all that the program started itself, with the teams that they opened. In thread time.
#[derive(Default)]
struct Lane {
    outside_regions: Vec<Charge>,
    in_regions: Vec<Charge>,
}

impl Lane {
    fn of(times: &Times, blame: &Blame, share_of: impl Fn(Root) -> f64, own: Clocks, workers: Clocks) -> Self {
        // The kernel does not say where a thread was kept from a CPU, so all its time off the CPU is taken alike.
        let ready_outside = ratio(own.ready, own.off_cpu);
        let in_team = times.iter().filter(|(node, _)| blame.is_off_cpu(**node) && blame.named(**node).region.is_some());
        let off_cpu_inside: f64 = in_team.map(|(_, [time, ..])| time).sum();
        let own_inside = (off_cpu_inside - workers.off_cpu).max(0.0);
        let ready_inside = ratio(workers.ready + own_inside * ready_outside, workers.off_cpu + own_inside);

        let mut lane = Self::default();
        for (&node, &costs) in times {
            let named = blame.named(node);
            let (charges, ready) = match named.region {
                Some(_) => (&mut lane.in_regions, ready_inside),
                None => (&mut lane.outside_regions, ready_outside),
            };
            let ready = if blame.is_off_cpu(node) { ready } else { 0.0 };
            for (cause, time) in blame.causes(node, costs) {
                let parts = [(cause, 1.0 - ready), (Cause::Oversubscription, ready)].into_iter();
                let parts =
                    parts.map(|(cause, part)| (cause, time * part * share_of(named.root))).filter(|it| it.1 > 0.0);
                charges.extend(parts.map(|(cause, time)| Charge {
                    node: Some(node),
                    cause,
                    wall: time,
                    thread_time: time,
                }));
            }
        }
        lane
    }

    /// Where threads outnumber their CPUs, one that has none keeps its team waiting, even on its way out of a barrier.
    fn explain_waits_by(&mut self, team_delay: f64) {
        let unexplained = team_delay - sum(&self.in_regions, |cause| cause == Cause::Oversubscription);
        let share = ratio(unexplained, sum(&self.in_regions, Cause::is_team_wait)).clamp(0.0, 1.0);
        let mut explained = Vec::new();
        for wait in self.in_regions.iter_mut().filter(|charge| share > 0.0 && charge.cause.is_team_wait()) {
            explained.push(Charge { cause: Cause::Oversubscription, wall: wait.wall * share, ..*wait });
            wait.wall *= 1.0 - share;
        }
        self.in_regions.extend(explained);
    }

    fn in_wall_time(mut self, life: f64) -> Vec<Charge> {
        let outside = sum(&self.outside_regions, |_| true).min(life);
        fit(&mut self.outside_regions, |_| true, outside);
        fit(&mut self.in_regions, |_| true, life - outside);
        [self.outside_regions, self.in_regions].concat()
    }
}
