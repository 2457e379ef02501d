//! Output. Names of files and programs are data, and never reach a terminal as control characters.

use std::io::{self, ErrorKind, Write};

use omprun_checkup::Problem;
use omprun_io::clean;
use serde::Serialize;

use crate::failure::{Failure, Result};

/// One write, so that the lines of several ranks stay whole. A closed or full stream must not keep the program from running.
pub fn note(line: &str) {
    let _ = io::stderr().write_all(format!("omprun: {}\n", clean(line)).as_bytes());
}

pub fn note_problem(problem: &Problem) {
    note(&format!("{}; {}", problem.message, problem.cure));
}

/// Prints the failure and returns the exit status.
pub fn report(failure: &Failure) -> u8 {
    note_problem(&failure.problem);
    failure.status
}

pub fn row(label: &str, value: impl std::fmt::Display) -> String {
    format!("  {label:<21}{value}")
}

pub fn print_lines(lines: impl IntoIterator<Item = String>) -> Result<()> {
    let mut out = io::stdout().lock();
    printed(lines.into_iter().try_for_each(|line| writeln!(out, "{}", clean(line.trim_end()))))
}

pub fn print_json(value: &impl Serialize) -> Result<()> {
    let mut out = io::stdout().lock();
    printed(serde_json::to_writer_pretty(&mut out, value).map_err(io::Error::from).and_then(|()| writeln!(out)))
}

/// A reader that has seen enough, such as `head`, is no failure.
pub fn printed(outcome: io::Result<()>) -> Result<()> {
    match outcome {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(Failure::new("output", format!("cannot write the output: {error}"), "send it somewhere else"))
        }
        _ => Ok(()),
    }
}
