//! `omprun --doctor`: why is my profile empty, or not stitched?

mod facts;
mod text;
mod timer;
mod trial;

use std::collections::BTreeSet;
use std::env;
use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use clap::ValueEnum;
use omprun_checkup::Problem;
use omprun_format::event::{Sampled, Source};

use crate::failure::Result;
use crate::job::Job;
use crate::libomp::Libomp;
use crate::options::{Format, Options};
use crate::program::Program;
use crate::{devices, events, library, perf, terminal};
use facts::{JobFacts, Machine, Perf, ProcessFacts, ProgramFacts, Report};
use trial::{Extent, Trial};

const SEE_MORE: &str =
    "add --doctor-run to let it run to its end, or check an earlier measurement with --doctor-read DIR";

/// Problems are the answer, so finding some is no failure.
pub fn run(options: &Options) -> Result<()> {
    let events = events::choose(&options.events)?;
    let program = options.command.first().map(|name| Program::find(name)).transpose()?;
    let libomp = Libomp::chosen_by(options)?;
    let mut problems = Vec::new();
    let mut passes = |check: Result<()>| check.map_err(|failure| problems.push(failure.problem)).is_ok();

    let mut can_start = events.iter().filter(|sampled| !passes(events::check_available(sampled))).count() == 0;
    if let Some(program) = &program {
        can_start &= passes(program.check_measurable());
        can_start &= libomp.iter().all(|libomp| passes(libomp.check_provides_for(program)));
    }
    problems.extend(program.iter().filter_map(|program| options.gpu.problem(program)));
    let library = library::unpack(false).map_err(|failure| problems.push(failure.problem)).ok();
    can_start &= program.is_some() && library.is_some();

    let arguments = trial_arguments(options, &events, libomp.as_ref());
    let machine = machine(library, libomp, &mut problems);
    problems.extend(needs_harmful_timer(options, &events, &machine.perf).then(omprun_checkup::timer_interrupts_calls));
    let gpus = devices::inventory();
    let is_probe = !options.doctor_run && options.doctor_read.is_none();
    let trial = match (&options.doctor_read, program.as_ref().filter(|_| can_start)) {
        (Some(folder), _) => Some(Trial::read(folder)?),
        (None, Some(_)) if options.doctor_run => Some(Trial::run(&arguments, Extent::ToTheEnd)?),
        (None, Some(program)) if program.can_be_probed() => {
            Some(Trial::run(&arguments, Extent::BeforeMain(Duration::from_secs(options.doctor_timeout.into())))?)
        }
        (None, Some(program)) => {
            let message =
                format!("{} is a script, or cannot be stopped before it begins its work", program.path.display());
            problems.push(Problem::new("not-checked", message, SEE_MORE));
            None
        }
        (None, None) => None,
    };
    let mut processes = Vec::new();
    if let Some(trial) = &trial {
        problems.extend(trial_problem(trial, options, is_probe));
        // What a runtime did before it crashed in the probe says nothing of a real run.
        for profile in trial.profiles_of_interest().into_iter().filter(|_| !(is_probe && trial.has_failed())) {
            let process = ProcessFacts::of(profile);
            problems.extend(omprun_checkup::problems(profile, &|_| None));
            problems.extend(process.debug_info_problems().filter(|_| trial.saw_openmp()));
            processes.push(process);
        }
    } else if env::var("OMP_TOOL").is_ok_and(|value| value.eq_ignore_ascii_case("disabled")) {
        problems.push(omprun_checkup::tool_disabled());
    }
    let mut seen = BTreeSet::new();
    problems.retain(|problem| seen.insert(problem.clone()));

    let measured = || trial.as_ref()?.profiles.first()?.command.first().cloned();
    let program =
        program.map(|program| program.path.display().to_string()).or_else(measured).map(|path| ProgramFacts {
            path,
            trial: match &trial {
                Some(trial) if trial.saw_openmp() => "openmp-seen",
                Some(Trial { status: None, .. }) if is_probe => "timed-out",
                Some(trial) if !is_probe || trial.has_failed() => "exited",
                _ => "not-started",
            },
            ran: trial.is_some() && !is_probe,
        });
    let report = Report { schema: 1, version: env!("CARGO_PKG_VERSION"), machine, gpus, program, processes, problems };
    match options.format() {
        Format::Json => terminal::print_json(&report),
        Format::Text => terminal::print_lines(text::lines(&report)),
    }
}

/// Foresees what the library will find.
fn needs_harmful_timer(options: &Options, events: &[Sampled], perf: &Perf) -> bool {
    let clock = events.iter().map(|it| it.event).find(|it| it.is_clock() && it.source != Source::WallTimer);
    let is_cputime = clock.is_some_and(|clock| clock.source == Source::CpuTimer);
    is_cputime && options.avoids_timer() && (!perf.software_events || perf::is_under_seccomp())
}

fn trial_arguments(options: &Options, events: &[Sampled], libomp: Option<&Libomp>) -> Vec<OsString> {
    let mut arguments: Vec<OsString> = events.iter().map(|sampled| format!("--event={sampled}").into()).collect();
    arguments.extend(libomp.into_iter().flat_map(|libomp| ["--libomp".into(), libomp.path.clone().into()]));
    arguments.extend(options.sample_kernel.then(|| "--sample-kernel".into()));
    arguments.extend(options.no_children.then(|| "--no-children".into()));
    arguments.extend(options.gpu.to_possible_value().map(|it| format!("--gpu={}", it.get_name()).into()));
    arguments.push("--".into());
    arguments.extend_from_slice(&options.command);
    arguments
}

fn machine(library: Option<PathBuf>, libomp: Option<Libomp>, problems: &mut Vec<Problem>) -> Machine {
    let refusal = |name| perf::probe(&Sampled::parse(name).expect("a known event")).err();
    let (software, hardware) = (refusal("task-clock"), refusal("cycles"));
    Machine {
        library: library.map(|path| path.display().to_string()),
        libomp: libomp.or_else(Libomp::installed).map(|libomp| libomp.path.display().to_string()),
        timer: timer::measure().map_err(|problem| problems.push(problem)).ok(),
        perf: Perf {
            paranoid: perf::paranoid_level(),
            software_events: software.is_none(),
            hardware_events: hardware.is_none(),
            clocks_per_process: perf::too_few_clocks()
                .filter(|_| software.is_none() && !crate::kernel::timer_may_interrupt_calls()),
            reason: software.as_ref().or(hardware.as_ref()).map(|refusal| refusal.reason.clone()),
            cure: software.or(hardware).map(|refusal| refusal.cure),
        },
        job: Job::current().map(|Job { launcher, rank, size, .. }| JobFacts { launcher, rank, size }),
    }
}

fn trial_problem(trial: &Trial, options: &Options, is_probe: bool) -> Option<Problem> {
    let said = trial.last_error_line.as_ref().map_or_else(String::new, |line| format!(", and last said \"{line}\""));
    Some(match trial.status {
        Some(status) if is_probe && trial.has_failed() && trial.saw_openmp() => Problem::new(
            "not-checked",
            format!("the OpenMP runtime cannot be asked before the program starts ({status}){said}"),
            SEE_MORE,
        ),
        _ if trial.saw_openmp() => return None,
        Some(status) if !status.success() => Problem::new(
            "program-failed",
            format!("the program ended before any parallel region ({status}){said}"),
            if is_probe {
                "check that it starts without omprun"
            } else {
                "give it the arguments and input of a real run"
            },
        ),
        _ if trial.profiles.is_empty() => Problem::new(
            "library-not-loaded",
            format!("the program ran, but left no measurement{said}"),
            "if it is a wrapper, give omprun the real program, linked dynamically",
        ),
        None if is_probe => Problem::new(
            "no-parallel-region",
            format!("the program's libraries did not start in {} s", options.doctor_timeout),
            "raise --doctor-timeout",
        ),
        _ if is_probe => Problem::new(
            "no-linked-runtime",
            "the program is not linked with a shared OpenMP runtime",
            format!("compile and link it with -fopenmp; if it opens one later or starts another program, {SEE_MORE}"),
        ),
        _ => Problem::new(
            "no-parallel-region",
            "the program ended without opening a parallel region",
            "if it should have, compile and link it with -fopenmp, and give it the input of a real run",
        ),
    })
}
