//! `threads`.

use std::io::{self, Write};

use anyhow::Result;
use omprun_cct::{Measurement, Part, ProcessSummary, Role, ThreadSummary, ratio};
use omprun_diagnose::units::{self, seconds};
use omprun_diagnose::{Breakdown, Crowds, Efficiency};
use serde::Serialize;

use super::{time, write_view};
use crate::args::{Format, Listing};
use crate::table::{Column, Table, share, write_csv};
use crate::terminal::{Style, Terminal};

#[derive(Serialize)]
struct Threads<'a> {
    processes: Vec<Process<'a>>,
    rows: Vec<Thread<'a>>,
}

#[derive(Serialize)]
struct Process<'a> {
    rank: Option<u32>,
    host: &'a str,
    pid: u64,
    command: &'a [String],
    complete: bool,
    elapsed_s: f64,
    cpu_model: &'a str,
    runtimes: &'a [String],
    events: &'a [String],
    settings: std::collections::BTreeMap<&'a str, &'a str>,
    thread_time_s: Breakdown,
    efficiency: Efficiency,
}

#[derive(Serialize)]
struct Thread<'a> {
    rank: Option<u32>,
    host: &'a str,
    pid: u64,
    thread: u32,
    tid: u32,
    role: &'static str,
    openmp: bool,
    team_index: Option<u32>,
    lives: u64,
    samples: u64,
    time_s: Breakdown,
    cpu_s: f64,
    run_delay_s: f64,
    preemptions: u64,
    allowed_cpus: String,
    seen_cpus: String,
    seen_numa_nodes: String,
    crowded: bool,
}

fn csv_fields() -> String {
    let times: String = Breakdown::fields().map(|field| format!("time_s.{field} ")).collect();
    format!(
        "rank host pid thread tid role openmp team_index lives samples {times}cpu_s run_delay_s preemptions \
         allowed_cpus seen_cpus seen_numa_nodes crowded"
    )
}

pub fn run(args: &Listing, out: &mut dyn Write, terminal: &Terminal) -> Result<()> {
    let loaded = args.input.load(false, false)?;
    loaded.note_warnings();
    let measurement = &loaded.measurement;
    let crowds = Crowds::of(measurement);
    let rows =
        measurement.processes.iter().flat_map(|process| process.threads.iter().map(|it| thread(process, it, &crowds)));
    match args.format {
        Format::Json => {
            let processes = measurement.processes.iter().map(process).collect();
            write_view(out, &loaded, Threads { processes, rows: rows.collect() })?;
        }
        Format::Csv => write_csv(out, &csv_fields().split(' ').collect::<Vec<_>>(), rows)?,
        Format::Text => write_text(measurement, &crowds, out, terminal)?,
    }
    Ok(())
}

fn process(process: &ProcessSummary) -> Process<'_> {
    Process {
        rank: process.rank,
        host: &process.host,
        pid: process.pid,
        command: &process.command,
        complete: process.complete,
        elapsed_s: seconds(process.elapsed),
        cpu_model: &process.cpu_model,
        runtimes: &process.runtimes,
        events: &process.events,
        settings: process.settings.iter().map(|(name, value)| (name.as_str(), value.as_str())).collect(),
        thread_time_s: Breakdown(process.time()),
        efficiency: Efficiency::of([process]),
    }
}

fn thread<'a>(process: &'a ProcessSummary, thread: &ThreadSummary, crowds: &Crowds) -> Thread<'a> {
    Thread {
        rank: process.rank,
        host: &process.host,
        pid: process.pid,
        thread: thread.index,
        tid: thread.tid,
        role: match thread.role {
            Role::Main => "main",
            Role::Worker => "worker",
            Role::Other => "other",
        },
        openmp: thread.is_openmp,
        team_index: thread.is_openmp.then_some(thread.team_index),
        lives: thread.lives,
        samples: thread.samples as u64,
        time_s: Breakdown(thread.time),
        cpu_s: seconds(thread.cpu),
        run_delay_s: seconds(thread.run_delay),
        preemptions: thread.preemptions,
        allowed_cpus: thread.allowed_cpus.to_string(),
        seen_cpus: thread.seen_cpus.to_string(),
        seen_numa_nodes: thread.seen_numa_nodes.to_string(),
        crowded: crowds.around(process, thread).is_some(),
    }
}

fn write_text(measurement: &Measurement, crowds: &Crowds, out: &mut dyn Write, terminal: &Terminal) -> io::Result<()> {
    let parts = Part::ALL.map(|part| Column::number(part.heading()).spare((part != Part::Work).into()));
    let binding = [("no CPU", 3), ("allowed", 0), ("ran on", 2), ("NUMA", 4)]
        .map(|(title, spare)| Column::number(title).spare(spare));
    let mut table =
        Table::new([Column::text("thread"), Column::number("time")].into_iter().chain(parts).chain(binding));
    let shares = |name: String, split: Breakdown| {
        let shown = move |part| Some(ratio(split.part(part), split.total())).filter(|it| *it >= 0.0005);
        [name, time(split.total())].into_iter().chain(Part::ALL.map(|part| shown(part).map_or(String::new(), share)))
    };
    let (several, mut any_crowded) = (measurement.processes.len() > 1, false);
    for process in &measurement.processes {
        if several {
            let program = omprun_cct::base_name(process.command.first().map_or("", |program| program));
            let name = match process.rank {
                Some(rank) => format!("rank {rank} on {}", process.host),
                None => format!("{program} (pid {})", process.pid),
            };
            table.row(Style::Bold, shares(name, Breakdown(process.time())));
        }
        for row in process.threads.iter().map(|it| thread(process, it, crowds)) {
            let lives = if row.lives > 1 { format!(" ×{}", units::count(row.lives as f64)) } else { String::new() };
            let name = format!("{}{} {}{lives}", if several { "  " } else { "" }, row.thread, row.role);
            let allowed = if row.crowded { format!("{} !", row.allowed_cpus) } else { row.allowed_cpus };
            let binding = [time(row.run_delay_s), allowed, row.seen_cpus, row.seen_numa_nodes];
            table.row(if row.crowded { Style::Red } else { Style::Plain }, shares(name, row.time_s).chain(binding));
            any_crowded |= row.crowded;
        }
    }
    table.write(out, terminal)?;
    if any_crowded {
        terminal.paragraph(
            out,
            "! ",
            Style::Plain,
            "More OpenMP threads are confined to these CPUs than there are CPUs.",
        )?;
    }
    Ok(())
}
