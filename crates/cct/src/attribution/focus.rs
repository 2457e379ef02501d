//! Cuts a process's records down to what ran below some frames, as if the run had been only that.

use omprun_format::read::Profile;
use omprun_format::record::{Account, Region};
use omprun_format::vocabulary::process_flag;
use rustc_hash::FxHashMap;

use super::layout::Layout;
use super::time::Times;
use crate::{Activity, Focus, NodeId, Role, Selection, Tree, ratio};

/// `None` if nothing of the process is in focus. The nodes stay, so the layout holds for the result too.
pub fn restrict(whole: &Profile, layout: &Layout, tree: &Tree, focus: &Focus) -> Option<Profile> {
    let in_focus = nodes_in_focus(layout, tree, focus);
    let has = |node: u64| in_focus[node as usize];
    let mut part = whole.clone();
    macro_rules! keep_in_focus {
        ($($list:ident)*) => {$(part.$list.retain(|record| has(record.node));)*};
    }
    keep_in_focus!(samples counts faults accounts estimates regions barriers loops interval_samples mutex_blame device_work);
    (part.spans, part.timed_samples, part.device_loads, part.timeline) = Default::default();
    let entered = entered_accounts(whole, &part, layout, &has);

    // A region around the focus keeps the part of its time that its team spent there.
    let mut in_teams = FxHashMap::<u64, f64>::default();
    for account in entered.iter().chain(&part.accounts) {
        let region = layout.slots[account.node as usize].region.filter(|&region| !has(region.into()));
        region.into_iter().for_each(|region| *in_teams.entry(region.into()).or_default() += account.time as f64);
    }
    for region in whole.regions.iter().filter(|region| in_teams.contains_key(&region.node)) {
        let all = whole.regions.iter().filter(|other| other.node == region.node).map(|it| it.team_time as f64).sum();
        let [time, team_time] =
            [region.time, region.team_time].map(|time| (time as f64 * ratio(in_teams[&region.node], all)) as u64);
        part.regions.push(Region { time, team_time, squares: 0, longest: 0, ..*region });
    }
    let is_entered_region =
        |account: &&Account| layout.slots[account.node as usize].region.is_some_and(|it| !has(it.into()));
    part.accounts.extend(entered);
    part.accounts.sort_by_key(|account| account.thread);

    // The workers are idle for whatever part of the openers' time they do not share.
    let (mut openers, mut shared) = (vec![[0.0; 2]; whole.threads.len()], 0.0);
    for account in &part.accounts {
        match (whole.threads[account.thread as usize].role, is_entered_region(&account)) {
            (Role::Worker, true) => shared += ratio(account.time as f64, super::peak_workers(whole)),
            (Role::Worker, false) => {}
            (_, is_shared) => openers[account.thread as usize][usize::from(is_shared)] += account.time as f64,
        }
    }
    let lengths = openers.iter().map(|[own, in_team]| own + if shared > 0.0 { shared } else { *in_team });
    part.process.end = lengths.fold(0.0, f64::max) as u64;
    part.process.flags |= process_flag::CONTROLLED;
    scale_clocks(&mut part, whole);
    (part.process.end > 0).then_some(part)
}

/// By recorded node.
fn nodes_in_focus(layout: &Layout, tree: &Tree, focus: &Focus) -> Vec<bool> {
    let mut known = FxHashMap::<NodeId, bool>::default();
    let mut is_in_focus = |leaf: NodeId| {
        let unknown = Vec::from_iter(tree.ancestry(leaf).take_while(|node| !known.contains_key(node)));
        let mut is_inside = unknown.last().map_or(Some(leaf), |&top| tree.parent(top)).is_some_and(|it| known[&it]);
        for &node in unknown.iter().rev() {
            is_inside |= focus.matches(&tree.location(node).frame);
            known.insert(node, is_inside);
        }
        is_inside
    };
    layout.slots.iter().map(|slot| is_in_focus(slot.leaf)).collect()
}

/// The accounts that are open around the focus, each with the time that its samples in focus stand for.
fn entered_accounts(whole: &Profile, part: &Profile, layout: &Layout, has: &impl Fn(u64) -> bool) -> Vec<Account> {
    let sampled = |profile: &Profile| {
        let mut sums = FxHashMap::<(usize, u32), [f64; 2]>::default();
        for record in &profile.samples {
            let sum = sums.entry((record.thread as usize, layout.slots[record.node as usize].account)).or_default();
            *sum = [sum[0] + record.cpu_ns as f64, sum[1] + record.asleep_ns as f64];
        }
        sums
    };
    let (all, in_focus) = (sampled(whole), sampled(part));
    let times = Times::of(whole, layout, &Selection::default(), false);
    let entered = times.spent.iter().filter(|spent| !has(spent.node.into())).filter_map(|spent| {
        let account = (spent.thread, spent.node);
        let [ran, slept] = *in_focus.get(&account)?;
        let time = match layout.slots[spent.node as usize].region {
            // Teammates wait for a thread while it is off the CPU too, and their waits may be in focus.
            Some(_) => spent.time.total() * ratio(ran + slept, all[&account][0] + all[&account][1]),
            None => spent.sampled * ratio(ran, all[&account][0]) + slept.min(spent.time[Activity::OffCpu]),
        };
        Some(Account { thread: spent.thread as u64, node: spent.node.into(), time: time as u64, ..Account::default() })
    });
    entered.collect()
}

/// A thread's CPU time goes by its samples, and its wait for a CPU by its time.
fn scale_clocks(part: &mut Profile, whole: &Profile) {
    let sums = |profile: &Profile| {
        let mut sums = vec![[0.0; 2]; profile.threads.len()];
        profile.samples.iter().for_each(|it| sums[it.thread as usize][0] += it.cpu_ns as f64);
        profile.accounts.iter().for_each(|it| sums[it.thread as usize][1] += it.time as f64);
        sums
    };
    let (in_focus, all) = (sums(part), sums(whole));
    for ((thread, [ran, lived]), [all_ran, all_lived]) in part.threads.iter_mut().zip(in_focus).zip(all) {
        let of_life = ratio(lived, all_lived);
        thread.cpu_ns = (thread.cpu_ns as f64 * if all_ran > 0.0 { ran / all_ran } else { of_life }) as u64;
        thread.run_delay_ns = (thread.run_delay_ns as f64 * of_life) as u64;
    }
}
