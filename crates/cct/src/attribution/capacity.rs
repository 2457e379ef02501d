//! How many of a process's threads could have been at work together, and the time that is set aside as no loss.

use std::collections::BTreeSet;

use omprun_format::read::Profile;

use super::details::{Charges, Whose};
use super::layout::Layout;
use super::time::Times;
use crate::marks::MARKS;
use crate::{Activity, Metric, Role, ratio};

/// A CPU keeps one thread at work, or more as far as they sleep in their work.
pub fn usable_threads(profile: &Profile, times: &Times) -> f64 {
    let peak = super::peak_workers(profile) + 1.0;
    let cpus = allowed_cpus(profile).len().max(profile.process.allowed_cpus as usize) as f64;
    let workers = || times.threads.iter().filter(|thread| thread.role == Role::Worker);
    let work: f64 = workers().map(|thread| thread.time.useful()).sum();
    let sleep: f64 = workers().map(|thread| thread.time[Activity::OffCpu] - thread.preempted_at_work()).sum();
    if cpus == 0.0 { peak } else { (cpus / (1.0 - ratio(sleep, work)).max(0.0)).round().min(peak) }
}

pub fn host_cpus(profile: &Profile) -> u32 {
    let up_to_highest = allowed_cpus(profile).last().map_or(0, |highest| highest + 1);
    up_to_highest.max(profile.process.allowed_cpus.max(profile.process.host_cpus) as u32)
}

fn allowed_cpus(profile: &Profile) -> BTreeSet<u32> {
    let sets: BTreeSet<_> = profile.threads.iter().map(|thread| &thread.allowed_cpus).collect();
    sets.into_iter().flatten().copied().collect()
}

/// Sets aside this share of the workers' idle time, and returns how much that is.
pub fn set_idle_aside(charges: &mut Charges, layout: &Layout, times: &Times, share: f64) -> f64 {
    if share == 0.0 {
        return 0.0;
    }
    times.for_chosen(layout, |thread, slot, cost| {
        if slot.activity == Activity::Idle {
            charges.add(thread, slot.leaf, Metric::SetAside, cost.time.on_cpu * share);
        }
    });
    let idle = charges.tree.child(None, MARKS.idle.clone());
    for &(thread, time) in &times.unborn_idle {
        charges.add(Whose::Thread(thread), idle, Metric::SetAside, time * share);
    }
    let aside = charges.costs.iter().filter(|(metric, _)| *metric == Metric::SetAside).flat_map(|(_, list)| list);
    aside.fold(0.0, |sum, (_, cost)| sum + cost)
}

/// Sets aside what threads outside OpenMP spent off the CPU, as MPI's service threads and a library's pool do.
pub fn set_sleep_aside(charges: &mut Charges, layout: &Layout, times: &Times) {
    for &(thread, node, time) in times.others_off_cpu.iter().filter(|(thread, ..)| times.is_chosen[*thread]) {
        charges.add_off_cpu(Whose::Thread(thread), &layout.slots[node], Metric::SetAside, time);
    }
}
