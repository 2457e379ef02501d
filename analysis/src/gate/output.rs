//! Sends a result where it is wanted, in the formats that are wanted.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Result, anyhow, bail};
use omprun_cct::Warning;
use omprun_compare::{Comparison, Decision, Limit, Verdict};
use omprun_diagnose::SCHEMA;
use serde::Serialize;

use super::args::{Format, Output};
use super::{files, flame, junit, prose, wording};
use crate::table::write_json;
use crate::terminal::Terminal;

pub struct Outcome {
    pub verdict: Verdict,
    /// `diff` only shows, and never fails.
    pub is_gate: bool,
}

impl Outcome {
    pub fn new(mut verdict: Verdict, of_runs: Vec<Warning>, is_gate: bool) -> Self {
        let further = Vec::from_iter(of_runs.into_iter().filter(|warning| !verdict.warnings.contains(warning)));
        verdict.warnings.extend(further);
        Self { verdict, is_gate }
    }

    pub fn decision(&self) -> Option<Decision> {
        self.is_gate.then(|| self.verdict.decision())
    }
}

pub struct Destinations {
    stdout: Format,
    files: Vec<(PathBuf, Format)>,
}

impl Destinations {
    pub fn of(output: &Output, has_two_sides: bool) -> Result<Self> {
        if output.format.is_some() && output.output.len() > 1 {
            bail!("--format would give all files one format. Leave it out: each file's ending chooses.");
        }
        let mut files = Vec::new();
        for path in &output.output {
            let by_ending = match path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
                Some("txt") => Some(Format::Text),
                Some("json") => Some(Format::Json),
                Some("md") => Some(Format::Markdown),
                Some("xml") => Some(Format::Junit),
                Some("html") => Some(Format::Html),
                _ => None,
            };
            let unknown =
                || anyhow!("{} does not end in .txt, .json, .md, .xml or .html. Add --format.", path.display());
            if let Some(folder) = path.parent().filter(|folder| !folder.as_os_str().is_empty() && !folder.is_dir()) {
                bail!("cannot write {}: there is no folder {}. Make it first.", path.display(), folder.display());
            }
            files.push((path.clone(), output.format.or(by_ending).ok_or_else(unknown)?));
        }
        let stdout = output.format.filter(|_| files.is_empty()).unwrap_or(Format::Text);
        if !has_two_sides && (stdout == Format::Html || files.iter().any(|(_, format)| *format == Format::Html)) {
            bail!("a flame graph of the changes needs two sides. Add --baseline, or choose another format.");
        }
        Ok(Self { stdout, files })
    }

    pub fn write(&self, outcome: &Outcome, out: &mut dyn Write, terminal: &Terminal) -> Result<()> {
        render(outcome, self.stdout, out, terminal)?;
        for (path, format) in &self.files {
            let mut bytes = Vec::new();
            render(outcome, *format, &mut bytes, &Terminal { width: None, colour: false })?;
            files::write(path, &bytes)?;
        }
        Ok(())
    }
}

fn render(outcome: &Outcome, format: Format, out: &mut dyn Write, terminal: &Terminal) -> Result<()> {
    match format {
        Format::Text => prose::text(outcome, out, terminal)?,
        Format::Markdown => prose::markdown(outcome, out)?,
        Format::Junit => junit::write(outcome, out)?,
        Format::Json => json(outcome, out)?,
        Format::Html => flame::write(outcome, out)?,
    }
    Ok(())
}

fn json(outcome: &Outcome, out: &mut dyn Write) -> std::io::Result<()> {
    #[derive(Serialize)]
    struct Document<'a> {
        schema: u32,
        #[serde(skip_serializing_if = "Option::is_none")]
        verdict: Option<Decision>,
        #[serde(skip_serializing_if = "Option::is_none")]
        passed: Option<bool>,
        warnings: Vec<String>,
        warning_codes: Vec<&'a str>,
        comparison: &'a Option<Comparison>,
        budgets: &'a [Limit],
    }
    let Verdict { comparison, limits, warnings } = &outcome.verdict;
    let document = Document {
        schema: SCHEMA,
        verdict: outcome.decision(),
        passed: outcome.decision().map(|decision| decision == Decision::Pass),
        warnings: warnings.iter().map(wording::warning).collect(),
        warning_codes: warnings.iter().map(|warning| warning.code).collect(),
        comparison,
        budgets: limits,
    };
    write_json(out, &document)
}
