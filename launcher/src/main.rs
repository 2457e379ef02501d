//! `omprun`: checks the set-up, prepares the environment, and becomes the program.

use std::ffi::OsString;
use std::hash::{BuildHasher, RandomState};
use std::io::Write;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, exit};
use std::{env, fs};

use anyhow::{Result, anyhow};
use clap::Parser;
use omprun_format::event::Sampled;
use omprun_format::settings::{self, option};

static LIBRARY: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/libomprun.so"));

/// Measures an unchanged OpenMP program
#[derive(Parser)]
struct Options {
    #[arg(short, long, default_value = "omprun-measurement")]
    output: PathBuf,
    #[arg(short, long)]
    event: Vec<String>,
    #[arg(short, long)]
    quiet: bool,
    #[arg(long)]
    start_paused: bool,
    #[arg(long)]
    no_children: bool,
    #[arg(trailing_var_arg = true, required = true)]
    command: Vec<OsString>,
}

fn main() {
    let options = Options::parse();
    let mut command = prepare(&options).unwrap_or_else(|error| {
        eprintln!("omprun: {error:#}");
        exit(125)
    });
    let error = command.exec();
    eprintln!("omprun: cannot run {}: {error}", options.command[0].display());
    exit(if error.kind() == std::io::ErrorKind::NotFound { 127 } else { 126 })
}

fn prepare(options: &Options) -> Result<Command> {
    let parse = |text: &String| Sampled::parse(text).map_err(|error| anyhow!("-e {text}: {error:?}"));
    let mut events = options.event.iter().map(parse).collect::<Result<Vec<_>>>()?;
    if !events.iter().any(|sampled| sampled.event.is_clock()) {
        events.insert(0, Sampled::DEFAULT);
    }
    let cache = env::home_dir().unwrap_or_else(env::temp_dir).join(".cache/omprun");
    let library = cache.join(concat!("libomprun-", env!("OMPRUN_LIBRARY_HASH"), ".so"));
    if !library.exists() {
        fs::create_dir_all(&cache)?;
        let mut file = tempfile::NamedTempFile::new_in(&cache)?;
        file.write_all(LIBRARY)?;
        file.persist(&library)?;
    }
    fs::create_dir_all(&options.output)?;
    let mut preload = library.clone().into_os_string();
    if let Some(users) = env::var_os("LD_PRELOAD") {
        preload.extend([":".into(), users]);
    }
    let words = [(options.start_paused, option::START_PAUSED), (options.no_children, option::NO_CHILDREN)];
    let id = format!("{:x}", RandomState::new().hash_one(std::process::id()));
    let mut command = Command::new(&options.command[0]);
    command
        .args(&options.command[1..])
        .env(settings::FOLDER, options.output.canonicalize()?)
        .env(settings::EVENTS, events.iter().map(Sampled::to_string).collect::<Vec<_>>().join(","))
        .env(settings::RUN, &id)
        .env(settings::LAUNCH, &id)
        .env(settings::PID, std::process::id().to_string())
        .env(settings::PRELOAD, library)
        .env(settings::OPTIONS, words.iter().filter(|it| it.0).map(|it| it.1).collect::<Vec<_>>().join(","))
        .env("LD_PRELOAD", preload);
    Ok(command)
}
