//! The commands that compare builds.

use std::io::Write;
use std::process::ExitCode;

use anyhow::Result;
use clap::Subcommand;

use crate::terminal::Terminal;

#[derive(Subcommand)]
pub enum Command {}

pub fn run(command: Command, _out: &mut dyn Write, _terminal: &Terminal) -> Result<ExitCode> {
    match command {}
}
