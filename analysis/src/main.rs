//! `ompanalyze`: the command line and text rendering. The analysis is in `omprun_cct` and `omprun_diagnose`.

mod args;
mod command_line;
mod commands;
mod gate;
mod input;
mod memory;
mod merge;
mod repeats;
mod sources;
mod table;
mod terminal;
mod viewer;

use std::io::{self, BufWriter, Write};
use std::process::ExitCode;

use crate::terminal::Terminal;

fn main() -> ExitCode {
    let command = command_line::parse();
    let mut out = BufWriter::new(UntilClosed(Some(io::stdout().lock())));
    let result = commands::run(command, &mut out, &Terminal::of_stdout());
    result.and_then(|status| Ok(out.flush().map(|()| status)?)).unwrap_or_else(|error| {
        terminal::note(&error.to_string());
        ExitCode::from(2)
    })
}

/// Drops what a reader such as `head` no longer wants, so that a command still ends with its own exit status.
struct UntilClosed<Out>(Option<Out>);

impl<Out: Write> UntilClosed<Out> {
    fn attempt<T>(&mut self, if_closed: T, action: impl FnOnce(&mut Out) -> io::Result<T>) -> io::Result<T> {
        match self.0.as_mut().map(action) {
            Some(Err(error)) if error.kind() == io::ErrorKind::BrokenPipe => self.0 = None,
            Some(result) => return result,
            None => {}
        }
        Ok(if_closed)
    }
}

impl<Out: Write> Write for UntilClosed<Out> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.attempt(bytes.len(), |out| out.write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.attempt((), Out::flush)
    }
}
