//! The doctor's findings as text.

use super::facts::{Machine, ProcessFacts, Report};
use crate::devices;
use crate::terminal::row;

const CALLBACK_COLUMNS: usize = 2;

pub fn lines(report: &Report) -> Vec<String> {
    let mut lines = vec![format!("omprun {}", report.version), String::new(), "Machine".into()];
    lines.extend(machine(&report.machine));
    lines.push(String::new());
    lines.extend(devices::lines(&report.gpus));
    for process in &report.processes {
        lines.extend([String::new(), format!("Process {}", process.command.join(" "))]);
        lines.extend(runtime(process));
        lines.extend(callbacks(process));
    }
    lines.push(String::new());
    lines.push(if report.problems.is_empty() { "No problems found." } else { "Problems" }.into());
    for problem in &report.problems {
        lines.extend([format!("  - {}", problem.message), format!("    Cure: {}", problem.cure)]);
    }
    match &report.program {
        None => {
            lines.push("To check a program and its OpenMP runtime, run: omprun --doctor -- PROGRAM [ARG]...".into())
        }
        Some(program) if program.trial == "not-started" => lines.push(format!("{} was not started.", program.path)),
        Some(program) if !program.ran => lines.extend([
            "The program's own code was not run, so its devices and what it opens or starts later are not checked."
                .into(),
            "--doctor-run checks those too, by running it to its end.".into(),
        ]),
        Some(_) => {}
    }
    lines
}

fn machine(Machine { library, libomp, timer, perf, job }: &Machine) -> Vec<String> {
    let available = |is: bool| if is { "available" } else { "not available" };
    let mut rows = vec![
        row("library", library.as_deref().unwrap_or("not unpacked")),
        row("libomp", libomp.as_deref().unwrap_or("not found (only --runtime libomp needs it)")),
    ];
    rows.extend(timer.iter().map(|timer| {
        row(
            "cputime timer",
            format!("up to about {} Hz, measured; the default asks for {}", timer.measured_max_hz, timer.default_hz),
        )
    }));
    if timer.as_ref().is_some_and(|timer| timer.may_interrupt_calls) {
        rows.push(row("", "on this kernel it can interrupt system calls, so it is used only without"));
        rows.push(row("", "perf events, or with --sample-kernel"));
    }
    rows.push(row("perf_event_paranoid", perf.paranoid.map_or("unknown".into(), |level| level.to_string())));
    rows.push(row("perf software events", available(perf.software_events)));
    if let Some(clocks) = perf.clocks_per_process {
        rows.push(row("", format!("ulimit -l leaves a perf clock for {clocks} of a process's threads; raise it,")));
        rows.push(row("", "or a loop that is paced by the clock may be sampled unfairly"));
    }
    rows.push(row("perf hardware events", available(perf.hardware_events)));
    rows.extend([&perf.reason, &perf.cure].into_iter().flatten().map(|text| row("", text)));
    rows.extend(job.iter().map(|job| row("parallel job", format!("rank {}, from {}", job.rank, job.launcher))));
    rows
}

fn runtime(process: &ProcessFacts) -> Vec<String> {
    let mut rows: Vec<_> =
        process.runtimes.iter().map(|it| row("runtime", format!("{} ({})", it.path, it.vendor))).collect();
    if rows.is_empty() {
        rows.push(row("runtime", "no shared OpenMP runtime is loaded"));
    }
    rows.extend(process.runtime_version.iter().map(|version| row("runtime version", version)));
    rows.extend(process.ompt_version.iter().map(|version| row("OMPT version", version)));
    rows.push(row(
        "OMPT tool",
        process.tool_reason.map_or("initialised".into(), |why| format!("not initialised: {why}")),
    ));
    if process.gomp_interposed {
        rows.push(row("GOMP calls", "followed, so no OMPT is needed"));
    }
    rows.extend(process.openmp_devices.iter().map(|it| row(&format!("OpenMP device {}", it.number), &it.name)));
    rows.extend(process.other_tools.iter().map(|tool| row("other OMPT tool", tool)));
    rows.extend(
        process.debug_info.iter().map(|info| row("debug information", format!("{}: {}", info.path, info.level))),
    );
    rows
}

fn callbacks(process: &ProcessFacts) -> Vec<String> {
    if process.callbacks.is_empty() {
        return Vec::new();
    }
    let cells: Vec<_> = process.callbacks.iter().map(|it| format!("  {:<21}{:<17}", it.name, it.answer)).collect();
    let height = cells.len().div_ceil(CALLBACK_COLUMNS);
    let table = (0..height).map(|line| cells.iter().skip(line).step_by(height).cloned().collect());
    [String::new(), "OMPT callbacks, as the runtime answered".into()].into_iter().chain(table).collect()
}
