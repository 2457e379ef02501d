//! Blames the devices' idle time on the host code that ran meanwhile.

use std::collections::BTreeMap;

use omprun_format::read::Profile;

use super::constructs::Teams;
use super::details::{Charges, Whose};
use super::layout::Layout;
use super::time::Times;
use crate::{Activity, DeviceId, DeviceUse, Load, Metric, ratio};

/// CPU time, by thread and recorded node.
type Ran = BTreeMap<(usize, usize), f64>;

pub fn charge(
    charges: &mut Charges,
    profile: &Profile,
    layout: &Layout,
    times: &Times,
    teams: &Teams,
    devices: &BTreeMap<DeviceId, DeviceUse>,
) {
    let loads: Vec<&Load> = devices.values().filter(|device| device.busy.is_some()).map(|it| &it.load).collect();
    let idle_share = |time| 1.0 - ratio(loads.iter().map(|load| load.share_at(time)).sum(), loads.len() as f64);
    let mut blame = before_first_use(profile);
    for it in &profile.timed_samples {
        *blame.entry((it.thread as usize, it.node as usize)).or_default() += it.cpu_ns as f64 * idle_share(it.time);
    }
    blame.retain(|&(thread, node), cost| {
        let slot = &layout.slots[node];
        // Threads that work side by side share the time.
        let team = slot.region.and_then(|region| teams.get(teams.get(region)?.outermost)).map(|team| &team.stats);
        *cost /= team.map_or(1.0, |team| ratio(team.time.useful(), team.durations.sum).max(1.0));
        // Without loads, a device counts as busy while a thread is in a target construct. A driver has threads too.
        let serves_device = slot.activity == Activity::DeviceWait && !times.threads[thread].is_openmp;
        !(slot.is_waiting() || serves_device || (loads.is_empty() && slot.in_target))
    });
    let busy = match loads.len() {
        0 => longest_in_targets(layout, times),
        measured => devices.values().filter_map(|device| device.busy).sum::<f64>() / measured as f64,
    };
    let scale = ratio(profile.process.end as f64 - busy, blame.values().sum()).clamp(0.0, 1.0);
    for ((thread, node), cost) in blame.into_iter().filter(|((thread, _), _)| times.is_chosen[*thread]) {
        charges.add(Whose::Thread(thread), layout.slots[node].leaf, Metric::GpuIdleBlame, cost * scale);
    }
}

/// Samples get their times only once a device is in use, so those without one came earlier.
fn before_first_use(profile: &Profile) -> Ran {
    let mut untimed = Ran::new();
    let samples = profile.samples.iter().map(|it| (it.thread, it.node, it.cpu_ns as f64));
    let timed_samples = profile.timed_samples.iter().map(|it| (it.thread, it.node, -(it.cpu_ns as f64)));
    for (thread, node, cpu) in samples.chain(timed_samples) {
        *untimed.entry((thread as usize, node as usize)).or_default() += cpu;
    }
    // A long run's timed samples are thinned, which moves weight between nodes but keeps each thread's sum.
    let mut sums = vec![(0.0, 0.0); profile.threads.len()];
    for (&(thread, _), &cpu) in &untimed {
        sums[thread] = (sums[thread].0 + cpu, sums[thread].1 + cpu.max(0.0));
    }
    for (&(thread, _), cpu) in &mut untimed {
        *cpu = cpu.max(0.0) * ratio(sums[thread].0, sums[thread].1).max(0.0);
    }
    untimed
}

fn longest_in_targets(layout: &Layout, times: &Times) -> f64 {
    let mut by_thread = vec![0.0; times.threads.len()];
    for spent in times.spent.iter().filter(|spent| layout.slots[spent.node as usize].in_target) {
        by_thread[spent.thread] += spent.time.total();
    }
    by_thread.into_iter().fold(0.0, f64::max)
}
