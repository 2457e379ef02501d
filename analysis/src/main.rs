//! `ompanalyze`: the command line and text rendering. The analysis is in `omprun_cct` and `omprun_diagnose`.

mod args;
mod commands;
mod input;
mod table;
mod terminal;

use std::io::{self, BufWriter, Write};
use std::process::ExitCode;

use crate::terminal::Terminal;

fn main() -> ExitCode {
    let command = args::parse();
    let mut out = BufWriter::new(io::stdout().lock());
    match commands::run(command, &mut out, &Terminal::of_stdout()).and_then(|()| Ok(out.flush()?)) {
        Ok(()) => ExitCode::SUCCESS,
        // The reader, such as `head`, has all that it wants.
        Err(error) if error.downcast_ref().is_some_and(|it: &io::Error| it.kind() == io::ErrorKind::BrokenPipe) => {
            ExitCode::SUCCESS
        }
        Err(error) => {
            terminal::note(&error.to_string());
            ExitCode::from(2)
        }
    }
}
