//! Turns one process's records into costs on the merged tree. `docs/findings.md` explains the model.

mod blame;
mod constructs;
mod layout;
mod ledger;
mod marks;
mod modules;
mod sites;
mod time;

use std::path::Path;

use omprun_format::event::Source;
use omprun_format::read::Profile;
use omprun_format::vocabulary::{module_flag, process_flag};

use self::layout::Layout;
use self::marks::MARKS;
use self::modules::Modules;
use self::time::Times;
use crate::symbolizer::Symbolizer;
use crate::{Activity, Measurement, Metric, Options, ProcessSummary, Tree};

pub fn add(into: &mut Measurement, profile: &Profile, file: &Path, symbolizer: &Symbolizer, options: &Options) {
    let modules = Modules::of(profile, symbolizer);
    let layout = Layout::of(profile, &modules, options.runtime_frames, &mut into.tree);
    let mut times = Times::of(profile, &layout, &options.selection);
    let teams = constructs::add(into, profile, &modules, &layout, &times);
    charge_times(&mut into.tree, &layout, &times);
    charge_events(&mut into.tree, profile, &layout, &times);
    blame::charge(&mut into.tree, profile, &layout, &times, &teams);
    into.warnings.add_for_process(profile, file);

    let sampled_runtime = times.threads.iter().any(|thread| thread.time[Activity::Runtime] > 0.0);
    let runtimes = profile.modules.iter().filter(|module| module.flags & module_flag::RUNTIME != 0);
    times.threads.retain(|thread| options.selection.has_thread(thread.index));
    into.processes.push(ProcessSummary {
        file: file.to_owned(),
        rank: profile.rank(),
        host: profile.host.clone(),
        pid: profile.process.pid,
        run: profile.process.run,
        launch: profile.process.launch,
        start_unix_ns: profile.process.start_unix_ns,
        elapsed: profile.process.end as f64,
        command: profile.command.clone(),
        cpu_model: profile.cpu_model.clone(),
        settings: profile.settings.clone(),
        events: profile.events.iter().map(ToString::to_string).collect(),
        runtimes: runtimes.filter_map(|module| Some(module.path.file_name()?.to_string_lossy().into_owned())).collect(),
        ending: profile.ending,
        complete: profile.is_complete(),
        unfollowed: !profile.is_stitched() && (sampled_runtime || profile.has(process_flag::REGION_SEEN)),
        peak_threads: peak_workers(profile) + 1.0,
        lost_in_regions: teams.values().map(|team| team.stats.time.total() - team.stats.time.useful()).sum(),
        imbalance: teams.values().map(|team| team.stats.losses.imbalance).sum(),
        has_all_threads: times.threads.len() == profile.threads.len(),
        threads: times.threads,
    });
    modules.record_use(into);
}

fn peak_workers(profile: &Profile) -> f64 {
    profile.process.peak_workers.min(profile.threads.len() as u64) as f64
}

fn charge_times(tree: &mut Tree, layout: &Layout, times: &Times) {
    for metric in Metric::STANDARD {
        tree.declare(metric);
    }
    for (slot, cost) in layout.slots.iter().zip(times.chosen()) {
        tree.charge(slot.leaf, Metric::Time, cost.time.on_cpu);
        tree.charge(slot.leaf, Metric::Cpu, cost.cpu);
        tree.charge(slot.leaf, Metric::Samples, cost.samples);
        slot.charge_off_cpu(tree, Metric::Time, cost.time.off_cpu);
    }
    if times.unborn_idle > 0.0 {
        let idle = tree.child(None, MARKS.idle.clone());
        tree.charge(idle, Metric::Time, times.unborn_idle);
    }
}

fn charge_events(tree: &mut Tree, profile: &Profile, layout: &Layout, times: &Times) {
    for sampled in profile.events.iter().filter(|sampled| matches!(sampled.event.source, Source::Perf(..))) {
        tree.declare(Metric::Event(sampled.event.name));
    }
    for counts in profile.counts.iter().filter(|counts| times.is_chosen[counts.thread as usize]) {
        let metric = Metric::Event(profile.events[counts.event as usize].event.name);
        tree.charge(layout.slots[counts.node as usize].leaf, metric, counts.total as f64);
    }
}
