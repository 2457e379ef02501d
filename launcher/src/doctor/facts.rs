//! What the doctor found, in the shape of its JSON.

use std::collections::BTreeSet;
use std::os::unix::ffi::OsStrExt;

use omprun_checkup::{Problem, callbacks};
use omprun_format::read::{ModuleInfo, Profile};
use omprun_format::runtime::Runtime;
use omprun_format::vocabulary::{module_flag, process_flag};
use omprun_symbols::{Module, ModuleId, Search, Status};
use serde::Serialize;

use super::timer::TimerRate;
use crate::devices::Inventory;

#[derive(Serialize)]
pub struct Report {
    pub schema: u32,
    pub version: &'static str,
    pub machine: Machine,
    pub gpus: Inventory,
    pub program: Option<ProgramFacts>,
    pub processes: Vec<ProcessFacts>,
    pub problems: Vec<Problem>,
}

#[derive(Serialize)]
pub struct Machine {
    pub library: Option<String>,
    /// What `--runtime libomp` would use.
    pub libomp: Option<String>,
    pub timer: Option<TimerRate>,
    pub perf: Perf,
    pub job: Option<JobFacts>,
}

#[derive(Serialize)]
pub struct Perf {
    pub paranoid: Option<i64>,
    pub software_events: bool,
    pub hardware_events: bool,
    /// For how many threads `ulimit -l` leaves a perf clock, if that is fewer than there are CPUs.
    pub clocks_per_process: Option<u64>,
    pub reason: Option<String>,
    pub cure: Option<String>,
}

#[derive(Serialize)]
pub struct JobFacts {
    pub launcher: &'static str,
    pub rank: u32,
    pub size: Option<u32>,
}

#[derive(Serialize)]
pub struct ProgramFacts {
    pub path: String,
    pub trial: &'static str,
    /// Whether the facts are from a run of the program's own code.
    pub ran: bool,
}

#[derive(Serialize)]
pub struct ProcessFacts {
    pub command: Vec<String>,
    pub runtimes: Vec<RuntimeFile>,
    pub runtime_version: Option<String>,
    pub ompt_version: Option<u64>,
    pub tool_initialized: bool,
    pub gomp_interposed: bool,
    /// Why the OMPT tool was not initialised.
    pub tool_reason: Option<&'static str>,
    pub other_tools: Vec<String>,
    pub callbacks: Vec<CallbackAnswer>,
    pub openmp_devices: Vec<OpenMpDevice>,
    pub debug_info: Vec<DebugInfo>,
}

/// A device that the program's runtime has initialised, under the number that `device()` clauses use.
#[derive(Serialize)]
pub struct OpenMpDevice {
    pub number: u64,
    pub name: String,
}

#[derive(Serialize)]
pub struct RuntimeFile {
    /// With links followed: LLVM installs a `libgomp.so` that is libomp.
    pub path: String,
    pub vendor: &'static str,
}

#[derive(Serialize)]
pub struct CallbackAnswer {
    pub id: u64,
    pub name: &'static str,
    pub answer: &'static str,
}

#[derive(Serialize)]
pub struct DebugInfo {
    pub path: String,
    pub level: &'static str,
}

impl ProcessFacts {
    pub fn of(profile: &Profile) -> Self {
        let runtimes = profile.modules.iter().filter(|module| omprun_checkup::is_host_runtime(module));
        let mut answers: Vec<_> = profile.callbacks.iter().collect();
        answers.sort_by_key(|it| it.callback);
        let answers = answers.into_iter().map(|it| CallbackAnswer {
            id: it.callback,
            name: callbacks::name(it.callback),
            answer: callbacks::answer(it.answer),
        });
        Self {
            command: profile.command.clone(),
            runtimes: runtimes.map(RuntimeFile::of).collect(),
            runtime_version: profile.runtime_version.clone(),
            ompt_version: Some(profile.process.ompt_version).filter(|version| *version != 0),
            tool_initialized: profile.has(process_flag::OMPT_ACTIVE),
            gomp_interposed: profile.has(process_flag::GOMP_ACTIVE),
            tool_reason: omprun_checkup::why_no_ompt(profile),
            other_tools: profile.other_tools.clone(),
            callbacks: answers.collect(),
            openmp_devices: profile
                .device_types
                .clone()
                .into_iter()
                .map(|(number, name)| OpenMpDevice { number, name })
                .collect(),
            debug_info: users_modules(profile).map(DebugInfo::of).collect(),
        }
    }

    pub fn debug_info_problems(&self) -> impl Iterator<Item = Problem> {
        self.debug_info.iter().filter_map(|DebugInfo { path, level }| {
            let (lack, effect) = match *level {
                "symbols" => ("has no debug information", "functions but no lines"),
                "stripped" => ("is stripped", "addresses instead of functions"),
                _ => return None,
            };
            Some(Problem::new(
                "no-debug-info",
                format!("{path} {lack}, so reports show {effect}"),
                "compile it with -g, which does not slow it down, or install its debug package",
            ))
        })
    }
}

/// The modules that hold OpenMP constructs, or else the program. An interpreter's own lines are of little use.
fn users_modules(profile: &Profile) -> impl Iterator<Item = &ModuleInfo> {
    let constructs = profile.nodes.iter().filter(|node| node.kind.is_construct());
    let hosts: BTreeSet<_> = constructs.filter_map(|node| Some(node.module? as usize)).collect();
    let hosts: Vec<_> = hosts.iter().map(|at| &profile.modules[*at]).collect();
    let mut hosts: Vec<_> = hosts.into_iter().filter(|it| it.flags & !module_flag::PROGRAM == 0).collect();
    if hosts.is_empty() {
        hosts.extend(profile.modules.iter().filter(|module| module.flags & module_flag::PROGRAM != 0));
    }
    hosts.into_iter()
}

impl RuntimeFile {
    fn of(module: &ModuleInfo) -> Self {
        let real = module.path.canonicalize().unwrap_or_else(|_| module.path.clone());
        let runtime = [&real, &module.path].into_iter().find_map(|path| Runtime::of_path(path.as_os_str().as_bytes()));
        Self { path: real.display().to_string(), vendor: runtime.map_or("unknown", omprun_checkup::vendor) }
    }
}

impl DebugInfo {
    fn of(module: &ModuleInfo) -> Self {
        let ModuleInfo { path, build_id, file_size, modified_ns, .. } = module.clone();
        let level =
            match Module::open(&ModuleId { path, build_id, file_size, modified_ns }, &Search::default()).status() {
                Status::Lines | Status::PartMissing(_) => "lines",
                Status::SymbolsOnly | Status::DebugFileMissing { has_symbols: true, .. } => "symbols",
                Status::Stripped | Status::DebugFileMissing { .. } => "stripped",
                Status::Missing | Status::Rebuilt | Status::Malformed(_) => "unreadable",
            };
        Self { path: module.path.display().to_string(), level }
    }
}
