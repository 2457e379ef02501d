//! `--repeat`: the one case in which omprun stays, as the parent of each run.

use std::fs;
use std::path::Path;

use nix::sys::prctl::set_pdeathsig;
use nix::sys::signal::{SigHandler, Signal, raise, signal};
use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};
use nix::unistd::{ForkResult, dup2_stdin, fork};
use omprun_replay::{Input, Pipe};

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
    let mut input = Input::of_stdin();
    for number in 1..=runs {
        let width = runs.to_string().len();
        let output = folder.as_typed.join(format!("{RUN_PREFIX}{number:0width$}"));
        if !options.quiet {
            terminal::note(&format!("run {number} of {runs}: {}", output.display()));
        }
        let mut one = options.clone();
        (one.output, one.quiet) = (Some(output), true);
        let status = match run_once(&one, &mut input, signals)? {
            WaitStatus::Exited(_, status) if status == 0 || options.allow_status.contains(&(status as u8)) => continue,
            WaitStatus::Exited(_, status) => status as u8,
            WaitStatus::Signaled(_, cause, _) => end_by(cause),
            _ => OWN_FAILURE,
        };
        let message = format!("run {number} of {runs} ended with status {status}");
        let cure = format!("no further run was started; if it ends so by design, add --allow-status {status}");
        return Err(Failure { status, ..Failure::new("run-failed", message, cure) });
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

fn run_once(options: &Options, input: &mut Input, signals: &Inherited) -> Result<WaitStatus> {
    let cannot_start = |error| Failure::new("cannot-repeat", format!("cannot start a run: {error}"), "try again");
    let no_input = |error: omprun_replay::Error| Failure::new("input-not-kept", error.to_string(), omprun_replay::CURE);
    let pipe = input.rewind().map_err(no_input)?;
    // SAFETY: omprun has one thread.
    let ForkResult::Parent { child } = unsafe { fork() }.map_err(cannot_start)? else {
        // Whoever ends omprun means to end the program.
        let _ = set_pdeathsig(Signal::SIGTERM);
        let redirected = pipe.map_or(Ok(()), |pipe| dup2_stdin(pipe.reader)).map_err(cannot_start);
        let Err(failure) = redirected.and_then(|()| launch::launch(options, signals));
        std::process::exit(terminal::report(&failure).into())
    };
    let mut status = Ok(WaitStatus::StillAlive);
    if let Some(Pipe { reader, writer }) = pipe {
        drop(reader);
        let has_ended = || {
            if status == Ok(WaitStatus::StillAlive) {
                status = waitpid(child, Some(WaitPidFlag::WNOHANG));
            }
            status != Ok(WaitStatus::StillAlive)
        };
        input.feed(writer, has_ended).map_err(no_input)?;
    }
    if status == Ok(WaitStatus::StillAlive) { waitpid(child, None) } else { status }.map_err(cannot_start)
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
