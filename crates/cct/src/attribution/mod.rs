//! Turns one process's records into costs on the merged tree. `docs/findings.md` explains the model.

mod accounts;
mod alike;
mod arithmetic;
mod blame;
mod bundles;
mod by_node;
mod capacity;
mod constructs;
mod culprits;
mod details;
mod device_blame;
mod devices;
mod estimates;
mod faults;
mod focus;
mod forecast;
mod intervals;
mod layout;
mod loads;
mod modules;
mod mpi;
mod openers;
mod pieces;
mod sites;
mod spinning;
mod stalls;
mod time;
mod timelines;
mod users_code;
mod wrappers;

use std::path::Path;

use omprun_format::event::Source;
use omprun_format::read::Profile;
use omprun_format::vocabulary::{Ending, module_flag, process_flag};

use self::alike::Alike;
use self::bundles::Bundles;
use self::details::{Charges, Whose};
use self::layout::{Layout, Steps};
use self::modules::Modules;
use self::spinning::NotSpinning;
use self::time::Times;
use crate::Detail;
use crate::marks::MARKS;
use crate::symbolizer::Symbolizer;
use crate::{Activity, Launched, Measurement, Metric, Options, ProcessSummary};

/// What stays of a process, beside its summary.
pub struct Keep {
    pub detail: Detail,
    /// The devices' loads too.
    pub timelines: bool,
}

/// What one process finds out about a tree, and the next can use.
#[derive(Default)]
pub struct Remembered {
    /// The latest process's.
    modules: Option<Modules>,
    steps: Steps,
    alike: Alike,
    not_spinning: NotSpinning,
}

pub fn add(
    (into, Remembered { modules: latest_modules, steps, alike, not_spinning }): (&mut Measurement, &mut Remembered),
    profile: &Profile,
    file: &Path,
    symbolizer: &Symbolizer,
    options: &Options,
    keep: Keep,
) {
    let modules =
        latest_modules.take().filter(|it| it.are_of(profile)).unwrap_or_else(|| Modules::of(profile, symbolizer));
    modules.warm_up(profile);
    let mut layout = Layout::of(profile, &modules, options.runtime_frames, into, steps);
    spinning::mark(&mut layout, profile, &modules, &mut into.tree, not_spinning);
    let in_focus = options.focus.as_ref().map(|focus| focus::restrict(profile, &layout, &into.tree, focus));
    let profile = match &in_focus {
        None => profile,
        Some(Some(part)) => part,
        Some(None) => return,
    };
    let by_thread = keep.detail == Detail::Threads;
    let mut times = Times::of(profile, &layout, &options.selection, by_thread);
    alike.follow(&into.tree);
    let bundles = Bundles::of(&layout, alike, &times);
    let teams = constructs::add(into, profile, &modules, &layout, &bundles, &times);
    arithmetic::add(into, &layout, &bundles, &times);
    let mut charges = Charges::new(&mut into.tree, profile, by_thread);
    charge_times(&mut charges, &layout, &times);
    charge_events(&mut charges, profile, &layout, &times);
    faults::charge(&mut charges, profile, &layout, &times);
    let usable_threads = capacity::usable_threads(profile, &times);
    let spare_share = blame::charge_idle_workers(&mut charges, profile, &layout, &times, &teams, usable_threads - 1.0);
    let spare_idle = capacity::set_idle_aside(&mut charges, &layout, &times, spare_share);
    capacity::set_sleep_aside(&mut charges, &layout, &times);
    blame::charge(&mut charges, profile, &layout, &times, &bundles, &teams);
    let mut devices = devices::of(profile);
    if devices::is_used(profile) {
        devices::charge(&mut charges, &mut into.launches, profile, &layout, &times);
        device_blame::charge(&mut charges, profile, &layout, &times, &teams, &devices);
    }
    if !keep.timelines {
        devices.values_mut().for_each(|device| (device.load, device.stream_loads) = Default::default());
    }
    let mut costs = charges.hand_over(&layout, &mut times);
    let rank_time = mpi::Process {
        profile,
        modules: &modules,
        layout: &layout,
        times: &times,
        teams: &teams,
        costs: &costs,
        usable_threads,
    }
    .add(into);
    if keep.timelines {
        timelines::add(profile, &layout, &mut into.tree, &mut times);
        timelines::add_events(profile, &layout, &mut times, &mut devices);
    }
    if let Some(rank) = profile.rank() {
        alike.follow(&into.tree);
        into.spreads.add(&into.tree, rank, &alike.summed(&costs));
    }
    match keep.detail >= Detail::Processes {
        true => costs.iter_mut().for_each(|(_, list)| list.shrink_to_fit()),
        false => costs = Vec::new(),
    }
    into.warnings.add_for_process(profile, file, &|module| symbolizer.file_of(module));

    let sampled_runtime = times.threads.iter().any(|thread| thread.time[Activity::Runtime] > 0.0);
    let is_runtime = |flags| flags & (module_flag::RUNTIME | module_flag::OFFLOAD) == module_flag::RUNTIME;
    let runtimes = profile.modules.iter().filter(|module| is_runtime(module.flags));
    times.threads.retain(|thread| options.selection.has_thread(thread.index));
    into.processes.push(ProcessSummary {
        file: file.to_owned(),
        rank: profile.rank(),
        host: profile.host.clone(),
        pid: profile.process.pid,
        run: profile.process.run,
        launch: profile.process.launch,
        is_launched: profile.has(process_flag::LAUNCHED),
        start_unix_ns: profile.process.start_unix_ns,
        elapsed: profile.process.end as f64,
        command: profile.command.clone(),
        cpu_model: profile.cpu_model.clone(),
        settings: profile.settings.clone(),
        events: profile.events.iter().map(ToString::to_string).collect(),
        runtimes: runtimes.filter_map(|module| Some(module.path.file_name()?.to_string_lossy().into_owned())).collect(),
        ending: profile.ending,
        complete: profile.is_complete(),
        is_excerpt: profile.has(process_flag::STARTED_PAUSED | process_flag::CONTROLLED)
            || profile.ending == Ending::Control,
        unfollowed: !profile.is_stitched() && (sampled_runtime || profile.has(process_flag::REGION_SEEN)),
        peak_threads: peak_workers(profile) + 1.0,
        usable_threads,
        spare_idle,
        host_cpus: capacity::host_cpus(profile),
        serial_step: Default::default(),
        imbalance: teams.values().map(|team| team.stats.losses.imbalance).sum(),
        serial_in_regions: teams.values().map(|team| team.serial_wait).sum(),
        spinning: times.sampled_waits,
        rank_time,
        has_all_threads: times.threads.len() == profile.threads.len(),
        threads: times.threads,
        devices,
        costs,
    });
    let is_launched = profile.has(process_flag::LAUNCHED);
    into.note_command(is_launched.then(|| (profile.rank(), profile.process.start_unix_ns, profile.command.clone())));
    into.launched.extend(Launched::of(profile));
    into.exit_statuses.extend(crate::launched::status_that_counts(profile));
    modules.record_use(into);
    *latest_modules = Some(modules);
}

fn peak_workers(profile: &Profile) -> f64 {
    profile.process.peak_workers.min(profile.threads.len() as u64) as f64
}

fn charge_times(charges: &mut Charges, layout: &Layout, times: &Times) {
    for metric in Metric::STANDARD {
        charges.tree.declare(metric);
    }
    let [time, cpu, samples] = [Metric::Time, Metric::Cpu, Metric::Samples].map(|metric| charges.list(metric));
    times.for_chosen(
        layout,
        #[inline(always)]
        |thread, slot, cost| {
            charges.add(thread, slot.leaf, time, cost.time.on_cpu);
            charges.add(thread, slot.leaf, cpu, cost.cpu);
            charges.add(thread, slot.leaf, samples, cost.samples);
            charges.add_off_cpu(thread, slot, time, cost.time.off_cpu);
        },
    );
    for &(thread, unborn) in &times.unborn_idle {
        let idle = charges.tree.child(None, MARKS.idle.clone());
        charges.add(Whose::Thread(thread), idle, time, unborn);
    }
}

fn charge_events(charges: &mut Charges, profile: &Profile, layout: &Layout, times: &Times) {
    for sampled in profile.events.iter().filter(|sampled| matches!(sampled.event.source, Source::Perf(..))) {
        charges.tree.declare(Metric::Event(sampled.event.name));
    }
    let lists = Vec::from_iter(profile.events.iter().map(|sampled| charges.list(Metric::Event(sampled.event.name))));
    for counts in profile.counts.iter().filter(|counts| times.is_chosen[counts.thread as usize]) {
        let (thread, leaf) = (Whose::Thread(counts.thread as usize), layout.slots[counts.node as usize].leaf);
        charges.add(thread, leaf, lists[counts.event as usize], counts.total as f64);
    }
}
