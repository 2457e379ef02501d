//! The totals as earlier releases wrote them, for a `run.merged` that was kept without its records.
//!
//! The types of these fields must go on reading the same bytes. Copy one here before changing it.

use std::collections::BTreeMap;
use std::path::PathBuf;

use omprun_format::vocabulary::Ending;
use omprun_symbols::ModuleId;
use serde::Deserialize;

use crate::Costs;
use crate::Detail;
use crate::spread::Spreads;
use crate::warning::Warnings;
use crate::{
    Construct, ConstructStats, DeviceId, DeviceUse, Launch, LaunchStats, Measurement, ModuleUse, ProcessSummary, Site,
    ThreadSummary, Tree, ratio,
};

type Reader = fn(&[u8]) -> postcard::Result<Measurement>;

/// `None` for a layout that no release had.
pub fn reader(layout: &str) -> Option<Reader> {
    match layout {
        "0.1.0/1" => Some(|bytes| postcard::from_bytes::<Totals>(bytes).map(|it| from_caused_waits(it.into()))),
        "0.1.0/2" => Some(|bytes| postcard::from_bytes(bytes).map(from_caused_waits)),
        _ => None,
    }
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

stored!(Totals as Measurement {
    tree: Tree,
    processes: Processes,
    constructs: BTreeMap<Construct, ConstructStats>,
    acquisitions: BTreeMap<Site, f64>,
    launches: BTreeMap<Launch, LaunchStats>,
    modules: BTreeMap<ModuleId, ModuleUse>,
    helper_processes: usize,
    unreadable_files: usize,
    detail: Detail,
    spreads: Spreads,
    warnings: Warnings
} with { ..Self::default() });

stored!(Process as ProcessSummary {
    #[serde(with = "omprun_symbols::path_bytes")]
    file: PathBuf,
    rank: Option<u32>,
    host: String,
    pid: u64,
    run: u64,
    launch: u64,
    start_unix_ns: u64,
    elapsed: f64,
    command: Vec<String>,
    cpu_model: String,
    settings: Vec<(String, String)>,
    events: Vec<String>,
    runtimes: Vec<String>,
    ending: Ending,
    complete: bool,
    unfollowed: bool,
    peak_threads: f64,
    lost_in_regions: f64,
    imbalance: f64,
    threads: Vec<ThreadSummary>,
    has_all_threads: bool,
    devices: BTreeMap<DeviceId, DeviceUse>,
    costs: Costs
} with { is_launched: false, is_excerpt: false });

#[derive(Deserialize)]
struct Processes(Vec<Process>);

impl From<Processes> for Vec<ProcessSummary> {
    fn from(processes: Processes) -> Self {
        processes.0.into_iter().map(ProcessSummary::from).collect()
    }
}
