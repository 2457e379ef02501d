//! `--repeat` and `--threads`: the cases in which omprun stays, as the parent of each run.

use std::fs;
use std::path::{Path, PathBuf};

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
use crate::sweep::Count;
use crate::{launch, terminal};

const RUN_PREFIX: &str = "run-";
const COUNT_PREFIX: &str = "threads-";

/// Stops at the first run that fails, and ends as that did.
pub fn run(options: &Options, signals: &Inherited) -> Result<()> {
    refuse_in_job(options)?;
    let folder = Folder::claim(options.output.as_deref(), &options.command[0], None, None)?;
    refuse_earlier_runs(&folder.as_typed)?;
    let (plan, mut input) = (plan(options, &folder.as_typed), Input::of_stdin());
    for (number, (count, output)) in (1..).zip(&plan) {
        let run = format!("run {number} of {}", plan.len());
        let run = count.map_or(run.clone(), |count| format!("{run} ({})", count.description()));
        if !options.quiet {
            terminal::note(&format!("{run}: {}", output.display()));
        }
        let mut one = options.clone();
        (one.output, one.count, one.quiet) = (Some(output.clone()), *count, true);
        let status = match run_once(&one, &mut input, signals)? {
            WaitStatus::Exited(_, status) if status == 0 || options.allow_status.contains(&(status as u8)) => {
                let is_first_round =
                    plan[..number - 1].iter().all(|it| it.0.map(|it| it.threads) != count.map(|it| it.threads));
                count
                    .filter(|_| is_first_round)
                    .and_then(|count| count.complaint(output))
                    .inspect(|it| terminal::note(it));
                continue;
            }
            WaitStatus::Exited(_, status) => status as u8,
            WaitStatus::Signaled(_, cause, _) => end_by(cause),
            _ => OWN_FAILURE,
        };
        let message = format!("{run} ended with status {status}");
        let cure = format!("no further run was started; if it ends so by design, add --allow-status {status}");
        return Err(Failure { status, ..Failure::new("run-failed", message, cure) });
    }
    if options.threads.is_some() && !options.quiet {
        terminal::note(&format!("done; now run: ompanalyze scaling {}", folder.as_argument()));
    }
    Ok(())
}

/// Each run's count and folder. The counts take turns, so that a slow spell of the machine falls on all alike.
fn plan(options: &Options, folder: &Path) -> Vec<(Option<Count>, PathBuf)> {
    let counts: Vec<_> = options.threads.as_ref().map_or(vec![None], |it| it.here().into_iter().map(Some).collect());
    let run = |number: u32, count: Option<Count>| {
        let mut path = folder.to_owned();
        path.extend(count.map(|count| format!("{COUNT_PREFIX}{}", count.threads)));
        path.extend(options.repeat.map(|runs| format!("{RUN_PREFIX}{number:0width$}", width = runs.to_string().len())));
        (count, path)
    };
    (1..=options.repeat.unwrap_or(1)).flat_map(|number| counts.iter().map(move |&count| run(number, count))).collect()
}

fn refuse_in_job(options: &Options) -> Result<()> {
    let (option, cure) = match options.threads {
        Some(_) => ("--threads", "run the whole job in a loop, with OMP_NUM_THREADS=N and -o DIR/threads-N"),
        None => ("--repeat", "repeat the whole job in a loop, with -o DIR/run-1 and so on"),
    };
    if Job::current().is_some_and(|job| job.has_peers()) {
        return Err(Failure::new(
            "repeat-in-job",
            format!("{option} cannot start one rank of a parallel job again"),
            cure,
        ));
    }
    Ok(())
}

fn refuse_earlier_runs(folder: &Path) -> Result<()> {
    let mut names = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.file_name());
    if names.any(|name| [RUN_PREFIX, COUNT_PREFIX].iter().any(|it| name.as_encoded_bytes().starts_with(it.as_bytes())))
    {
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
