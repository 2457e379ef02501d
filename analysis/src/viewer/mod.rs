//! The commands that write the profile for a browser or for another tool.

mod export;
mod html;

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use anyhow::{Result, anyhow};
use clap::Subcommand;
use omprun_cct::{Options, Selection};
use omprun_io::Readers;

use crate::args::Input;
use crate::input::{self, Loaded};
use crate::terminal::Terminal;

#[derive(Subcommand)]
pub enum Command {
    /// Writes one HTML file with all views, which works offline
    Html(html::Html),
    /// Writes the profile for another tool
    Export(export::Export),
}

pub fn run(command: Command, out: &mut dyn Write, _terminal: &Terminal) -> Result<()> {
    match command {
        Command::Html(args) => html::run(&args),
        Command::Export(args) => export::run(&args, out),
    }
}

fn load(input: &Input, runtime_frames: bool, loops: bool, thread_details: bool) -> Result<Loaded> {
    let selection = Selection { ranks: input.rank.clone(), threads: input.thread.clone() };
    let options = Options { selection, runtime_frames, loops, thread_details, ..input.folder.search.options()? };
    input::load(input.folder.dir.as_deref(), options)
}

fn write_file(path: &Path, readers: Readers, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let written =
        File::options().write(true).create(true).truncate(true).mode(readers.mode()).open(path).and_then(|file| {
            readers.restrict(&file)?;
            let mut file = BufWriter::new(file);
            write(&mut file).and_then(|()| file.flush())
        });
    written.map_err(|error| anyhow!("cannot write {}: {error}. Name another file with -o.", path.display()))
}
