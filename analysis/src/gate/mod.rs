//! The commands that compare builds. The comparing itself is in `omprun_compare`.

mod alternate;
mod args;
mod files;
pub use files::write as write_file;
mod flame;
mod junit;
mod output;
mod prose;
mod wording;

use std::io::Write;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Result, bail};
use clap::Subcommand;
use omprun_compare::{Budgets, CountKind, Decision, ENOUGH_RUNS, Runs, Verdict, baseline};

use self::files::{Reader, about};
use self::output::{Destinations, Outcome};
use crate::terminal::{Terminal, note};

#[derive(Subcommand)]
pub enum Command {
    /// Shows what grew and shrank between two builds, and why
    Diff(args::Diff),
    /// Condenses runs into a file to commit, for later checks
    Baseline(args::Baseline),
    /// Fails if runs are slower than a baseline, or break a budget
    Check(args::Check),
    /// Runs an old and a new build in turn, and fails if the new one is slower
    Alternate(args::Alternate),
}

pub fn run(command: Command, out: &mut dyn Write, terminal: &Terminal) -> Result<ExitCode> {
    let (outcome, destinations) = match command {
        Command::Diff(args) => (diff(&args)?, Destinations::of(&args.output, true)?),
        Command::Check(args) => (check(&args)?, Destinations::of(&args.output, args.baseline.is_some())?),
        Command::Alternate(args) => {
            // The runs take long, so every mistake that can be found before them is.
            let destinations = Destinations::of(&args.output, true)?;
            (alternate::run(&args)?, destinations)
        }
        Command::Baseline(args) => return write_baseline(&args, out).map(|()| ExitCode::SUCCESS),
    };
    destinations.write(&outcome, out, terminal)?;
    Ok(ExitCode::from(match outcome.decision() {
        None | Some(Decision::Pass) => 0,
        Some(Decision::Fail) => 1,
        Some(Decision::Inconclusive) => 3,
    }))
}

fn diff(args: &args::Diff) -> Result<Outcome> {
    let mut reader = Reader::new(&args.search, None)?;
    let (old, new) = (reader.runs_or_baseline(&args.old)?, reader.runs_or_baseline(&args.new)?);
    let mut budgets = Budgets::default();
    (budgets.threshold, budgets.normalize) = (Some(args.threshold), args.normalize);
    Ok(Outcome::new(Verdict::of(Some(&old), &new, &budgets)?, reader.warnings, false))
}

fn write_baseline(args: &args::Baseline, out: &mut dyn Write) -> Result<()> {
    let mut reader = Reader::new(&args.search, Some(&args.statuses))?;
    let runs = reader.runs(&args.dirs)?;
    reader.warnings.iter().for_each(|warning| note(&format!("warning: {}", wording::warning(warning))));
    if runs.count() < ENOUGH_RUNS {
        note(&format!(
            "warning: fewer than {ENOUGH_RUNS} runs do not show the noise. Measure with `omprun --repeat 5`."
        ));
    }
    let text = baseline::write(&runs);
    match &args.output {
        Some(path) => files::write(path, text.as_bytes()),
        None => Ok(out.write_all(text.as_bytes())?),
    }
}

fn check(args: &args::Check) -> Result<Outcome> {
    let budgets = args.rules.read()?;
    if args.baseline.is_none() && args.rules.exact_counts {
        bail!("--exact-counts has nothing to compare with. Add --baseline.");
    }
    let mut reader = Reader::new(&args.search, Some(&args.statuses))?;
    let old = args.baseline.as_deref().map(|path| reader.runs_or_baseline(path)).transpose()?;
    let new = reader.runs(&args.dirs)?;
    Ok(Outcome::new(args.rules.judge(old.as_ref(), &new, &budgets)?, reader.warnings, true))
}

impl args::Rules {
    /// The command line goes before the file.
    fn read(&self) -> Result<Budgets> {
        let from_file = |path: &Path| Budgets::read(&files::text(path)?).map_err(about(path));
        let mut budgets = self.budgets.as_deref().map(from_file).transpose()?.unwrap_or_default();
        budgets.threshold = self.threshold.or(budgets.threshold);
        budgets.normalize |= self.normalize;
        if self.exact_counts {
            budgets.exact_counts = CountKind::ALL.into();
        }
        Ok(budgets)
    }

    fn judge(&self, old: Option<&Runs>, new: &Runs, budgets: &Budgets) -> Result<Verdict> {
        Verdict::of(old, new, budgets).map_err(about(self.budgets.as_deref().unwrap_or("budgets".as_ref())))
    }
}
