//! The totals as earlier releases wrote them, for a `run.merged` that was kept without its records.
//!
//! The types of these fields must go on reading the same bytes. Copy one here before changing it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use omprun_format::vocabulary::Ending;
use omprun_symbols::ModuleId;
use serde::{Deserialize, Serialize};

use crate::Costs;
use crate::Detail;
use crate::spread::Spreads;
use crate::warning::Warnings;
use crate::{
    BarrierLosses, Construct, ConstructStats, DeviceId, DeviceUse, Durations, Estimates, Forecast, Launch, LaunchStats,
    Launched, Measurement, MissingRanks, ModuleUse, NodeId, ProcessSummary, Site, SourceFiles, ThreadSummary,
    TimeSplit, Tree, ratio,
};

type Reader = fn(&[u8]) -> postcard::Result<Measurement>;

/// `None` for a layout that no release had.
pub fn reader(layout: &str) -> Option<Reader> {
    match layout {
        "0.1.0/1" => Some(|bytes| postcard::from_bytes::<Totals1>(bytes).map(|it| from_caused_waits(it.into()))),
        "0.1.0/2" => Some(|bytes| postcard::from_bytes::<Totals3>(bytes).map(|it| from_caused_waits(it.into()))),
        "0.1.0/3" => Some(|bytes| postcard::from_bytes::<Totals3>(bytes).map(Measurement::from)),
        "0.1.0/4" => Some(with_empty::<(Forecast, AddedIn6)>),
        "0.1.0/5" => Some(with_empty::<AddedIn6>),
        _ => None,
    }
}

type AddedIn6 = (Estimates, BTreeMap<Site, f64>);

/// For a layout that ends where these fields begin.
fn with_empty<Fields: Default + Serialize>(bytes: &[u8]) -> postcard::Result<Measurement> {
    postcard::from_bytes(&postcard::to_extend(&Fields::default(), bytes.to_vec())?)
}

/// In place of a region's preemption, layouts 1 and 2 hold the waits that it can have caused.
fn from_caused_waits(mut totals: Measurement) -> Measurement {
    for stats in totals.constructs.values_mut() {
        stats.preempted_at_work = ratio(stats.preempted_at_work, stats.team_size() - 1.0).round();
        stats.preempted_in_waits = (stats.preempted_in_waits / stats.team_size()).round();
    }
    totals
}

/// Declares a stored struct, and its conversion to today's with the fields that have been added since.
macro_rules! stored {
    ($old:ident as $new:ident { $($(#[$note:meta])* $field:ident: $kind:ty),* } with { $($added:tt)* }) => {
        #[derive(Deserialize)]
        struct $old { $($(#[$note])* $field: $kind),* }

        impl From<$old> for $new {
            fn from(old: $old) -> Self {
                Self { $($field: old.$field.into(),)* $($added)* }
            }
        }
    };
}

stored!(Totals1 as Measurement {
    tree: Tree,
    processes: Processes<Absent>,
    constructs: Constructs,
    acquisitions: BTreeMap<Site, f64>,
    launches: BTreeMap<Launch, LaunchStats>,
    modules: BTreeMap<ModuleId, ModuleUse>,
    helper_processes: usize,
    unreadable_files: usize,
    detail: Detail,
    spreads: Spreads,
    warnings: Warnings
} with { ..Self::default() });

// Layout 2 has the same fields.
stored!(Totals3 as Measurement {
    tree: Tree,
    processes: Processes<bool>,
    launched: Programs,
    exit_statuses: BTreeSet<u8>,
    constructs: Constructs,
    acquisitions: BTreeMap<Site, f64>,
    launches: BTreeMap<Launch, LaunchStats>,
    modules: BTreeMap<ModuleId, ModuleUse>,
    sources: SourceFiles,
    missing_ranks: MissingRanks,
    helper_processes: usize,
    unreadable_files: usize,
    detail: Detail,
    spreads: Spreads,
    warnings: Warnings
} with { ..Self::default() });

stored!(Program as Launched {
    rank: Option<u32>,
    host: String,
    launch: u64,
    launch_unix_ns: u64,
    start_unix_ns: u64,
    end_unix_ns: u64,
    has_exited: bool,
    family_cpu: f64,
    run_delay: f64,
    idle_cpus: Vec<(u32, u64)>
} with { restraints: None });

#[derive(Deserialize)]
struct Programs(Vec<Program>);

impl From<Programs> for Vec<Launched> {
    fn from(programs: Programs) -> Self {
        programs.0.into_iter().map(Launched::from).collect()
    }
}

stored!(Stats as ConstructStats {
    durations: Durations,
    time: TimeSplit,
    losses: BarrierLosses,
    team_time: f64,
    nest_time: f64,
    largest_team: u64,
    preempted_at_work: f64,
    preempted_in_waits: f64,
    unequal_work: f64,
    steady_wait: BTreeMap<u32, f64>,
    loops: BTreeMap<Site, f64>,
    blame: f64,
    contexts: BTreeMap<NodeId, f64>
} with { ..Self::default() });

#[derive(Deserialize)]
struct Constructs(BTreeMap<Construct, Stats>);

impl From<Constructs> for BTreeMap<Construct, ConstructStats> {
    fn from(constructs: Constructs) -> Self {
        constructs.0.into_iter().map(|(construct, stats)| (construct, stats.into())).collect()
    }
}

/// A flag that layout 1 does not have. It takes no bytes there.
#[derive(Deserialize)]
struct Absent;

impl From<Absent> for bool {
    fn from(_: Absent) -> Self {
        false
    }
}

#[derive(Deserialize)]
struct Process<Flag> {
    #[serde(with = "omprun_symbols::path_bytes")]
    file: PathBuf,
    rank: Option<u32>,
    host: String,
    pid: u64,
    run: u64,
    launch: u64,
    is_launched: Flag,
    start_unix_ns: u64,
    elapsed: f64,
    command: Vec<String>,
    cpu_model: String,
    settings: Vec<(String, String)>,
    events: Vec<String>,
    runtimes: Vec<String>,
    ending: Ending,
    complete: bool,
    is_excerpt: Flag,
    unfollowed: bool,
    peak_threads: f64,
    _lost_in_regions: f64,
    imbalance: f64,
    threads: Vec<ThreadSummary>,
    has_all_threads: bool,
    devices: BTreeMap<DeviceId, DeviceUse>,
    costs: Costs,
}

#[derive(Deserialize)]
struct Processes<Flag>(Vec<Process<Flag>>);

impl<Flag: Into<bool>> From<Processes<Flag>> for Vec<ProcessSummary> {
    fn from(processes: Processes<Flag>) -> Self {
        let convert = |old: Process<Flag>| ProcessSummary {
            file: old.file,
            rank: old.rank,
            host: old.host,
            pid: old.pid,
            run: old.run,
            launch: old.launch,
            start_unix_ns: old.start_unix_ns,
            elapsed: old.elapsed,
            command: old.command,
            cpu_model: old.cpu_model,
            settings: old.settings,
            events: old.events,
            runtimes: old.runtimes,
            ending: old.ending,
            complete: old.complete,
            unfollowed: old.unfollowed,
            peak_threads: old.peak_threads,
            imbalance: old.imbalance,
            serial_in_regions: 0.0,
            rank_time: Default::default(),
            spinning: 0.0,
            threads: old.threads,
            has_all_threads: old.has_all_threads,
            devices: old.devices,
            costs: old.costs,
            is_launched: old.is_launched.into(),
            is_excerpt: old.is_excerpt.into(),
            usable_threads: old.peak_threads,
            spare_idle: 0.0,
            host_cpus: 0,
            serial_step: Default::default(),
        };
        processes.0.into_iter().map(convert).collect()
    }
}
