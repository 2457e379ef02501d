//! Moves waiting time to the code that caused it. Factors come from all threads, and are applied to the chosen ones.

use omprun_format::read::Profile;
use rustc_hash::FxHashMap;

use super::bundles::{Bundle, Bundles};
use super::by_node::ByNode;
use super::constructs::Teams;
use super::details::{Charges, Whose};
use super::layout::{Layout, Slot};
use super::time::Times;
use crate::{Activity, Metric, ratio};

pub fn charge(
    charges: &mut Charges,
    profile: &Profile,
    layout: &Layout,
    times: &Times,
    bundles: &Bundles,
    teams: &Teams,
) {
    charge_team_waits(charges, layout, times, bundles, teams);
    let factor = mutex_factor(profile, times);
    for record in profile.mutex_blame.iter().filter(|record| times.is_chosen[record.thread as usize]) {
        let thread = Whose::Thread(record.thread as usize);
        charges.add(thread, layout.slots[record.node as usize].user, Metric::MutexBlame, record.time as f64 * factor);
    }
    // Where no holder was seen, the waiters' own lines stand in.
    if times.threads.iter().any(|thread| thread.time[Activity::MutexWait] > 0.0) {
        times.for_chosen(layout, |thread, slot, cost| {
            if slot.activity == Activity::MutexWait && (factor == 0.0 || slot.is_sampled_wait()) {
                charges.add(thread, slot.user, Metric::MutexBlame, cost.time.on_cpu);
            }
        });
    }
}

/// Scales the recorded blame to the time that threads really waited for locks.
pub fn mutex_factor(profile: &Profile, times: &Times) -> f64 {
    let waited: f64 = times.threads.iter().map(|thread| thread.time[Activity::MutexWait]).sum();
    ratio(waited - times.sampled_waits, profile.mutex_blame.iter().map(|record| record.time as f64).sum())
}

/// Workers are idle while no region is open, and while a region's team leaves them out. Only `workers` of them
/// could have had a CPU. Returns the others' share of the idle time, which is blamed on nothing.
pub fn charge_idle_workers(
    charges: &mut Charges,
    profile: &Profile,
    layout: &Layout,
    times: &Times,
    teams: &Teams,
    workers: f64,
) -> f64 {
    let mut unused = FxHashMap::<u32, f64>::default();
    let mut outside = profile.process.end as f64;
    for (node, team) in teams.iter() {
        let (elapsed, team_time) = (team.stats.durations.sum, team.stats.team_time);
        *unused.entry(team.outermost).or_default() += elapsed - team_time;
        if node == team.outermost {
            *unused.entry(node).or_default() += elapsed * workers;
            outside -= elapsed;
        }
    }
    unused.retain(|_, unused| *unused > 0.0);
    let mut busy = FxHashMap::<u32, f64>::default();
    let small = teams.iter().filter(|(_, team)| unused.contains_key(&team.outermost));
    let small: FxHashMap<u32, u32> = small.map(|(node, team)| (node, team.outermost)).collect();
    let outermost = |slot: &Slot| small.get(&slot.region.filter(|_| !slot.is_waiting())?).copied();
    let costs = if small.is_empty() { &[] } else { &times.all[..] };
    for (slot, cost) in layout.slots.iter().zip(costs).filter(|(_, cost)| cost.time.total() > 0.0) {
        if let Some(region) = outermost(slot) {
            *busy.entry(region).or_default() += cost.time.total();
        }
    }
    unused.retain(|region, _| busy.get(region).is_some_and(|busy| *busy > 0.0));
    let serial = times.serial;
    let by_small_teams: f64 = unused.values().sum();
    let has_spares = workers < super::peak_workers(profile);
    let by_serial_code = if by_small_teams > 0.0 || has_spares { outside.clamp(0.0, serial) * workers } else { serial };
    let idle: f64 = times.threads.iter().map(|thread| thread.time[Activity::Idle]).sum();
    let lost = if has_spares { idle.min(by_serial_code + by_small_teams) } else { idle };
    let scale = ratio(lost, by_serial_code + by_small_teams);
    let lists = [Metric::IdleBlame, Metric::SerialBlame].map(|metric| charges.list(metric));
    times.for_chosen(
        layout,
        #[inline(always)]
        |thread, slot, cost| {
            if unused.is_empty() && cost.serial.total() == 0.0 {
                return;
            }
            let (time, factor) = match outermost(slot).filter(|region| unused.contains_key(region)) {
                Some(region) => (cost.time, unused[&region] / busy[&region] * scale),
                None => (cost.serial, ratio(by_serial_code, serial) * scale),
            };
            for list in lists {
                charges.add(thread, slot.leaf, list, time.on_cpu * factor);
                charges.add_off_cpu(thread, slot, list, time.off_cpu * factor);
            }
        },
    );
    ratio(idle - lost, idle)
}

/// How far a few samples are stretched to explain a wait.
const MOST_SCALING: f64 = 2.0;

/// A team's barrier and task waits go to the samples that saw them, then to teammates that were off the CPU.
fn charge_team_waits(charges: &mut Charges, layout: &Layout, times: &Times, bundles: &Bundles, teams: &Teams) {
    let is_team_wait = |slot: &Slot| slot.activity.state().awaits_teammates();
    let blamed_team = |slot: &Slot| match is_team_wait(slot) {
        true => slot.region,
        false => Some(teams.get(slot.region?)?.waiting_team),
    };
    // What the samples saw, and the time off the CPU.
    let mut causes = ByNode::<[f64; 2]>::new(layout.slots.len());
    teams.values().for_each(|team| causes.or_default(team.waiting_team)[1] += team.stats.time[Activity::OffCpu]);
    for Bundle { slot, idle_seen, .. } in bundles.all.iter().filter(|it| !is_team_wait(&it.slot)) {
        blamed_team(slot).into_iter().for_each(|region| causes.or_default(region)[0] += idle_seen);
    }
    let mut factors = ByNode::new(layout.slots.len());
    for (region, team) in teams.iter() {
        let (wait, [seen, off_cpu]) = (team.stats.time.team_wait(), causes.get(region).copied().unwrap_or_default());
        let to_sleepers = (wait - seen).clamp(0.0, off_cpu * (team.stats.team_size() - 1.0));
        let to_samples = (wait - to_sleepers).min(seen * MOST_SCALING);
        let unexplained = wait - to_sleepers - to_samples;
        *factors.or_default(region) = [ratio(to_samples, seen), ratio(to_sleepers, off_cpu), ratio(unexplained, wait)];
    }
    let blame = charges.list(Metric::IdleBlame);
    times.for_chosen(
        layout,
        #[inline(always)]
        |thread, slot, cost| {
            let factors = blamed_team(slot).and_then(|region| factors.get(region));
            let [of_samples, of_sleep, of_wait] = factors.copied().unwrap_or([0.0, 0.0, 1.0]);
            if !is_team_wait(slot) {
                charges.add(thread, slot.leaf, blame, cost.idle_seen * of_samples);
            }
            charges.add_off_cpu(thread, slot, blame, cost.time.off_cpu * of_sleep);
            if is_team_wait(slot) {
                let region = slot.region.map_or(slot, |region| &layout.slots[region as usize]);
                charges.add(thread, region.user, blame, cost.time.on_cpu * of_wait);
            }
        },
    );
}
