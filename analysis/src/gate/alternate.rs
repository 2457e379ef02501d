//! `alternate`: measures two builds in turn, so that whatever else the machine does hits both alike.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs, iter};

use anyhow::{Result, anyhow, bail};
use omprun_cct::Metric;
use omprun_diagnose::units::seconds;
use omprun_replay::Input;

use super::args::Alternate;
use super::files::Reader;
use super::output::Outcome;
use crate::terminal::{note, sentence};

const SIDES: [&str; 2] = ["old", "new"];
/// The limits on adding runs, unless the user sets one.
const MOST_RUNS: u32 = 80;
const MOST_TIME: Duration = Duration::from_secs(15 * 60);

pub fn run(args: &Alternate) -> Result<Outcome> {
    let (mut budgets, looks) = (args.rules.read()?, looks(args)?);
    budgets.further_looks = looks.len() - 1;
    let mut reader = Reader::new(&args.search, Some(&args.statuses))?;
    let scratch;
    let folder = match &args.keep {
        Some(folder) => folder,
        None => {
            scratch =
                tempfile::tempdir().map_err(|error| anyhow!("{error}. Name a folder for the runs with --keep."))?;
            scratch.path()
        }
    };
    if let Some(taken) = SIDES.iter().map(|side| folder.join(side)).find(|side| side.exists()) {
        bail!("{} is there already. Name another folder with --keep, or remove it.", taken.display());
    }
    let mut runner = Runner { args, events: args.event.clone(), input: Input::of_stdin() };
    let (started, mut sides, mut done) = (Instant::now(), [None, None], 0);
    let mut looks = looks.into_iter().peekable();
    loop {
        let runs = looks.next().unwrap_or(done);
        // Old, new, new, old: neither side is always the later one while the machine warms up or fills.
        let order = |round| if round % 2 == 1 { [(round, 0), (round, 1)] } else { [(round, 1), (round, 0)] };
        let mut made = Vec::new();
        for (round, side) in (done + 1..=runs).flat_map(order) {
            note(&format!("run {round} of {runs}: {}", SIDES[side]));
            let width = args.repeat.to_string().len();
            let (program, run) =
                ([&args.old, &args.new][side], folder.join(SIDES[side]).join(format!("run-{round:0width$}")));
            runner.measure(program, &run)?;
            if (round, side) == (1, 0) && args.event.is_empty() {
                runner.fit_sampling_rate(program, &run, &reader)?;
            }
            made.push((side, run));
        }
        made.iter().try_for_each(|(side, run)| reader.add(&mut sides[*side], run))?;
        done = runs;
        let [Some(old), Some(new)] = &sides else { bail!("no run was made") };
        let mut verdict = args.rules.judge(Some(old), new, &budgets)?;
        let has_time = |next: u32| args.max_repeat.is_some() || started.elapsed() / done * next <= MOST_TIME;
        if verdict.is_settled() || !looks.peek().is_some_and(|&next| has_time(next)) {
            // The programs' names may differ, and their arguments cannot.
            verdict.warnings.retain(|warning| warning.code != "different-command");
            return Ok(Outcome::new(verdict, reader.warnings, true));
        }
        note(&format!("{done} runs a side do not settle it, so more follow"));
    }
}

/// The numbers of runs a side after which the result is looked at.
fn looks(args: &Alternate) -> Result<Vec<u32>> {
    let most = args.max_repeat.unwrap_or(MOST_RUNS.max(args.repeat));
    if most < args.repeat {
        bail!("--max-repeat {most} is below the {} runs that come first. Lower --repeat too.", args.repeat);
    }
    Ok(iter::successors(Some(args.repeat), |&runs| (runs < most).then(|| most.min(2 * runs))).collect())
}

struct Runner<'a> {
    args: &'a Alternate,
    events: Vec<String>,
    input: Input,
}

impl Runner<'_> {
    fn measure(&mut self, program: &OsStr, folder: &Path) -> Result<()> {
        let no_input = |error| anyhow!("{error}. {}", sentence(omprun_replay::CURE));
        let (reader, writer) = self.input.rewind().map_err(no_input)?.map(|pipe| (pipe.reader, pipe.writer)).unzip();
        let mut command = Command::new(omprun());
        command.arg("--quiet").arg("--output").arg(std::path::absolute(folder)?);
        command.args(self.events.iter().map(|event| format!("--event={event}")));
        command.args(self.args.runtime.iter().map(|runtime| format!("--runtime={runtime}")));
        command.arg("--").arg(program).args(&self.args.arguments);
        // Standard output is for the result.
        command.stdin(reader.map_or_else(Stdio::inherit, Stdio::from)).stdout(std::io::stderr());
        let no_omprun = |error| anyhow!("cannot start omprun: {error}. Install it beside ompanalyze, or in PATH.");
        let mut child = command.spawn().map_err(no_omprun)?;
        // It holds the reading end of the pipe.
        drop(command);
        let fed = writer.map(|writer| self.input.feed(writer, || !matches!(child.try_wait(), Ok(None))));
        let status = child.wait()?;
        fed.transpose().map_err(no_input)?;
        let cure = match status.code() {
            Some(code) if self.args.statuses.allow(code as u8) => return Ok(()),
            Some(code) => format!("If it ends so by design, add --allow-status {code}."),
            None => "Both builds must run to their end.".into(),
        };
        bail!("{} failed ({status}), so nothing is compared. {cure}", program.display())
    }

    /// If the first run was too short for the default rate, chooses a faster one for all runs, and makes it again.
    fn fit_sampling_rate(&mut self, program: &OsStr, first_run: &Path, reader: &Reader) -> Result<()> {
        const WANTED_SAMPLES: f64 = 1000.0;
        /// From where sampling costs about 5%, to where the default is nearly as good.
        const PERIODS_US: [f64; 2] = [250.0, 2000.0];
        let cpu_s = seconds(reader.load(first_run)?.measurement.tree.total(Metric::Cpu));
        let period_us = (cpu_s * 1e6 / WANTED_SAMPLES).max(PERIODS_US[0]).round();
        if period_us > PERIODS_US[1] || !has_perf_clock() {
            return Ok(());
        }
        // Only a perf clock is faster than the kernel's tick, and only the timer sees time in the kernel.
        self.events = vec![format!("task-clock@{period_us}"), "cputime".into()];
        note(&format!("the job is short, so all runs are sampled with -e {}; again: old", self.events.join(",")));
        fs::remove_dir_all(first_run)?;
        self.measure(program, first_run)
    }
}

fn has_perf_clock() -> bool {
    let listing = Command::new(omprun()).args(["--list-events", "--json"]).output();
    let listing: serde_json::Value =
        listing.ok().and_then(|it| serde_json::from_slice(&it.stdout).ok()).unwrap_or_default();
    listing["events"].as_array().into_iter().flatten().any(|it| it["name"] == "task-clock" && it["available"] == true)
}

/// The one from the same installation, if it is there.
fn omprun() -> PathBuf {
    let beside = env::current_exe().map(|own| own.with_file_name("omprun"));
    beside.ok().filter(|path| path.is_file()).unwrap_or_else(|| "omprun".into())
}
