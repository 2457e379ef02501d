//! `alternate`: measures two builds in turn, so that whatever else the machine does hits both alike.

use std::env;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Result, anyhow, bail};

use super::args::Alternate;
use super::files::Reader;
use super::output::Outcome;
use crate::terminal::note;

pub fn run(args: &Alternate) -> Result<Outcome> {
    let budgets = args.rules.read()?;
    let mut reader = Reader::new(&args.search)?;
    let scratch;
    let folder = match &args.keep {
        Some(folder) => folder,
        None => {
            scratch =
                tempfile::tempdir().map_err(|error| anyhow!("{error}. Name a folder for the runs with --keep."))?;
            scratch.path()
        }
    };
    let sides = [("old", &args.old), ("new", &args.new)];
    if let Some(taken) = sides.iter().map(|(side, _)| folder.join(side)).find(|side| side.exists()) {
        bail!("{} is there already. Name another folder with --keep, or remove it.", taken.display());
    }
    for round in 1..=args.repeat {
        // Old, new, new, old: neither side is always the later one while the machine warms up or fills.
        for (side, program) in if round % 2 == 1 { sides } else { [sides[1], sides[0]] } {
            note(&format!("run {round} of {}: {side}", args.repeat));
            let width = args.repeat.to_string().len();
            measure(args, program, &folder.join(side).join(format!("run-{round:0width$}")))?;
        }
    }
    let (old, new) = (reader.runs(&[folder.join("old")])?, reader.runs(&[folder.join("new")])?);
    let mut verdict = args.rules.judge(Some(&old), &new, &budgets)?;
    // The programs' names may differ, and their arguments cannot.
    verdict.warnings.retain(|warning| warning.code != "different-command");
    Ok(Outcome::new(verdict, reader.warnings, true))
}

fn measure(args: &Alternate, program: &OsStr, folder: &Path) -> Result<()> {
    let mut command = Command::new(omprun());
    command.arg("--quiet").arg("--output").arg(std::path::absolute(folder)?);
    command.args(args.event.iter().map(|event| format!("--event={event}")));
    command.args(args.runtime.iter().map(|runtime| format!("--runtime={runtime}")));
    // Standard output is for the result.
    command.arg("--").arg(program).args(&args.arguments).stdin(Stdio::null()).stdout(std::io::stderr());
    let no_omprun = |error| anyhow!("cannot start omprun: {error}. Install it beside ompanalyze, or in PATH.");
    let status = command.status().map_err(no_omprun)?;
    if !status.success() {
        bail!("{} failed ({status}), so nothing is compared. Both builds must end with status 0.", program.display());
    }
    Ok(())
}

/// The one from the same installation, if it is there.
fn omprun() -> PathBuf {
    let beside = env::current_exe().map(|own| own.with_file_name("omprun"));
    beside.ok().filter(|path| path.is_file()).unwrap_or_else(|| "omprun".into())
}
