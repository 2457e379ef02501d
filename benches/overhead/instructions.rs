//! The library's own instructions for each event and thread, as Valgrind's Cachegrind counts them. Under Valgrind no
//! construct is tiny, so these are the counts with `--exact`.

use std::fs;

use omprun_tests::{Program, scratch};

use crate::{RUNTIMES, constructs};

const TEAMS: [usize; 3] = [2, 16, 256];
const LIBRARY_CRATES: [&str; 3] = ["omprun_measure", "omprun_record", "omprun_sys"];

pub fn print() {
    println!("\n| instructions for each event and thread | 2 threads | 16 | 256 |\n|---|---|---|---|");
    for kind in ["region", "barrier", "task", "lock"] {
        for (toolchain, runtime) in RUNTIMES {
            let cells = TEAMS.map(|threads| {
                // What happens only once is in both runs, and drops out of their difference.
                let counts = if kind == "task" { [16, 22] } else { [70, 70 + 10_000 / threads] };
                let [fewer, more] = counts.map(|count| instructions(&constructs(toolchain), kind, count, threads));
                let [least, most] = counts.map(|count| if kind == "task" { tasks(count) } else { count * threads });
                format!(" {:.0} |", (more - fewer) / (most - least) as f64)
            });
            println!("| {kind}, {runtime} |{}", cells.concat());
        }
    }
}

/// Of the Fibonacci program.
fn tasks(n: usize) -> usize {
    2 * ((0..n).fold((1, 1), |(leaves, next), _| (next, leaves + next)).0 - 1)
}

fn instructions(program: &Program, kind: &str, count: usize, threads: usize) -> f64 {
    let place = scratch();
    let file = place.path().join("counts");
    let output = format!("--cachegrind-out-file={}", file.display());
    let job = program.job().args(&[kind, &count.to_string()]).options(&["--exact", "-e", "cputime@f1"]);
    // Otherwise, threads that spin in libomp for a task can keep the one that has it from running.
    let turns = if kind == "task" { "--fair-sched=yes" } else { "--fair-sched=no" };
    let job = job.under(&["valgrind", "--tool=cachegrind", "--trace-children=yes", "--cache-sim=no", turns, &output]);
    job.env("OMP_NUM_THREADS", threads.to_string()).env("OMP_WAIT_POLICY", "passive").profile();

    let (mut total, mut is_ours) = (0.0, false);
    for line in fs::read_to_string(file).expect("Cachegrind's counts").lines() {
        if let Some(function) = line.strip_prefix("fn=") {
            // Samples come with time, and not with events.
            is_ours =
                LIBRARY_CRATES.iter().any(|name| function.contains(name)) && !function.contains("handler::handle");
        } else if is_ours && line.starts_with(|first: char| first.is_ascii_digit()) {
            total += line.split(' ').nth(1).map_or(0.0, |cost| cost.parse().expect("a count"));
        }
    }
    total
}
