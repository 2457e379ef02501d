//! One process's measurement, checked and ready for analysis.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::path::PathBuf;

use crate::event::Sampled;
use crate::record::{
    Account, Barrier, Callback, Counts, DeviceLoad, DeviceWork, Faults, IdealCost, IdealInterval, IdealSerial,
    IntervalSamples, LockSite, Loop, Meetings, MutexBlame, Process, Region, Restraints, SameBarrier, Samples, Span,
    Sweep, TimedSample,
};
use crate::vocabulary::{Ending, Loss, NodeKind, Role, process_flag};

/// Unlike in the file, all times are nanoseconds, no account is open, and references are positions: a `thread` in
/// [`Self::threads`], a `node`, `barrier` or `other` in [`Self::nodes`], an `event` in [`Self::events`]. A `module` or a `worksharing` in a
/// record is a position plus one, or 0 for none. Several records may have the same thread and node; they add up.
/// No time or count is above 2^56, and a file's sum of any one field fits in 64 bits unless it was forged: add with
/// saturation or as floats.
#[derive(Clone, Debug, PartialEq)]
pub struct Profile {
    /// `end` is the measured time; in an unfinished journal, up to the last sign of life.
    pub process: Process,
    pub ending: Ending,
    pub damage: Damage,
    pub command: Vec<String>,
    /// Those of its job that were to be measured, or none for all. `None` if the file does not say.
    pub measured_ranks: Option<Vec<RangeInclusive<u32>>>,
    pub host: String,
    pub cpu_model: String,
    /// The OpenMP variables, as names and values.
    pub settings: Vec<(String, String)>,
    pub events: Vec<Sampled>,
    pub runtime_version: Option<String>,
    pub callbacks: Vec<Callback>,
    pub other_tools: Vec<String>,
    /// Modules, each with a symbol that the swapped-in runtime lacks.
    pub missing_symbols: Vec<(String, String)>,
    pub stop_reason: Option<String>,
    /// Only causes with a count above 0.
    pub losses: Vec<(Loss, u64)>,
    /// The program, the OpenMP runtimes, and every other module that a node names.
    pub modules: Vec<ModuleInfo>,
    pub threads: Vec<ThreadInfo>,
    /// Parents come before their children.
    pub nodes: Vec<NodeInfo>,
    pub samples: Vec<Samples>,
    pub counts: Vec<Counts>,
    pub faults: Vec<Faults>,
    pub accounts: Vec<Account>,
    /// The parts of those that were not timed one by one.
    pub estimates: Vec<super::Estimate>,
    pub regions: Vec<Region>,
    pub barriers: Vec<Barrier>,
    pub loops: Vec<Loop>,
    pub interval_samples: Vec<IntervalSamples>,
    pub same_barriers: Vec<SameBarrier>,
    pub meetings: Vec<Meetings>,
    pub mutex_blame: Vec<MutexBlame>,
    pub lock_sites: Vec<LockSite>,
    /// Those in use, by thread and then by time.
    pub spans: Vec<Span>,
    /// Those in use, by thread and then by time.
    pub timed_samples: Vec<TimedSample>,
    /// Empty unless the file was read [`super::Extent::Whole`].
    pub timeline: super::timeline::Events,
    pub summed: Option<super::timeline::Summed>,
    pub device_work: Vec<DeviceWork>,
    /// Each with its slices.
    pub device_loads: Vec<(DeviceLoad, Vec<u64>)>,
    /// By the index in a `DeviceOperation` node's address.
    pub kernel_names: BTreeMap<u64, String>,
    /// Files and lines, by the index in a `Target` node's address.
    pub source_locations: BTreeMap<u64, (String, u32)>,
    /// The lines of regions' pragmas, by their nodes' modules and addresses, where the compiler has told the runtime.
    pub body_lines: BTreeMap<(u32, u64), u32>,
    /// What a perf map calls generated code, by position in [`Self::nodes`].
    pub generated_names: BTreeMap<u32, String>,
    /// By OpenMP device number.
    pub device_types: BTreeMap<u64, String>,
    pub gpu_problems: Vec<String>,
    pub stretch: Option<crate::stretch::Stretch>,
    /// When the process began. Its record's `start_unix_ns` is when its clock began to run, which a stretch can put off.
    pub birth_unix_ns: u64,
    /// CPUs in order, each with the time for which it ran nothing. Only a launched process has any.
    pub idle_cpus: Vec<(u32, u64)>,
    pub restraints: Option<Restraints>,
    pub sweep: Option<Sweep>,
    pub ideal_serial: Vec<IdealSerial>,
    pub ideal_intervals: Vec<IdealInterval>,
    pub ideal_costs: Vec<IdealCost>,
}

impl Profile {
    pub fn rank(&self) -> Option<u32> {
        self.process.rank.checked_sub(1).map(|rank| rank as u32)
    }

    pub fn exit_status(&self) -> Option<u8> {
        self.process.exit_status.checked_sub(1).map(|status| status as u8)
    }

    /// Whether any of these [`process_flag`] bits is set.
    pub fn has(&self, flags: u64) -> bool {
        self.process.flags & flags != 0
    }

    /// Whether an OpenMP adapter was at work, so that workers' samples are in the contexts that the user wrote.
    pub fn is_stitched(&self) -> bool {
        self.has(process_flag::OMPT_ACTIVE | process_flag::GOMP_ACTIVE)
    }

    pub fn is_complete(&self) -> bool {
        !matches!(self.ending, Ending::Unfinished | Ending::Stopped) && self.damage == Damage::default()
    }
}

/// What could not be read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Damage {
    /// A packed file ends before its last record.
    pub truncated: bool,
    /// Frames that failed their checksum, or stretches of a journal that are no record.
    pub bad_stretches: u64,
    /// Records left out because they refer to something that is missing, or hold impossible values.
    pub bad_records: u64,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ModuleInfo {
    pub path: PathBuf,
    pub build_id: Vec<u8>,
    /// [`crate::vocabulary::module_flag`] bits.
    pub flags: u64,
    pub file_size: u64,
    pub modified_ns: u64,
}

/// See [`crate::record::Thread`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ThreadInfo {
    pub index: u32,
    pub tid: u32,
    pub role: Role,
    pub lives: u64,
    pub team_index: u32,
    pub cpu_ns: u64,
    pub run_delay_ns: u64,
    pub preemptions: u64,
    pub allowed_cpus: Vec<u32>,
    pub seen_cpus: Vec<u32>,
    pub seen_numa_nodes: Vec<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NodeInfo {
    /// `None` exactly for the root kinds.
    pub parent: Option<u32>,
    pub kind: NodeKind,
    /// A position in [`Profile::modules`].
    pub module: Option<u32>,
    pub address: u64,
}
