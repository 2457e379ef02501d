//! `--repeat`: the one case in which omprun stays, as the parent of each run.

use std::fs;
use std::io::{self, IsTerminal};
use std::path::Path;

use nix::errno::Errno;
use nix::sys::prctl::set_pdeathsig;
use nix::sys::signal::{SigHandler, Signal, raise, signal};
use nix::sys::wait::{WaitStatus, waitpid};
use nix::unistd::{ForkResult, Whence, fork, lseek};

use crate::failure::{Failure, OWN_FAILURE, Result};
use crate::folder::Folder;
use crate::job::Job;
use crate::options::Options;
use crate::signals::Inherited;
use crate::{launch, terminal};

const RUN_PREFIX: &str = "run-";

/// Stops at the first run that fails, and ends as that did.
pub fn run(options: &Options, runs: u32, signals: &Inherited) -> Result<()> {
    if Job::current().is_some_and(|job| job.has_peers()) {
        let message = "--repeat cannot start one rank of a parallel job again";
        return Err(Failure::new(
            "repeat-in-job",
            message,
            "repeat the whole job in a loop, with -o DIR/run-1 and so on",
        ));
    }
    let folder = Folder::claim(options.output.as_deref(), &options.command[0], None, None)?;
    refuse_earlier_runs(&folder.as_typed)?;
    let input_start = lseek(io::stdin(), 0, Whence::SeekCur);
    if input_start == Err(Errno::ESPIPE) && runs > 1 && !options.quiet && !io::stdin().is_terminal() {
        terminal::note("the input is a pipe: if the program reads it, give it a file, which every run can read");
    }
    for number in 1..=runs {
        let width = runs.to_string().len();
        let output = folder.as_typed.join(format!("{RUN_PREFIX}{number:0width$}"));
        if !options.quiet {
            terminal::note(&format!("run {number} of {runs}: {}", output.display()));
        }
        let mut one = options.clone();
        (one.output, one.quiet) = (Some(output), true);
        // An input that cannot be rewound is passed on as it is.
        let _ = input_start.and_then(|start| lseek(io::stdin(), start, Whence::SeekSet));
        let cannot_start = |error| Failure::new("cannot-repeat", format!("cannot start a run: {error}"), "try again");
        let status = match run_once(&one, signals).map_err(cannot_start)? {
            WaitStatus::Exited(_, 0) => continue,
            WaitStatus::Exited(_, status) => status as u8,
            WaitStatus::Signaled(_, cause, _) => end_by(cause),
            _ => OWN_FAILURE,
        };
        let message = format!("run {number} of {runs} ended with status {status}");
        return Err(Failure { status, ..Failure::new("run-failed", message, "no further run was started") });
    }
    Ok(())
}

fn refuse_earlier_runs(folder: &Path) -> Result<()> {
    let mut entries = fs::read_dir(folder).into_iter().flatten().flatten();
    if entries.any(|entry| entry.file_name().as_encoded_bytes().starts_with(RUN_PREFIX.as_bytes())) {
        let message = format!("{} already holds runs", folder.display());
        return Err(Failure::new("folder-in-use", message, "name another folder with -o, or remove this one"));
    }
    Ok(())
}

fn run_once(options: &Options, signals: &Inherited) -> nix::Result<WaitStatus> {
    // SAFETY: omprun has one thread.
    match unsafe { fork() }? {
        ForkResult::Parent { child } => waitpid(child, None),
        ForkResult::Child => {
            // Whoever ends omprun means to end the program.
            let _ = set_pdeathsig(Signal::SIGTERM);
            let Err(failure) = launch::launch(options, signals);
            std::process::exit(failure.report().into())
        }
    }
}

/// If the signal does not end this process, returns the status that a shell gives for it.
fn end_by(cause: Signal) -> u8 {
    // A core dump of ours would replace the program's.
    let _ = nix::sys::prctl::set_dumpable(false);
    // SAFETY: the default disposition runs no code of ours.
    let _ = unsafe { signal(cause, SigHandler::SigDfl) };
    let _ = raise(cause);
    128 + cause as u8
}
