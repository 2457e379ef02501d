//! How much of a wait is preemption. The findings and the gate both ask here.
//!
//! The kernel counts how long each thread was ready to run but had no CPU. The model has three steps:
//!
//! 1. **Where.** That time is spread evenly over the thread's time off the CPU in the program's code, and what does not
//!    fit there over its waits.
//! 2. **What it costs.** A thread that is preempted at work can keep each teammate waiting for as long. One that is
//!    preempted in a wait can delay the whole team, itself included. Wait that unequal work explains is never put down
//!    to preemption.
//! 3. **Who had the CPU.** The program's own [`crowds`] as far as they can explain it, and then [`other_jobs`].

mod crowds;
mod other_jobs;
mod restraints;

use omprun_cct::{Activity, ConstructStats, FrameKind, Measurement, Role, ThreadSummary, ratio};

pub(crate) use self::crowds::Delays;
pub use self::crowds::{Crowd, Crowds};
pub(crate) use self::other_jobs::cpu_of_other_jobs;
pub use self::other_jobs::delay_by_other_jobs;
pub(crate) use self::restraints::{Throttling, stolen_share};

/// Of these threads' time off the CPU in the program's code. The rest of that is sleep and I/O.
pub fn preempted_share<'a>(threads: impl IntoIterator<Item = &'a ThreadSummary>) -> f64 {
    let times = threads.into_iter().map(|thread| (thread.preempted_at_work(), thread.time[Activity::OffCpu]));
    let (preempted, off_cpu) = times.fold((0.0, 0.0), |sum, time| (sum.0 + time.0, sum.1 + time.1));
    ratio(preempted, off_cpu)
}

/// Of the main threads' time off the CPU outside regions. A thread is preempted while it computes, so one that slept
/// there for long and hardly ran has little of its preemption there.
pub(crate) fn preempted_share_outside_regions(measurement: &Measurement) -> f64 {
    let tree = &measurement.tree;
    let times = measurement.counted_time();
    let (mut is_serial, mut ran, mut off_cpu) = (Vec::with_capacity(times.len()), 0.0, 0.0);
    for node in tree.nodes() {
        let frame = &tree.location(node).frame;
        let above = tree.parent(node).map_or(frame.name == "<program root>", |it| is_serial[it.index()]);
        is_serial.push(above && !frame.kind.is_region());
        match frame.kind {
            _ if !is_serial[node.index()] => {}
            FrameKind::OffCpu => off_cpu += times[node.index()],
            _ => ran += times[node.index()],
        }
    }
    let mains = measurement.processes.iter().flat_map(|it| &it.threads).filter(|it| it.role == Role::Main);
    let sum = |of: fn(&ThreadSummary) -> f64| mains.clone().filter(|it| it.is_openmp).map(of).sum::<f64>();
    // Processes without OpenMP have the same root.
    ran -= mains.clone().filter(|it| !it.is_openmp).map(|it| it.time.total() - it.time[Activity::OffCpu]).sum::<f64>();
    let (preempted, all_off_cpu) = (sum(ThreadSummary::preempted_at_work), sum(|it| it.time[Activity::OffCpu]));
    let by_running = preempted * ratio(ran, sum(|it| it.time.useful()) - all_off_cpu).clamp(0.0, 1.0);
    ratio(by_running.max(preempted - (all_off_cpu - off_cpu).max(0.0)), off_cpu).min(1.0)
}

/// What preemption can have done to one region. Times are nanoseconds of thread time.
#[derive(Clone, Copy)]
pub struct RegionPreemption<'a>(pub &'a ConstructStats);

impl RegionPreemption<'_> {
    /// Of the useful time.
    pub fn share_of_work(self) -> f64 {
        ratio(self.0.preempted_at_work, self.0.work()).min(1.0)
    }

    /// The most wait for threads that were preempted at work. It looks like imbalance.
    pub fn wait_for_work(self) -> f64 {
        self.0.preempted_at_work * (self.0.team_size() - 1.0)
    }

    /// The most wait for threads that were preempted while they waited. It looks like the runtime's latency.
    pub fn wait_for_waiters(self) -> f64 {
        self.0.preempted_in_waits * self.0.team_size()
    }

    /// Of the waits for work at the region's barriers.
    pub fn share_of_imbalance(self) -> f64 {
        self.share(self.wait_for_work(), self.0.losses.uneven + self.0.losses.starved)
    }

    /// As [`Self::share_of_imbalance`], but a thread that waits may be the one to make the next task.
    pub fn share_of_starvation(self) -> f64 {
        self.share(self.wait_for_work() + self.wait_for_waiters(), self.0.losses.uneven + self.0.losses.starved)
    }

    /// Of all the time that was not useful.
    pub fn share_of_losses(self) -> f64 {
        self.share(self.wait_for_work() + self.wait_for_waiters(), self.0.time.total() - self.0.time.useful())
    }

    fn share(self, caused: f64, waits: f64) -> f64 {
        ratio(caused.min(waits - self.0.unequal_work).max(0.0), waits)
    }
}
