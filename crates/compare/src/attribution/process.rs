//! A process's wall time is that of its main thread.
//!
//! Outside regions that is the thread's own time. Its time in regions goes to the team's contexts, by their thread time.
//! While it sleeps it is taken to wait for the process's other threads, as far as they were awake.

use omprun_cct::{Activity, ProcessSummary, Role, ThreadSummary, ratio};
use omprun_diagnose::{Crowds, preempted_share};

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
    let delay = |it: &ProcessSummary| it.openmp_threads().map(|thread| thread.run_delay).sum::<f64>();
    let crowded = ratio(processes.iter().filter(is_crowded).map(delay).sum(), processes.iter().map(delay).sum());
    [&mut main_lane, &mut other_lane].into_iter().for_each(|lane| lane.explain_waits(blame, crowded));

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
#[derive(Clone, Copy)]
struct Clocks {
    life: f64,
    off_cpu: f64,
    /// Of `off_cpu`.
    preempted_share: f64,
}

impl Clocks {
    fn of<'a>(threads: impl Iterator<Item = &'a ThreadSummary> + Clone) -> Self {
        Self {
            life: threads.clone().map(|thread| thread.time.total()).sum(),
            off_cpu: threads.clone().map(|thread| thread.time[Activity::OffCpu]).sum(),
            preempted_share: preempted_share(threads),
        }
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
        let ready_outside = own.preempted_share;
        let in_team = times.iter().filter(|(node, _)| blame.is_off_cpu(**node) && blame.named(**node).region.is_some());
        let off_cpu_inside: f64 = in_team.map(|(_, [time, ..])| time).sum();
        let own_inside = (off_cpu_inside - workers.off_cpu).max(0.0);
        let preempted_inside = workers.off_cpu * workers.preempted_share + own_inside * ready_outside;
        let ready_inside = ratio(preempted_inside, workers.off_cpu + own_inside);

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

    /// Gives the waits that preemption caused to oversubscription. `crowded` is the share of the preemption that was
    /// where threads outnumber their CPUs.
    fn explain_waits(&mut self, blame: &Blame, crowded: f64) {
        let mut explained = Vec::new();
        for wait in self.in_regions.iter_mut().filter(|charge| crowded > 0.0 && charge.cause.is_team_wait()) {
            let share = crowded * wait.node.map_or(0.0, |node| blame.shares_around(node).preemption);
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
