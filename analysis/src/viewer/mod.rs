//! The commands that write the profile for a browser or for another tool.

mod export;

use std::io::Write;

use anyhow::Result;
use clap::Subcommand;

use crate::terminal::Terminal;

#[derive(Subcommand)]
pub enum Command {
    /// Writes the profile for another tool
    Export(export::Export),
}

pub fn run(command: Command, out: &mut dyn Write, _terminal: &Terminal) -> Result<()> {
    match command {
        Command::Export(args) => export::run(&args, out),
    }
}
