//! The warnings that only the whole measurement shows.

use std::collections::{BTreeMap, BTreeSet};

use omprun_format::vocabulary::Ending;
use omprun_symbols::Status;

use crate::marks::MARKS;
use crate::owner::Provenance;
use crate::views::View;
use crate::{Measurement, Metric, MissingRanks, Warning, ratio};

/// Below this, one sample is more than 1% of the profile.
const FEW_SAMPLES: f64 = 100.0;

pub fn of(measurement: &Measurement) -> Vec<Warning> {
    let processes = &measurement.processes;
    let (stretches, of_processes): (Vec<_>, Vec<_>) =
        measurement.warnings.counted().partition(|(warning, _)| warning.code == Warning::STRETCH);
    let mut warnings = Vec::from_iter(stretches.iter().map(|(warning, _)| warning.clone()));
    let missed = of_missed_stretch(measurement).filter(|_| !stretches.is_empty());
    warnings.extend(missed.clone());
    let unfinished = processes.iter().filter(|process| process.ending == Ending::Unfinished).count();
    if unfinished > 0 {
        let who = if processes.len() == 1 { "the program".into() } else { format!("{unfinished} of the processes") };
        let message = format!("the run is incomplete: {who} did not report an end");
        let cure = "That happens after a crash or a kill, while a process still runs, and when it exits without the C \
                    library, as Go does. The figures cover the time up to the last sample.";
        warnings.push(Warning::new("incomplete-run", message, cure));
    }
    let missing = measurement.missing_ranks.message().map(|ranks| format!("the run is incomplete: {ranks}"));
    warnings.extend(missing.map(|message| Warning::new("missing-ranks", message, MissingRanks::CURE)));
    if let Some(status @ 1..) = measurement.exit_status() {
        let message = format!("the program ended with exit status {status}");
        warnings.push(Warning::new("failed-run", message, "It may not have done all of its work."));
    }
    let runs = processes.iter().map(|process| process.run).collect::<BTreeSet<_>>().len();
    if runs > 1 {
        let message = format!("the folder holds {runs} different runs, which are added together");
        let cure = "The files of one run begin with the same 8 characters: give each run a folder of its own.";
        warnings.push(Warning::new("mixed-runs", message, cure));
    }
    for (warning, count) in of_processes {
        let mut warning = warning.clone();
        if *count > 1 {
            warning.message = format!("{} (in {count} processes)", warning.message.trim_end_matches('.'));
        }
        warnings.push(warning);
    }
    // The kernel does not say when a child used its time.
    warnings.extend(of_missing_cpu(measurement).filter(|_| stretches.is_empty()));
    warnings.extend(of_modules(measurement));
    warnings.extend(of_partial_paths(measurement));
    let samples = measurement.samples();
    if samples < FEW_SAMPLES && missed.is_none() {
        let cure = "Run longer, or sample faster with `omprun -e task-clock@f5000`.";
        warnings.push(if samples == 0.0 {
            let message = "there are no samples: the program used less CPU time than one sampling period";
            Warning::new("no-samples", message, cure)
        } else {
            let message = format!("too few samples ({samples}) to say reliably which functions take the time");
            Warning::new("few-samples", message, cure)
        });
    }
    warnings
}

/// For a run that was last seen before its stretch began.
fn of_missed_stretch(measurement: &Measurement) -> Option<Warning> {
    let last = measurement.launched.iter().max_by_key(|launched| launched.end_unix_ns)?;
    // A clock that has never run stands at 1.
    let is_missed =
        last.end_unix_ns < measurement.start_unix_ns() && measurement.processes.iter().all(|it| it.elapsed <= 1.0);
    let life = last.end_unix_ns.saturating_sub(last.launch_unix_ns) as f64 / 1e9;
    let fate = if last.has_exited { format!("ended after {life:.3} s,") } else { "was last seen".into() };
    let message = format!("nothing was measured: the program {fate} before its --delay was over");
    is_missed.then(|| Warning::new("nothing-measured", message, "Give a shorter delay."))
}

/// Catches lost work whatever its cause, by the kernel's own count for the program and its children.
fn of_missing_cpu(measurement: &Measurement) -> Option<Warning> {
    let is_whole = measurement.processes.iter().all(|process| process.has_all_threads && !process.is_excerpt);
    let used: f64 = measurement.launched.iter().map(|launched| launched.family_cpu).sum();
    let missing = used - measurement.cpu();
    let message = format!(
        "{:.2} s of CPU time is missing from the profile, {:.0}% of what the program and its children used",
        missing / 1e9,
        100.0 * ratio(missing, used)
    );
    let cure = "It went into starting and ending processes, or into children or threads that were not measured, such as \
                static programs and threads made by a raw clone. Shares are of the rest.";
    (is_whole && super::is_much(missing, used)).then(|| Warning::new("missing-cpu-time", message, cure))
}

/// Counts those below a construct as well as those at the root.
fn of_partial_paths(measurement: &Measurement) -> Option<Warning> {
    const LEAST_SHARE: f64 = 0.05;
    const LEAST_SAMPLES: f64 = 5.0;
    let view = View::new(&measurement.tree, Metric::Samples);
    let partial = view.sums(|at| (*at == MARKS.partial).then_some(())).get(&())?.inclusive;
    let share = ratio(partial, view.total());
    let message =
        format!("{:.0}% of the samples lack some of their callers, and are under <partial call paths>", share * 100.0);
    let generated = &MARKS.generated.frame.name;
    let in_generated = view.sums(|at| [&at.frame.name, &at.frame.module].contains(&generated).then_some(()));
    let cure = if in_generated.get(&()).is_some_and(|sum| sum.inclusive > partial / 2.0) {
        "Most are in generated code, whose callers cannot be found. It has names if its compiler writes a perf map."
    } else {
        "`ompanalyze tree` shows the reason there; code without unwind tables needs -fasynchronous-unwind-tables."
    };
    (share >= LEAST_SHARE && partial >= LEAST_SAMPLES).then(|| Warning::new("partial-paths", message, cure))
}

fn of_modules(measurement: &Measurement) -> impl Iterator<Item = Warning> {
    const FIND: &str = "Name the folder with the measured file in --search-path, or run `ompanalyze store-symbols` \
                        on the machine that has it.";
    const NAMELESS: &str = ", so its code is shown by address, and a finding in it may be missed or understated";
    let any_constructs = measurement.modules.values().any(|used| used.has_constructs);
    let troubled = measurement.modules.iter().filter_map(|(id, used)| {
        let is_packaged = matches!(Provenance::of(id, false), Provenance::Packaged(_));
        let is_users = !is_packaged && if any_constructs { used.has_constructs } else { used.is_program };
        let (code, state, cure) = match used.status.as_ref()? {
            Status::Missing if id.path.is_absolute() => ("missing-binary", format!("is missing{NAMELESS}"), FIND),
            Status::Rebuilt => (
                "rebuilt-binary",
                format!("was rebuilt or changed since the run and no copy is kept{NAMELESS}"),
                "Measure again, or name the folder with the old file in --search-path.",
            ),
            Status::Malformed(reason) => ("malformed-binary", format!("is malformed: {reason}"), FIND),
            Status::SymbolsOnly if is_users => (
                "no-debug-info",
                "has no debug information, so there are no source lines or inlined functions".into(),
                "Add -g to the compiler's flags, and keep the optimization as it is.",
            ),
            Status::Stripped if is_users => (
                "stripped-binary",
                "is stripped, so most of its code is shown by address".into(),
                "Build it with -g and do not strip it, or name the folder with its debug file in --search-path.",
            ),
            Status::DebugFileMissing { name, .. } if is_users => (
                "missing-debug-file",
                format!("has its debug information in {name}, which is missing or from another build, so there are no source lines"),
                "Name the folder with that file in --search-path, or install the debug package.",
            ),
            Status::PartMissing(name) if !is_packaged => (
                "missing-debug-file",
                format!("has part of its debug information in {name}, which is missing or from another build, so inlined functions are not shown and lines of constructs may be off"),
                if name.ends_with(".dwo") {
                    "Name the folder with the build's .dwo or .dwp files in --search-path, or build without -gsplit-dwarf."
                } else {
                    "Name the folder with that file in --search-path, or install the debug package that has it."
                },
            ),
            _ => return None,
        };
        Some(((code, state, cure), id.path.display().to_string()))
    });
    let mut alike = BTreeMap::<_, Vec<String>>::new();
    troubled.for_each(|(trouble, path)| alike.entry(trouble).or_default().push(path));
    alike.into_iter().map(|((code, state, cure), paths)| {
        let others = if paths.len() > 1 { format!(" (likewise {})", paths[1..].join(", ")) } else { String::new() };
        Warning::new(code, format!("{} {state}{others}", paths[0]), cure)
    })
}
