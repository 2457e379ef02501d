//! The page's data, which is the JSON of [`Data`].
//!
//! Tables are columns of equal length, and a reference is a position in one. Long lists are flat arrays of whole
//! numbers, with differences in place of rising values, which compress well. Fields that end in `_s` are seconds.

mod budget;
mod contexts;
mod costs;
mod devices;
mod events;
mod findings;
mod range;
mod regions;
mod sources;
mod stretches;
mod timeline;
mod track;

use std::collections::BTreeSet;
use std::ops::Range;

use omprun_cct::{Activity, Measurement, Part, ProcessSummary, Role, ThreadState, ThreadSummary, Warning};
use omprun_diagnose::{SCHEMA, Summary};
use serde::Serialize;

pub use self::budget::Budget;
use self::contexts::Table;
pub use self::contexts::{Contexts, Frames, Kind, Pseudo};
pub use self::costs::Costs;
pub(crate) use self::devices::named_loads;
pub use self::devices::{DeviceLoad, Operation};
pub use self::events::{Detail, Slowest, StreamEvents, ThreadEvents, check_stretch};
pub use self::findings::FindingHeading;
pub use self::range::{Life, RangeShares};
pub use self::regions::Construct;
pub use self::sources::{Excerpt, File, ReadSource, SourceStatus};
pub use self::timeline::Timeline;
pub use self::track::Track;

pub struct Input<'a> {
    /// Loaded with its threads' details.
    pub measurement: &'a Measurement,
    /// Made while the measurement still had its loops.
    pub summary: &'a Summary,
    pub warnings: &'a [Warning],
    /// `None` leaves all source text out.
    pub read_source: Option<ReadSource<'a>>,
    /// The ranks and threads that were loaded, in words, unless all were.
    pub selection: Option<String>,
    /// The stretch whose single events are wanted, in nanoseconds from the first process's start.
    pub detailed: Range<u64>,
}

#[derive(Serialize)]
pub struct Data<'a> {
    pub schema: u32,
    /// As `report --format json` has it, but without `regions`.
    pub summary: Summary,
    /// The thread time that no share includes, as a sentence.
    pub set_aside: Option<String>,
    /// These too are the sentences that the text report has.
    pub estimated: Option<String>,
    pub off_cpu_caveat: Option<String>,
    pub checked: Vec<String>,
    pub unexplained: Vec<String>,
    /// One for each of the summary's findings.
    pub findings: Vec<FindingHeading>,
    /// The parts of thread time, each as its field in the summary, its name for people, and whether it is useful.
    pub parts: Vec<(&'static str, &'static str, bool)>,
    /// The fields of the parts that are estimates.
    pub estimated_parts: Vec<&'static str>,
    /// The states of a span, each as its name and the field of its part.
    pub states: Vec<(&'static str, &'static str)>,
    /// Each as its code, its message and its cure.
    pub warnings: Vec<(&'a str, &'a str, &'a str)>,
    /// What was left out or made coarser, as sentences.
    pub pruned: Vec<String>,
    pub run: Run<'a>,
    pub metrics: Vec<MetricInfo>,
    pub frames: Frames<'a>,
    pub contexts: Contexts,
    /// Takes the idle time in a range of the timeline.
    pub idle_context: Option<usize>,
    /// Idle time that belongs to no thread, and when it was.
    pub serial_steps: Vec<(Life, f64)>,
    pub files: Vec<File<'a>>,
    /// Of all threads together.
    pub costs: Costs,
    /// By rank. Empty if there is only one.
    pub rank_costs: Vec<(u32, Costs)>,
    pub threads: Vec<Thread>,
    pub constructs: Vec<Construct>,
    pub operations: Vec<Operation>,
    pub loads: Vec<DeviceLoad>,
    pub detail: Detail,
}

/// The main process's facts, and all hosts.
#[derive(Default, Serialize)]
pub struct Run<'a> {
    pub start_unix_s: u64,
    pub hosts: BTreeSet<&'a str>,
    pub cpu_model: &'a str,
    pub runtimes: &'a [String],
    pub events: &'a [String],
    pub settings: &'a [(String, String)],
}

#[derive(Serialize)]
pub struct MetricInfo {
    pub name: &'static str,
    /// Its costs are microseconds, and not counts.
    pub is_time: bool,
    pub is_bytes: bool,
}

#[derive(Serialize)]
pub struct Thread {
    /// 0 outside a parallel job.
    pub rank: u32,
    /// As `--thread` takes it.
    pub index: u32,
    pub name: String,
    /// The same for the threads of one process.
    pub process: usize,
    /// The breakdown has only these threads in its parts.
    pub is_openmp: bool,
    /// `None` for all threads if there are too many.
    pub costs: Option<Costs>,
    /// `None` without `omprun -t`.
    pub timeline: Option<Timeline>,
    pub events: Option<ThreadEvents>,
    pub range_shares: Option<RangeShares>,
    /// The timeline folds such a thread away.
    pub only_sleeps: bool,
}

impl<'a> Data<'a> {
    pub fn of(input: &Input<'a>, budget: Budget) -> Self {
        let measurement = input.measurement;
        let (tree, processes) = (&measurement.tree, &measurement.processes);
        let threads: Vec<_> =
            processes.iter().flat_map(|it| it.threads.iter().map(move |thread| (it, thread))).collect();
        let mut pruned = Vec::from_iter(input.selection.iter().map(|chosen| format!("This page has only {chosen}.")));
        let mut table = Table::new(tree);
        let costs = costs::of_all(&mut table, budget, &mut pruned);
        let rank_costs = costs::of_ranks(&mut table, measurement, budget, &mut pruned);
        let thread_costs = costs::of_threads(&mut table, &threads, measurement.detail, budget, &mut pruned);
        let timelines = timeline::of_threads(&mut table, measurement, &threads, budget, &mut pruned);
        let mut choice = events::Choice::of(input, budget.events, &mut pruned);
        let constructs = regions::of(&mut table, measurement, &threads, &mut choice, budget, &mut pruned);
        let events = events::of_threads(&mut table, &choice, &threads);
        let operations = devices::operations(&mut table, measurement, budget, &mut pruned);
        let loads = devices::loads(&mut table, measurement, &choice, budget, &mut pruned);
        let summary = Summary { regions: Vec::new(), ..input.summary.clone() };
        let findings = summary.findings.iter().map(|it| FindingHeading::of(&mut table, it)).collect();
        let idle_context = range::idle_context(&mut table);
        let (frames, contexts, paths) = table.finish();
        let thread = |((&(process, thread), costs), (timeline, events)): ((&Member, _), _)| Thread {
            rank: process.rank.unwrap_or(0),
            index: thread.index,
            name: match processes.len() {
                1 => thread_name(thread),
                _ => format!("{} · {}", short_name(process), thread_name(thread)),
            },
            process: position_of(measurement, process),
            is_openmp: thread.is_openmp,
            costs,
            timeline,
            events,
            range_shares: RangeShares::of(measurement, &(process, thread)),
            only_sleeps: only_sleeps(thread),
        };
        let thread_time_s = summary.all_thread_time_s();
        let is_estimated = |part: &Part| summary.estimated.is_some_and(|it| it.marks(*part, thread_time_s));
        Self {
            schema: SCHEMA,
            estimated: summary.estimated.and_then(|it| it.sentence(thread_time_s)),
            estimated_parts: Part::ALL.into_iter().filter(is_estimated).map(Part::field).collect(),
            off_cpu_caveat: summary.off_cpu_caveat(),
            checked: summary.checks.sentences(),
            unexplained: summary.checks.unexplained_sentences(thread_time_s),
            set_aside: summary.set_aside.sentence(thread_time_s),
            summary,
            findings,
            parts: Part::ALL.map(|part| (part.field(), part.name(), part.is_useful())).to_vec(),
            states: ThreadState::ON_TIMELINE.map(|state| (state.name(), state.activity().part().field())).to_vec(),
            warnings: input.warnings.iter().map(|it| (it.code, it.message.as_str(), it.cure.as_str())).collect(),
            run: Run::of(measurement),
            metrics: tree
                .metrics()
                .map(|it| MetricInfo { name: it.name(), is_time: it.is_time(), is_bytes: it.is_bytes() })
                .collect(),
            files: sources::of(tree, paths, input.read_source, budget, &mut pruned),
            threads: threads.iter().zip(thread_costs).zip(timelines.into_iter().zip(events)).map(thread).collect(),
            frames,
            contexts,
            idle_context,
            serial_steps: range::serial_steps(measurement),
            costs,
            rank_costs,
            constructs,
            operations,
            loads,
            detail: choice.detail,
            pruned,
        }
    }
}

/// A thread in its process.
type Member<'a> = (&'a ProcessSummary, &'a ThreadSummary);

fn position_of(measurement: &Measurement, process: &ProcessSummary) -> usize {
    measurement.processes.iter().position(|it| std::ptr::eq(it, process)).expect("it is one of the measurement's")
}

impl<'a> Run<'a> {
    fn of(measurement: &'a Measurement) -> Self {
        let Some(main) = measurement.main_process() else { return Self::default() };
        Self {
            start_unix_s: measurement.start_unix_ns() / 1_000_000_000,
            hosts: measurement.processes.iter().map(|process| process.host.as_str()).collect(),
            cpu_model: &main.cpu_model,
            runtimes: &main.runtimes,
            events: &main.events,
            settings: &main.settings,
        }
    }
}

/// As the service threads of MPI, of a GPU's driver and of an offload runtime do. An idle worker is a loss, and is shown.
fn only_sleeps(thread: &ThreadSummary) -> bool {
    const MOST_BUSY_SHARE: f64 = 0.01;
    let busy = thread.time.total() - thread.time[Activity::OffCpu] - thread.time[Activity::Idle];
    let life: f64 = thread.details.spans.iter().map(|span| span.length() as f64).sum();
    !thread.is_openmp && busy <= MOST_BUSY_SHARE * life
}

fn short_name(process: &ProcessSummary) -> String {
    process.rank.map_or_else(|| format!("pid {}", process.pid), |rank| format!("rank {rank}"))
}

pub(crate) fn process_name(process: &ProcessSummary) -> String {
    let program = process.command.first().map_or("", |path| omprun_cct::base_name(path));
    format!("{program} ({} on {})", short_name(process), process.host)
}

pub(crate) fn thread_name(thread: &ThreadSummary) -> String {
    let role = match thread.role {
        Role::Main => "main",
        Role::Worker => "worker",
        Role::Other => "other",
    };
    format!("{} {role}", thread.index)
}
